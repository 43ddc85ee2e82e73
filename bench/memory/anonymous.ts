import { readFileSync } from 'node:fs';

const SAMPLE_MS = 50;

/** Linux only. NaN for a process that has ended and not yet been waited for. */
export function anonymousKilobytes(pid: number | 'self'): number {
  return Number(/RssAnon:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]);
}

/**
 * Starts to sample a process's anonymous memory, which leaves out LMDB's mapped pages. The result ends the sampling
 * and gives the peak in MiB, or nothing where the system is not Linux.
 */
export function watchAnonymousMemory(pid: number | 'self' = 'self'): () => number | undefined {
  if (process.platform !== 'linux') return () => undefined;
  let peakKilobytes = 0;
  const sample = (): void => {
    try {
      peakKilobytes = Math.max(peakKilobytes, anonymousKilobytes(pid) || 0);
    } catch (error) {
      // These codes mean that the process has ended.
      if (!['ENOENT', 'ESRCH'].includes((error as NodeJS.ErrnoException).code!)) throw error;
    }
  };
  const timer = setInterval(sample, SAMPLE_MS).unref();
  return () => {
    clearInterval(timer);
    sample();
    return Math.round(peakKilobytes / 1024);
  };
}
