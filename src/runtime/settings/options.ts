import type { ResourceLimits } from 'node:worker_threads';
import { checkChoice, checkCount, checkOptions, checkPath } from '../../base/check.js';
import { type Duration, durationMs } from '../../base/duration.js';
import { MillraceError, show } from '../../base/errors.js';
import type { StateStore } from '../../contracts/state-store.js';
import { KEY_GROUPS } from '../../data/stored/key.js';
import { checkLogger, type Logger } from '../../monitor/journal.js';
import { keeperOf } from '../../plan/kept.js';
import type { Plan } from '../../plan/physical.js';
import { type RestartOptions, type RestartSettings, restartSettingsOf } from '../supervisor/restarts.js';
import { type CheckpointOptions, type CheckpointSettings, checkpointSettingsOf } from './checkpoint-options.js';
import { defaultMemoryBytes, defaultWorkers, FULL_MEMORY_BYTES } from './default-size.js';
import { heapOf } from './heap.js';

/** How `start` runs a job. None is needed, but without `dir` or a checkpoint `storage` a later run cannot resume. */
export interface RunOptions {
  /** Where checkpoints and evicted state are kept. A run resumes from it. Without it, state is temporary. */
  dir?: string;
  /** How many worker threads run the job. The default is one for each core, within a container's CPU and memory limits. */
  workers?: number;
  /** For cached state, mailboxes, combining and sinks' buffers, over all workers. The default is `'1GB'`, or less in a small container. */
  memory?: `${number}${'MB' | 'GB'}`;
  /** Where state goes that does not fit in `memory`: by default to LMDB in `dir`. With `'memory'` the job fails. */
  stateStore?: 'lmdb' | 'memory' | StateStore;
  /** The part of `memory` that mailboxes between workers may take. The default is a tenth, and the most is half. */
  mailboxMemory?: `${number}${'KB' | 'MB' | 'GB'}`;
  /** How long a busy worker lets a record wait for its batch to fill. The default is `'10ms'`. */
  bufferTimeout?: Duration;
  /** The time between checkpoints, `'1s'` by default. With `false` the only one is at the stop or the end. */
  checkpoint?: Duration | false | CheckpointOptions;
  /** After a throw, a worker's death or a storage failure, the job restarts from its last checkpoint, unless `false`. */
  restart?: RestartOptions | false;
  /** With `'reject'`, a record for which a callback always throws goes to `flow.rejects`. */
  onThrow?: 'restart' | 'reject';
  /** A savepoint's folder to start from. Once the job has, later runs with the same option resume instead. */
  from?: string;
  /** The number of a retained checkpoint to go back to, once. Output that was committed after it is repeated. */
  fromCheckpoint?: number;
  /** The end of a finite input closes no window and fires no timer, so that a later run can go on with more input. */
  keepTimeOpen?: boolean;
  /** The ids of steps whose stored state is dropped where it no longer fits the job. It acts once. */
  discard?: readonly string[];
  /** Is told what happens to the job. Without one, nothing is printed. */
  logger?: Logger;
}

/** What each worker is told. */
export interface WorkerSettings {
  readonly workers: number;
  readonly cacheBytes: number;
  readonly combinerBytes: number;
  readonly bufferBytes: number;
  readonly bufferTimeoutMs: number;
  readonly discard: readonly string[];
  readonly keepsTimeOpen: boolean;
  /** It has neither a `dir` nor a checkpoint `storage`. */
  readonly isTemporary: boolean;
  readonly mode: CheckpointSettings['mode'];
  readonly onThrow: 'restart' | 'reject';
}

export interface Settings {
  readonly dir: string | undefined;
  readonly worker: WorkerSettings;
  /** The memory in which the storage thread sorts all partitions' changes into key groups. */
  readonly logBufferBytes: number;
  readonly stateStore: 'lmdb' | 'memory' | StateStore;
  readonly heap: ResourceLimits;
  /** For all the job's rings. */
  readonly mailboxBytes: number;
  readonly checkpoint: CheckpointSettings;
  readonly restart: RestartSettings;
  readonly from: string | undefined;
  readonly fromCheckpoint: number | undefined;
  readonly logger: Logger | undefined;
}

export const RUN_OPTIONS: readonly string[] = [
  ...['dir', 'workers', 'memory', 'mailboxMemory', 'bufferTimeout', 'checkpoint', 'restart', 'onThrow'],
  ...['stateStore', 'from', 'fromCheckpoint', 'keepTimeOpen', 'discard', 'logger', 'params'],
];

// What these leave of `memory` is for the free rows of tables, a table's copy as it shrinks, and short-lived objects.
const CACHE_SHARE = 0.6;
const MAILBOX_SHARE = 0.1;
const COMBINER_SHARE = 0.1;
const BUFFER_SHARE = 0.1;
/** This is for changes on their way into a checkpoint. */
const LOG_SHARE = 0.03;
const MIN_LOG_BYTES = 8 * 2 ** 20;
/** A larger combiner misses the processor's cache, and delays the barrier that flushes it. */
const MAX_COMBINER_BYTES = 32 * 2 ** 20;
const MIN_MEMORY_BYTES = 2 ** 20;

/** A simulation has no real threads to feed, so it may go below the usual least memory, to test eviction. */
export function settingsOf(options: RunOptions, minMemoryBytes: number = MIN_MEMORY_BYTES): Settings {
  checkOptions('start', options, RUN_OPTIONS);
  const { dir, workers = defaultWorkers(), memory, mailboxMemory } = options;
  const { bufferTimeout = '10ms', from, fromCheckpoint, discard = [] } = options;
  if (!Number.isInteger(workers) || workers < 1 || workers > KEY_GROUPS) {
    throw new MillraceError(`\`workers\` is ${show(workers)}. Give it a whole number from 1 to ${KEY_GROUPS}.`);
  }
  // A simulation, which alone lowers the least memory, must run the same way on every machine.
  const defaultBytes = minMemoryBytes < MIN_MEMORY_BYTES ? FULL_MEMORY_BYTES : defaultMemoryBytes(workers);
  const memoryBytes = memory === undefined ? defaultBytes : sizeBytes(memory);
  if (!(memoryBytes >= minMemoryBytes)) {
    throw new MillraceError(`\`memory\` is ${show(memory)}. Give it a size of 1MB or more, such as '512MB' or '2GB'.`);
  }
  const mailboxBytes = mailboxMemory === undefined ? memoryBytes * MAILBOX_SHARE : sizeBytes(mailboxMemory);
  if (!(mailboxBytes > 0 && mailboxBytes <= memoryBytes / 2)) {
    const advice = "Give it a size of up to half of `memory`, such as '256KB' or '64MB'.";
    throw new MillraceError(`\`mailboxMemory\` is ${show(mailboxMemory)}. ${advice}`);
  }
  if (from !== undefined && fromCheckpoint !== undefined) {
    throw new MillraceError('A job starts from one place. Give it `from` or `fromCheckpoint`, not both.');
  }
  if (!Array.isArray(discard) || discard.some((id) => typeof id !== 'string')) {
    throw new MillraceError(`\`discard\` is ${show(discard)}. Give it an array of step ids.`);
  }
  const checkpoint = checkpointSettingsOf(options.checkpoint);
  return {
    dir: dir === undefined ? dir : checkPath('`dir`', dir, "a folder's path, or leave it out for temporary state"),
    worker: {
      workers,
      cacheBytes: (memoryBytes * CACHE_SHARE - Math.max(mailboxBytes - memoryBytes * MAILBOX_SHARE, 0)) / workers,
      combinerBytes: Math.min((memoryBytes * COMBINER_SHARE) / workers, MAX_COMBINER_BYTES),
      bufferBytes: (memoryBytes * BUFFER_SHARE) / workers,
      discard: [...discard],
      bufferTimeoutMs: durationMs('`bufferTimeout`', bufferTimeout, 'not negative'),
      keepsTimeOpen: checkChoice('`keepTimeOpen`', options.keepTimeOpen, [false, true]),
      isTemporary: dir === undefined && checkpoint.storage === undefined,
      mode: checkpoint.mode,
      onThrow: checkChoice('`onThrow`', options.onThrow, ['restart', 'reject']),
    },
    logBufferBytes: Math.max(memoryBytes * LOG_SHARE, MIN_LOG_BYTES),
    stateStore: checkStateStore(options.stateStore),
    logger: checkLogger(options.logger),
    heap: heapOf(memoryBytes / workers),
    mailboxBytes,
    checkpoint,
    restart: restartSettingsOf(options.restart),
    from: from === undefined ? from : checkPath('`from`', from, "the path of a savepoint's folder"),
    fromCheckpoint: fromCheckpoint === undefined ? undefined : checkCount('`fromCheckpoint`', fromCheckpoint, 0),
  };
}

function checkStateStore(store: RunOptions['stateStore']): Settings['stateStore'] {
  if (store === undefined || store === 'lmdb' || store === 'memory') return store ?? 'lmdb';
  if (typeof store?.location === 'string' && typeof store.open === 'function') return store;
  // It may be a URL or an object with credentials, so it is not shown.
  throw new MillraceError("Give `stateStore` 'lmdb', 'memory', or a StateStore, which has location and open.");
}

/** What only the job, or all the settings together, can show to be wrong. */
export function checkSettings({ worker }: Settings, plan: Plan): void {
  if (worker.keepsTimeOpen && worker.isTemporary) {
    throw new MillraceError(
      'With `keepTimeOpen` the open windows wait for a later run, and temporary state would lose them. Give the job a `dir` (--dir).',
    );
  }
  if (worker.onThrow === 'restart' || plan.steps.some((step) => step.kind === 'rejects')) return;
  throw new MillraceError("With `onThrow: 'reject'` records would be lost unseen. Send flow.rejects to a sink.");
}

/** A kept table is committed with the sources' positions, so it must hold exactly the records before them. */
export function fittedSettings(settings: Settings, plan: Plan): Settings {
  const { checkpoint } = settings;
  if (keeperOf(plan) === undefined) return settings;
  if (checkpoint.mode === 'exactly-once' && checkpoint.alignedMs > 0) {
    return { ...settings, checkpoint: { ...checkpoint, alignedMs: Infinity } };
  }
  throw new MillraceError(
    "A job with `keptIn` needs aligned, exactly-once checkpoints. Leave out the checkpoint's `mode` and `alignment`.",
  );
}

/** NaN if it is no size. */
function sizeBytes(size: unknown): number {
  const [, number, unit = ''] = /^(\d+(?:\.\d+)?)([KMG])B$/i.exec(String(size)) ?? [];
  const bytes = Number(number) * 1024 ** (1 + 'KMG'.indexOf(unit.toUpperCase()));
  return bytes < 2 ** 53 ? bytes : Number.NaN;
}
