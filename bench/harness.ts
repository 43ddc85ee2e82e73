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

/** Adds up digests. */
export function digests(params: Params): Sink<number, Part> {
  return totalling(params, (records, totals) => {
    let sum = totals.checksum;
    for (let i = 0; i < records.length; i++) sum = (sum + records[i]!) | 0;
    totals.checksum = sum;
    totals.results += records.length;
  });
}

/** Takes all the changes of a table. Each takes back its old row, so the totals are those of the final rows. */
export function finalDigests<Row>(
  params: Params,
  digestOf: (row: Row) => number,
  resultsIn: (row: Row) => number = () => 1,
): Sink<{ before: Row | undefined; after: Row | undefined }, Part> {
  return totalling(params, (changes, totals) => {
    const count = (row: Row | undefined, sign: number): void => {
      if (row === undefined) return;
      totals.checksum = (totals.checksum + sign * digestOf(row)) | 0;
      totals.results += sign * resultsIn(row);
    };
    for (const { before, after } of changes) {
      count(before, -1);
      count(after, 1);
    }
  });
}

/** Commits each checkpoint's part as a file. */
function totalling<T>(
  { out }: Params,
  add: (records: readonly T[], totals: { results: number; checksum: number }) => void,
): Sink<T, Part> {
  return {
    guarantee: 'exactly-once',
    open({ worker }) {
      const startedAt = Date.now();
      const totals = { results: 0, checksum: 0 };
      return {
        write: (records) => add(records, totals),
        async prepare(checkpoint) {
          const part = { name: `${checkpoint}-${worker}.json`, ...totals, startedAt };
          totals.results = totals.checksum = 0;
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
