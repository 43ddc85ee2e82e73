/**
 * The job that wrote `stored/version-2-aggregates`: a savepoint on two workers, without `isEdited`, with `ORDERS` and
 * `SALES` pushed and no output read. That release rejected an order with a null, and left it out of its group.
 */
import { calendar, count, distinct, fold, job, max, mean, min, session, sliding, sum, tumbling } from 'millrace';

export type Order = { id: number; shop: string; cents: number | null; buyer: string | null; isGone?: boolean };
export type Sale = { user: string; at: number; n: number };

export const ORDERS: Order[] = [
  { id: 1, shop: 'mixed', cents: 100, buyer: 'ada' },
  { id: 2, shop: 'mixed', cents: null, buyer: 'bob' },
  { id: 3, shop: 'mixed', cents: 20, buyer: null },
  { id: 4, shop: 'mixed', cents: null, buyer: null },
  { id: 5, shop: 'mixed', cents: 300, buyer: 'ada' },
  { id: 6, shop: 'only nulls', cents: null, buyer: 'cy' },
  { id: 7, shop: 'only nulls', cents: null, buyer: null },
  { id: 8, shop: 'no nulls', cents: 7, buyer: 'ada' },
  { id: 9, shop: 'no nulls', cents: 9, buyer: 'dee' },
  { id: 10, shop: 'untouched', cents: 50, buyer: 'eve' },
  { id: 11, shop: 'untouched', cents: 5, buyer: null },
];

export const sale = (user: string, second: number, n: number): Sale => ({
  user,
  at: Date.UTC(2026, 0, 15) + second * 1000,
  n,
});

/** They leave the watermark at 12 s. So every window is open, and only the first ones of `late` have fired. */
export const SALES: Sale[] = [
  sale('ada', 1, 1000),
  sale('bob', 3, 2000),
  sale('eve', 4, 3),
  sale('ada', 11, 4),
  sale('cy', 13, 5000),
  sale('ada', 27, 60),
];

const listed = fold({
  init: (): number[] => [],
  add: (list, { n }: Sale) => [...list, n],
  merge: (a, b) => [...a, ...b],
  result: (list) => list.toSorted((a, b) => a - b),
});

export default job(import.meta.url, (flow, { isEdited }: { root: string; isEdited?: boolean }) => {
  const orders = flow.input<Order>('orders');
  const shops = orders
    .map((order) => order as Order & { cents: number; buyer: string })
    .keyBy('id')
    .latest('latest', { deleteIf: (order) => order.isGone === true })
    .groupBy('shop')
    .aggregate('shops', { count: count(), total: sum('cents'), low: min('cents'), buyers: distinct('buyer') });

  const sales = flow.input<Sale>('sales', { time: 'at', disorder: '15s' });
  const users = sales.keyBy('user');
  const [total, low] = [sum<Sale>('n'), min<Sale>('n')];
  const columns = isEdited
    ? { low, high: max<Sale>('n'), count: count(), total }
    : { count: count(), average: mean<Sale>('n'), total, low };
  const kept = columns as Pick<typeof columns, 'count' | 'total' | 'low'>;
  const windows = Object.entries({
    month: users.window(calendar('month', 'UTC')).aggregate('month', kept),
    sliding: users.window(sliding('1m', { every: '20s' })).aggregate('sliding', kept),
    session: users.window(session('20s')).aggregate('session', kept),
    folded: users.window(session('20s')).aggregate('folded', isEdited ? { listed, ...kept } : { ...kept, listed }),
    late: users.window(tumbling('10s'), { lateness: '1m' }).aggregate('late', kept),
  }).map(([step, rows]) => rows.map((row) => ({ step, ...row })));

  return {
    orders,
    shops,
    rejects: flow.rejects.output('rejected'),
    sales,
    totals: users.aggregate('totals', kept),
    windows: windows.reduce((a, b) => a.union(b)).output('windows'),
  };
});
