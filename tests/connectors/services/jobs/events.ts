/** The input of a campaign of kills (`../campaign.ts`): endless until the last run, and known from its ids alone. */
import { writeSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import type { Flow, Source } from 'millrace';

export const SPLITS = 3;
const RECORDS_PER_READ = 10;
const KEYS_PER_SPLIT = 37;
const PAUSE_MS = 4;
/** The last run has to pass where any killed one had got to, since an at-least-once sink shows that. */
const LAST_READS = 500;

export interface Event {
  id: number;
  /** All of a key's events are in one split, in the order of their ids. */
  key: number;
  value: number;
  text: string;
}

export function eventOf(split: number, n: number): Event {
  const id = n * SPLITS + split;
  const hash = Math.imul(Math.imul(id + 1, 0x9e3779b1) ^ (id >>> 3), 0x85ebca6b) >>> 8;
  return { id, key: (hash % KEYS_PER_SPLIT) * SPLITS + split, value: hash % 997, text: `№ ${id}, "it's"\n\\` };
}

/** The last run prints where each split ends. */
export const events: Source<Event, number> = {
  splits: () => Array.from({ length: SPLITS }, (_, split) => `${split}`),
  async *read(split, from = 0, { signal }) {
    const end = process.env.IS_LAST_RUN ? from + LAST_READS * RECORDS_PER_READ : Infinity;
    if (end < Infinity) writeSync(1, `${JSON.stringify({ split: Number(split), end })}\n`);
    for (let at = from; at < end; at += RECORDS_PER_READ) {
      const records = Array.from({ length: RECORDS_PER_READ }, (_, i) => eventOf(Number(split), at + i));
      yield { records, position: at + RECORDS_PER_READ };
      if (end === Infinity) await setTimeout(PAUSE_MS, undefined, { signal });
    }
  },
};

/** Each key's last event, unless its value is a multiple of five. */
export function latestEvents(flow: Flow) {
  return flow
    .from('events', events)
    .keyBy('key')
    .latest('latest', { deleteIf: ({ value }) => value % 5 === 0 });
}
