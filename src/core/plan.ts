/** A job as frozen, plain data. The API builds it, once on every thread, and actors run it. */
import type { BlockSource, Sink, Source } from './connector.js';
import { type Evictor, isAligned, type Trigger, type WindowSpec } from './window-spec.js';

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

export interface ProcessStep extends StatefulStepBase {
  readonly kind: 'process';
  readonly state: Readonly<Record<string, SlotSpec>>;
  /** In the order of their inputs. */
  readonly broadcast: readonly { readonly name: string; readonly key: readonly string[] }[];
  readonly order: 'arrival' | 'event';
  readonly onRecord: Callback;
  readonly onTimer: Callback | undefined;
}

export interface FoldSpec extends VersionSpec {
  readonly kind: 'fold';
  init(): unknown;
  add(accumulator: unknown, record: unknown): unknown;
  merge(a: unknown, b: unknown): unknown;
  result(accumulator: unknown): unknown;
}

export type AggregatorSpec =
  { readonly kind: 'count' } | { readonly kind: 'sum' | 'min' | 'max' | 'mean'; readonly of: Accessor } | FoldSpec;

export type Columns = Readonly<Record<string, AggregatorSpec>>;
type Finish = ((result: unknown, window: unknown) => unknown) | undefined;

export type WindowFunction =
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

/** The latest record of each key. */
export interface TableStep extends StatefulStepBase, VersionSpec {
  readonly kind: 'table';
  readonly deleteIf: ((record: unknown) => unknown) | undefined;
}

export interface SinkStep {
  readonly kind: 'sink';
  readonly id: string;
  readonly inputs: readonly Route[];
  readonly sink: Sink<unknown>;
}

/** A step with partitioned state. Only a `process` without keys takes its records without a shuffle. */
export type KeyedStep = ProcessStep | WindowStep | JoinStep | TableStep;
export type Step = SourceStep | RejectsStep | KeyedStep | SinkStep;

export interface Plan {
  /** Each step comes after those that feed it. The rejects step is present only if something reads it. */
  readonly steps: readonly Step[];
}

export function inputsOf(step: Step): readonly Route[] {
  return 'inputs' in step ? step.inputs : [];
}

export function sourcesOf(plan: Plan): SourceStep[] {
  return plan.steps.filter((step) => step.kind === 'source');
}

export function isKeyed(step: Step): step is KeyedStep {
  return 'key' in step;
}

export function keyOf(step: KeyedStep, side: number): readonly string[] {
  return side === RIGHT ? step.rightKey! : step.key;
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

export function hasTime(origin: Step): boolean {
  return origin.kind === 'source' && origin.time !== undefined;
}

export function columnsOf({ fn }: WindowStep): Columns {
  return fn.kind === 'aggregate' ? fn.columns : {};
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
