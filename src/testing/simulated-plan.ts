/** Turns a job's plan into one that stays inside the simulation. */

import type { ConnectorContext, Sink } from '../contracts/connector.js';
import type { LogicalPlan, LogicalStep, SourceStep } from '../plan/logical.js';
import { inputsOf } from '../plan/logical.js';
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

/** Replaces sources and outputs by id, and keeps tables in memory. Other sinks but collectors drop their records. */
export function simulatedPlan(
  plan: LogicalPlan,
  sources: ReadonlyMap<string, SourceStep['source']>,
  outputs: ReadonlyMap<string, Collector>,
): Plan {
  // What a real start would refuse may depend on the sinks that are about to be replaced.
  lower(plan);
  const steps = new Map<LogicalStep, LogicalStep>();
  for (const step of plan.steps) {
    const inputs = inputsOf(step).map((route) => ({ ...route, from: steps.get(route.from)! }));
    let copy: LogicalStep = 'inputs' in step ? { ...step, inputs } : step;
    if (copy.kind === 'source') copy = { ...copy, source: sources.get(copy.id) ?? copy.source, isInput: false };
    if (copy.kind === 'sink' && !(copy.sink instanceof Collector))
      copy = { ...copy, sink: outputs.get(copy.id) ?? DISCARD };
    steps.set(step, copy);
  }
  return lower({ steps: [...steps.values()], metrics: plan.metrics }, (tables) => new MemoryKeeper(tables));
}
