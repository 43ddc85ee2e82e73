/** A job's table whose rows are inserted, updated, deleted and expired, for the sinks that keep a copy of it. */
import type { Flow } from 'millrace';
import { feed } from '../harness/feed.js';

interface Sale {
  shop: string;
  till: number;
  at: number;
  total: string | null;
  units: bigint;
  note?: string;
  _partial?: string[];
}

export const BIG = 2n ** 53n + 1n;

export function salesTable(flow: Flow, root: string) {
  return flow
    .from('sales', feed<Sale>(root), { time: 'at' })
    .keyBy('shop', 'till')
    .latest('latest', { ttl: '10s', deleteIf: ({ units }) => units === 0n });
}

const sale = (shop: string, at: number, more: Partial<Sale> = {}): Sale => ({
  ...{ shop, till: 1, at, total: '1.5', units: 1n },
  ...more,
});

export const FIRST: Sale[] = [
  sale('expired', 0),
  sale('deleted', 8000),
  sale('a:b', 8000, { note: 'stale' }),
  sale('none', 8000, { total: null, _partial: ['total'] }),
];

export const SECOND: Sale[] = [
  sale('deleted', 15_000, { units: 0n }),
  sale('a:b', 15_000, { total: '-12345678901234567.500', units: BIG }),
];

/** The rows that are left at the end, as JSON. */
export const LEFT = [
  `{"shop":"a:b","till":1,"at":15000,"total":"-12345678901234567.500","units":${BIG}}`,
  '{"shop":"none","till":1,"at":8000,"total":null,"units":1,"_partial":["total"]}',
];
