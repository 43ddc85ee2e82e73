/** The contracts through which a partition's state leaves its thread: as blocks to its store, and as runs to its log. */
import type { GroupRange } from '../../data/stored/key.js';

/** Identifies a table within a partition. The slot is one state of a step, and the namespace is, say, a window. */
export interface TableId {
  readonly slot: number;
  readonly namespace: number;
}

/** Returns a string that identifies the table in a `Map` or a `Set`. */
export function tableNameOf({ slot, namespace }: TableId): string {
  return `${slot} ${namespace}`;
}

/** The size of a block's id in a store's key. */
export const ID_BYTES = 6;

export interface BlockWrite {
  /** The id of the first of the new blocks. The others follow it. */
  readonly first: number;
  /** The new blocks, one after another. Each starts with its length in words. */
  readonly blocks: Int32Array;
  /** Ranges of ids to remove afterwards, each as its first and its end. */
  readonly removed: readonly number[];
}

export interface FoundRoot {
  readonly root: Float64Array;
  /** This is above 0, and above the id of every block in the store. */
  readonly end: number;
}

/** Holds one partition's blocks (`state/spill/blocks.ts`). Writes, roots and the log's seals take effect in call order. */
export interface BlockStore {
  /**
   * This is called first. If `mayReuse` is set, the store looks for the root of the checkpoint that the job starts from.
   * Without one it starts empty.
   */
  open(mayReuse: boolean): Promise<FoundRoot | undefined>;
  /** Reads a block whose write has resolved. The result starts with it, and is valid until the next call. */
  get(id: number): Int32Array | undefined;
  /** A store whose reads have to wait gets these blocks together, for the next calls of `get`. */
  fetch?(ids: readonly number[]): void;
  /** The blocks are valid until it resolves. */
  write(write: BlockWrite): Promise<void>;
  /** Only a store that outlasts a restart has this. */
  saveRoot?(checkpoint: number, root: Float64Array): Promise<void>;
}

/** Yields the id and the bytes of each block of a write. */
export function* blocksIn(first: number, blocks: Int32Array): Generator<[id: number, bytes: Buffer]> {
  for (let at = 0, id = first; at < blocks.length; at += blocks[at]!)
    yield [id++, Buffer.from(blocks.buffer, blocks.byteOffset + at * 4, blocks[at]! * 4)];
}

/** A reference to a segment file, limited to the key groups in it that are still live. */
export interface SegmentRef extends GroupRange {
  readonly file: string;
  readonly sizeBytes: number;
  /** Each value in the segment counts 1, and each value that it may remove counts 2. This paces compaction. */
  readonly weight: number;
  /** Whether the partition's store had all of the segment, or later values, at this checkpoint's barrier. */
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
   * the live entries or, if the store is reused, only the changes and deletions that the store lacks. They are of one
   * key group, and stay valid during the next call.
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
