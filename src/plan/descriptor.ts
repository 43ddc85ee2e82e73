/**
 * How an operator describes itself. Actors, checkpoints, diagnoses and the command line read descriptors, and never ask
 * what an operator is. Whatever is optional here has the default that a plain stateful step would want.
 */
import type { KeptTable } from '../contracts/internal/external-table.js';
import type { Key, Keys } from '../data/stored/key.js';
import type { LogicalStep, OperatorStep, Route, VersionSpec } from './logical.js';
import type { Operator, OperatorContext } from './operator.js';
import type { Schema } from './stored/schema.js';

/** One kind of stateful step. Its methods are given only steps of its own type. */
export interface OperatorType<Step extends OperatorStep = OperatorStep> {
  /** Manifests store this name, so it must never change. */
  readonly name: string;
  /** What the status calls such a step. Users' programs see it, so take the nearest one before adding another. */
  readonly kind: 'process' | 'window' | 'join' | 'pattern' | 'rank' | 'table' | 'lookup';
  /** Returns the steps that replace this one, each after those that feed it. The last keeps the id. */
  lower?(step: Step): readonly OperatorStep[];
  describe(step: Step, readers: readonly Reader[]): Descriptor;
}

/** A step that takes another's results, and one of the routes by which it does. */
export interface Reader {
  readonly step: LogicalStep;
  readonly route: Route;
}

export interface Descriptor {
  /** Lowering adds the operator's name and the step's keys. */
  readonly schema: Omit<Schema, 'operator' | 'key' | 'rightKey' | 'spreadBy' | 'part'>;
  /** The user's versions of its stored values, by the name of the state or aggregate. */
  readonly versions?: ReadonlyMap<string, VersionSpec>;
  /** Says why it cannot go on from stored state that has the same settings and other aggregates, if it cannot. */
  misfitWith?(stored: Schema): { readonly problem: string; readonly remedy: string } | undefined;
  /** Makes the operator of one partition. */
  create(context: OperatorContext): Operator;
  readonly partitioning?: Partitioning;
  readonly time?: TimeTraits;
  readonly upserts?: UpsertTraits;
  readonly state?: StateTraits;
  readonly words?: Words;
  /** It may go on using a record that it has emitted, so later callbacks must be given copies. */
  readonly keepsEmitted?: boolean;
  /**
   * How to recover when a callback throws. By default only a restart can undo its work. With `retry` the record is
   * tried again if it has changed no state and emitted nothing. With `own` the operator handles throws itself.
   */
  readonly afterThrow?: 'retry' | 'own';
}

/** Says what is wrong with a record, if anything. */
export type RecordCheck = (record: unknown) => string | undefined;

/** How records reach the step. All these functions run on the sending side. */
export interface Partitioning {
  /** If true, records are not shuffled. */
  readonly isLocal?: boolean;
  /** Makes a key reader to use in place of the step's key fields. It writes each key to `key`, if that is given. */
  keys?(key?: Key): Keys;
  /** Makes a check that must come before the key is read. */
  checkBeforeKey?(): RecordCheck;
  /** Makes a check for pushed records. It calls none of the user's functions, which run on workers only. */
  checkPushed?(): RecordCheck;
  /** Returns the user's record from inside one that the engine has wrapped, for a reject. */
  unwrap?(record: unknown): unknown;
  /** If set, and one source feeds the step, makes the lateness test for records behind their split's watermark. */
  judgeLateness?(): (time: number, watermark: number) => 'on time' | 'late' | 'undecided';
  /** If set, records may be aggregated before the shuffle. The operator gets the results in `onPartials`. */
  combiner?(options: CombinerOptions): Combining;
  /** The step whose keys its own must match, and whose state it reads. */
  readonly looksUp?: string;
}

export interface CombinerOptions {
  readonly partitions: number;
  readonly limitBytes: number;
  readonly warn: (message: string) => void;
  readonly send: (partition: number, partials: Int32Array) => void;
}

export interface Combining {
  /** The lowest watermark that must not be passed on before `flush`. */
  readonly dueAt: number;
  /** Whether the watermark has closed something that a record of that time belongs to. */
  isClosed(time: number, watermark: number): boolean;
  /** Returns what is wrong with the record, if it cannot be added, or false if it must be sent as it is. */
  add(record: unknown, key: Key, at: { readonly time: number }): string | false | undefined;
  /** Sends what `watermark` closes. */
  flush(watermark: number): void;
}

export interface TimeTraits {
  /** The step runs on processing time, and needs its inputs' watermarks only to learn of their end. */
  readonly isOnWallClock?: boolean;
  /** Some of the step's results are emitted only when the watermark advances. */
  readonly waitsForWatermark?: boolean;
  /** The step's state expires as the watermark advances. */
  readonly expiresByWatermark?: boolean;
  /** The end of event time makes the step emit results that later records would have changed. */
  readonly isClosedByEnd?: boolean;
  /** The step must not take its input for ended until all of it has, also where that has no event time. */
  readonly waitsForEnd?: boolean;
}

/** A step's results, of which each takes the place of the one before. */
export interface Upserts {
  /** The key fields of its results, if later results may supersede earlier ones that differ in every other field. */
  readonly mergesBy: readonly string[] | undefined;
  /** True if the step is sure to emit some results that are not final. */
  readonly areCertain: boolean;
}

interface UpsertTraits {
  readonly gives?: Upserts | undefined;
  /**
   * Which of another step's upserts it needs: by default all. With `passes` its own results are upserts if its records
   * are, so it needs what the steps after it do. With `passes or last` it gets only the last if those differ.
   */
  needs?(upserts: Upserts): 'all' | 'last' | 'passes' | 'passes or last';
}

interface StateTraits {
  /** The step keeps nothing from one record to the next. */
  readonly isEmpty?: boolean;
  /** The step's stored keys are not the keys of its records. */
  readonly hasOtherKeys?: boolean;
  /** The host may read the step's rows, through the operator's `answer`. */
  readonly isReadable?: boolean;
  /** Set if its rows are kept outside the job. It emits their `KeptChange`s to the output `KEPT_OUTPUT`. */
  readonly kept?: KeptTable | undefined;
  /** Matches the slots that are dropped when it is built again from the rows of `schema.builtFrom`. */
  readonly droppedOnRebuild?: RegExp;
}

/** How reports and diagnoses speak of the step. */
export interface Words {
  /** The text for `millrace check`, if there is more to say than the schema's description. */
  readonly summary?: string;
  /** What a resume keeps, if not "its state" or, for a step with named states, only those. */
  readonly contents?: string | undefined;
  /** The states that nothing removes, and a sentence on how to bound them. */
  readonly unbounded?: { readonly states: readonly string[]; readonly remedy: string };
  /** What a start from the kept tables alone would lack, such as "the open windows of". The step's id follows. */
  readonly unkept?: string | undefined;
  /** What to try against a hot key before splitting it, as an imperative sentence without its full stop. */
  readonly hotKeyRemedy?: string;
}
