import { readFileSync } from 'node:fs';

const SAMPLE_MS = 50;

/**
 * Starts to sample the process's anonymous memory, which leaves out LMDB's mapped pages. The result ends the sampling
 * and gives the peak in MiB, or nothing where the system is not Linux.
 */
export function watchAnonymousMemory(): () => number | undefined {
  if (process.platform !== 'linux') return () => undefined;
  let peakKilobytes = 0;
  const sample = (): void => {
    const kilobytes = Number(/RssAnon:\s+(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))![1]);
    peakKilobytes = Math.max(peakKilobytes, kilobytes);
  };
  const timer = setInterval(sample, SAMPLE_MS).unref();
  return () => {
    clearInterval(timer);
    sample();
    return Math.round(peakKilobytes / 1024);
  };
}
