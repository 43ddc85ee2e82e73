import { count, csv, job, stdout, sum, tumbling } from 'millrace';

// Counts each shop's orders and revenue for every minute. An order may arrive up to ten seconds out of order.
export default job(import.meta.url, (flow) => {
  const file = csv('orders.csv', { shop: 'string', cents: 'int', at: 'time' });
  const orders = flow.from('orders', file, { time: 'at', disorder: '10s' });
  const minutes = orders
    .keyBy('shop')
    .window(tumbling('1m'))
    .aggregate('per-minute', { orders: count(), revenue: sum('cents') });
  minutes.to('screen', stdout());

  // A test pushes to the sources that are returned here, and reads the other streams.
  return { orders, minutes };
});
