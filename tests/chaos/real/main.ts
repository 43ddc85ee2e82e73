/** The campaign of real faults: `node bench/run.js tests/chaos/real/main.ts --help`. It needs Linux and a built `dist/`. */
import { cpSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { seeded } from '../../runtime/jobs-on-threads/model.js';
import { bundle } from './bundle.js';
import { KINDS } from './faults.js';
import { type Flags, readFlags } from './flags.js';
import { runWithPrivateDisk, whyNoPrivateDisk } from './private-disk.js';
import { Tally } from './tally.js';
import { runTrial } from './trial.js';

const STORAGES = ['default', 'custom', 'default', 'folder'] as const;

/** Returns the exit code. */
async function campaign(flags: Flags, folder: string, isDiskPrivate: boolean): Promise<number> {
  const { seed, faults, minutes, kind } = flags;
  const random = seeded(seed);
  const tally = new Tally(kind === undefined ? KINDS : [kind]);
  const program = await bundle(folder);
  const wantsMore = (): boolean => (minutes === undefined ? tally.hits() < faults : process.uptime() < minutes * 60);
  const [root, logs] = [join(folder, 'disk/trial'), join(folder, 'logs')];
  try {
    while (wantsMore()) {
      for (const dir of [root, logs]) rmSync(dir, { recursive: true, force: true });
      mkdirSync(logs);
      const storage = STORAGES[(seed + tally.trials++) % STORAGES.length]!;
      await runTrial({ program, tally, wantsMore }, { seed: random(2 ** 31), root, logs, isDiskPrivate, storage });
      console.log(`${tally.hits()} faults after ${process.uptime().toFixed(0)} s`);
    }
  } catch (error) {
    if (isDiskPrivate) cpSync(root, join(folder, 'trial'), { recursive: true });
    const lastLife = readFileSync(join(logs, 'lives'), 'utf8').trimEnd().split('\n').at(-1);
    console.log(`\n${tally}\n`);
    console.error(`FAILED with --seed ${seed}. ${(error as Error).message}`);
    console.error(`The last life: ${lastLife}\nThe job's files, and every life in logs/lives, are kept in ${folder}`);
    return 1;
  }
  rmSync(root, { recursive: true, force: true });
  console.log(`\n${tally}\n`);
  const absent = tally.absentKinds();
  if (absent.length > 0) console.error(`FAILED with --seed ${seed}. These never happened: ${absent.join(', ')}.`);
  else console.log('Nothing was lost, repeated, changed or left behind.');
  return absent.length > 0 ? 1 : 0;
}

/** A mount is private only to processes that start inside its namespace, so this runs the campaign again in there. */
async function host(flags: Flags): Promise<number> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'millrace-chaos-')));
  const disk = join(folder, 'disk');
  mkdirSync(disk);
  const refusal = flags.simulateFullDisk ? '--simulate-full-disk' : whyNoPrivateDisk(disk);
  const fullDisk = refusal === undefined ? 'real: a private tmpfs' : `ENOSPC from the fs wrapper (${refusal})`;
  console.log(`Seed ${flags.seed}. A full disk is ${fullDisk}.`);
  const [node, runner, ...args] = process.argv;
  const command = [node!, runner!, fileURLToPath(import.meta.url), ...args, '--seed', String(flags.seed)];
  const code =
    refusal === undefined
      ? runWithPrivateDisk(disk, command, { ...process.env, CHAOS_FOLDER: folder })
      : await campaign(flags, folder, false);
  if (code === 0) rmSync(folder, { recursive: true });
  return code;
}

const { CHAOS_FOLDER } = process.env;
process.exitCode = await (CHAOS_FOLDER === undefined ? host(readFlags()) : campaign(readFlags(), CHAOS_FOLDER, true));
