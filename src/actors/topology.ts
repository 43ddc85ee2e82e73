/** Which actors talk to which. The main thread allocates channels from this, and every worker wires itself by it. */

import type { ChannelAddress, NetworkLayout } from '../mailbox/network.js';
import { hasTime, type SourceStep, sourcesOf, watermarkOriginsOf } from '../plan/logical.js';
import { type Edge, isKeyed, type Plan, type Step } from '../plan/physical.js';

/** The workers at the other end of an edge from `worker`. */
export function peersOf({ kind }: Edge, worker: number, workers: number): number[] {
  return kind === 'forward' || kind === 'rejects' ? [worker] : Array.from({ length: workers }, (_, peer) => peer);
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

export function controlLinkOf(source: SourceStep, lead: number, member: number): Record<'down' | 'up', ChannelAddress> {
  return {
    down: { edge: `down ${source.id}`, from: lead, to: member },
    up: { edge: `up ${source.id}`, from: member, to: lead },
  };
}

/** The indexes of the sources that `source` aligns with: those that feed a keyed step with it, itself included. */
export function alignedSourcesOf(plan: Plan, source: SourceStep): number[] {
  const meetings = plan.steps.filter(isKeyed).map((step) => new Set(watermarkOriginsOf(step)));
  const meets = (other: Step): boolean => meetings.some((origins) => origins.has(source) && origins.has(other));
  return sourcesOf(plan).flatMap((other, number) =>
    hasTime(source) && hasTime(other) && meets(other) ? [number] : [],
  );
}

export function networkLayoutOf(plan: Plan, workers: number): NetworkLayout {
  const { edges } = plan;
  const sources = sourcesOf(plan);
  const channels = Array.from({ length: workers }, (_, worker) => [
    ...edges.flatMap((edge) => peersOf(edge, worker, workers).map((to) => ({ edge: edge.name, from: worker, to }))),
    ...sources.flatMap((source) => Object.values(controlLinkOf(source, leadOf(plan, source, workers), worker))),
  ]).flat();
  return { workers, sources: sources.length, channels };
}
