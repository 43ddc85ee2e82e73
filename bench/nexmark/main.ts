/** Runs the Nexmark queries, each in a process of its own, checks them against DuckDB and prints their rates. */
import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import { cachedJson } from '../cache.js';
import { checked } from '../engines/checked.js';
import { runMillrace } from '../engines/millrace.js';
import type { Result } from '../engines/trial.js';
import { figure, median, printHead, printRow } from '../figures.js';
import { oneOf, parsedOrExit, TEXT, wholeNumber } from '../flags.js';
import { answersOf } from './answers.js';
import { USUAL_RATE } from './events.js';
import { QUERIES } from './sql.js';

const USAGE = `usage: npm run -s bench -- nexmark [${QUERIES.join('|')}]... [--events N] [--parallelism P] [--runs N]`;

const SOURCES = ['events.ts', 'nexmark/events.ts', 'nexmark/digest.ts', 'nexmark/sql.ts', 'nexmark/answers.ts'];

const { queries, events, parallelism, runs } = parsedOrExit(USAGE, () => {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { events: TEXT, parallelism: TEXT, runs: TEXT },
  });
  return {
    queries: positionals.length > 0 ? positionals.map((name) => oneOf(QUERIES, name)) : QUERIES,
    events: wholeNumber('events', values.events ?? 5_000_000, 50),
    parallelism: wholeNumber('parallelism', values.parallelism ?? availableParallelism()),
    runs: wholeNumber('runs', values.runs ?? 1),
  };
});

const answers = await cachedJson({ name: `nexmark-${events}.json`, sources: SOURCES }, () =>
  answersOf({ events, rate: USUAL_RATE }),
);
printHead(['Query', 'Million events a second', 'Results', 'Peak resident MB']);
for (const query of queries) {
  const trial = { engine: 'millrace', workload: query, events, parallelism, checkpointMs: 1000 } as const;
  const results: Result[] = [];
  while (results.length < runs) results.push(checked(await runMillrace(trial, 'nexmark'), answers[query]));
  printRow([
    query,
    figure(median(results.map(({ eventsPerSecond }) => eventsPerSecond)) / 1e6),
    answers[query].results.toLocaleString('en'),
    figure(median(results.map(({ peakRssMb }) => peakRssMb))),
  ]);
}
