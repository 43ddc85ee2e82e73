/** All that `npm run bench` can run: the workloads with their sizes, and the suites. */

/** A job that both engines run. `flink/README.md` defines each one. */
export interface Workload {
  readonly name: string;
  readonly events: number;
}

interface MainWorkload extends Workload {
  /** Fewer, since Flink is several times slower on RocksDB. */
  readonly rocksdbEvents: number;
  readonly isCombined: boolean;
}

export const KEYED_COUNT: MainWorkload = {
  name: 'keyed-count',
  events: 20_000_000,
  rocksdbEvents: 4_000_000,
  isCombined: false,
};

export const SEVEN: readonly MainWorkload[] = [
  KEYED_COUNT,
  { name: 'tumbling', events: 30_000_000, rocksdbEvents: 4_000_000, isCombined: true },
  { name: 'sliding', events: 16_000_000, rocksdbEvents: 1_200_000, isCombined: true },
  { name: 'session', events: 4_000_000, rocksdbEvents: 800_000, isCombined: false },
  { name: 'monthly-uv', events: 24_000_000, rocksdbEvents: 4_000_000, isCombined: true },
  { name: 'interval-join', events: 6_000_000, rocksdbEvents: 1_200_000, isCombined: false },
  { name: 'jsonl', events: 12_000_000, rocksdbEvents: 3_000_000, isCombined: true },
];

export const BIG_STATE: Workload = { name: 'big-state', events: 20_000_000 };

export const GUARDS: readonly Workload[] = [
  { name: 'string-keys', events: 7_000_000 },
  { name: 'zipf', events: 14_000_000 },
  { name: 'nested', events: 4_000_000 },
];

/** Ordinary jobs across the API, sized for 5 to 8 s on Flink's heap backend. */
export const WIDE: readonly Workload[] = [
  { name: 'chain', events: 13_000_000 },
  { name: 'window-reduce', events: 7_000_000 },
  { name: 'window-process', events: 10_000_000 },
  { name: 'window-fold', events: 11_000_000 },
  { name: 'window-top', events: 10_000_000 },
  { name: 'sliding-top', events: 4_000_000 },
  { name: 'early', events: 7_000_000 },
  { name: 'lateness', events: 9_000_000 },
  { name: 'sliding-distinct', events: 3_000_000 },
  { name: 'list-state', events: 5_000_000 },
  { name: 'map-timers', events: 3_000_000 },
  { name: 'timers', events: 4_000_000 },
  { name: 'ttl', events: 5_000_000 },
  { name: 'event-order', events: 3_000_000 },
  { name: 'table', events: 6_000_000 },
  { name: 'groups', events: 4_000_000 },
  { name: 'lookup', events: 10_000_000 },
  { name: 'left-join', events: 2_000_000 },
  { name: 'window-join', events: 3_000_000 },
  { name: 'two-keys', events: 4_000_000 },
];

/** Ordinary jobs with statistics, or over tables that change. They are sized as the wide ones are. */
export const CHANGES: readonly Workload[] = [
  { name: 'statistics', events: 8_000_000 },
  { name: 'percentiles', events: 11_000_000 },
  { name: 'approx-percentiles', events: 14_000_000 },
  { name: 'money', events: 4_000_000 },
  { name: 'cumulative', events: 7_000_000 },
  { name: 'group-top', events: 700_000 },
  { name: 'table-windows', events: 3_000_000 },
  { name: 'table-join', events: 1_200_000 },
  { name: 'outer-interval-join', events: 1_500_000 },
];

/** Flink runs it on FlinkCEP. */
export const PATTERN: Workload = { name: 'pattern', events: 4_000_000 };

export const WORKLOADS: readonly Workload[] = [...SEVEN, BIG_STATE, ...GUARDS, ...WIDE, ...CHANGES, PATTERN];

const WINDOW_FORMS = ['two-phase', 'one-phase', 'mini-batch'];
const TABLE_FORMS = ['plain', 'mini-batch'];

/** The workloads that Flink runs only as SQL. The first form is the default. */
export const SQL_TWINS: Readonly<Record<string, readonly string[]>> = {
  money: WINDOW_FORMS,
  cumulative: WINDOW_FORMS,
  'group-top': TABLE_FORMS,
  'table-windows': TABLE_FORMS,
  'table-join': TABLE_FORMS,
  'outer-interval-join': ['plain'],
};

/** The workloads that Flink SQL runs, each with the ways to write or plan its query. */
export const SQL_FORMS: Readonly<Record<string, readonly string[]>> = {
  'keyed-count': ['over', 'group'],
  tumbling: WINDOW_FORMS,
  sliding: WINDOW_FORMS,
  ...SQL_TWINS,
};

/** Generators count in 32 bits, and `monthly-uv` keeps its months in as many. */
export function mostEventsOf(workload: string): number {
  return workload === 'monthly-uv' ? 160_000_000 : 2 ** 31 - 1;
}

/** A benchmark that has arguments of its own. Its program is `main.ts` in the folder of its name. */
interface Suite {
  readonly name: string;
  readonly measures: string;
  readonly buildsFirst?: boolean;
}

export const SUITES: readonly Suite[] = [
  { name: 'against', measures: "today's code beside an earlier commit's", buildsFirst: true },
  { name: 'cluster', measures: "Millrace's jobs and Flink's own on one Flink cluster", buildsFirst: true },
  { name: 'compare', measures: 'the workloads on Millrace and on Flink, side by side', buildsFirst: true },
  { name: 'embedding', measures: 'pushes, latency and event loop delay, as the host of a job sees them' },
  { name: 'kafka', measures: 'the CPU of the Kafka source and of the exactly-once sink' },
  { name: 'memory', measures: 'the peak memory of a job whose state outgrows its budget' },
  { name: 'micro', measures: 'the codec, the ring, the cache and the sketches, each alone' },
  { name: 'monitoring', measures: 'the cost of watching a busy job, and of running an idle one' },
  { name: 'nexmark', measures: 'the Nexmark queries, checked against DuckDB', buildsFirst: true },
  { name: 'paimon', measures: 'imports into a Paimon table, and lookups in one' },
  { name: 'recovery', measures: 'checkpoints under backpressure, incremental checkpoints, and restarts after a kill' },
  { name: 'sinks', measures: 'the PostgreSQL, DuckDB and Redis sinks, and COPY beside the first' },
  { name: 'visitors', measures: 'the ways to count distinct visitors, and a hot key' },
];
