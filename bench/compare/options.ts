import { parseArgs } from 'node:util';
import { WORKLOADS } from '../catalog.js';
import { COLLECTORS } from '../engines/flink.js';
import type { Trial } from '../engines/trial.js';
import { FILE_JOBS } from '../files/shapes.js';
import { callersPath, oneOf, positiveNumber, TEXT, wholeNumber } from '../flags.js';

export const USAGE = `usage: npm run -s bench -- compare [SECTION...] [--runs N] [--scale X] [--only WORKLOAD,...] [--log FILE] [--svg FILE]

Sections, of which the first two are the default, and \`all\` is every one:
  heap         the seven workloads against Flink's heap backend, also uncombined where they combine
  guards       string keys, Zipf keys and nested records
  wide         twenty ordinary jobs across the API, against Flink's heap backend
  wide-small   the same with a tenth of the events
  changes      statistics, money, cumulative windows and tables that change, against the fastest form on Flink
  pattern      a pattern with a condition on earlier events and timeouts, against FlinkCEP
  sql          three of the seven against the fastest form of their query in Flink SQL
  rocksdb      the seven against RocksDB, with fewer events
  big-state    with 512MB of memory, against RocksDB
  spilled      the workloads with state of at least four times their memory, against RocksDB
  keys         the peak memory of big-state, also with ten times the keys, once
  disk         LMDB and the checkpoints over a long run of updates, against the live state, once
  stores       LMDB against a redis-server that it starts on loopback
  files        CSV, JSON Lines and Parquet, read and written through \`millrace run\`, against DuckDB
  flink-files  those of them that have no Parquet, against Flink's file connector
  startup      the whole process, for 1,000 events
  latency      keyed-count at a fixed rate
  checkpoints  Millrace with them and without
  scaling      two workers against one
  length       ten times the events; the long run is made once
  workers      sixteen workers, once

  --runs N     of each engine, taken in turn (3)
  --scale X    multiplies the numbers of events; in spilled, disk and stores also keys and memory, and in keys the keys
  --log FILE   appends each run as a line of JSON
  --svg FILE   writes a chart of the rates

For latency:
  --rate N                       events a second (half of Flink's top rate)
  --warm-up SECONDS              before the first event that counts (10)
  --seconds SECONDS              that count (10)
  --flink-gc NAME,...            ${Object.keys(COLLECTORS).join(', ')} (parallel,z)
  --flink-buffer-timeout MS,...  (1,5); every combination is run, and Flink's best figures count`;

export interface Options {
  readonly sections: readonly string[];
  readonly runs: number;
  readonly scale: number;
  readonly only?: readonly string[];
  readonly log?: string;
  readonly svg?: string;
  readonly rate?: number;
  readonly warmUpSeconds: number;
  readonly measuredSeconds: number;
  readonly collectors: readonly NonNullable<Trial['collector']>[];
  readonly bufferTimeoutsMs: readonly number[];
}

export function parseOptions(sections: readonly string[]): Options {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      runs: TEXT,
      scale: TEXT,
      only: TEXT,
      log: TEXT,
      svg: TEXT,
      rate: TEXT,
      'warm-up': TEXT,
      seconds: TEXT,
      'flink-gc': TEXT,
      'flink-buffer-timeout': TEXT,
    },
  });
  const named = positionals
    .flatMap((names) => names.split(','))
    .flatMap((name) => (name === 'all' ? sections : oneOf(sections, name)));
  const workloads = [...WORKLOADS, ...FILE_JOBS].map(({ name }) => name);
  const collectors = Object.keys(COLLECTORS) as Options['collectors'];
  return {
    sections: named.length > 0 ? [...new Set(named)] : ['heap', 'guards'],
    runs: wholeNumber('runs', values.runs ?? 3),
    scale: positiveNumber('scale', values.scale ?? 1),
    only: values.only?.split(',').map((name) => oneOf(workloads, name)),
    log: values.log && callersPath(values.log),
    svg: values.svg && callersPath(values.svg),
    rate: values.rate === undefined ? undefined : wholeNumber('rate', values.rate),
    warmUpSeconds: positiveNumber('warm-up', values['warm-up'] ?? 10),
    measuredSeconds: positiveNumber('seconds', values.seconds ?? 10),
    collectors: (values['flink-gc'] ?? 'parallel,z').split(',').map((name) => oneOf(collectors, name)),
    bufferTimeoutsMs: (values['flink-buffer-timeout'] ?? '1,5')
      .split(',')
      .map((text) => wholeNumber('flink-buffer-timeout', text, 0)),
  };
}
