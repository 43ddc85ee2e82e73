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

export interface DiskUse {
  readonly peakMb: number;
  /** The mean over the last third of the run. */
  readonly lateMb: number;
}

/** Starts to sample a folder's size. The result ends the sampling. */
export function watchDisk(folder: string): () => DiskUse {
  const samples: number[] = [];
  const sample = (): number => samples.push(usedBytes(folder));
  const timer = setInterval(sample, SAMPLE_MS).unref();
  const megabytes = (sizeBytes: number): number => Number((sizeBytes / 2 ** 20).toFixed(2));
  return () => {
    clearInterval(timer);
    sample();
    const late = samples.slice(Math.floor((samples.length * 2) / 3));
    return {
      peakMb: megabytes(samples.reduce((a, b) => Math.max(a, b))),
      lateMb: megabytes(late.reduce((a, b) => a + b) / late.length),
    };
  };
}
