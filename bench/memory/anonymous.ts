import { readFileSync } from 'node:fs';

const SAMPLE_MS = 50;

/** Linux only. NaN for a process that has ended and not yet been waited for. */
export function anonymousKilobytes(pid: number | 'self'): number {
  return Number(/RssAnon:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]);
}

/**
 * Starts to sample the process's anonymous memory, which leaves out LMDB's mapped pages. The result ends the sampling
 * and gives the peak in MiB, or nothing where the system is not Linux.
 */
export function watchAnonymousMemory(): () => number | undefined {
  if (process.platform !== 'linux') return () => undefined;
  let peakKilobytes = 0;
  const sample = (): void => {
    peakKilobytes = Math.max(peakKilobytes, anonymousKilobytes('self'));
  };
  const timer = setInterval(sample, SAMPLE_MS).unref();
  return () => {
    clearInterval(timer);
    sample();
    return Math.round(peakKilobytes / 1024);
  };
}
