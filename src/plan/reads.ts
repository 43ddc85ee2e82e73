/** Which fields a step's stored aggregates were made from. Checkpoints hold this, to refuse a mix of two fields. */
import { show } from '../base/errors.js';
import { type AggregatorSpec, accessorOf, columnsOf, type KeyedStep } from './logical.js';

/** One input of an aggregate. A function has none, since editing a callback is an ordinary change. */
export interface FieldRead {
  /** The name of the aggregate or state, or undefined for a table's `sequence`. */
  readonly name?: string;
  readonly field?: string | undefined;
  /** How many records a `top` keeps. */
  readonly size?: number | undefined;
}

export type Reads = readonly FieldRead[];

export function readsOf(step: KeyedStep): Reads {
  if (step.kind === 'window' && step.declared !== undefined) return readsOf(step.declared);
  if (step.kind === 'table' && step.merge.kind === 'latest') return [{ field: fieldOf(step.merge.sequence) }];
  if (step.kind !== 'process') return Object.entries(columnsOf(step)).map(([name, spec]) => readOf(name, spec));
  return Object.entries(step.state).flatMap(([name, spec]) =>
    spec.kind === 'aggregating' ? readOf(name, spec.of) : [],
  );
}

/** The aggregates that would go on from values that they did not make. */
export function changesIn(
  stored: Reads,
  reads: Reads,
): { name: string | undefined; problem: string; remedy: string }[] {
  return reads.flatMap((now) => {
    const before = stored.find(({ name }) => name === now.name);
    const problem = before && changeIn(before, now);
    const remedy =
      before?.size === now.size ? 'Undo that change, or read a renamed field with a function' : 'Undo that change';
    return problem === undefined ? [] : [{ name: now.name, problem, remedy }];
  });
}

function changeIn(stored: FieldRead, now: FieldRead): string | undefined {
  const subject = now.name === undefined ? '`sequence`' : show(now.name);
  if (stored.field !== undefined && now.field !== undefined && stored.field !== now.field) {
    return `${subject} was of the field ${show(stored.field)}, and is now of ${show(now.field)}`;
  }
  const isResized = stored.size !== undefined && now.size !== undefined && stored.size !== now.size;
  return isResized ? `${subject} kept the top ${stored.size}, and now keeps ${now.size}` : undefined;
}

function readOf(name: string, spec: AggregatorSpec): FieldRead {
  const ranking = spec.kind === 'fold' ? spec.ranking : undefined;
  return { name, field: fieldOf(ranking?.by ?? accessorOf(spec)), size: ranking?.size };
}

function fieldOf(accessor: unknown): string | undefined {
  return typeof accessor === 'string' ? accessor : undefined;
}
