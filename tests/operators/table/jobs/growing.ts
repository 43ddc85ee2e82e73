/** A table, and whichever of its readers `has` names. The trap `building` springs when a group gets its twentieth row. */
import { join } from 'node:path';
import { count, distinct, job, max, min, type Stream, sum, tumbling } from 'millrace';
import { capture, feed } from '../../../harness/feed.js';
import { springs } from '../../../harness/traps.js';

export interface Params {
  has: readonly ('groups' | 'window of groups' | 'lookup' | 'lookup in event order')[];
  hasSequence?: boolean;
  order?: 'arrival' | 'event';
}

/** An order without cents is deleted. */
export type Order = { shop: string; order: number; at: number; cents: number; pad?: string };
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

    const shops = orders.groupBy('shop').aggregate('shops', {
      orders: count(),
      total: sum(({ cents }) => cents),
      low: min('cents'),
      high: max('cents'),
      prices: distinct('cents'),
    });
    const trapped = shops.changes().filter(({ after }) => {
      if (after?.orders === 20 && springs(root, 'building')) throw new Error('a trap');
      return false;
    });
    capture(trapped, root, 'trapped');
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
