/** What skew costs a window: pairs of loads that take turns, and the ratio of their median speeds. */
import { mkdtempSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { start } from 'millrace';
import { figure, median, percent, printHead, printRow } from '../figures.js';
import { readTotals } from '../harness.js';
import hotKeyJob, { expectedChecksum, type Load } from './hot-key-job.js';

export interface HotKeyOptions {
  readonly scratch: string;
  readonly events: number;
  readonly runs: number;
}

interface Side extends Load {
  readonly parallelism: number;
  readonly isUncombined: boolean;
}

type Pair = readonly [name: string, base: Side, other: Side];

function skewed(name: string, aggregate: Load['aggregate'], isUncombined = false): Pair {
  const common = { aggregate, isUncombined, parallelism: availableParallelism() };
  return [name, { ...common, hotHalves: 0 }, { ...common, hotHalves: 1 }];
}

const SKEWED = [
  skewed('count and sum', 'sum'),
  skewed('the same, uncombined', 'sum', true),
  skewed('the same, with `early`', 'early sum'),
  skewed('exact `distinct`', 'distinct'),
];
const ONE_SITE = { aggregate: 'distinct', hotHalves: 2, isUncombined: false } as const;
const SCALED: Pair = ['exact `distinct`', { ...ONE_SITE, parallelism: 1 }, { ...ONE_SITE, parallelism: 2 }];

/** Prints the tables. Throws if a result is wrong. */
export async function hotKey(options: HotKeyOptions): Promise<void> {
  console.log('Millions of events a second. The target for skew is 80%.\n');
  printHead(['Window', 'Uniform keys', 'Half on one key', 'Ratio']);
  for (const pair of SKEWED) printRow(await compare(pair, options));
  console.log();
  printHead(['All on one key', '1 worker', '2 workers', 'Ratio']);
  printRow(await compare(SCALED, options));
}

async function compare([name, ...sides]: Pair, options: HotKeyOptions): Promise<string[]> {
  const trials = sides.map((side) => ({
    side,
    checksum: expectedChecksum(side, options.events),
    rates: [] as number[],
  }));
  for (let run = 0; run < options.runs; run++) {
    for (const { side, checksum, rates } of trials) rates.push(await eventsPerSecond(side, checksum, options));
  }
  const [base, other] = trials.map(({ rates }) => median(rates)) as [number, number];
  return [name, figure(base / 1e6), figure(other / 1e6), percent(other / base)];
}

async function eventsPerSecond(side: Side, expected: number, { scratch, events }: HotKeyOptions): Promise<number> {
  const out = mkdtempSync(join(scratch, 'out-'));
  const params = { ...side, events, out, input: '' };
  const app = await start(hotKeyJob, { dir: `${out}-state`, workers: side.parallelism, params });
  await app.done;
  const endedAt = Date.now();
  const { checksum, startedAt } = readTotals(out);
  if (checksum !== expected) throw new Error(`The result of ${JSON.stringify(side)} differs from a plain loop's.`);
  return (events * 1000) / (endedAt - startedAt);
}
