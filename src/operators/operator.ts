import type { Key, KeyReader } from '../core/key.js';
import type { Reject } from '../core/reject.js';
import type { PartitionState } from '../state/partition-state.js';

/**
 * Where an actor stands in its input. Times travel here and not as arguments, since V8 allocates a number too large
 * for 32 bits each time it is passed to a function that is not inlined.
 */
export class Cursor {
  /** The event time of the record being handled, and so of all that it gives rise to. NaN without event time. */
  time = Number.NaN;
  /** The actor's watermark before that record. It never falls. */
  watermark = -Infinity;
  /** A channel is full: stop before the next record or result. */
  blocked = false;
}

/** What an operator is given by its actor. */
export interface OperatorContext {
  readonly cursor: Cursor;
  readonly state: PartitionState;
  /** Holds the key of the record being handled. */
  readonly keys: KeyReader;
  readonly emit: (record: unknown) => void;
  readonly reject: (reject: Reject) => void;
}

/** The computation of a keyed step, for one partition. It declares its state when constructed. */
export interface Operator {
  /** The lowest watermark at which `fire` has anything to do. */
  readonly dueAt: number;
  /** Called once its state has been loaded, before any input. */
  restored(): void;
  /** A chance to fetch the state of a whole batch ahead of its records. */
  prepare(hashes: Int32Array, count: number): void;
  onRecord(record: unknown, key: Key): void;
  /** Takes what a combiner sent. */
  onPartials(runs: Int32Array): void;
  /** Emits what is due at `watermark`. Returns false if the cursor blocked first: call again before any other input. */
  fire(watermark: number): boolean;
}
