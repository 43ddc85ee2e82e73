/** The defaults of `workers` and `memory`, which keep a job that spills within its container or machine. */
import { availableParallelism, totalmem } from 'node:os';
import { KEY_GROUPS } from '../../data/stored/key.js';
import { controlGroups } from './control-groups.js';

const MB = 2 ** 20;
/** What comes on top of `memory` once state spills: for the main and storage threads, and for each worker's heap. */
const PROCESS_BYTES = 128 * MB;
const WORKER_BYTES = 64 * MB;
/** Garbage, and freed memory that the allocator keeps, can take as much again as `memory`. */
const MEMORY_FACTOR = 2;
const LEAST_MEMORY_BYTES = 16 * MB;
/** The default wherever there is room for it. */
export const FULL_MEMORY_BYTES: number = 1024 * MB;

/**
 * The least of the machine's memory and its control groups' limits. In Node 20, `process.constrainedMemory()` misses a
 * limit on an ancestor, and takes version 1's soft limit, which is a reservation, for a limit.
 */
export function usableMemoryBytes(root: string = '/'): number {
  const limits = controlGroups('memory', root).flatMap(({ version, read }) =>
    version === 2
      ? [read('memory.max'), read('memory.high')]
      : // The second is the only sign of a limit on an ancestor that the container cannot see.
        [read('memory.limit_in_bytes'), /^hierarchical_memory_limit (\d+)/m.exec(read('memory.stat'))?.[1]],
  );
  return Math.min(totalmem(), ...limits.map(Number).filter((sizeBytes) => sizeBytes > 0));
}

/**
 * How many cores this process can keep busy. A container's CPU limit is a quota of time on all the machine's cores,
 * which Node 20 does not look at. A fraction of a core counts as one.
 */
export function usableCores(root: string = '/'): number {
  const quotas = controlGroups('cpu', root).map(({ version, read }) => {
    const files = version === 2 ? ['cpu.max'] : ['cpu.cfs_quota_us', 'cpu.cfs_period_us'];
    const [quota, period] = files.map(read).join(' ').trim().split(/\s+/);
    return Number(quota) / Number(period);
  });
  return Math.min(availableParallelism(), ...quotas.filter((cores) => cores > 0).map(Math.ceil));
}

/** One for each core, while their heaps take at most half of what the process leaves. */
export function defaultWorkers(usableBytes: number = usableMemoryBytes(), cores: number = usableCores()): number {
  const fitting = Math.floor((usableBytes - PROCESS_BYTES) / (2 * WORKER_BYTES));
  return Math.max(Math.min(cores, fitting, KEY_GROUPS), 1);
}

export function defaultMemoryBytes(workers: number, usableBytes: number = usableMemoryBytes()): number {
  const fittingBytes = (usableBytes - PROCESS_BYTES - workers * WORKER_BYTES) / MEMORY_FACTOR;
  return Math.max(Math.min(Math.floor(fittingBytes / MB) * MB, FULL_MEMORY_BYTES), LEAST_MEMORY_BYTES);
}
