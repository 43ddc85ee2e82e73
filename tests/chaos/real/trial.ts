/** A trial takes one job from an empty folder to its end, through as many faults as fit. */
import { appendFileSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Status } from 'millrace';
import { seeded } from '../../runtime/jobs-on-threads/model.js';
import type { Program } from './bundle.js';
import { CommittedOutput } from './committed.js';
import { Durable } from './durable.js';
import type { Phase } from './faults.js';
import { CSV_FILE, csvText } from './input.js';
import { launch } from './launch.js';
import { BALLAST_FILE, checkpointsDirOf, drawLife, OUT_DIR, type Site, STATE_DIR, STORAGE_DIR } from './life.js';
import { takeLog } from './logs.js';
import { modelOf } from './model.js';
import { PowerCut } from './power-cut.js';
import { OUTPUTS } from './rules.js';
import type { Tally } from './tally.js';

export interface Campaign {
  readonly program: Program;
  readonly tally: Tally;
  wantsMore(): boolean;
}

const LASTING_FILES = ['lock', 'millrace-storage'];

/** The file that must be there for recovery to have this phase. */
const NEEDED_FILES: Partial<Record<Phase, string>> = {
  'read-manifest': '.manifest',
  'read-segment': '.segment',
  'read-in-flight': '.inflight',
  'read-root': '.root',
  recommit: '.pending',
  abandon: '.pending',
};

export async function runTrial({ program, tally, wantsMore }: Campaign, site: Site): Promise<void> {
  const { seed, root, logs } = site;
  const random = seeded(seed);
  const durable = new Durable(root, [STATE_DIR, STORAGE_DIR, OUT_DIR].map(dirname));
  writeFileSync(join(root, CSV_FILE), csvText(seed));
  const model = modelOf(seed);
  const outputs = OUTPUTS.map((name) => new CommittedOutput(join(root, OUT_DIR, name), model[name]));

  for (let workers = 1 + random(3); ; ) {
    const hasWork = (): boolean => outputs.some(({ rowsLeft }) => rowsLeft > 0);
    const fault = hasWork() && wantsMore() ? tally.next(phasesOpenIn(root), random) : undefined;
    const msPerFault = Math.ceil(performance.now() / (tally.hits() + 1));
    const life = drawLife(site, { fault, lastWorkers: workers, timeoutMs: Math.max(msPerFault, 1000) }, random);
    workers = life.workers;
    appendFileSync(join(logs, 'lives'), `${JSON.stringify(life)}\n`);
    const { notes, status, hasHappened } = await launch(program, life);
    rmSync(join(root, BALLAST_FILE), { force: true });
    durable.add(takeLog(logs, 'syncs'));
    for (const output of outputs) output.check();
    tally.countRestores(notes);
    if (fault !== undefined) tally.count(fault, hasHappened && hasWork());

    if (fault?.kind === 'power-cut' && hasHappened) {
      new PowerCut(durable, random, tally.losses).strike();
      for (const output of outputs) output.checkAfterPowerCut();
    } else if (status?.state === 'finished') {
      for (const output of outputs) output.checkComplete();
      return checkNoStrayState(site, status.lastCheckpoint!);
    }
  }
}

function phasesOpenIn(root: string): (phase: Phase) => boolean {
  const paths = filesIn(root);
  const has = (suffix: string): boolean => paths.some((path) => path.endsWith(suffix));
  return (phase) => {
    if (phase === 'no-checkpoint-yet') return !has('.segment');
    return has(NEEDED_FILES[phase] ?? '');
  };
}

function checkNoStrayState(site: Site, { number, sizeBytes }: NonNullable<Status['lastCheckpoint']>): void {
  const checkpoints = join(site.root, checkpointsDirOf(site));
  const paths = [STATE_DIR, STORAGE_DIR].flatMap((dir) => filesIn(join(site.root, dirname(dir))));
  const segments = paths.filter((path) => dirname(path) === checkpoints && path.endsWith('.segment'));
  const manifest = join(checkpoints, `${number}.manifest`);
  const stray = paths.find(
    (path) => !segments.includes(path) && path !== manifest && !LASTING_FILES.includes(basename(path)),
  );
  if (stray !== undefined) throw new Error(`The finished job left the stray file ${stray}.`);
  const foundBytes = segments.reduce((sum, path) => sum + statSync(path).size, 0);
  if (foundBytes !== sizeBytes) {
    throw new Error(`${checkpoints} has ${foundBytes} bytes of segments, but its checkpoint needs ${sizeBytes}.`);
  }
}

function filesIn(dir: string): string[] {
  const paths = readdirSync(dir, { recursive: true, encoding: 'utf8' }).map((path) => join(dir, path));
  return paths.filter((path) => statSync(path).isFile());
}
