/** The public contract for keeping the state that does not fit in `memory` somewhere other than LMDB. */

/**
 * A sorted map of bytes, used by one job at a time. Checkpoints stay the truth: the job fills the map anew at every
 * start, so it need not be durable. Calls come from the thread that started the job, several at once.
 */
export interface StateStore {
  /** Names the store in messages, so it must hold no secret. */
  readonly location: string;
  /** Discards whatever was there, even if it was never closed. Anything that waits gives up when `signal` aborts. */
  open(signal: AbortSignal): Promise<OpenStateStore>;
}

/**
 * A call that rejects restarts the job from its last checkpoint. Every call must reject once an entry may have been
 * lost, since the job would take it for one that never was. Keys have up to 600 bytes, and values any size.
 */
export interface OpenStateStore {
  /** Reads a key's value. It must see every `write` that has resolved. */
  get(key: Uint8Array): Promise<Uint8Array | undefined>;
  /** The first `limit` entries with `from <= key < to`, ordered by their keys' unsigned bytes. Fewer only at the end. */
  scan(from: Uint8Array, to: Uint8Array, limit: number): Promise<StateEntry[]>;
  /** Applies changes, not necessarily atomically. No key occurs twice, or in another `write` that is under way. */
  write(changes: readonly StateChange[]): Promise<void>;
  /**
   * Releases resources. It is called after failures too, with calls under way, and the next `open` waits for it only
   * two seconds. So it may discard the entries only if that cannot touch those of a later `open`.
   */
  close(): Promise<void>;
}

/** One result of a `scan`: a key, and the bytes that were last written for it. */
export interface StateEntry {
  readonly key: Uint8Array;
  readonly value: Uint8Array;
}

/** One item of a `write`. It replaces whatever the key had. */
export interface StateChange {
  readonly key: Uint8Array;
  /** Undefined removes the key, which need not be there. */
  readonly value: Uint8Array | undefined;
}
