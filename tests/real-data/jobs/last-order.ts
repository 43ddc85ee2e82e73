import { files, job } from 'millrace';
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
      ({ customer, at: refundedAt }, rows) => {
        const earlier = [...rows].filter(({ at }) => at < refundedAt);
        const [latest] = earlier.sort((a, b) => b.at - a.at || b.invoice.localeCompare(a.invoice));
        return latest === undefined ? null : { customer, invoice: latest.invoice, refundedAt };
      },
      { order: 'event' },
    )
    .filter((refund) => refund !== null);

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
  lastOrder.changes().to('changes', files('changes'));
});
