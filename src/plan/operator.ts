import { showTime } from '../base/duration.js';
import type { Tasks } from '../base/tasks.js';
import type { ConnectorContext } from '../contracts/connector.js';
import type { KeptStart } from '../contracts/internal/external-table.js';
import type { Reject } from '../contracts/reject.js';
import type { GroupRange, Key, Keys } from '../data/stored/key.js';
import type { PartitionState } from '../state/cache/partition-state.js';
import type { Upgrade } from '../state/cache/restoration.js';
import type { Prefix } from './prefixes.js';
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
  /** What the actor has promised later steps. It never falls, and rises only after all that was due has fired. */
  watermark = -Infinity;
  /** The merged watermark of its inputs. Infinity says that they have ended. */
  inputWatermark = -Infinity;
  /** The watermark of the record's own split, if it is behind that and a window judges by it. */
  splitWatermark = -Infinity;
  /** All its inputs are idle, so later steps should not wait for it. */
  isIdle = false;
  /** A channel is full: stop before the next record or result. */
  blocked = false;
}

/** With `onThrow: 'reject'`, these send a record that always throws to the rejects. Otherwise they return their argument. */
export interface ThrowHandling {
  readonly rejectsThrows: boolean;
  /** For the handling of a record that has waited in state. */
  guarded(handle: (record: unknown) => void): (record: unknown) => void;
  /** For work that changes nothing. Its result is undefined if the record has been rejected. */
  attempted<T>(work: (record: unknown) => T): (record: unknown) => T | undefined;
}

/** By the id of each step that is built from a step's rows: the sum of a hash of what each row gives it. */
export type GroupDigests = ReadonlyMap<string, number>;

/** What an operator is given by its actor. */
export interface OperatorContext {
  readonly cursor: Cursor;
  readonly state: PartitionState;
  readonly groups: GroupRange;
  /** Holds the key that is being handled. An operator that fires for a key puts that one here. */
  readonly keys: Keys;
  /** The clock, as of the actor's current step. It never falls. */
  readonly wall: { readonly now: number };
  /** For those who read its state between steps, which may be long apart. */
  readonly clock: { now(): number };
  readonly emit: (record: unknown) => void;
  /** Whether any step takes what it emits. */
  readonly isRead: boolean;
  /** If some step has to be rebuilt from what it has stored: emits to those alone. */
  readonly emitStored: ((record: unknown) => void) | undefined;
  /** What emits to the output of that name, if any step takes it. */
  readonly outputNamed: (name: string) => ((record: unknown) => void) | undefined;
  /** For a window, if some step needs only its last results: says what those that it is emitting are. */
  readonly firing: Firing | undefined;
  readonly reject: (reject: Reject) => void;
  readonly tasks: Tasks;
  readonly connector: ConnectorContext;
  /** This worker's partition of another step. It may be asked for once state is being restored. */
  readonly operatorOf: (step: string) => Operator;
  /** What brings its stored values of that name up to date, unless they are, or nothing can. */
  readonly upgradeOf: (name: string) => Upgrade | undefined;
  /** For a group: this start builds all its rows again, or an earlier one left some that it had not got to. */
  readonly staleRows: 'all' | 'some' | 'none';
  /** Its stored rows have a TTL, and may have no internal timers to expire by. */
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
  /** The same, for `fireWall`. */
  readonly wallDueAt?: number;
  /** How far its results may be behind its input's watermark. */
  readonly lagMs?: number;
  /** It has parked where no barrier may pass. */
  readonly isUninterruptible?: boolean;
  /** For a table, of its rows as they are now. */
  readonly groupDigests?: GroupDigests;
  readonly hasStaleRows?: boolean;
  /** Called before its state is loaded. The cursor's watermark and the clock are set. */
  restoring?(): void;
  /** Called once its state has been loaded. */
  restored?(): void;
  /** Then brings its state up to date with what is outside the job. */
  catchUp?(): Promise<void>;
  /** For a kept table, once the restored checkpoint has been committed. */
  startKept?(start: KeptStart): Promise<void>;
  /** Emits the rows that other steps are rebuilt from, before any input or barrier. */
  replay?(): boolean;
  /** Does a little of the upkeep that no input calls for, and reports whether there was any. It emits nothing. */
  tidy?(): boolean;
  /** Whether it cannot take these records yet. It has to wake its actor when it can. */
  waitsWith?(records: readonly unknown[], from: number, to: number): boolean;
  /** A chance to fetch the state of a whole batch ahead of its records. */
  prepare?(hashes: Int32Array, count: number): void;
  onRecord(record: unknown, key: Key, side: number): void;
  /** For the host: the page at `from` of its rows under a prefix. */
  answer?(prefix: Prefix, from: number): { readonly rows: unknown[]; readonly next: number };
  /** Takes what a combiner sent. */
  onPartials?(runs: Int32Array): void;
  /** Takes a change of the broadcast table with this number, which was at `watermark` then. */
  onBroadcast?(change: unknown, table: number, watermark: number): void;
  /** Emits what is due. It is called only when the watermark has risen. */
  fire?(watermark: number): boolean;
  fireWall?(now: number): boolean;
  /** Its input has reached a barrier, with nothing overtaken. If that ends the bootstrap, it applies all it has of that. */
  atBarrier?(endsBootstrap: boolean): boolean;
  /** Its input has gone idle, so later steps are about to stop waiting for it. */
  beforeIdle?(): boolean;
  beforeBarrier?(): void;
  /** A checkpoint is complete, in which every partition of the step had fired all that was due at this watermark. */
  checkpointed?(watermark: number): void;
}

/** The highest watermark that a source can set. Unlike Infinity it does not end the input. */
export const HIGHEST_WATERMARK = Number.MAX_VALUE;

/** A watermark as users see it. */
export function shownWatermark(watermark: number): number {
  return watermark === HIGHEST_WATERMARK ? Infinity : watermark;
}

/** The event time of what the wall clock gives rise to: the earliest that is not late. */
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
