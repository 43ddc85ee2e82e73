import { availableParallelism } from 'node:os';
import { resolve } from 'node:path';
import type { ResourceLimits } from 'node:worker_threads';
import { checkOptions } from '../api/check.js';
import { type Duration, durationMs } from '../core/duration.js';
import { MillraceError, show } from '../core/errors.js';
import { KEY_GROUPS } from '../core/key.js';
import { heapOf } from './heap.js';

export interface RunOptions {
  /** Where checkpoints and evicted state are kept. A run resumes from it. Without it, state is temporary. */
  dir?: string;
  /** How many worker threads run the job. The default is one for each core. */
  workers?: number;
  /** For cached state, mailboxes and combining, over all workers. The default is `'1GB'`. */
  memory?: `${number}${'MB' | 'GB'}`;
  /** The time between checkpoints, `'1s'` by default. With `false` the only one is at the stop or the end. */
  checkpoint?: Duration | false;
}

export interface Settings {
  readonly dir: string | undefined;
  readonly workers: number;
  readonly checkpointMs: number;
  /** For all the job's rings. */
  readonly mailboxBytes: number;
  /** For each worker. */
  readonly cacheBytes: number;
  readonly combinerBytes: number;
  readonly heap: ResourceLimits;
}

// What these leave of `memory` is for arrays while they grow, and for changes on their way to storage.
const CACHE_SHARE = 0.6;
const MAILBOX_SHARE = 0.1;
const COMBINER_SHARE = 0.1;
/** A larger combiner misses the processor's cache, and delays the barrier that flushes it. */
const MAX_COMBINER_BYTES = 32 * 2 ** 20;
const MIN_MEMORY_BYTES = 2 ** 20;

/** A simulation has no real threads to feed, so it may go below the usual least memory, to test eviction. */
export function settingsOf(options: RunOptions, minMemoryBytes: number = MIN_MEMORY_BYTES): Settings {
  checkOptions('start', options, ['dir', 'workers', 'memory', 'checkpoint', 'params']);
  const { dir, workers = Math.min(availableParallelism(), KEY_GROUPS), memory = '1GB', checkpoint = '1s' } = options;
  if (dir !== undefined && (typeof dir !== 'string' || dir === '')) {
    throw new MillraceError(`\`dir\` is ${show(dir)}. Give it a folder's path, or leave it out for temporary state.`);
  }
  if (!Number.isInteger(workers) || workers < 1 || workers > KEY_GROUPS) {
    throw new MillraceError(`\`workers\` is ${show(workers)}. Give it a whole number from 1 to ${KEY_GROUPS}.`);
  }
  const memoryBytes = sizeBytes(memory, minMemoryBytes);
  return {
    dir: dir === undefined ? undefined : resolve(dir),
    workers,
    checkpointMs: checkpoint === false ? Infinity : durationMs('`checkpoint`', checkpoint, 'positive'),
    mailboxBytes: memoryBytes * MAILBOX_SHARE,
    cacheBytes: (memoryBytes * CACHE_SHARE) / workers,
    combinerBytes: Math.min((memoryBytes * COMBINER_SHARE) / workers, MAX_COMBINER_BYTES),
    heap: heapOf(memoryBytes / workers),
  };
}

function sizeBytes(memory: unknown, minBytes: number): number {
  const parts = /^(\d+(?:\.\d+)?)([MG])B$/i.exec(String(memory));
  const bytes = parts === null ? 0 : Number(parts[1]) * 2 ** (parts[2]!.toUpperCase() === 'G' ? 30 : 20);
  if (bytes >= minBytes) return bytes;
  throw new MillraceError(`\`memory\` is ${show(memory)}. Give it a size of 1MB or more, such as '512MB' or '2GB'.`);
}
