/** The public contracts between a job and the outside. Every built-in connector is written against these alone. */

/** What a connector knows about where it runs. */
export interface ConnectorContext {
  /** The id that the job gave this source or sink. */
  readonly step: string;
  /**
   * Names one history of checkpoints, in letters and digits. It stays the same when a job resumes from its folder,
   * and changes whenever checkpoint numbers start again.
   */
  readonly run: string;
  /** This worker's number, from 0. */
  readonly worker: number;
  readonly workers: number;
  /** A sink's part of the job's `memory` on this worker, for records that it gathers before writing them. */
  readonly bufferBytes: number;
  /** Aborted when the job has failed, or has taken its last checkpoint. Anything that waits must give up then. */
  readonly signal: AbortSignal;
}

/** Input that a source could not turn into a record. It becomes a reject with the reason `decode`. */
export interface Undecodable {
  /** What is wrong, and what to do about it. */
  readonly message: string;
  /** The input as it was found, such as the text of a line. */
  readonly record: unknown;
  /** Where it was found, such as `orders.csv:17`. */
  readonly position?: string;
}

/** Records in the order of their split. A few hundred at a time is the fastest. */
export interface Decoded<T> {
  /** The job takes these over, and its callbacks may change them. Give new objects for each read, also after a restart. */
  readonly records: readonly T[];
  /** What could not be made a record. Each goes to `flow.rejects` or, if nothing reads that, stops the job. */
  readonly rejects?: readonly Undecodable[];
  /** Where `records[index]` was found, such as `orders.csv:17`. It may be called after later reads. */
  locate?(index: number): string;
}

/** How far a split has been read. */
export interface Progress<Position> {
  /** Resumes the split just after this read. Checkpoints store it, so it is plain data that is never changed. */
  readonly position: Position;
  /**
   * How much of the split is still unread, in the unit of `size`. While an asynchronous split says more than 0,
   * splits that are far ahead of it in event time wait for it. 0 says that it has caught up with its present end, which
   * `bootstrap` and `whenQuiet: 'advance'` need to hear.
   */
  readonly pending?: number;
  /** Moves the split's watermark after these records, if the source knows better than their times do. */
  readonly watermark?: number;
}

/** One read of a {@link Source}. A checkpoint falls between two reads, never inside one. */
export interface Read<T, Position> extends Decoded<T>, Progress<Position> {}

/** One read of a {@link BlockSource}. The block crosses threads, so it is plain data and byte arrays. */
export interface BlockRead<Block, Position> extends Progress<Position> {
  readonly block: Block;
}

export type SplitNames = Iterable<string> | AsyncIterable<string>;

/** Where a split stands in a checkpoint. */
export interface SplitState<Position> {
  readonly name: string;
  /** The position after the split's last read, or undefined if it has had none. */
  readonly position: Position | undefined;
  /** True if the split has been read to its end, so `read` is not called for it again. */
  readonly isDone: boolean;
}

/** What both kinds of source share. A split is a part of the input that has an order of its own, such as a file. */
export interface Splittable<Position, Item> {
  /**
   * Compares a checkpoint's splits, finished ones included, with the input as it is now. It runs at each start, before
   * `splits` and on the same worker, and throws if the job cannot go on rightly. It returns each stored split in its
   * place, perhaps renamed, moved or no longer done, and then any new ones. Those are stored before the job runs, so a
   * start that depends on the moment, such as "from now on", survives a crash. `isFinished` says that the job had
   * read every split of every source to its end, so this start is a new run and not the same one going on.
   */
  reconcile?(
    stored: readonly SplitState<Position>[],
    context: ConnectorContext & { readonly isFinished: boolean },
  ): readonly SplitState<Position>[] | Promise<readonly SplitState<Position>[]>;
  /**
   * Names the splits, on one worker. A name means the same split in every run. A live source may yield more later:
   * reading begins once the listing has ended or has been silent for 100 ms. `known` are those of the checkpoint that the
   * job starts from, which are read on whether or not they are named again. A source that has to ask a server first
   * returns a promise of its listing: that wait is not silence.
   */
  splits(context: ConnectorContext, known: readonly string[]): SplitNames | Promise<SplitNames>;
  /** Reads a split after `from`, or from its start. Pulled only as fast as the job can take it; ends with the split. */
  read(split: string, from: Position | undefined, context: ConnectorContext): Iterable<Item> | AsyncIterable<Item>;
  /** A split's whole size in any unit, if known. With `pending` it gives the job's progress. */
  size?(split: string): number | undefined;
  /**
   * By default, other splits are read while an asynchronous one waits. Set this if each has its data ready, as a file on
   * a server has. They then wait for it, so their records come in the order that synchronous splits would give.
   */
  readonly isReadInOrder?: boolean;
  /** Whether reading the split uses it up, as with a pipe. A job that has such a split does not restart itself. */
  isOneShot?(split: string): boolean;
  /**
   * Called when a complete checkpoint holds `position`. A crash can skip a call, so use it only for monitoring, and to
   * release input that has been read.
   */
  committed?(split: string, position: Position): void | Promise<void>;
  /** How many bytes a server keeps only because this split may need them. The status asks about once a second. */
  retainedBytes?(split: string): number | undefined;
}

/** A source whose splits are dealt out to the workers. Each split is read by one of them. */
export interface Source<out T, Position = unknown> extends Splittable<Position, Read<T, Position>> {}

/**
 * A source that is cheap to read and costly to parse. One worker cuts its splits into blocks and all workers parse
 * them. Each key's records keep their order, and the watermark is that of a single reader.
 */
export interface BlockSource<out T, Position = unknown, Block = unknown>
  extends Splittable<Position, BlockRead<Block, Position>> {
  /** Runs on any worker, so the block holds all that parsing needs. */
  parse(block: Block): Decoded<T>;
}

/** How a table's row reaches a sink: as inserted, updated or deleted. A deleted row has the fields that it last had. */
export interface RowChange {
  readonly _kind: '+I' | '+U' | '-D';
}

/** Where results go. Each worker opens a writer of its own. */
export interface Sink<in T, Commit = unknown> {
  /** What a reader of the output sees after a crash: each record once, repeats that change nothing, or repeats. */
  readonly guarantee: 'exactly-once' | 'idempotent' | 'at-least-once';
  open(context: ConnectorContext): SinkWriter<T, Commit> | Promise<SinkWriter<T, Commit>>;
  /**
   * Publishes what was prepared, once the checkpoint that holds it is complete. It runs again after a restart, on
   * any worker, so it must be repeatable. It may overlap later calls of `write`.
   */
  commit?(prepared: readonly Commit[], context: ConnectorContext): Promise<void>;
  /**
   * In place of `commit`, for output that is published in one piece. It runs on the first worker, with what all of them
   * have prepared, each one's in order. At the job's last checkpoint it runs even if that is nothing.
   */
  commitAll?(prepared: readonly Commit[], context: ConnectorContext & { readonly isLast: boolean }): Promise<void>;
  /** The least time between two calls of `commitAll`, but for a savepoint, the last checkpoint and a restart. */
  readonly commitEveryMs?: number;
  /**
   * Says why the sink cannot take a record, which makes it a reject. A throw in `write` is too late for that: by then a
   * checkpoint may hold the record, and every restart would bring it back. A sink with a `route` checks there instead.
   */
  readonly check?: (record: T) => string | undefined;
  /**
   * Routes a record to a worker by a number from 0 up to 1. That range is divided equally among the workers, in order.
   * A string says why the sink cannot take the record, which makes it a reject. It is called only once this worker's
   * `open` has resolved. Without it, a record is written on the worker where it is.
   */
  readonly route?: (record: T) => number | string;
  /**
   * Discards what earlier attempts of this `run` left uncommitted, whatever their worker count. It runs on one
   * worker at start, after `commit` and before any `open`.
   */
  abandon?(context: ConnectorContext): Promise<void>;
  /**
   * Returns the sink that `table.to` uses in place of this one, which upserts and deletes by the table's key fields. It
   * throws if it cannot. Without it, this sink is given the rows with their `_kind`.
   */
  readonly forTable?: (key: readonly string[]) => Sink<T & RowChange>;
}

/** One worker's end of a sink. Calls never overlap: each waits for the promise of the one before. */
export interface SinkWriter<in T, Commit> {
  /** A pending promise holds the job back, all the way to its sources. */
  write: (records: readonly T[]) => void | Promise<void>;
  /**
   * Set by a writer that buffers its records until `prepare`. While this is true the job takes its next checkpoint
   * early, and gives the writer only the records that are ahead of that barrier.
   */
  readonly isFull?: boolean;
  /** Called at each barrier. Makes all that was written durable, and returns what `commit` needs, as plain data. */
  prepare?(checkpoint: number): Promise<Commit | undefined>;
  /** Releases resources, after success and after failure. What was written since `prepare` may be dropped. */
  close?(): void | Promise<void>;
}
