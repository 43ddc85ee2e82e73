import { job } from 'millrace';
import { capture } from '../../e2e/feed.js';
import { orderLines, type Params } from './order-lines.js';

export default job(import.meta.url, (flow, params: Params) => {
  const lines = orderLines(flow, params);
  const sales = lines.filter(({ invoice }) => !invoice.startsWith('C'));

  const bought = sales.keyBy('customer', 'product', 'at', 'invoice').latest('bought', { spreadBy: 2 });
  const refunds = lines
    .filter(({ invoice }) => invoice.startsWith('C'))
    .keyBy('customer', 'product')
    .lookup(
      'refunded',
      bought,
      ({ customer, at: refundedAt }, rows) =>
        [...rows]
          .filter(({ at }) => at < refundedAt)
          .sort((a, b) => b.at - a.at || b.invoice.localeCompare(a.invoice))
          .slice(0, 1)
          .map(({ invoice }) => ({ customer, invoice, refundedAt })),
      { order: 'event' },
    )
    .flatMap((found) => found);

  const orders = sales
    .map(({ customer, invoice, at }) => ({ customer, invoice, paidAt: at }))
    .union(refunds)
    .keyBy('customer', 'invoice')
    .patch('orders', { ttl: '400d' });
  const lastOrder = orders
    .changes()
    .keyBy('customer')
    .lookup('history', orders, ({ customer }, rows) => {
      const times = [...rows].flatMap(({ paidAt, refundedAt }) => (refundedAt === undefined ? (paidAt ?? []) : []));
      return { customer, lastPaidAt: times.length === 0 ? null : Math.max(...times) };
    })
    .keyBy('customer')
    .latest('last-order');
  capture(lastOrder.changes(), '.', 'changes');
});
