import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';

const SAMPLE_MS = 100;

/** Counts blocks, since a store's file may be sparse. */
export function usedBytes(path: string): number {
  try {
    const stats = statSync(path);
    if (!stats.isDirectory()) return stats.blocks * 512;
    return readdirSync(path).reduce((sum, name) => sum + usedBytes(join(path, name)), 0);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return 0;
    throw error;
  }
}

/** Starts to sample a folder's size. The result ends the sampling and gives the peak in MiB. */
export function watchDisk(folder: string): () => number {
  let peakBytes = 0;
  const sample = (): void => {
    peakBytes = Math.max(peakBytes, usedBytes(folder));
  };
  const timer = setInterval(sample, SAMPLE_MS).unref();
  return () => {
    clearInterval(timer);
    sample();
    return Number((peakBytes / 2 ** 20).toFixed(2));
  };
}
