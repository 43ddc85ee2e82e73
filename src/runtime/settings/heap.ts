/** How the JavaScript heaps of a job's threads are sized. */
import type { ResourceLimits } from 'node:worker_threads';

/** Records that wait in a join or a mailbox are never copied by the collector if they die before it next runs. */
const YOUNG_SHARE = 0.2;
/** V8 takes three times a power of two. Beyond the largest, misses of the processor's cache cost more than is saved. */
const YOUNG_SIZES_MB = [96, 48, 24, 12];
/** Records that are combined where they are read die at once, and a small nursery leaves the combiner in that cache. */
const COMBINING_YOUNG_MB = 24;
/**
 * With a limit under 2 GB, V8 lets a heap double between collections, and with a higher one, quadruple. The first
 * keeps to a tight budget; the second makes a join a tenth faster.
 */
const TIGHT_OLD_MB = 2000;
const USUAL_OLD_MB = 4096;
const TIGHT_MEMORY_MB = 256;
/** Room for garbage, and for objects that weigh more than was estimated. */
const OLD_FACTOR = 3;

/** The storage thread's garbage is large buffers, which only a collection frees. A small nursery makes those frequent. */
export const STORAGE_HEAP: ResourceLimits = { maxYoungGenerationSizeMb: 3 };

/** The heap for a job that sends no whole record to another worker. */
export function withSmallNursery(heap: ResourceLimits): ResourceLimits {
  return { ...heap, maxYoungGenerationSizeMb: Math.min(heap.maxYoungGenerationSizeMb!, COMBINING_YOUNG_MB) };
}

/** The heap for a worker with this part of the job's `memory`. */
export function heapOf(memoryBytes: number): ResourceLimits {
  const memoryMb = memoryBytes / 2 ** 20;
  return {
    maxYoungGenerationSizeMb:
      YOUNG_SIZES_MB.find((sizeMb) => sizeMb <= memoryMb * YOUNG_SHARE) ?? YOUNG_SIZES_MB.at(-1)!,
    maxOldGenerationSizeMb:
      memoryMb <= TIGHT_MEMORY_MB ? TIGHT_OLD_MB : Math.max(USUAL_OLD_MB, Math.ceil(memoryMb * OLD_FACTOR)),
  };
}
