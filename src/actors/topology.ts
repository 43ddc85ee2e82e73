/** Which actors talk to which. The main thread allocates channels from this, and every worker wires itself by it. */
import {
  hasTime,
  inputsOf,
  isBlockSource,
  isKeyed,
  originsOf,
  type Plan,
  type SourceStep,
  type Step,
  sourcesOf,
} from '../core/plan.js';
import type { ChannelAddress, Layout } from '../mailbox/network.js';
import { isCombinable } from '../operators/aggregation.js';

/** All the records that one step's actors send to another's, by however many routes. */
export interface Edge {
  readonly name: string;
  readonly from: Step;
  readonly to: Step;
  /**
   * - `forward`: to the actor on the same worker.
   * - `rejects`: the same, for what the step rejects.
   * - `shuffle`: to the partition of each record's key.
   * - `ordered`: the same, from the parsers of one block source, which take turns.
   * - `combined`: the same, aggregated first.
   */
  readonly kind: 'forward' | 'rejects' | 'shuffle' | 'ordered' | 'combined';
}

export function edgesOf(plan: Plan): Edge[] {
  return plan.steps.flatMap((to) => {
    const feeders =
      to.kind === 'rejects'
        ? plan.steps.filter((step) => step.kind !== 'sink' && !originsOf(step).has(to))
        : new Set(inputsOf(to).map((route) => route.from));
    return [...feeders].map((from) => ({ name: JSON.stringify([from.id, to.id]), from, to, kind: kindOf(from, to) }));
  });
}

function kindOf(from: Step, to: Step): Edge['kind'] {
  if (to.kind === 'rejects') return 'rejects';
  if (!isKeyed(to)) return 'forward';
  if (to.kind === 'window' && isCombinable(to)) return 'combined';
  return from.kind === 'source' && isBlockSource(from.source) ? 'ordered' : 'shuffle';
}

/** The workers at the other end of an edge from `worker`. */
export function peersOf(edge: Edge, worker: number, workers: number): number[] {
  return isKeyed(edge.to) ? Array.from({ length: workers }, (_, peer) => peer) : [worker];
}

/** A window that one source feeds judges lateness by the record's own split, which no thread timing can change. */
export function judgesBySplit({ from, to }: Edge): boolean {
  return from.kind === 'source' && to.kind === 'window' && to.inputs.every((route) => route.from === from);
}

/** An input without event time never holds back one that has it. */
export function drivesTime({ from, to }: Edge): boolean {
  return [...originsOf(from)].some(hasTime) || ![...originsOf(to)].some(hasTime);
}

/** A source has one lead, which lists its splits, and a member on each worker. Leads are spread over the workers. */
export function leadOf(plan: Plan, source: SourceStep, workers: number): number {
  return sourcesOf(plan).indexOf(source) % workers;
}

export function lineOf(source: SourceStep, lead: number, member: number): Record<'down' | 'up', ChannelAddress> {
  return {
    down: { edge: `down ${source.id}`, from: lead, to: member },
    up: { edge: `up ${source.id}`, from: member, to: lead },
  };
}

/** The numbers of the sources that `source` keeps pace with: itself, and those whose records meet its own in state. */
export function pacePeersOf(plan: Plan, source: SourceStep): number[] {
  const meetings = plan.steps.filter(isKeyed).map(originsOf);
  const meets = (other: Step): boolean => meetings.some((origins) => origins.has(source) && origins.has(other));
  return sourcesOf(plan).flatMap((other, number) =>
    hasTime(source) && hasTime(other) && meets(other) ? [number] : [],
  );
}

export function layoutOf(plan: Plan, workers: number): Layout {
  const edges = edgesOf(plan);
  const sources = sourcesOf(plan);
  const channels = Array.from({ length: workers }, (_, worker) => [
    ...edges.flatMap((edge) => peersOf(edge, worker, workers).map((to) => ({ edge: edge.name, from: worker, to }))),
    ...sources.flatMap((source) => Object.values(lineOf(source, leadOf(plan, source, workers), worker))),
  ]).flat();
  return { workers, sources: sources.length, channels };
}
