/** An endless input that can be worked out from its ids, and what a naive loop makes of its first records. */
import { setTimeout } from 'node:timers/promises';
import type { Source } from 'millrace';

export const RECORDS_PER_READ = 40;
const KEYS = 211;
const PAUSE_MS = 5;

export interface Entry {
  id: number;
  key: number;
  value: number;
  isDeletion: boolean;
}

/** No read ends with a deletion, so the highest id in a table of latest records says how far it has got. */
export function entryOf(id: number): Entry {
  const hash = Math.imul(Math.imul(id + 1, 0x9e3779b1) ^ (id >>> 3), 0x85ebca6b) >>> 8;
  return {
    id,
    key: hash % KEYS,
    value: 1 + (hash % 997),
    isDeletion: hash % 4 === 0 && (id + 1) % RECORDS_PER_READ > 0,
  };
}

/** `endAfter` is told where this run begins, and says where it ends. */
export function entries(endAfter: (from: number) => number): Source<Entry, number> {
  return {
    splits: () => ['all'],
    async *read(_split, from = 0, { signal }) {
      for (let at = from, end = endAfter(from); at < end; at += RECORDS_PER_READ) {
        const records = Array.from({ length: RECORDS_PER_READ }, (_, i) => entryOf(at + i));
        yield { records, position: at + RECORDS_PER_READ };
        await setTimeout(PAUSE_MS, undefined, { signal });
      }
    },
  };
}

export function sumsOf(records: number): { key: number; n: number; total: number }[] {
  const rows = new Map();
  for (let id = 0; id < records; id++) {
    const { key, value } = entryOf(id);
    const { n = 0, total = 0 } = rows.get(key) ?? {};
    rows.set(key, { key, n: n + 1, total: total + value });
  }
  return [...rows.values()];
}

/** One of ever more keys, among them the oldest. */
export function growingKeyOf({ id, value }: Entry): number {
  return Math.floor((id * value) / 20_000);
}

export function countsOf(records: number): { key: number; n: number }[] {
  const counts = new Map<number, number>();
  for (let id = 0; id < records; id++) {
    const key = growingKeyOf(entryOf(id));
    counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  return Array.from(counts, ([key, n]) => ({ key, n }));
}

export function latestOf(records: number): { half: number; key: number; id: number }[] {
  const rows = new Map();
  for (let id = 0; id < records; id++) {
    const { key, isDeletion } = entryOf(id);
    if (isDeletion) rows.delete(key);
    else rows.set(key, { half: key % 2, key, id });
  }
  return [...rows.values()];
}
