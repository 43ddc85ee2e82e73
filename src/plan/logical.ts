/** A job as frozen, plain data. The API builds it, once on every thread, and actors run it. */
import type { BlockSource, Sink, Source } from '../contracts/connector.js';
import { type ExternalLookup, KEEPER_ID, type Keeper, type TableLink } from '../contracts/internal/external-table.js';
import { type Evictor, isAligned, type Trigger, type WindowSpec } from '../contracts/windows.js';
import { type Key, KeyReader, type Keys } from '../data/stored/key.js';
import { ExternalKeys } from '../operators/external-lookup/external-keys.js';

/** A field's name, or a function of the record. */
export type Accessor = string | ((record: unknown) => unknown);

/** A step without state, fused into the actor before it. Routes that share one hold the same object. */
export interface StatelessStep {
  readonly kind: 'map' | 'filter' | 'flatMap';
  /** For messages only. */
  readonly name: string;
  readonly fn: (record: unknown) => unknown;
}

/** Which input of a step a record is for. Each broadcast table is an input of its own, from `BROADCAST` up. */
export const LEFT = 0;
export const RIGHT = 1;
export const BROADCAST = 2;

/** One way by which records reach a step. A union has several. */
export interface Route {
  readonly from: Step;
  readonly through: readonly StatelessStep[];
  readonly side: number;
}

export type ClockName = 'event' | 'wall';
export type Order = 'arrival' | 'event';

export interface EventTime {
  /** Undefined for ingestion time. */
  readonly of: Accessor | undefined;
  /** Infinity if records never move the watermark. */
  readonly disorderMs: number;
  readonly maxFutureMs: number;
  /** Infinity if a split is never idle. */
  readonly idleMs: number;
  readonly advancesWhenQuiet: boolean;
}

export interface SourceStep {
  readonly kind: 'source';
  readonly id: string;
  readonly source: Source<unknown> | BlockSource<unknown>;
  readonly time: EventTime | undefined;
  readonly isBootstrap: boolean;
  /** The host pushes its records. */
  readonly isInput?: boolean;
}

/** The origin of `flow.rejects`. */
export interface RejectsStep {
  readonly kind: 'rejects';
  readonly id: string;
}

interface StatefulStepBase {
  readonly id: string;
  readonly inputs: readonly Route[];
  /** Empty for a step without keys. */
  readonly key: readonly string[];
  readonly rightKey?: readonly string[];
  /** How many leading fields of the key pick the partition, if not all do. */
  readonly spreadBy?: number;
}

export interface TtlSpec {
  readonly ttlMs: number;
  readonly clock: ClockName;
  readonly refreshesOnRead: boolean;
}

/** The form of some stored values. */
export interface VersionSpec {
  readonly version: number;
  readonly migrate: ((old: unknown, from: number) => unknown) | undefined;
}

export type SlotSpec =
  | { readonly kind: 'timer'; readonly clock: ClockName; readonly ttl?: undefined }
  | ({ readonly ttl: TtlSpec | undefined } & (
      | (VersionSpec & { readonly kind: 'value' | 'map' })
      | (VersionSpec & { readonly kind: 'list'; readonly max: number })
      | (VersionSpec & { readonly kind: 'reducing'; readonly reduce: (a: unknown, b: unknown) => unknown })
      | { readonly kind: 'aggregating'; readonly of: AggregatorSpec }
    ));

type Callback = (subject: unknown, context: unknown, emit: (record: unknown) => void) => unknown;

export interface BroadcastSpec {
  readonly name: string;
  /** The callbacks see the table as of their own event time, and not as it is. */
  readonly isInTime: boolean;
  /** When the step waits for the table's watermark as well as for its records'. */
  readonly awaited: 'always' | 'in the bootstrap' | 'never';
}

export interface ProcessStep extends StatefulStepBase {
  readonly kind: 'process';
  readonly state: Readonly<Record<string, SlotSpec>>;
  /** In the order of their inputs. */
  readonly broadcast: readonly BroadcastSpec[];
  readonly order: Order;
  readonly onRecord: Callback;
  readonly onTimer: Callback | undefined;
}

/** What a distinct count takes from each record. */
export interface MemberSpec {
  /** The aggregator and its options, for signatures. */
  readonly label: string;
  readonly of: Accessor;
  /** It is `distinct`, whose members some steps keep as entries of their own, in place of the fold's set. */
  readonly isExact: boolean;
  accepts(member: unknown): boolean;
  /** Ends the sentence "The aggregate needs ...". */
  readonly wanted: string;
}

export interface FoldSpec extends VersionSpec {
  readonly kind: 'fold';
  /** If set, `add` is given the member and not the record, and their order does not matter. */
  readonly member?: MemberSpec;
  /** Set for `top`. */
  readonly ranking?: { readonly size: number; readonly by: Accessor };
  init(): unknown;
  add(accumulator: unknown, record: unknown): unknown;
  merge(a: unknown, b: unknown): unknown;
  retract?(accumulator: unknown, record: unknown): unknown;
  result(accumulator: unknown): unknown;
}

export type AggregatorSpec =
  { readonly kind: 'count' } | { readonly kind: 'sum' | 'min' | 'max' | 'mean'; readonly of: Accessor } | FoldSpec;

export type Columns = Readonly<Record<string, AggregatorSpec>>;
type Finish = ((result: unknown, window: unknown) => unknown) | undefined;

/** Passes on each record's inputs to `columns`, with 1 or 0 for the member of `column`: whether it is new. */
export interface Marking {
  readonly columns: Columns;
  readonly column: string;
  /** A record with no new member changes nothing downstream. */
  readonly dropsRepeats: boolean;
}

export interface FirstFunction {
  readonly kind: 'first';
  readonly bloom?: { readonly expected: number; readonly error: number } | undefined;
  /** With this, the step is a part of an aggregate, and its key ends with the member. */
  readonly marking?: Marking;
}

export type WindowFunction =
  | FirstFunction
  | { readonly kind: 'aggregate'; readonly columns: Columns; readonly finish: Finish }
  | { readonly kind: 'reduce'; readonly reduce: (a: unknown, b: unknown) => unknown; readonly finish: Finish }
  | { readonly kind: 'process'; readonly process: (records: Iterable<unknown>, window: unknown) => unknown }
  | {
      readonly kind: 'coGroup';
      readonly process: (left: Iterable<unknown>, right: Iterable<unknown>, window: unknown) => unknown;
    };

export interface WindowStep extends StatefulStepBase {
  readonly kind: 'window';
  readonly window: WindowSpec;
  readonly fn: WindowFunction;
  readonly clock: ClockName;
  readonly latenessMs: number;
  /** Undefined fires when the watermark reaches the window's end, and for each record after that. */
  readonly trigger: Trigger | undefined;
  readonly evictor: Evictor | undefined;
  /** The step as the job has it, if this is one of several that do its work. */
  readonly declared?: WindowStep;
}

/** Pairs records for which `fromMs <= right's time - left's time <= toMs`. */
export interface JoinStep extends StatefulStepBase {
  readonly kind: 'join';
  readonly clock: ClockName;
  readonly fromMs: number;
  readonly toMs: number;
  readonly rejectsLate: boolean;
  /** A left record that has found no partner when it expires gives a result by itself. */
  readonly isOuter: boolean;
  readonly join: (left: unknown, right: unknown) => unknown;
}

/** How a table's row follows from the records of its key. */
export type MergeSpec =
  | {
      readonly kind: 'latest';
      readonly sequence: Accessor | undefined;
      readonly deleteIf: ((record: unknown) => unknown) | undefined;
    }
  | { readonly kind: 'patch' }
  | { readonly kind: 'aggregate'; readonly columns: Columns }
  /** Its one input is a table, whose changes reach it as `Regrouping`s. */
  | { readonly kind: 'groupBy'; readonly columns: Columns };

/** Beside the group's key fields: the row that leaves the group, and the one that enters it. */
export interface Regrouping {
  readonly '#before': unknown;
  readonly '#after': unknown;
  readonly '#isStored': boolean;
}

/** It emits a `TableChange` for each change. */
export interface TableStep extends StatefulStepBase, VersionSpec {
  readonly kind: 'table';
  readonly spreadBy: number;
  readonly merge: MergeSpec;
  readonly ttl: TtlSpec | undefined;
  readonly order: Order;
  readonly keptIn?: TableLink | undefined;
}

/** Beside the row's key fields. */
export interface TableChange {
  readonly at: number;
  readonly before: unknown;
  readonly after: unknown;
  /** It is no change, but a row that a broadcast copy or a group is built from. */
  readonly '#isStored'?: true;
  /** For such a row, if a copy is read as of a time. The row itself may then have gone. */
  readonly '#past'?: RowPast | undefined;
}

export interface RowPast {
  /** The changes that some reader may not have passed, oldest first, each with the row before it. */
  readonly changes: readonly (readonly [at: number, before: unknown])[];
  /** In event time. */
  readonly expiresAt: number;
}

/** If it has to wait for the table's time, the table is its `RIGHT` input, which brings no records. */
export interface LookupStep extends StatefulStepBase {
  readonly kind: 'lookup';
  /** The table's id. */
  readonly table: string;
  readonly order: Order;
  readonly fn: (record: unknown, rows: Iterable<unknown>) => unknown;
}

/** Its state is an index of a table outside the job. */
export interface ExternalLookupStep extends StatefulStepBase {
  readonly kind: 'external lookup';
  readonly table: ExternalLookup;
  /** The snapshot that a record waits for. */
  readonly after: Accessor | undefined;
  readonly fn: LookupStep['fn'];
}

/** Calls the outside for its records. It has no state: calls that are pending at a barrier count as in flight. */
export interface AsyncStep {
  readonly kind: 'async';
  readonly id: string;
  readonly inputs: readonly Route[];
  /** How many calls a worker may have begun and not yet emitted the results of. */
  readonly concurrency: number;
  readonly recordsPerCall: number;
  readonly isOrdered: boolean;
  /** Gives a result for each record. It has its own timeouts and retries, and gives up when `stop` aborts. */
  call(records: readonly unknown[], stop: AbortSignal): Promise<readonly unknown[]>;
}

export interface SinkStep {
  readonly kind: 'sink';
  readonly id: string;
  readonly inputs: readonly Route[];
  readonly sink: Sink<unknown>;
  /** The host reads its records. */
  readonly isOutput?: boolean;
}

/** A step with partitioned state. Only a `process` without keys takes its records without a shuffle. */
export type KeyedStep = ProcessStep | WindowStep | JoinStep | TableStep | LookupStep | ExternalLookupStep;
export type Step = SourceStep | RejectsStep | KeyedStep | AsyncStep | SinkStep;

/** A counter or gauge of the user's. */
export interface MetricSpec {
  readonly name: string;
  readonly kind: 'counter' | 'gauge';
  readonly help: string;
  /** Its value is the first element. A worker points this at shared memory. */
  readonly cell: { values: Float64Array };
}

export interface Plan {
  /** Each step comes after those that feed it. The rejects step is present only if something reads it. */
  readonly steps: readonly Step[];
  readonly metrics: readonly MetricSpec[];
  /** What the job's function returned, by name: an input, an output, a table, or something that only a simulation takes. */
  readonly ports?: ReadonlyMap<string, Step | undefined>;
  /** What is probably a mistake, though the job can run. */
  readonly warnings?: readonly string[];
}

export function inputsOf(step: Step): readonly Route[] {
  return 'inputs' in step ? step.inputs : [];
}

export function sourcesOf(plan: Plan): SourceStep[] {
  return plan.steps.filter((step) => step.kind === 'source');
}

export function isHostLogged(step: Step): boolean {
  return Boolean(step.kind === 'source' ? step.isInput : step.kind === 'sink' && step.isOutput);
}

/** The sink that commits the job's kept tables, if it has any. */
export function keeperOf(plan: Plan): (SinkStep & { readonly sink: Keeper }) | undefined {
  return plan.steps.find((step) => step.id === KEEPER_ID) as ReturnType<typeof keeperOf>;
}

export function isKeyed(step: Step): step is KeyedStep {
  return 'key' in step;
}

export function keyReaderOf(step: KeyedStep, side: number = LEFT, key?: Key): Keys {
  if (step.kind === 'external lookup') return new ExternalKeys(step.key, step.table);
  const marking = markingOf(step);
  const member = marking && accessorOf(marking.columns[marking.column]!);
  return new KeyReader(side === RIGHT ? step.rightKey! : step.key, { key, spreadBy: step.spreadBy, member });
}

/** The id of each step that does a part of another's work is that one's id, this, and the name of an aggregate. */
export const PART_OF = ' #distinct ';

/** The id that the job gave the step. */
export function declaredId(id: string): string {
  return id.split(PART_OF)[0]!;
}

export function markingOf(step: KeyedStep): Marking | undefined {
  return step.kind === 'window' && step.fn.kind === 'first' ? step.fn.marking : undefined;
}

export function memberOf(column: AggregatorSpec): MemberSpec | undefined {
  return column.kind === 'fold' ? column.member : undefined;
}

/** Where the aggregate finds its input in a record, unless it takes none or the whole. */
export function accessorOf(column: AggregatorSpec): Accessor | undefined {
  return 'of' in column ? column.of : memberOf(column)?.of;
}

export function isExactDistinct(column: AggregatorSpec): boolean {
  return memberOf(column)?.isExact ?? false;
}

/** The table whose rows the step groups, if it does. */
export function groupedTableOf(step: Step): TableStep | undefined {
  return step.kind === 'table' && step.merge.kind === 'groupBy' ? (step.inputs[0]!.from as TableStep) : undefined;
}

export function isBlockSource(source: SourceStep['source']): source is BlockSource<unknown> {
  return 'parse' in source;
}

/** The sources, and perhaps the rejects step, that `step` depends on by the routes that `follows` accepts. */
export function originsOf(step: Step, follows: (route: Route) => boolean = () => true): Set<Step> {
  const seen = new Set([step]);
  for (const found of seen) for (const route of inputsOf(found)) if (follows(route)) seen.add(route.from);
  return new Set([...seen].filter((found) => inputsOf(found).length === 0));
}

/** The origins that its records, and so its time, come from. */
export function timeOriginsOf(step: Step): Step[] {
  return [...originsOf(step, (route) => route.side < BROADCAST)];
}

/** The same, and those of the broadcast tables that it waits for. */
export function watermarkOriginsOf(step: Step): Step[] {
  const seen = new Set([step]);
  for (const found of seen)
    for (const { from, side } of inputsOf(found)) if (awaitingOf(found, side) === 'always') seen.add(from);
  return [...seen].filter((found) => inputsOf(found).length === 0);
}

/** When the watermark of that input can hold the step's back. */
export function awaitingOf(step: Step, side: number): BroadcastSpec['awaited'] {
  return side < BROADCAST ? 'always' : (step as ProcessStep).broadcast[side - BROADCAST]!.awaited;
}

/** The table of the broadcast with this number. */
export function broadcastTableOf({ inputs }: ProcessStep, number: number): TableStep {
  return inputs.find(({ side }) => side === BROADCAST + number)!.from as TableStep;
}

export function isBootstrap(origin: Step): origin is SourceStep {
  return origin.kind === 'source' && origin.isBootstrap;
}

export function hasTime(origin: Step): boolean {
  return origin.kind === 'source' && origin.time !== undefined;
}

export function columnsOf(step: KeyedStep): Columns {
  const fn = step.kind === 'window' ? step.fn : step.kind === 'table' ? step.merge : undefined;
  return fn !== undefined && 'columns' in fn ? fn.columns : {};
}

/** Whether a window step gives each window's aggregates once, at its end. Such a step needs no triggers. */
export function firesOnce({ fn, latenessMs, trigger, evictor }: WindowStep): boolean {
  return fn.kind === 'aggregate' && latenessMs === 0 && trigger === undefined && evictor === undefined;
}

/** Whether a table for each window or pane is all that a window step needs. */
export function isPlainWindow(step: WindowStep): boolean {
  const { window } = step;
  return firesOnce(step) && (window.kind === 'sliding' ? window.sizeMs >= window.everyMs : isAligned(window));
}

/** Built-in aggregates are numeric columns, and do not depend on order or grouping. */
export function hasOnlyBuiltIns(step: WindowStep): boolean {
  return Object.values(columnsOf(step)).every((column) => column.kind !== 'fold');
}

export function hasEventTimers(step: Step): boolean {
  return (
    step.kind === 'process' && Object.values(step.state).some((slot) => slot.kind === 'timer' && slot.clock === 'event')
  );
}

/** Whether the end of event time makes the step give results that later records would have changed. */
export function isClosedByEnd(step: Step): boolean {
  if (step.kind === 'window') return step.clock === 'event' && step.window.kind !== 'count';
  if (step.kind === 'join') return step.clock === 'event';
  // A group takes every change of its table, however late.
  return hasEventTimers(step) || ('order' in step && step.order === 'event' && groupedTableOf(step) === undefined);
}

/** Those of its left side, and then any of its right. */
export function keyFieldsOf({ key, rightKey = [] }: KeyedStep): string[] {
  return [...key, ...rightKey];
}

export function holdsState(step: KeyedStep): boolean {
  if (step.kind === 'process') return step.order === 'event' || Object.keys(step.state).length > 0;
  return step.kind !== 'lookup' || step.order === 'event';
}
