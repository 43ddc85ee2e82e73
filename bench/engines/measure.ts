/** Runs an engine's process, and measures from outside what it cannot: the same way for both. */

import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { JobProcess } from '../../tests/harness/job-process.js';
import { latencyOf } from '../latency/histogram.js';
import { watchAnonymousMemory } from '../memory/anonymous.js';
import { watchDisk } from './disk.js';
import { scratchFolder } from './scratch.js';
import type { Report, Result, Trial } from './trial.js';

/** The command is given an empty folder, and keeps the job's state in `state` within it. */
export async function measure(trial: Trial, commandIn: (folder: string) => readonly string[]): Promise<Result> {
  const folder = scratchFolder();
  const command = commandIn(folder);
  const watched = trial.watchesDisk ? ['state', 'state/millrace-evicted', 'state/checkpoints'] : [];
  const [disk, storeDisk, checkpointsDisk] = watched.map((path) => watchDisk(join(folder, path)));
  const startedAt = performance.now();
  try {
    const job = new JobProcess(command);
    const peakAnonymousMb = trial.watchesMemory ? watchAnonymousMemory(job.process.pid) : undefined;
    const { stdout, stderr } = await job.succeeded(`${trial.workload} on ${trial.engine}`);
    const wallSeconds = Math.round(performance.now() - startedAt) / 1000;
    // Tracing flags write to standard output too.
    const line = /^\{"events".*\n/m.exec(stdout)![0];
    process.stderr.write(`${stderr}${stdout.replace(line, '')}`.replace(/^SLF4J.*\n/gm, ''));
    const { histogram, ...report } = JSON.parse(line) as Report;
    return {
      ...trial,
      // A URL may hold a password.
      backend: trial.backend?.replace(/:.*/, ''),
      ...(peakAnonymousMb && { peakAnonymousMb: peakAnonymousMb() }),
      ...report,
      eventsPerSecond: Math.round(report.events / report.seconds),
      wallSeconds,
      peakDiskMb: disk?.().peakMb,
      storeDisk: storeDisk?.(),
      checkpointsDisk: checkpointsDisk?.(),
      latency: histogram && latencyOf(histogram),
    };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
