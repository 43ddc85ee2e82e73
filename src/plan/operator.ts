import { showTime } from '../base/duration.js';
import type { Tasks } from '../base/tasks.js';
import type { ConnectorContext } from '../contracts/connector.js';
import type { KeptStart } from '../contracts/internal/external-table.js';
import type { Reject } from '../contracts/reject.js';
import type { GroupRange, Key, Keys } from '../data/stored/key.js';
import type { PartitionState } from '../state/cache/partition-state.js';
import type { Upgrade } from '../state/cache/restoration.js';
import type { Prefix } from './prefixes.js';
import type { Schema } from './stored/schema.js';
import type { Firing } from './upserts.js';

/**
 * Where an actor stands in its input. Times travel here and not as arguments, since V8 allocates a number too large
 * for 32 bits each time it is passed to a function that is not inlined.
 */
export class Cursor {
  /** The event time of the record being handled, and so of all that it gives rise to. NaN without event time. */
  time = Number.NaN;
  /** The hash of the key or split that the record being handled belongs to. A rescale keeps the order of each. */
  hash = 0;
  /** The actor's output watermark. It never falls, and rises only after all that was due has fired. */
  watermark = -Infinity;
  /** The merged watermark of its inputs. Infinity says that they have ended. */
  inputWatermark = -Infinity;
  /** The watermark of the record's own split, if the record is behind it and a window tests lateness by it. */
  splitWatermark = -Infinity;
  /** True if all the actor's inputs are idle, so later steps should not wait for it. */
  isIdle = false;
  /** True if an output channel is full, so the actor must park before the next record or result. */
  blocked = false;
  /** Above 0 while the operator emits a record that shares no object with anything else, and about that record's size. */
  givenUpBytes = 0;
}

/** With `onThrow: 'reject'`, these wrappers reject a record that always throws. Otherwise they change nothing. */
export interface ThrowHandling {
  readonly rejectsThrows: boolean;
  /** Wraps the handler of records that have been buffered in state. */
  guarded(handle: (record: unknown) => void): (record: unknown) => void;
  /** Wraps work that has no side effects. Its result is undefined if the record has been rejected. */
  attempted<T>(work: (record: unknown) => T): (record: unknown) => T | undefined;
}

/** For each step that is built from a table's rows, by id: the sum of the hashes of what each row contributes. */
export type GroupDigests = ReadonlyMap<string, number>;

/** The name of a digest that is there only if the group must be built again, since it lacks rows that it would take. */
export function lackingRowsOf(group: string): string {
  return `${group} #lacks rows`;
}

/** What an operator is given by its actor. */
export interface OperatorContext {
  readonly cursor: Cursor;
  readonly state: PartitionState;
  readonly groups: GroupRange;
  /** Holds the key that is being handled. An operator that fires for a key puts that one here. */
  readonly keys: Keys;
  /** The wall-clock time at the start of the actor's current step. It never falls. */
  readonly wall: { readonly now: number };
  /** The live clock, for reads of state between steps, when `wall` may be out of date. */
  readonly clock: { now(): number; wakeAt(time: number): void };
  readonly emit: (record: unknown) => void;
  /** Whether any step reads the operator's results. */
  readonly isRead: boolean;
  /** Emits only to the steps that have to be rebuilt from this one's state. Undefined if there are none. */
  readonly emitStored: ((record: unknown) => void) | undefined;
  /** Returns the function that emits to a named output, if any step reads that output. */
  readonly outputNamed: (name: string) => ((record: unknown) => void) | undefined;
  /** Set for a window whose final results some step needs. The window sets the kind of each result here. */
  readonly firing: Firing | undefined;
  readonly reject: (reject: Reject) => void;
  readonly warn: (message: string) => void;
  readonly tasks: Tasks;
  readonly connector: ConnectorContext;
  /** Returns this worker's operator of another step. It may be called once state is being restored. */
  readonly operatorOf: (step: string) => Operator;
  /** Returns the migration for the stored values of that name, if they are out of date and there is one. */
  readonly upgradeOf: (name: string) => Upgrade | undefined;
  /** For a group: 'all' if this start rebuilds its rows, and 'some' if an earlier rebuild was left unfinished. */
  readonly staleRows: 'all' | 'some' | 'none';
  /** The schema of the state that it resumes from, if there is any. */
  readonly stored: Schema | undefined;
  /** True if an earlier run had ended event time in this step, and this one has opened it again. */
  readonly isReopened: boolean;
  /** True if the stored rows have a TTL, and may lack the timers that expire them. */
  readonly lacksExpiries: boolean;
  readonly throws: ThrowHandling;
}

/**
 * The computation of a stateful step, for one partition. It declares its state when constructed. A method that
 * returns false has parked: it is called again, with the same argument, before any other input. A barrier may pass
 * meanwhile, and a restart from it must emit exactly what was left.
 */
export interface Operator {
  /** The lowest watermark at which `fire` has anything to do. NaN, which no watermark reaches, if there is none. */
  readonly dueAt: number;
  /** The earliest wall-clock time at which `fireWall` has anything to do. */
  readonly wallDueAt?: number;
  /** How far its results may be behind its input's watermark. */
  readonly lagMs?: number;
  /** True while the operator is parked at a point where no barrier may pass. */
  readonly isUninterruptible?: boolean;
  /** A table's digests of its current rows. */
  readonly groupDigests?: GroupDigests;
  readonly hasStaleRows?: boolean;
  /** Set if its state has another layout than its schema says, since it has kept the one that it resumed from. */
  readonly layout?: unknown;
  /** Called before its state is loaded. The cursor's watermark and the clock are set. */
  restoring?(): void;
  /** Called once its state has been loaded. */
  restored?(): void;
  /** Called after `restored`, to bring the state up to date with an external table. */
  catchUp?(): Promise<void>;
  /** Called for a kept table, once the restored checkpoint has been committed. */
  startKept?(start: KeptStart): Promise<void>;
  /** Emits the rows that other steps are rebuilt from, before any input or barrier. */
  replay?(): boolean;
  /** Does a little background upkeep, and reports whether there was any. It emits nothing. */
  tidy?(): boolean;
  /** Removes now all the state that has expired or been cleared, so that a count of its entries is exact. */
  cleanAll?(): void;
  /** Returns true if the operator cannot take these records yet. It must wake its actor when it can. */
  waitsWith?(records: readonly unknown[], from: number, to: number): boolean;
  /** Lets the operator prefetch the state of the next records. */
  prepare?(hashes: Int32Array, count: number): void;
  onRecord(record: unknown, key: Key, side: number): void;
  /** Answers the host's query: returns the page that starts at `from` of the rows under a prefix. */
  answer?(prefix: Prefix, from: number): { readonly rows: unknown[]; readonly next: number };
  /** Takes the partial aggregates that a combiner sent. */
  onPartials?(runs: Int32Array): void;
  /** Takes a change of the broadcast table with this number, which was at `watermark` then. */
  onBroadcast?(change: unknown, table: number, watermark: number): void;
  /** Emits what is due. It is called only when the watermark has risen. */
  fire?(watermark: number): boolean;
  fireWall?(now: number): boolean;
  /** Called at an aligned barrier. If that ends the bootstrap, the operator applies all buffered bootstrap records. */
  atBarrier?(endsBootstrap: boolean): boolean;
  /** Called when the input has gone idle, so that later steps are about to stop waiting for this one. */
  beforeIdle?(): boolean;
  beforeBarrier?(): void;
  /** Called when a checkpoint completes. In it, every partition had fired all that was due at `watermark`. */
  checkpointed?(watermark: number): void;
}

/** The highest watermark that a source can set. Unlike Infinity it does not end the input. */
export const HIGHEST_WATERMARK = Number.MAX_VALUE;

/** A watermark as users see it. */
export function shownWatermark(watermark: number): number {
  return watermark === HIGHEST_WATERMARK ? Infinity : watermark;
}

/** The event time of a result that a wall-clock timer produces: the earliest that is not late. */
export function wallResultTime({ watermark }: Cursor, now: number): number {
  return Math.abs(watermark) < HIGHEST_WATERMARK ? watermark + 1 : now;
}

export function lateReject(step: string, record: unknown, time: number, watermark: number): Reject {
  const message =
    `It came too late: its time is ${showTime(time)}, and the watermark was at ${showTime(shownWatermark(watermark))}. ` +
    "Raise the source's `disorder` to wait longer.";
  return { step, reason: 'late', message, record };
}

export function sumOfDigests(parts: readonly GroupDigests[]): GroupDigests {
  const sums = new Map<string, number>();
  for (const [id, digest] of parts.flatMap((part) => [...part])) sums.set(id, ((sums.get(id) ?? 0) + digest) | 0);
  return sums;
}
