/** The contracts through which a partition's state leaves its thread. Changes travel as runs (`state/stored/runs.ts`). */
import type { GroupRange, Key } from '../../data/stored/key.js';

/** Names a table within a partition: one state of a step, and within that a window, say. */
export interface TableId {
  readonly slot: number;
  readonly namespace: number;
}

/** For a key of a `Map` or a `Set`. */
export function tableNameOf({ slot, namespace }: TableId): string {
  return `${slot} ${namespace}`;
}

export interface TableCount extends TableId {
  readonly entries: number;
}

/** Holds what one partition's cache has evicted or written back. It is never the only copy of checkpointed state. */
export interface PartitionStore {
  /**
   * Called first. If `mayReuse`, and it can, it goes back to what it held at the mark of the checkpoint that the job
   * starts from, and returns its tables. Otherwise it starts empty.
   */
  open(mayReuse: boolean): Promise<TableId[] | undefined>;
  /** The entry for `key` as of the last acknowledged write or later. It is valid until the next call. */
  get(slot: number, namespace: number, key: Key): Int32Array | undefined;
  /** A table's entries in the order of the store (`state/stores/store-order.ts`), from there on. Each is valid until the next. */
  scan(slot: number, namespace: number, fromOrder?: number): Iterable<Int32Array>;
  /** The runs are valid until it resolves. Writes, marks and the log's seals take effect in the order of the calls. */
  write(runs: Int32Array): Promise<void>;
  /** That checkpoint's barrier has passed, so later writes hold what it must not see. */
  mark(checkpoint: number): Promise<void>;
}

/** A part of a segment file: the key groups in it that still count. */
export interface SegmentRef extends GroupRange {
  readonly file: string;
  readonly sizeBytes: number;
  /** One for each value in it, and two for each that it may remove. Compaction is paced by this. */
  readonly weight: number;
  /** At this checkpoint's mark, the partition's store had all of it, or later values. */
  readonly isStored?: boolean;
}

/**
 * - `begun`: the store is going to be given all that has been sealed so far.
 * - `ended`: it has been.
 * - `needless`: the cache holds all the state, so a restart has no use for the store.
 */
export type WriteBackStage = 'begun' | 'ended' | 'needless';

/** One partition's changes, on their way into checkpoints. Calls take effect in their order. */
export interface ChangeLog {
  /**
   * The next few entries of the checkpoint that the job started from, or undefined after the last. They are all its
   * live entries, or else the latest changes, deletions included, that a reused store lacks.
   */
  restore(isStoreReused: boolean): Promise<Int32Array | undefined>;
  /** The runs are valid until it resolves. */
  append(runs: Int32Array): Promise<void>;
  /**
   * Makes all that was appended durable, and returns the segments that hold the partition's state, oldest first.
   * `isWhole` says that all of the state has been appended since the last seal.
   */
  seal(isWhole: boolean): Promise<SegmentRef[]>;
  noteWriteBack(stage: WriteBackStage): Promise<void>;
}
