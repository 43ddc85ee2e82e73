/** A source that keeps to a timetable, and a sink that measures how far behind it the results are. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Sink, Source } from 'millrace';
import { BLOCK_EVENTS, digests, eventsFrom, type Params, type Part } from '../harness.js';
import { BUCKETS, bucketOf } from './histogram.js';

export interface DueDigest {
  readonly digest: number;
  readonly dueMs: number;
  /** 0 during the warm-up, and then 1. It takes no branch, since a new one would have the code compiled again. */
  readonly weight: number;
}

/** Unlike `performance.now()`, it has the same origin on every thread. */
function nowMs(): number {
  const [seconds, nanos] = process.hrtime();
  return seconds * 1000 + nanos / 1e6;
}

/**
 * Event `i` is due `i / rate` seconds after its split opens, however late it is read, so a stall counts against every
 * event that it delays. A split that has caught up sleeps for a millisecond, as Flink's does.
 */
export function paced<T>(params: Params, event: (i: number, dueMs: number, weight: number) => T): Source<T, number> {
  const { events, parallelism, rate, warmUpEvents = 0 } = params;
  if (rate === undefined) throw new Error('A paced source needs a rate.');
  const gapMs = 1000 / rate;
  return {
    splits: () => Array.from({ length: parallelism }, (_, split) => String(split)),
    async *read(split, from = Number(split)) {
      const originMs = nowMs() - from * gapMs;
      const eventAt = (i: number): T => event(i, originMs + i * gapMs, (warmUpEvents - 1 - i) >>> 31);
      for (let next = from; next < events; ) {
        const due = Math.min(events, Math.floor((nowMs() - originMs) / gapMs) + 1);
        const count = Math.min(BLOCK_EVENTS, Math.ceil((due - next) / parallelism));
        if (count > 0) {
          const records = eventsFrom(0, count, (n) => eventAt(next + n * parallelism));
          next += count * parallelism;
          yield { records, position: next };
        }
        if (next >= due) await sleep(1);
      }
    },
  };
}

/** As on Flink, a result's latency ends when the sink is given it, not when it is committed. */
export function timedDigests(params: Params): Sink<DueDigest, Part> {
  const { guarantee, open, commit } = digests(params);
  return {
    guarantee,
    commit,
    async open(context) {
      const writer = await open(context);
      const counts = new Uint32Array(BUCKETS);
      return {
        write(records) {
          const arrivedMs = nowMs();
          for (const { dueMs, weight } of records) counts[bucketOf(arrivedMs - dueMs)]! += weight;
          return writer.write(records.map(({ digest }) => digest));
        },
        async prepare(checkpoint) {
          const histogram = Array.from(counts);
          counts.fill(0);
          return { ...(await writer.prepare!(checkpoint))!, histogram };
        },
      };
    },
  };
}
