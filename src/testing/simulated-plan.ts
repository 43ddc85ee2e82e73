/** Turns a job's plan into one that stays inside the simulation, and that catches records being changed. */

import type { ConnectorContext, Sink } from '../contracts/connector.js';
import { MAX_DEPTH } from '../data/codec/refusal.js';
import type { LogicalPlan, LogicalStep, Route, SourceStep, StatelessStep } from '../plan/logical.js';
import { lower } from '../plan/lower.js';
import type { Plan } from '../plan/physical.js';
import { MemoryKeeper } from './memory-keeper.js';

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

/** Values below `levels` stay unfrozen. The codec refuses those with a clear error. */
function freezeLevels(value: unknown, levels: number): void {
  if (levels === 0 || typeof value !== 'object' || value === null || Object.isFrozen(value)) return;
  if (!Array.isArray(value) && Object.getPrototypeOf(value) !== Object.prototype) return;
  Object.freeze(value);
  for (const part of Object.values(value)) freezeLevels(part, levels - 1);
}

/** Replaces sources and outputs by id, and keeps tables in memory. Other sinks but collectors drop their records. */
export function simulatedPlan(
  plan: LogicalPlan,
  sources: ReadonlyMap<string, SourceStep['source']>,
  outputs: ReadonlyMap<string, Collector>,
): Plan {
  // What a real start would refuse may depend on the sinks that are about to be replaced.
  lower(plan);
  const steps = new Map<LogicalStep, LogicalStep>();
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
    let copy: LogicalStep =
      'inputs' in step ? { ...step, inputs: step.inputs.map((route) => routeTo(step.id, route)) } : step;
    if (copy.kind === 'source') copy = { ...copy, source: sources.get(copy.id) ?? copy.source, isInput: false };
    if (copy.kind === 'sink' && !(copy.sink instanceof Collector))
      copy = { ...copy, sink: outputs.get(copy.id) ?? DISCARD };
    if (copy.kind === 'keyed') copy = copy.type.frozen?.(copy, freeze) ?? copy;
    steps.set(step, copy);
  }
  return lower({ steps: [...steps.values()], metrics: plan.metrics }, (tables) => new MemoryKeeper(tables));
}
