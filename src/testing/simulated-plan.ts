/** Turns a job's plan into one that stays inside the simulation, and that catches records being changed. */

import type { ConnectorContext, Sink } from '../contracts/connector.js';
import { MAX_DEPTH } from '../data/codec/refusal.js';
import type {
  AggregatorSpec,
  Columns,
  LookupStep,
  Plan,
  ProcessStep,
  Route,
  SinkStep,
  SourceStep,
  StatelessStep,
  Step,
  WindowFunction,
} from '../plan/logical.js';

const DISCARD: Sink<unknown> = { guarantee: 'exactly-once', open: () => ({ write() {} }) };

/** Gathers a stream's records as their checkpoints commit. */
export class Collector implements Sink<unknown, { readonly name: string; readonly records: unknown[] }> {
  readonly guarantee = 'exactly-once';
  readonly records: unknown[] = [];
  private readonly committed = new Set<string>();

  open({ run, worker }: ConnectorContext): ReturnType<Sink<unknown, { name: string; records: unknown[] }>['open']> {
    let records: unknown[] = [];
    return {
      write: (written) => void records.push(...written),
      async prepare(checkpoint) {
        const prepared = records.length > 0 ? { name: `${run} ${checkpoint} ${worker}`, records } : undefined;
        records = [];
        return prepared;
      },
    };
  }

  async commit(prepared: readonly { readonly name: string; readonly records: unknown[] }[]): Promise<void> {
    for (const { name, records } of prepared) {
      if (!this.committed.has(name)) for (const record of records) this.records.push(record);
      this.committed.add(name);
    }
  }
}

/** Changing a frozen object throws, with the user's own line. Collections and typed arrays cannot be frozen. */
function freeze<T>(value: T): T {
  freezeLevels(value, MAX_DEPTH);
  return value;
}

/** What lies deeper is left for the codec to refuse by name. */
function freezeLevels(value: unknown, levels: number): void {
  if (levels === 0 || typeof value !== 'object' || value === null || Object.isFrozen(value)) return;
  if (!Array.isArray(value) && Object.getPrototypeOf(value) !== Object.prototype) return;
  Object.freeze(value);
  for (const part of Object.values(value)) freezeLevels(part, levels - 1);
}

/** Sources and sinks are replaced by id. Every other sink but a collector discards its records. */
export function simulatedPlan(
  plan: Plan,
  sources: ReadonlyMap<string, SourceStep['source']>,
  outputs: ReadonlyMap<string, SinkStep['sink']>,
): Plan {
  const steps = new Map<Step, Step>();
  const links = new Map<StatelessStep, StatelessStep>();
  const linkFor = (link: StatelessStep): StatelessStep => {
    if (!links.has(link)) links.set(link, { ...link, fn: (record) => link.fn(freeze(record)) });
    return links.get(link)!;
  };
  const routeTo = (id: string, route: Route): Route => ({
    ...route,
    from: steps.get(route.from)!,
    through: [...route.through.map(linkFor), { kind: 'map', name: id, fn: freeze }],
  });
  for (const step of plan.steps) {
    let copy = 'inputs' in step ? { ...step, inputs: step.inputs.map((route) => routeTo(step.id, route)) } : step;
    if (copy.kind === 'source') copy = { ...copy, source: sources.get(copy.id) ?? copy.source, isInput: false };
    if (copy.kind === 'sink' && !(copy.sink instanceof Collector))
      copy = { ...copy, sink: outputs.get(copy.id) ?? DISCARD };
    if (copy.kind === 'process')
      copy = { ...copy, onRecord: guarded(copy.onRecord), onTimer: copy.onTimer && guarded(copy.onTimer) };
    if (copy.kind === 'join') copy = { ...copy, join: onFrozen(copy.join) };
    if (copy.kind === 'window') copy = { ...copy, fn: guardedFunction(copy.fn) };
    if (copy.kind === 'lookup' || copy.kind === 'external lookup') copy = { ...copy, fn: guardedLookup(copy.fn) };
    if (copy.kind === 'table' && copy.merge.kind === 'aggregate') {
      copy = { ...copy, merge: { ...copy.merge, columns: guardedColumns(copy.merge.columns) } };
    }
    steps.set(step, copy);
  }
  return { steps: [...steps.values()], metrics: plan.metrics };
}

function onFrozen(fn: (a: unknown, b: unknown) => unknown): (a: unknown, b: unknown) => unknown {
  return (a, b) => fn(freeze(a), freeze(b));
}

function frozenItems(items: Iterable<unknown>): Iterable<unknown> {
  return {
    *[Symbol.iterator]() {
      for (const item of items) yield freeze(item);
    },
  };
}

/** A record has been decoded anew on its way to a window, and may be in several. */
function guardedFunction(fn: WindowFunction): WindowFunction {
  if (fn.kind === 'reduce') return { ...fn, reduce: onFrozen(fn.reduce) };
  if (fn.kind === 'process')
    return {
      ...fn,
      process: (records: Iterable<unknown>, window: unknown) => fn.process(frozenItems(records), window),
    };
  if (fn.kind === 'coGroup') {
    return { ...fn, process: (left, right, window) => fn.process(frozenItems(left), frozenItems(right), window) };
  }
  return fn.kind === 'first' ? fn : { ...fn, columns: guardedColumns(fn.columns) };
}

function guardedLookup(fn: LookupStep['fn']): LookupStep['fn'] {
  return (record, rows) => fn(freeze(record), frozenItems(rows));
}

function guardedColumns(columns: Columns): Columns {
  const guardFold = (spec: AggregatorSpec): AggregatorSpec =>
    spec.kind === 'fold' ? { ...spec, add: (accumulator, record) => spec.add(accumulator, freeze(record)) } : spec;
  return Object.fromEntries(Object.entries(columns).map(([name, spec]) => [name, guardFold(spec)]));
}

const guardedHandles = new WeakSet<object>();

/** Freezes what the callback is given, and what it stores. */
function guarded(callback: ProcessStep['onRecord']): ProcessStep['onRecord'] {
  return (subject, context, emit) => {
    const { state } = context as { state: Record<string, Record<string, unknown>> };
    if (!guardedHandles.has(state)) for (const handle of Object.values(state)) guard(handle);
    guardedHandles.add(state);
    return callback(freeze(subject), context, emit);
  };
}

function guard(handle: Record<string, unknown>): void {
  for (const name of ['set', 'push', 'add', 'get']) {
    const method = handle[name];
    if (typeof method === 'function')
      handle[name] = (...args: unknown[]) => freeze(method.apply(handle, args.map(freeze)));
  }
}
