/** How long a killed job takes to process a record again: with its local state, and from its checkpoint alone. */
import assert from 'node:assert/strict';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { RunOptions } from 'millrace';
import { JobProcess, scriptCommand } from '../../tests/harness/job-process.js';
import { median, ratio } from '../figures.js';
import { PROBES } from './accounts.js';
import { Progress, type Report } from './reports.js';
import { VALUE_BYTES } from './restart-job.js';
import { timedCopy } from './timed-copy.js';

const CHILD = new URL('restart-child.ts', import.meta.url);

export interface RestartOptions {
  readonly scratch: string;
  readonly sizesMb: readonly number[];
  readonly memory: RunOptions['memory'];
  readonly kills: number;
  /** How long keys are updated before each kill. */
  readonly seconds: number;
  readonly checkpointMs: number;
}

export async function restart(options: RestartOptions): Promise<object> {
  const sizes = [];
  for (const stateMb of options.sizesMb) sizes.push(await measure(stateMb, options));
  const lastOverFirst = ratio(sizes.at(-1)!.restartMs, sizes[0]!.restartMs);
  return { memory: options.memory, sizes, lastOverFirst };
}

async function measure(stateMb: number, { scratch, memory, kills, seconds, checkpointMs }: RestartOptions) {
  const dir = join(scratch, 'state');
  const keys = Math.ceil((stateMb * 2 ** 20) / VALUE_BYTES);
  let committedPosition = 0;

  /** Starts the job, checks its state, kills it `updateMs` later, and returns how long it took to start. */
  const run = async (updateMs: number): Promise<number> => {
    const options = { dir, memory, checkpoint: `${checkpointMs}ms`, params: { keys } };
    const progress = new Progress();
    const startedAt = Date.now();
    const job = new JobProcess(scriptCommand(CHILD, JSON.stringify(options)), {
      echo: ['stdout', 'stderr'],
      onMessage: (report: Report) => progress.add(report),
    });
    const until = (holds: () => boolean): Promise<void> => job.until(holds, { timeoutMs: Infinity });
    try {
      await until(() => progress.hasVerified(PROBES));
      assert(progress.openedPosition >= committedPosition, 'The job resumed from before its last checkpoint.');
      const startMs = progress.processingAt - startedAt;
      if (updateMs === 0) return startMs;
      // The second checkpoint began after the probes, so the next run has none of them to replay.
      const { commits } = progress;
      await until(() => progress.commits >= commits + 2);
      const dueAt = performance.now() + updateMs;
      await until(() => performance.now() >= dueAt);
      return startMs;
    } finally {
      await job.kill();
      committedPosition = progress.committedPosition;
    }
  };
  // There is more to remove the later a kill falls after a checkpoint, so the kills are spread over that interval.
  const updateMs = (kill: number): number => seconds * 1000 + (((kill % kills) + 0.5) / kills) * checkpointMs;

  const emptyStartMs = await run(updateMs(0));
  const restartsMs: number[] = [];
  for (let kill = 1; kill <= kills; kill++) restartsMs.push(await run(updateMs(kill)));

  await rm(join(dir, 'millrace-evicted'), { recursive: true, force: true });
  // Before the rebuild, whose run goes on to change the folder.
  const { copyMs, sizeBytes } = await timedCopy(join(dir, 'checkpoints'), join(scratch, 'copy'));
  const rebuildMs = await run(0);
  await rm(dir, { recursive: true });

  const restartMs = median(restartsMs);
  return {
    stateMb,
    checkpointMb: Math.round(sizeBytes / 2 ** 20),
    emptyStartMs,
    restartsMs,
    restartMs,
    rebuildMs,
    copyMs,
    rebuildOverRestart: ratio(rebuildMs, restartMs),
    rebuildOverCopy: ratio(rebuildMs, copyMs),
  };
}
