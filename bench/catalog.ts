/** The workloads that both engines run, and their sizes. `flink/README.md` defines them. */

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
