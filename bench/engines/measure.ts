/** Runs an engine's process, and measures from outside what it cannot: the same way for both. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { latencyOf } from '../latency/histogram.js';
import { watchDisk } from './disk.js';
import { scratchFolder } from './scratch.js';
import type { Report, Result, Trial } from './trial.js';

/** The command is given an empty folder, and keeps the job's state in `state` within it. */
export async function measure(trial: Trial, commandIn: (folder: string) => readonly string[]): Promise<Result> {
  const folder = scratchFolder();
  const [program, ...args] = commandIn(folder);
  const peakDiskMb = trial.watchesDisk ? watchDisk(join(folder, 'state')) : undefined;
  const startedAt = performance.now();
  const child = spawn(program!, args, { stdio: ['ignore', 'pipe', 'pipe'] });
  const kill = (): boolean => child.kill('SIGKILL');
  process.prependOnceListener('exit', kill);
  try {
    const [out, errors, [code, signal]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, 'close'),
    ]);
    const wallSeconds = Math.round(performance.now() - startedAt) / 1000;
    if (code !== 0)
      throw new Error(`${trial.workload} on ${trial.engine} ended with ${code ?? signal}.\n${errors}${out}`);
    // Tracing flags write to standard output too.
    const line = /^\{"events".*\n/m.exec(out)![0];
    process.stderr.write(`${errors}${out.replace(line, '')}`.replace(/^SLF4J.*\n/gm, ''));
    const { histogram, ...report } = JSON.parse(line) as Report;
    return {
      ...trial,
      // A URL may hold a password.
      backend: trial.backend?.replace(/:.*/, ''),
      ...report,
      eventsPerSecond: Math.round(report.events / report.seconds),
      wallSeconds,
      peakDiskMb: peakDiskMb?.(),
      latency: histogram && latencyOf(histogram),
    };
  } finally {
    process.off('exit', kill);
    rmSync(folder, { recursive: true, force: true });
  }
}
