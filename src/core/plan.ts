/** A job as frozen, plain data. The API builds it, once on every thread, and actors run it. */
import type { BlockSource, Sink, Source } from './connector.js';

/** A field's name, or a function of the record. */
export type Accessor = string | ((record: unknown) => unknown);

/** A step without state, fused into the actor before it. Routes that share one hold the same object. */
export interface StatelessStep {
  readonly kind: 'map' | 'filter' | 'flatMap';
  /** For messages only. */
  readonly name: string;
  readonly fn: (record: unknown) => unknown;
}

/** One way by which records reach a step. A union has several. */
export interface Route {
  readonly from: Step;
  readonly through: readonly StatelessStep[];
}

export interface EventTime {
  readonly of: Accessor;
  readonly disorderMs: number;
  readonly maxFutureMs: number;
}

export interface SourceStep {
  readonly kind: 'source';
  readonly id: string;
  readonly source: Source<unknown> | BlockSource<unknown>;
  readonly time: EventTime | undefined;
}

/** The origin of `flow.rejects`. */
export interface RejectsStep {
  readonly kind: 'rejects';
  readonly id: string;
}

interface KeyedStepBase {
  readonly id: string;
  readonly inputs: readonly Route[];
  readonly key: readonly string[];
}

export interface SlotSpec {
  readonly kind: 'value';
}

export interface ProcessStep extends KeyedStepBase {
  readonly kind: 'process';
  readonly state: Readonly<Record<string, SlotSpec>>;
  readonly onRecord: (record: unknown, context: unknown, emit: (record: unknown) => void) => unknown;
}

export interface WindowSpec {
  readonly kind: 'tumbling';
  readonly sizeMs: number;
  readonly offsetMs: number;
}

export interface FoldSpec {
  readonly kind: 'fold';
  init(): unknown;
  add(accumulator: unknown, record: unknown): unknown;
  result(accumulator: unknown): unknown;
}

export type AggregatorSpec =
  { readonly kind: 'count' } | { readonly kind: 'sum' | 'min' | 'max' | 'mean'; readonly of: Accessor } | FoldSpec;

export interface WindowStep extends KeyedStepBase {
  readonly kind: 'window';
  readonly window: WindowSpec;
  readonly columns: Readonly<Record<string, AggregatorSpec>>;
}

export interface SinkStep {
  readonly kind: 'sink';
  readonly id: string;
  readonly inputs: readonly Route[];
  readonly sink: Sink<unknown>;
}

export type KeyedStep = ProcessStep | WindowStep;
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
  return step.kind === 'process' || step.kind === 'window';
}

export function isBlockSource(source: SourceStep['source']): source is BlockSource<unknown> {
  return 'parse' in source;
}

/** The sources, and perhaps the rejects step, whose records reach `step`. */
export function originsOf(step: Step): Set<Step> {
  const seen = new Set([step]);
  for (const found of seen) for (const route of inputsOf(found)) seen.add(route.from);
  return new Set([...seen].filter((found) => inputsOf(found).length === 0));
}

export function hasTime(origin: Step): boolean {
  return origin.kind === 'source' && origin.time !== undefined;
}

/** What gives a step's stored state its meaning. State is only restored into a step with the same signature. */
export function signatureOf(step: KeyedStep): string {
  const key = `keyBy(${JSON.stringify(step.key).slice(1, -1)})`;
  if (step.kind === 'process') return `${key} process`;
  const { kind, sizeMs, offsetMs } = step.window;
  const columns = Object.entries(step.columns).map(([name, column]) => `${JSON.stringify(name)}: ${column.kind}`);
  return `${key} ${kind}(${sizeMs}ms, offset ${offsetMs}ms) {${columns.join(', ')}}`;
}

/** The plan without its functions: what must be equal on every thread. */
export function outlineOf(plan: Plan): string {
  const outline = plan.steps.map((step) => ({
    id: step.id,
    kind: step.kind,
    inputs: inputsOf(step).map((route) => [route.from.id, ...route.through.map((link) => link.name)]),
    signature: isKeyed(step) ? signatureOf(step) : undefined,
    state: step.kind === 'process' ? Object.keys(step.state) : undefined,
    source: step.kind === 'source' ? [isBlockSource(step.source), step.time?.disorderMs] : undefined,
  }));
  return JSON.stringify(outline);
}
