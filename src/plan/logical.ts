/** A job as its author wrote it: frozen data and functions, which the builder makes once on every thread. */
import type { BlockSource, Sink, Source } from '../contracts/connector.js';
import type { OperatorType } from './descriptor.js';

/** A field's name, or a function of the record. */
export type Accessor = string | ((record: unknown) => unknown);

/** A step without state, fused into the actor before it. Routes that share one hold the same object. */
export interface StatelessStep {
  readonly kind: 'map' | 'filter' | 'flatMap';
  /** The name is used only in messages. */
  readonly name: string;
  readonly fn: (record: unknown) => unknown;
  /** True if the engine added the step, so that reports leave it out. */
  readonly isInternal?: boolean;
}

/** Which input of a step a record is for. Each broadcast table is an input of its own, from `BROADCAST` up. */
export const LEFT = 0;
export const RIGHT = 1;
export const BROADCAST = 2;

/** One way by which records reach a step. A union has several. */
export interface Route {
  readonly from: LogicalStep;
  readonly through: readonly StatelessStep[];
  readonly side: number;
  /** The name of the output of `from` that it takes, if not the main one. */
  readonly output?: string;
  /** True if the job has made it from a stream whose source got its time from `withTime`. */
  readonly isAfterTime?: boolean;
  /** If true, the route carries watermarks and barriers, and no records. */
  readonly isTimeOnly?: boolean;
  /** The step reads `from` as of an event time, so `from` must keep the past that the step has yet to reach. */
  readonly looksBack?: boolean;
  /** When a broadcast's watermark holds the step back. The watermark of any other route always does. */
  readonly awaited?: 'always' | 'in the bootstrap' | 'never';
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
  /** The steps that its records go through as they are read, before their time is taken. */
  readonly beforeTime?: readonly StatelessStep[];
  readonly isBootstrap: boolean;
  /** True if the host pushes the source's records. */
  readonly isInput?: boolean;
}

/** The step that produces `flow.rejects`. */
export interface RejectsStep {
  readonly kind: 'rejects';
  readonly id: string;
}

/** A step with partitioned state. Each operator's folder extends this with its own settings and functions. */
export interface OperatorStep {
  readonly kind: 'keyed';
  readonly type: OperatorType;
  readonly id: string;
  readonly inputs: readonly Route[];
  /** Empty for a step without keys. */
  readonly key: readonly string[];
  readonly rightKey?: readonly string[];
  /** How many leading fields of the key pick the partition, if not all do. */
  readonly spreadBy?: number;
  /** The declared step, if lowering has split it into several and this is one of them. The last keeps its id. */
  readonly partOf?: OperatorStep;
}

export interface TtlSpec {
  readonly ttlMs: number;
  readonly clock: ClockName;
  readonly refreshesOnRead: boolean;
}

/** The user's version of some stored values, and the function that migrates older ones. */
export interface VersionSpec {
  readonly version: number;
  readonly migrate: ((old: unknown, from: number) => unknown) | undefined;
}

/** A `mapAsync` step. It has no state: calls that are pending at a barrier count as in flight. */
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
  /** True if the host reads the sink's records. */
  readonly isOutput?: boolean;
  /** True if lowering added the sink. Its records are not results, and checkpoints keep what it has prepared. */
  readonly isInternal?: boolean;
}

export type LogicalStep = SourceStep | RejectsStep | OperatorStep | AsyncStep | SinkStep;

/** A counter or gauge of the user's. */
export interface MetricSpec {
  readonly name: string;
  readonly kind: 'counter' | 'gauge';
  readonly help: string;
  /** The metric's value is `values[0]`. A worker points `values` at shared memory. */
  readonly cell: { values: Float64Array };
}

export interface LogicalPlan<Step = LogicalStep> {
  /** Each step comes after those that feed it. The rejects step is present only if something reads it. */
  readonly steps: readonly Step[];
  readonly metrics: readonly MetricSpec[];
  /** The ports that the job returned, by name. One that only a simulation can use has no step. */
  readonly ports?: ReadonlyMap<string, Step | undefined>;
  /** The present id of each step that the job has renamed, by its former one. */
  readonly renames?: ReadonlyMap<string, string>;
  /** Probable mistakes that do not keep the job from running. */
  readonly warnings?: readonly string[];
}

export function inputsOf(step: LogicalStep): readonly Route[] {
  return 'inputs' in step ? step.inputs : [];
}

export function inputIdsOf(step: LogicalStep): string[] {
  return inputsOf(step).map(({ from }) => from.id);
}

export function sourcesOf(plan: LogicalPlan): SourceStep[] {
  return plan.steps.filter((step) => step.kind === 'source');
}

export function isHostLogged(step: LogicalStep): boolean {
  return Boolean(step.kind === 'source' ? step.isInput : step.kind === 'sink' && step.isOutput);
}

/** The id that the job gave the step. */
export function declaredId(step: LogicalStep): string {
  return ((step.kind === 'keyed' && step.partOf) || step).id;
}

export function isBlockSource(source: SourceStep['source']): source is BlockSource<unknown> {
  return 'parse' in source;
}

/** The step, and all that it depends on by the routes that `follows` accepts. */
export function upstreamOf(step: LogicalStep, follows: (route: Route) => boolean = () => true): Set<LogicalStep> {
  const seen = new Set([step]);
  for (const found of seen) for (const route of inputsOf(found)) if (follows(route)) seen.add(route.from);
  return seen;
}

/** The sources among those, and perhaps the rejects step. */
export function originsOf(step: LogicalStep, follows?: (route: Route) => boolean): Set<LogicalStep> {
  return new Set([...upstreamOf(step, follows)].filter((found) => inputsOf(found).length === 0));
}

/** The origins that the step's records, and so its event time, come from. */
export function timeOriginsOf(step: LogicalStep): LogicalStep[] {
  return [...originsOf(step, (route) => route.side < BROADCAST)];
}

/** The step's time origins, plus those of the broadcast tables that it always waits for. */
export function watermarkOriginsOf(step: LogicalStep): LogicalStep[] {
  return [...originsOf(step, ({ awaited = 'always' }) => awaited === 'always')];
}

export function isBootstrap(origin: LogicalStep): origin is SourceStep {
  return origin.kind === 'source' && origin.isBootstrap;
}

export function hasTime(origin: LogicalStep): boolean {
  return origin.kind === 'source' && origin.time !== undefined;
}

/** Whether a split of one of the step's sources may stop holding its time back. */
export function mayIdle(step: LogicalStep): boolean {
  return timeOriginsOf(step).some((origin) => origin.kind === 'source' && origin.time?.idleMs !== Infinity);
}
