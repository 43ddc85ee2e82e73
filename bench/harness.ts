/** The source and sink that every workload shares, written against the public contracts. */
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Read, Sink, Source } from 'millrace';
import type { Shape } from './shape.js';

export interface Params extends Shape {
  /** It is given to a job that runs several workloads. */
  readonly workload?: string;
  readonly events: number;
  readonly parallelism: number;
  readonly input: string;
  readonly isUncombined: boolean;
  /** Where the sink commits its totals. */
  readonly out: string;
  /** Events a second: of the clock for `latency`, and of event time for Nexmark. */
  readonly rate?: number;
  /** How many events come before the first whose latency counts. */
  readonly warmUpEvents?: number;
  /** The sources wait after their last event, so that the job can be stopped with all its state. */
  readonly staysOpen?: boolean;
}

/** A long `monthly-uv` run reaches times that are still to come. */
const TIMING = { time: 'ts', disorder: '1s', maxFuture: '3650d' } as const;

/** The records of a source that can go idle are not combined before the shuffle. */
export function timing({ isUncombined }: Params): typeof TIMING {
  return { ...TIMING, ...(isUncombined && { idle: '1h' }) };
}

export const BLOCK_EVENTS = 512;

/** A source of numbered splits, whose position is a number. */
export function numbered<T>(
  { staysOpen }: Params,
  splits: number,
  read: (split: number, from: number | undefined) => Iterable<Read<T, number>>,
): Source<T, number> {
  async function* thenWait(reads: Iterable<Read<T, number>>, signal: AbortSignal) {
    yield* reads;
    if (!signal.aborted) await once(signal, 'abort');
  }
  return {
    splits: () => Array.from({ length: splits }, (_, split) => String(split)),
    read(split, from, { signal }) {
      const reads = read(Number(split), from);
      return staysOpen ? thenWait(reads, signal) : reads;
    },
  };
}

/** One split for each worker. Blocks of events are dealt round-robin, so the splits stay close in event time. */
export function generated<T>(params: Params, event: (i: number) => T): Source<T, number> {
  const { events, parallelism } = params;
  return numbered(params, parallelism, function* (split, from = split * BLOCK_EVENTS) {
    for (let first = from; first < events; first += parallelism * BLOCK_EVENTS) {
      const records = eventsFrom(first, Math.min(BLOCK_EVENTS, events - first), event);
      yield { records, position: first + parallelism * BLOCK_EVENTS };
    }
  });
}

export function eventsFrom<T>(first: number, count: number, event: (i: number) => T): T[] {
  const records = new Array<T>(count);
  for (let i = 0; i < count; i++) records[i] = event(first + i);
  return records;
}

export interface Totals {
  readonly results: number;
  readonly checksum: number;
  /** When the first writer opened, which is before the first event. */
  readonly startedAt: number;
}

/** What one worker commits with one checkpoint. */
export interface Part extends Totals {
  readonly name: string;
  readonly histogram?: readonly number[];
}

/** Adds up digests, and commits each checkpoint's part as a file. */
export function digests({ out }: Params): Sink<number, Part> {
  return {
    guarantee: 'exactly-once',
    open({ worker }) {
      const startedAt = Date.now();
      let results = 0;
      let checksum = 0;
      return {
        write(records) {
          let sum = checksum;
          for (let i = 0; i < records.length; i++) sum = (sum + records[i]!) | 0;
          checksum = sum;
          results += records.length;
        },
        async prepare(checkpoint) {
          const part = { name: `${checkpoint}-${worker}.json`, results, checksum, startedAt };
          results = checksum = 0;
          return part;
        },
      };
    },
    async commit(parts) {
      for (const part of parts) await writeFile(join(out, part.name), JSON.stringify(part));
    },
  };
}

export function readParts(out: string): Part[] {
  return readdirSync(out).map((name) => JSON.parse(readFileSync(join(out, name), 'utf8')) as Part);
}

export function readTotals(out: string): Totals {
  const parts = readParts(out);
  return {
    results: parts.reduce((sum, part) => sum + part.results, 0),
    checksum: parts.reduce((sum, part) => (sum + part.checksum) >>> 0, 0),
    startedAt: Math.min(...parts.map((part) => part.startedAt)),
  };
}
