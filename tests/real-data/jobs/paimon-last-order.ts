import { csv, job } from 'millrace';
import { paimon } from 'millrace/paimon';
import { orderLines, type Params } from './order-lines.js';

const keptOrders = paimon('orders', {
  columns: { customer: 'int', invoice: 'string', paidAt: 'time?', refundedAt: 'time?', _written: 'time?' },
  key: ['customer', 'invoice'],
});
const keptAnswers = paimon('answers', { columns: { customer: 'int', at: 'time?' }, key: ['customer'] });

export default job(import.meta.url, (flow, params: Params) => {
  const refunds = csv('refunds.csv', { customer: 'int', invoice: 'string', refundedAt: 'time' });
  const orders = orderLines(flow, params)
    .filter(({ invoice }) => !invoice.startsWith('C'))
    .map(({ customer, invoice, at }) => ({ customer, invoice, paidAt: at }))
    .union(flow.from('refunds', refunds, { time: 'refundedAt' }))
    .keyBy('customer', 'invoice')
    .patch('orders', { ttl: '400d', keptIn: keptOrders });
  orders
    .changes()
    .keyBy('customer')
    .lookup('history', orders, ({ customer }, rows) => {
      const times = [...rows].flatMap(({ paidAt, refundedAt }) => (refundedAt === undefined ? (paidAt ?? []) : []));
      return { customer, at: times.length === 0 ? null : Math.max(...times) };
    })
    .keyBy('customer')
    .latest('last-order', { keptIn: keptAnswers });
});
