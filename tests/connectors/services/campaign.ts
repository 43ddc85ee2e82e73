/** Kills a job that writes `events` to a sink, again and again. MILLRACE_KILLS and MILLRACE_SEED choose the kills. */
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { expect } from 'vitest';
import { checkpointsIn } from '../../../src/checkpoint/stored/manifest.js';
import { Child, MAIN, rows } from '../../harness/child.js';
import { seeded } from '../../runtime/jobs-on-threads/model.js';
import { type Event, eventOf, SPLITS } from './jobs/events.js';

export const KILLS = Number(process.env.MILLRACE_KILLS ?? 6);
export const CAMPAIGN_TIMEOUT = { timeout: 120_000 + KILLS * 15_000 };
const CHECKPOINT_MS = 25;
const PATIENT = { timeoutMs: 90_000 };

export interface Campaign {
  /** Its state goes in `state` there. */
  readonly cwd: string;
  readonly job: string;
  readonly env?: NodeJS.ProcessEnv;
  /** Called once, while the job runs. The job has to outlast it with no restart of its own. */
  restartServer?(): Promise<void>;
  afterKill?(): Promise<void>;
}

/** Each run has another number of workers than the one before. Resolves with all that the job has read, by id. */
export async function campaign({ cwd, job, env, restartServer, afterKill }: Campaign): Promise<Event[]> {
  const random = seeded(Number(process.env.MILLRACE_SEED ?? 1));
  const folder = join(cwd, 'state/checkpoints');
  const latest = (): number => (existsSync(folder) ? (checkpointsIn(readdirSync(folder)).at(-1) ?? 0) : 0);
  const launch = (run: number, more = {}): Child => {
    const flags = [
      '--dir',
      'state',
      '--workers',
      `${[2, 1, 2, 1, 3, 1][run % 6]}`,
      '--checkpoint',
      `${CHECKPOINT_MS}ms`,
    ];
    return new Child(cwd, [process.execPath, MAIN, 'run', job, ...flags, '--restarts', '0'], { ...env, ...more });
  };
  const progress = async (child: Child, checkpoints: number): Promise<void> => {
    const wanted = latest() + checkpoints;
    await child.until(() => latest() >= wanted, PATIENT);
  };

  let startMs = 0;
  for (let run = 0; run < KILLS; run++) {
    const [child, launchedAt] = [launch(run), performance.now()];
    if (run % 5 === 3) {
      // About when it repeats the last commit.
      await setTimeout(startMs - random(startMs / 4));
    } else {
      await progress(child, 1);
      startMs = performance.now() - launchedAt;
      if (run === 1 && restartServer) await restartServer();
      // A commit follows its manifest at once.
      await progress(child, 2 + random(2));
      await setTimeout(random(2) === 0 ? random(5) : random(CHECKPOINT_MS));
    }
    await child.crash();
    await afterKill?.();
  }

  const { code, stdout, stderr } = await launch(KILLS, { IS_LAST_RUN: '1' }).ended;
  expect(code, stderr).toBe(0);
  const ends = rows<{ split: number; end: number }>(stdout);
  expect(ends).toHaveLength(SPLITS);
  const read = ends.flatMap(({ split, end }) => Array.from({ length: end }, (_, n) => eventOf(split, n)));
  return read.sort((a, b) => a.id - b.id);
}
