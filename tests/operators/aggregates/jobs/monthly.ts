/** A window whose aggregates and ids are given by its params. */
import { calendar, count, cumulative, distinct, job, max, min, sliding, sum, top } from 'millrace';
import { capture, feed } from '../../../harness/feed.js';

export type Sale = { shop: number; user: number; item: number; cents: number; price: string; at: number };

export interface Params {
  /** Names from `AGGREGATES`, with commas between them. `name=other` gives one name the aggregate of another. */
  readonly aggregates: string;
  readonly window?: keyof typeof WINDOWS;
  /** `renamed` has new ids and says so, `unsaid` does not say so, and `both` has the step under either id. */
  readonly ids?: 'renamed' | 'unsaid' | 'both';
}

const MONTH = calendar('month', 'UTC');
const WINDOWS = {
  month: MONTH,
  cumulative: cumulative(MONTH, { every: '10d' }),
  sliding: sliding('30d', { every: '10d' }),
};

const AGGREGATES = {
  orders: count(),
  cents: sum<Sale>('cents'),
  revenue: sum((sale: Sale) => sale.price),
  largest: max<Sale>('cents'),
  smallest: min<Sale>('cents'),
  users: distinct<Sale>('user'),
  items: distinct<Sale>('item'),
  best: top<Sale>(1, 'cents'),
};

export default job(import.meta.url, (flow, { root, aggregates, window = 'month', ids }: Params & { root: string }) => {
  const columns = aggregates.split(',').map((entry) => {
    const [name, of = name] = entry.split('=');
    return [name!, AGGREGATES[of as keyof typeof AGGREGATES]] as const;
  });
  const isNew = ids === 'renamed' || ids === 'unsaid';
  const windows = flow
    .from(isNew ? 'orders' : 'sales', feed<Sale>(root), { time: 'at', disorder: '40d' })
    .keyBy('shop')
    .window(WINDOWS[window]);
  capture(windows.aggregate(isNew ? 'totals' : 'monthly', Object.fromEntries(columns)), root, 'out');
  if (ids === 'both') capture(windows.aggregate('totals', { orders: count() }), root, 'other');
  if (ids !== 'renamed') return;
  flow.rename('sales', 'orders');
  flow.rename('monthly', 'totals');
});
