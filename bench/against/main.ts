/** Today's code beside an earlier commit's. Both run today's jobs, in turn. Prints Markdown, and throws if a result is wrong. */
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { ROOT } from '../../tests/harness/job-process.js';
import { scratchFolder } from '../engines/scratch.js';
import { figure, median, printHead, printRow } from '../figures.js';
import { oneOf, parsedOrExit, TEXT, textOr, wholeNumber } from '../flags.js';
import { kafkaTrial } from '../kafka/trial.js';
import { importRows } from '../paimon/trial.js';
import type { Cost } from '../stopwatch.js';
import { faultsOf, measure } from '../visitors/months.js';
import { expectedRows, MAX_USERS, MIN_USERS, visitsBy } from '../visitors/traffic.js';
import { benchOn, builtCheckout } from './checkout.js';

const NAMES = ['paimon', 'visitors', 'kafka'] as const;
const USAGE = `usage: npm run -s bench -- against COMMIT NAME... [--runs N]
COMMIT may also be a folder with a built checkout. Each NAME is one of:
  paimon    [--rows N]                   an import, its full compaction, and a full read
  visitors  [--users N] [--memory-mb N]  the methods last-month and cleared-map, with state that spills
  kafka     [--millions N]               reading, and copying exactly once. It needs Node 22.22 or later`;

/** `visitors` has this many users for each MB of the default `memory`. */
const USERS_PER_MB = 20_000;

const { commit, names, runs, rows, users, memoryMb, millions } = parsedOrExit(USAGE, () => {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      runs: TEXT,
      rows: textOr('2000000'),
      users: textOr('1000000'),
      'memory-mb': TEXT,
      millions: textOr('2'),
    },
  });
  const [commit, ...names] = positionals;
  if (commit === undefined || names.length === 0) throw new Error('Name a commit, and what to measure.');
  const users = wholeNumber('users', values.users, MIN_USERS, MAX_USERS);
  return {
    ...{ commit, users, names: names.map((name) => oneOf(NAMES, name)) },
    runs: values.runs === undefined ? undefined : wholeNumber('runs', values.runs),
    rows: wholeNumber('rows', values.rows),
    memoryMb: wholeNumber('memory-mb', values['memory-mb'] ?? Math.max(4, Math.round(users / USERS_PER_MB))),
    millions: wholeNumber('millions', values.millions),
  };
});

interface Comparison {
  /** The rows, visits or messages of each job. */
  readonly records: number;
  readonly defaultRuns: number;
  /** Runs the jobs once from that folder, checks their results, and gives the cost of each by its name. */
  trial(bench: URL, scratch: string): Promise<Record<string, Cost>>;
}

const COMPARISONS: Record<(typeof NAMES)[number], Comparison> = {
  paimon: {
    ...{ records: rows, defaultRuns: 3 },
    async trial(bench, scratch) {
      const { write, compacted, read } = await importRows(
        { table: join(scratch, 'orders'), rows, memory: '1GB' },
        bench,
      );
      return { 'Paimon import': write, 'Paimon import and full compaction': compacted, 'Paimon full read': read };
    },
  },
  visitors: {
    ...{ records: visitsBy(users), defaultRuns: 1 },
    async trial(bench, scratch) {
      const costs: Record<string, Cost> = {};
      for (const method of ['last-month', 'cleared-map']) {
        const measured = await measure({ dir: join(scratch, method), method, users, memory: `${memoryMb}MB` }, bench);
        const faults = faultsOf(method, measured, expectedRows(users));
        if (!measured.hasSpilled) faults.push(`The state of ${method} fitted in memory. Lower --memory-mb.`);
        if (faults.length > 0) throw new Error(faults.join('\n'));
        costs[`Visitors, \`${method}\``] = measured.cost;
      }
      return costs;
    },
  },
  kafka: {
    ...{ records: millions * 1e6, defaultRuns: 3 },
    async trial(bench) {
      const { read, copy } = await kafkaTrial(millions * 1e6, bench);
      return { 'Kafka read': read, 'Kafka read, and write exactly once': copy };
    },
  },
};

const sides = [benchOn(await builtCheckout(commit)), benchOn(ROOT)];

printHead([
  ...['Job', 'Records', 'Million a second, earlier', 'Today', 'Times as fast'],
  ...['CPU seconds, earlier', 'Today', 'Times less CPU'],
]);
for (const name of names) {
  const { records, defaultRuns, trial } = COMPARISONS[name];
  const trials = sides.map((): Record<string, Cost>[] => []);
  for (let run = 0; run < (runs ?? defaultRuns); run++) {
    for (const [side, bench] of sides.entries()) {
      const scratch = scratchFolder();
      trials[side]!.push(await trial(bench, scratch));
      rmSync(scratch, { recursive: true });
    }
  }
  for (const job of Object.keys(trials[0]![0]!)) {
    const medians = (of: keyof Cost) => trials.map((side) => median(side.map((costs) => costs[job]![of])));
    const [earlier, today] = medians('seconds') as [number, number];
    const [earlierCpu, todayCpu] = medians('cpuSeconds') as [number, number];
    const rates = [records / earlier / 1e6, records / today / 1e6, earlier / today];
    printRow([job, ...[records, ...rates, earlierCpu, todayCpu, earlierCpu / todayCpu].map(figure)]);
  }
}
