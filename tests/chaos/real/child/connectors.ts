/** The job's sources and sinks. */
import { setTimeout } from 'node:timers/promises';
import { threadId } from 'node:worker_threads';
import { type BlockSource, type ConnectorContext, files, type Sink, type Source } from 'millrace';
import { type Event, eventOf, LANE_EVENTS, LANES } from '../input.js';
import { OUT_DIR } from '../life.js';
import type { Output } from '../rules.js';
import { life, shared } from './shared.js';

const EVENTS_PER_READ = 8;
const PAUSE_MS = 3;
const SLOW_MS_PER_RECORD = 0.6;

export const generated: Source<Event, number> = {
  splits: () => Array.from({ length: LANES - 1 }, (_, index) => String(index + 1)),
  *read(lane, from = 0) {
    for (let first = from; first < LANE_EVENTS; first += EVENTS_PER_READ) {
      const ids = Array.from({ length: EVENTS_PER_READ }, (_, index) => (first + index) * LANES + Number(lane));
      yield { records: ids.map((id) => eventOf(life.seed, id)), position: first + EVENTS_PER_READ };
    }
  },
};

/**
 * Lets a split make a few reads after each commit, with pauses. So records are on their way at every phase of a
 * checkpoint, and no machine is fast enough to finish before the fault.
 */
export function rationed<S extends Source<Event, number> | BlockSource<Event>>(source: S, reads: number): S {
  if (life.fault === undefined) return source;
  const left = new Map<string, number>();
  return {
    ...source,
    async *read(split: string, from: number | undefined, context: ConnectorContext) {
      left.set(split, reads);
      for await (const read of source.read(split, from, context)) {
        do await setTimeout(PAUSE_MS, undefined, { signal: context.signal });
        while (left.get(split) === 0);
        left.set(split, left.get(split)! - 1);
        yield read;
      }
    },
    committed: (split: string) => void left.set(split, reads),
  };
}

export function sinkOf(output: Output): Sink<unknown> {
  const sink = files(`${OUT_DIR}/${output}`);
  const isSlow = life.isSinkSlow && output === 'entries';
  return {
    ...sink,
    async open(context) {
      // Only here does a thread show that it is a worker. The storage thread must never be terminated.
      shared.set('workerThread', threadId);
      const writer = await sink.open(context);
      if (!isSlow) return writer;
      return {
        ...writer,
        async write(records) {
          await writer.write(records);
          await setTimeout(records.length * SLOW_MS_PER_RECORD * context.workers);
        },
      };
    },
  };
}
