import { job } from 'millrace';
import { paimon } from 'millrace/paimon';
import { lastOrderOf, orderEvents } from './order-events.js';

const keptOrders = paimon('warehouse/orders', {
  columns: {
    buyer: 'string',
    seller: 'string',
    order: 'string',
    paidAt: 'time?',
    refundedAt: 'time?',
    _written: 'time?',
  },
  key: ['buyer', 'seller', 'order'],
});

const keptLastOrder = paimon('warehouse/last-order', {
  columns: { buyer: 'string', seller: 'string', lastPaidAt: 'time?' },
  key: ['buyer', 'seller'],
});

export default job(import.meta.url, (flow) => {
  const orders = orderEvents(flow)
    .keyBy('buyer', 'seller', 'order')
    .patch('orders', { ttl: '400d', keptIn: keptOrders });

  orders
    .changes()
    .keyBy('buyer', 'seller')
    .lookup('history', orders, lastOrderOf)
    .keyBy('buyer', 'seller')
    .latest('last-order', { keptIn: keptLastOrder });
});
