/** Runs the Nexmark queries, each in a process of its own, checks them against DuckDB and prints their rates. */
import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import { cachedJson } from '../cache.js';
import { geometricMean } from '../compare/findings.js';
import { checked } from '../engines/checked.js';
import { runFlink } from '../engines/flink.js';
import { runMillrace } from '../engines/millrace.js';
import type { Result, Trial } from '../engines/trial.js';
import { figure, median, printHead, printRow } from '../figures.js';
import { oneOf, parsedOrExit, TEXT, wholeNumber } from '../flags.js';
import { answersOf } from './answers.js';
import { USUAL_RATE } from './events.js';
import { QUERIES, type Query } from './sql.js';
import { STREAMING_SQL, UPDATING } from './streaming-sql.js';

const USAGE = `usage: npm run -s bench -- nexmark [${QUERIES.join('|')}]... [--events N] [--parallelism P] [--runs N] [--sql [--flink]]
--sql runs the queries as SQL, and --flink runs the same text on Flink too.`;

const SOURCES = ['events.ts', 'nexmark/events.ts', 'nexmark/digest.ts', 'nexmark/sql.ts', 'nexmark/answers.ts'];

const { queries, events, parallelism, runs, isSql, hasFlink } = parsedOrExit(USAGE, () => {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { events: TEXT, parallelism: TEXT, runs: TEXT, sql: { type: 'boolean' }, flink: { type: 'boolean' } },
  });
  if (values.flink && !values.sql) throw new Error('--flink needs --sql.');
  return {
    queries: positionals.length > 0 ? positionals.map((name) => oneOf(QUERIES, name)) : QUERIES,
    events: wholeNumber('events', values.events ?? 5_000_000, 50),
    parallelism: wholeNumber('parallelism', values.parallelism ?? availableParallelism()),
    runs: wholeNumber('runs', values.runs ?? 1),
    isSql: values.sql ?? false,
    hasFlink: values.flink ?? false,
  };
});

const answers = await cachedJson({ name: `nexmark-${isSql ? 'sql-' : ''}${events}.json`, sources: SOURCES }, () =>
  answersOf({ events, rate: USUAL_RATE }, isSql),
);

async function resultOf(query: Query, engine: Trial['engine']): Promise<Result> {
  const trial = { engine, workload: query, events, parallelism, checkpointMs: 1000 };
  const isUpdating = isSql && UPDATING.has(query);
  const result = await (engine === 'flink'
    ? runFlink({ ...trial, sql: isUpdating ? 'mini-batch' : 'two-phase', nexmark: STREAMING_SQL[query] })
    : runMillrace({ ...trial, ...(isSql && { module: 'sql-job' }) }, 'nexmark'));
  return checked(result, isUpdating ? { ...answers[query], results: result.results } : answers[query]);
}

const rateOf = (results: Result[]): number => median(results.map(({ eventsPerSecond }) => eventsPerSecond)) / 1e6;

printHead([
  'Query',
  'Million events a second',
  'Results',
  'Peak resident MB',
  ...(hasFlink ? ['Flink SQL', 'Ratio'] : []),
]);
const ratios: number[] = [];
for (const query of queries) {
  const [own, flink]: [Result[], Result[]] = [[], []];
  while (own.length < runs) {
    own.push(await resultOf(query, 'millrace'));
    if (hasFlink) flink.push(await resultOf(query, 'flink'));
  }
  if (hasFlink) ratios.push(rateOf(own) / rateOf(flink));
  printRow([
    query,
    figure(rateOf(own)),
    answers[query].results.toLocaleString('en'),
    figure(median(own.map(({ peakRssMb }) => peakRssMb))),
    ...(hasFlink ? [figure(rateOf(flink)), figure(ratios.at(-1)!)] : []),
  ]);
}
if (hasFlink) {
  const mean = geometricMean(ratios);
  console.log(
    `\nThe geometric mean of the ratios is ${figure(mean)}, and the lowest is ${figure(Math.min(...ratios))}.`,
  );
}
