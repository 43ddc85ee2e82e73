/** What a host program finds in `app.ports`. */
import type { Input, Output } from '../api/stream.js';
import type { TableOf } from '../api/table.js';
import type { KeyFields, KeyOf, Mistake } from '../api/types.js';

/** Names a push. It is plain data, and stays valid when the job is started again. */
export interface Receipt {
  readonly input: string;
  /** How many records the input has been given, up to the last of this push. */
  readonly offset: number;
}

/** The host's end of a `flow.input` that the job has returned. Await each push, or heed `full`, to bound memory. */
export interface InputPort<T> {
  /** The job is behind, so a push would have to wait. */
  readonly full: boolean;
  /**
   * Resolves once the records are on disk, from where the job handles them exactly once. They get there all or none,
   * in the order of the calls. `signal` withdraws them while they wait for room.
   */
  push(records: T | readonly T[], options?: { signal?: AbortSignal }): Promise<Receipt>;
}

/** Committed records. Ids rise, and a batch that comes again has the same id and records. */
export interface OutputBatch<T> {
  readonly id: number;
  readonly records: readonly T[];
}

export interface ReadOptions {
  /** Waits until that push, and all that it has given rise to so far, has reached the table. */
  after?: Receipt;
  /** Ends the wait for `after` or for a worker's answer. The read then rejects with the signal's reason. */
  signal?: AbortSignal;
}

/** A table as it is now, committed or not. */
export interface TablePort<Row, K extends KeyFields> {
  get(key: KeyOf<Row, K>, options?: ReadOptions): Promise<Row | undefined>;
  /**
   * The rows whose key starts with these fields, in no set order. The job goes on meanwhile, and a row that is there
   * throughout comes exactly once.
   */
  scan(prefix?: Partial<KeyOf<Row, K>>, options?: ReadOptions): AsyncIterable<Row>;
}

/** Asking an output for its next batch acknowledges the one before. */
export type HostPort<P> =
  P extends TableOf<infer Row, infer K>
    ? TablePort<Row, K>
    : P extends Input<infer T>
      ? InputPort<T>
      : P extends Output<infer T>
        ? AsyncIterable<OutputBatch<T>>
        : Mistake<'only inputs, outputs and tables reach the host'>;
