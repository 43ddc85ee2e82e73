/** A table, and whichever of its readers `has` names. */
import { join } from 'node:path';
import { count, distinct, job, max, min, type Stream, sum, tumbling } from 'millrace';
import { capture, feed } from '../../e2e/feed.js';
import { springs } from '../../recovery/traps.js';

export interface Params {
  has: readonly ('groups' | 'window of groups' | 'lookup' | 'lookup in event order')[];
  hasSequence?: boolean;
  order?: 'arrival' | 'event';
}

/** An order without cents is deleted. The groups may throw at one with a trap. */
export type Order = { shop: string; order: number; at: number; cents: number; pad?: string; trap?: string };
export type Ask = { shop: string; at: number };

export default job(
  import.meta.url,
  (flow, { root, has, hasSequence, order = 'arrival' }: Params & { root: string }) => {
    const orders = flow
      .from('writes', feed<Order>(root), { time: 'at' })
      .keyBy('shop', 'order')
      .latest('orders', { order, deleteIf: ({ cents }) => cents === 0, ...(hasSequence && { sequence: 'at' }) });

    const asks = flow.from('asks', feed<Ask>(join(root, 'asks')), { time: 'at' });
    const totalOf = (_: Ask, rows: Iterable<Order>): number => [...rows].reduce((all, { cents }) => all + cents, 0);
    let out: Stream<unknown> = asks.filter(() => false);
    if (has.includes('lookup')) out = out.union(asks.keyBy('shop').lookup('now', orders, totalOf));
    if (has.includes('lookup in event order'))
      out = out.union(asks.keyBy('shop').lookup('then', orders, totalOf, { order: 'event' }));
    capture(out, root, 'out');
    if (!has.includes('groups')) return {};

    function centsOf({ cents, trap }: Order): number {
      if (trap !== undefined && springs(root, trap)) throw new Error('a trap');
      return cents;
    }
    const shops = orders.groupBy('shop').aggregate('shops', {
      orders: count(),
      total: sum(centsOf),
      low: min('cents'),
      high: max('cents'),
      prices: distinct('cents'),
    });
    if (has.includes('window of groups')) {
      capture(
        shops.changes().keyBy('shop').window(tumbling('1m')).aggregate('minutes', { n: count() }),
        root,
        'counts',
      );
      capture(flow.rejects, root, 'rejects');
    }
    return { shops };
  },
);
