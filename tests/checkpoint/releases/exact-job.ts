/**
 * The job that wrote `stored/version-3-exact`. A run without `added` took `FIRST`, and one with it took `SECOND` and
 * wrote the savepoint, on two workers.
 */
import {
  approxPercentile,
  count,
  cumulative,
  type Decimal,
  first,
  job,
  maxBy,
  min,
  percentile,
  type Stream,
  session,
  sum,
  top,
  tumbling,
  variance,
} from 'millrace';

export type Sale = { id: number; shop: string; n: number; price: Decimal; version: bigint; at: number };

/** Versions differ by less than a number can tell. */
function sale(id: number, shop: string, n: number, second: number, version = 5n): Sale {
  return { id, shop, n, price: (n / 10).toFixed(2), version: 2n ** 60n + version, at: second * 1000 };
}

/** The shop `big` has more rows than one node of a sorted set holds. */
export const FIRST = [
  sale(1, 'ada', 1, 1),
  ...Array.from({ length: 70 }, (_, i) => sale(100 + i, 'big', i, 2)),
  sale(2, 'ada', 2, 3),
];
export const SECOND = [sale(3, 'ada', 4, 12), sale(4, 'bob', 8, 13)];
/** The first is older than its row. The others change stored rows, move one, and pair with a stored record. */
export const AFTER = [
  sale(3, 'ada', 50, 14, 4n),
  sale(169, 'big', 3, 15),
  sale(1, 'bob', 16, 16),
  sale(5, 'cy', 1, 70),
];

export default job(import.meta.url, (flow, { added = true }: { added?: boolean }) => {
  const sales = flow.input<Sale>('sales', { time: 'at' });
  const byShop = sales.keyBy('shop');
  const exact = { revenue: sum<Sale, 'price'>('price'), versions: sum<Sale, 'version'>('version') };
  const spread = {
    cheapest: min<Sale, 'price'>('price'),
    median: percentile<Sale, 0.5>('n', 0.5),
    roughly: approxPercentile<Sale, 0.5>('n', 0.5),
    variance: variance<Sale>('n'),
    dearest: maxBy<Sale>('n'),
  };
  const latest = sales.keyBy('id').latest('latest', { sequence: 'version' });
  const totals = byShop.aggregate('totals', { ...exact, ...(added && { added: count() }) });
  const groups = latest.groupBy('shop').aggregate('groups', { ...exact, ...spread, best: top(2, 'n') });
  const pairs = latest.join('pairs', totals, { on: { shop: 'shop' }, outer: 'full' }, (row, total) => ({
    n: row?.n,
    revenue: total?.revenue,
  }));
  const [lefts, rights] = [sales.filter(({ n }) => n === 16), sales.filter(({ n, id }) => n >= 4 && id < 100)];
  const streams: Record<string, Stream<object>> = {
    cumulative: byShop.window(cumulative('30s', { every: '10s' })).aggregate('cumulative', exact),
    minute: byShop
      .window(tumbling('1m'))
      .aggregate('minute', { ...exact, ...spread, opening: first('n'), ...(added && { added: count() }) }),
    sessions: byShop.window(session('20s')).aggregate('sessions', exact),
    outer: lefts
      .keyBy('shop')
      .intervalJoin('outer', rights.keyBy('shop'), { from: '-10s', to: '0ms', outer: 'right' }, (left, right) => ({
        ids: [left?.id, right.id],
      })),
    thinned: totals.thin('thinned', '1m', { clock: 'event' }).changes(),
    latest: latest.finalRows(),
    groups: groups.finalRows(),
    slots: latest.window(tumbling('10s'), { time: 'at' }).aggregate('slots', exact).finalRows(),
    pairs: pairs.finalRows(),
    joined: latest.join('joined', totals, { on: { shop: 'shop' } }, (_, { revenue }) => ({ revenue })).finalRows(),
  };
  const tagged = Object.entries(streams).map(([step, rows]) => rows.map((row) => ({ step, ...row })));
  return { sales, rows: tagged.reduce((all, rows) => all.union(rows)).output('rows') };
});
