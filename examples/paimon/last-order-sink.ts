import { job } from 'millrace';
import { paimon } from 'millrace/paimon';
import { lastOrderOf, orderEvents } from './order-events.js';

const orders = paimon('warehouse/orders', {
  columns: { buyer: 'string', seller: 'string', order: 'string', paidAt: 'time?', refundedAt: 'time?' },
  key: ['buyer', 'seller', 'order'],
  options: { 'merge-engine': 'partial-update', 'changelog-producer': 'input', 'bucket-key': 'buyer' },
});

const lastOrder = paimon('warehouse/last-order', {
  columns: { buyer: 'string', seller: 'string', lastPaidAt: 'time?' },
  key: ['buyer', 'seller'],
});

export default job(import.meta.url, (flow) => {
  orderEvents(flow).to('orders', orders.sink());

  // Without `after`, a change could overtake the lookup's copy of the table, and its answer would leave it out.
  flow
    .from('changes', orders.source({ follow: true }))
    .keyBy('buyer', 'seller')
    .lookup('history', orders, lastOrderOf, { after: '_snapshot' })
    .to('last-order', lastOrder.sink());
});
