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

export const WORKLOADS: readonly Workload[] = [...SEVEN, BIG_STATE, ...GUARDS];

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
  { name: 'compare', measures: 'the workloads on Millrace and on Flink, side by side', buildsFirst: true },
  { name: 'embedding', measures: 'pushes, latency and event loop delay, as the host of a job sees them' },
  { name: 'memory', measures: 'the peak memory of a job whose state outgrows its budget' },
  { name: 'micro', measures: 'the codec, the ring, the cache and the sketches, each alone' },
  { name: 'monitoring', measures: 'the cost of watching a busy job, and of running an idle one' },
  { name: 'nexmark', measures: 'the Nexmark queries, checked against DuckDB', buildsFirst: true },
  { name: 'paimon', measures: 'imports into a Paimon table, and lookups in one' },
  { name: 'recovery', measures: 'checkpoints under backpressure, incremental checkpoints, and restarts after a kill' },
  { name: 'visitors', measures: 'the ways to count distinct visitors, and a hot key' },
];
