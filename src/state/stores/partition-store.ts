/** The contracts through which a partition's state leaves its thread. Changes travel as runs (`state/stored/runs.ts`). */
import type { GroupRange, Key } from '../../data/stored/key.js';

/** Identifies a table within a partition. The slot is one state of a step, and the namespace is, say, a window. */
export interface TableId {
  readonly slot: number;
  readonly namespace: number;
}

/** Returns a string that identifies the table in a `Map` or a `Set`. */
export function tableNameOf({ slot, namespace }: TableId): string {
  return `${slot} ${namespace}`;
}

export interface TableCount extends TableId {
  readonly entries: number;
}

/** Holds what one partition's cache has evicted or written back. It is never the only copy of checkpointed state. */
export interface PartitionStore {
  /**
   * This is called first. If `mayReuse` is set, the store tries to roll back to the undo point of the checkpoint that
   * the job starts from, and returns its tables. Otherwise it starts empty.
   */
  open(mayReuse: boolean): Promise<TableId[] | undefined>;
  /** Returns the key's entry as of the last acknowledged write or later. It is valid until the next call. */
  get(slot: number, namespace: number, key: Key): Int32Array | undefined;
  /** Yields a table's entries in store order (`store-order.ts`) from `fromOrder`. Each is valid until the next. */
  scan(slot: number, namespace: number, fromOrder?: number): Iterable<Int32Array>;
  /** The runs are valid until it resolves. Writes, undo points and the log's seals take effect in call order. */
  write(runs: Int32Array): Promise<void>;
  /** Sets an undo point at the checkpoint's barrier. A restart from that checkpoint undoes all later writes. */
  addUndoPoint(checkpoint: number): Promise<void>;
}

/** A reference to a segment file, limited to the key groups in it that are still live. */
export interface SegmentRef extends GroupRange {
  readonly file: string;
  readonly sizeBytes: number;
  /** Each value in the segment counts 1, and each value that it may remove counts 2. This paces compaction. */
  readonly weight: number;
  /** Whether the partition's store had all of the segment, or later values, at this checkpoint's undo point. */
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
   * Returns the next few entries of the checkpoint that the job started from, or undefined after the last. It gives all
   * the live entries or, if the store is reused, only the changes and deletions that the store lacks.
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
