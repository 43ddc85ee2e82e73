/** Simulated jobs on one key, with times in seconds after a whole minute. */
import { count, job, type Source, type SourceOptions, tumbling, type Window } from 'millrace';
import { simulate } from 'millrace/testing';
import { EPOCH_MS } from '../../runtime/jobs-on-threads/minutes.js';

export type Event = { key: string; at: number };

/** The simulation replaces it with a script. */
export const SCRIPTED: Source<Event> = { splits: () => [], read: () => [] };

export function second(seconds: number): number {
  return EPOCH_MS + seconds * 1000;
}

interface Counting {
  workers: number;
  now: number;
  seed?: number;
  source?: SourceOptions<Event>;
  /** The default is a tumbling minute. */
  window?: Window<Event>;
}

export function counting({ source, window = tumbling('1m'), ...options }: Counting) {
  const definition = job(import.meta.url, (flow) => {
    const events = flow.from('events', SCRIPTED, { time: 'at', ...source });
    const counts = events.keyBy('key').window(window).aggregate('counts', { count: count() });
    return { events, counts, rejects: flow.rejects };
  });
  return simulate(definition, options);
}

export function late(...records: Event[]): object[] {
  return records.map((record) => ({ reason: 'late', record }));
}
