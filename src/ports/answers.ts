import type { KeyedActor } from '../actors/keyed-actor.js';
import { inPlace } from '../base/errors.js';
import { PartCutter } from '../contracts/internal/host.js';
import { Prefixes } from '../plan/prefixes.js';
import type { Answer, Query } from './queries.js';

const PART_ROWS = 512;

/** On a worker: what answers the host's queries from these partitions. */
export function answererOf(partitions: readonly KeyedActor[]): (query: Query) => Promise<Answer> {
  const tables = new Map(
    partitions
      .filter(({ plan }) => plan.operator.state?.isReadable)
      .map((actor) => [actor.plan.id, { actor, prefixes: new Prefixes(actor.plan) }]),
  );
  return async ({ table, prefix, from, epoch }) => {
    const { actor, prefixes } = tables.get(table)!;
    await actor.parts.inbox.epoch.reached(epoch);
    return inPlace({ step: table }, () => {
      const { rows, next } = actor.operator.answer!(prefixes.of(prefix, 'prefix'), from);
      const parts = new PartCutter(PART_ROWS);
      parts.add(rows);
      parts.cut();
      return { parts: [...parts.take()], next };
    });
  };
}
