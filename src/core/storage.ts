/** The contracts through which a partition's state leaves its thread. Changes travel as runs (`state/runs.ts`). */
import type { GroupRange, Key } from './key.js';

/** Holds what one partition's cache has evicted. It starts empty, and is never the only copy of checkpointed state. */
export interface StateStore {
  /** The entry for `key` as of the last acknowledged write or later. It is valid until the next call. */
  get(slot: number, namespace: number, key: Key): Int32Array | undefined;
  /** Every entry of a table, in no set order. Each is valid until the next. */
  scan(slot: number, namespace: number): Iterable<Int32Array>;
  /** Applies runs in the order of the calls, and takes ownership of them. */
  write(runs: Int32Array): Promise<void>;
}

/** A part of a segment file: the key groups in it that still count. */
export interface SegmentRef extends GroupRange {
  readonly file: string;
  readonly sizeBytes: number;
  /** One for each value in it, and two for each that it may remove. Compaction is paced by this. */
  readonly weight: number;
}

/** One partition's changes, on their way into checkpoints. */
export interface ChangeLog {
  /** The next few live entries of the checkpoint that the job started from, or undefined after the last. */
  restore(): Promise<Int32Array | undefined>;
  /** Takes ownership of the runs. Appends and seals take effect in the order of the calls. */
  append(runs: Int32Array): Promise<void>;
  /** Makes all that was appended durable, and returns the segments that hold the partition's state, oldest first. */
  seal(): Promise<SegmentRef[]>;
}

/** Immutable files under one flat set of names. */
export interface CheckpointStorage {
  /** For messages. */
  readonly location: string;
  list(): Promise<string[]>;
  /** A new file. Until `finish` resolves it may be missing or partial under another name, never under this one. */
  create(name: string): Promise<FileWriter>;
  open(name: string): Promise<FileReader>;
  remove(name: string): Promise<void>;
}

export interface FileWriter {
  /** `bytes` may be reused once this resolves. */
  append(bytes: Uint8Array): Promise<void>;
  /** Publishes the file, durably and all at once. */
  finish(): Promise<void>;
  discard(): Promise<void>;
}

export interface FileReader {
  readonly sizeBytes: number;
  /** Fills `target` from `offset`. The caller stays within `sizeBytes`. */
  read(target: Uint8Array, offset: number): Promise<void>;
  close(): Promise<void>;
}
