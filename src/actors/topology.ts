/** Which actors talk to which. The main thread allocates channels from this, and every worker wires itself by it. */

import type { ChannelAddress, Layout } from '../mailbox/network.js';
import { isCombinable } from '../operators/window/plain/combiner.js';
import {
  awaitingOf,
  BROADCAST,
  hasTime,
  inputsOf,
  isBlockSource,
  isKeyed,
  LEFT,
  originsOf,
  type Plan,
  RIGHT,
  type SourceStep,
  type Step,
  sourcesOf,
  timeOriginsOf,
  watermarkOriginsOf,
} from '../plan/logical.js';
import { givesUpserts, type Need, needOf } from '../plan/upserts.js';

/** All the records that one step's actors send to another's, by however many routes. */
export interface Edge {
  readonly name: string;
  readonly from: Step;
  readonly to: Step;
  readonly side: number;
  /**
   * - `forward`: to the actor on the same worker.
   * - `rejects`: the same, for what the step rejects.
   * - `shuffle`: to the partition of each record's key.
   * - `ordered`: the same, from the parsers of one block source, which take turns.
   * - `combined`: the same, aggregated first.
   * - `broadcast`: to every worker.
   * - `time`: the same, but only watermarks and barriers, from a table to a lookup that waits for it.
   */
  readonly kind: 'forward' | 'rejects' | 'shuffle' | 'ordered' | 'combined' | 'broadcast' | 'time';
  /** Which of its results `to` needs, if `from` gives upserts. Otherwise it is `all`. */
  readonly need: Need;
}

export function edgesOf(plan: Plan): Edge[] {
  const edges = new Map<string, Edge>();
  for (const to of plan.steps) {
    const feeders = to.kind === 'rejects' ? rejectersOf(plan, to).map((from) => ({ from, side: LEFT })) : inputsOf(to);
    for (const { from, side } of feeders) {
      const name = JSON.stringify([from.id, to.id, side]);
      const need = givesUpserts(from) ? needOf(to, from, plan) : 'all';
      edges.set(name, { name, from, to, side, kind: kindOf(from, to, side), need });
    }
  }
  return [...edges.values()];
}

function rejectersOf(plan: Plan, rejects: Step): Step[] {
  return plan.steps.filter((step) => step.kind !== 'sink' && !originsOf(step).has(rejects));
}

function kindOf(from: Step, to: Step, side: number): Edge['kind'] {
  if (to.kind === 'rejects') return 'rejects';
  if (side >= BROADCAST) return 'broadcast';
  if (to.kind === 'lookup' && side === RIGHT) return 'time';
  if (!isShuffled(to)) return 'forward';
  // A window does not wait for an idle sender, so partials that it held back would come too late.
  const canIdle = timeOriginsOf(from).some((origin) => origin.kind === 'source' && origin.time?.idleMs !== Infinity);
  if (to.kind === 'window' && isCombinable(to) && !canIdle) return 'combined';
  return isParsedByAll(from) ? 'ordered' : 'shuffle';
}

function isParsedByAll(step: Step): boolean {
  return step.kind === 'source' && isBlockSource(step.source);
}

/**
 * Whether a step's records come to it by their key, or by a sink's route. Those of an ordered `mapAsync` come by their
 * split if all workers parse that, since their results could not be put in order again.
 */
export function isShuffled(step: Step): boolean {
  if (step.kind === 'async') return step.isOrdered && step.inputs.some(({ from }) => isParsedByAll(from));
  if (step.kind === 'sink') return step.sink.route !== undefined;
  return isKeyed(step) && !(step.kind === 'process' && step.key.length === 0);
}

/** The workers at the other end of an edge from `worker`. */
export function peersOf({ kind }: Edge, worker: number, workers: number): number[] {
  return kind === 'forward' || kind === 'rejects' ? [worker] : Array.from({ length: workers }, (_, peer) => peer);
}

/** A window that one source feeds judges lateness by the record's own split, which no thread timing can change. */
export function judgesBySplit({ from, to }: Edge): boolean {
  const isTimeWindow = to.kind === 'window' && to.clock === 'event' && to.window.kind !== 'count';
  return (
    from.kind === 'source' && isTimeWindow && to.inputs.every((route) => route.from === from && route.side === LEFT)
  );
}

/** An input without event time never holds back one that has it. A step on the wall clock waits for all to end. */
export function drivesTime({ from, to, kind, side }: Edge): boolean {
  if (kind === 'broadcast') return awaitingOf(to, side) !== 'never';
  if ('clock' in to && to.clock === 'wall') return true;
  return timeOriginsOf(from).some(hasTime) || !timeOriginsOf(to).some(hasTime);
}

/**
 * Whether sources wait at the start, until those marked `bootstrap` have caught up and a checkpoint has passed. Its
 * barrier shows that every step has applied what they read.
 */
export function needsBootstrap(plan: Plan): boolean {
  return sourcesOf(plan).some((source) => source.isBootstrap);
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
  const meetings = plan.steps.filter(isKeyed).map((step) => new Set(watermarkOriginsOf(step)));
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
