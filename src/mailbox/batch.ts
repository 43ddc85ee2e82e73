export const BATCH_RECORDS = 512;
/** A batch is full once its records take this much, however few they are. */
export const BATCH_BYTES = 64 * 1024;

// The kinds of item in a batch.
export const RECORD = 0;
/** The partial aggregates that a combiner has made of many records. */
export const PARTIALS = 1;
/** A `BehindRecord`. */
export const BEHIND = 2;

/** A record that was behind its own split's watermark. Only the receiving step can tell whether it is late. */
export interface BehindRecord {
  readonly record: unknown;
  readonly time: number;
  readonly watermark: number;
  readonly position: string | undefined;
}

/** The pool covers the batches that a worker uses at once. Any more are left to the garbage collector. */
const MAX_SPARE_BATCHES = 64;
const spare: Batch[] = [];
/** A slice of this holds any value as it is. A new array would turn its integers into doubles at the first double. */
export const BLANK_RECORDS: readonly unknown[] = Array.from({ length: BATCH_RECORDS }, () => null);
const NO_RECORDS: unknown[] = [];

/**
 * The only message that a channel carries: records, then what follows them. It has one owner at a time. The sender
 * gives it up in `send`, and the receiver calls `release` when it is done.
 */
export class Batch {
  /** This array is never reused: a young one is cheaper to fill than an old one, and a sink may keep it. */
  records: unknown[] = NO_RECORDS;
  count = 0;
  readonly times: Float64Array = new Float64Array(BATCH_RECORDS);
  /** The sender's watermark just before each record, so that batch size changes no result. */
  readonly watermarks: Float64Array = new Float64Array(BATCH_RECORDS);
  readonly hashes: Int32Array = new Int32Array(BATCH_RECORDS);
  /** Whether it carries anything but plain records. Only then are `kinds` set. */
  isMixed = false;
  readonly kinds: Uint8Array = new Uint8Array(BATCH_RECORDS);
  /** The sender's watermark after the last record. */
  watermark = -Infinity;
  /** The sender's epoch after the last record (`actors/epoch.ts`). */
  epoch = 0;
  /** The checkpoint whose barrier follows the records, or 0. */
  barrier = 0;
  /** On an ordered edge, the next sender's turn follows. On a broadcast edge, all stored rows have been sent. */
  endsTurn = false;
  /** True if the sender is idle: until its next record, its watermark holds nothing back. */
  isIdle = false;
  /** Which input of the step the batch is for. The receiver sets it. */
  side = 0;
  /** The lowest watermark of the receiver's other channels, which caps each record's. The receiver sets it. */
  ceiling = Infinity;

  static acquire(records: unknown[] = NO_RECORDS, count: number = 0): Batch {
    const batch = spare.pop() ?? new Batch();
    batch.records = records;
    batch.count = count;
    return batch;
  }

  kindAt(index: number): number {
    return this.isMixed ? this.kinds[index]! : RECORD;
  }

  setKind(index: number, kind: number): void {
    if (!this.isMixed) this.kinds.fill(RECORD);
    this.isMixed = true;
    this.kinds[index] = kind;
  }

  release(): void {
    this.isMixed = false;
    this.records = NO_RECORDS;
    this.watermark = -Infinity;
    this.epoch = 0;
    this.barrier = 0;
    this.endsTurn = false;
    this.isIdle = false;
    this.side = 0;
    this.ceiling = Infinity;
    if (spare.length < MAX_SPARE_BATCHES) spare.push(this);
  }
}
