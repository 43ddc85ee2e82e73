import { count, csv, job, sum, tumbling } from 'millrace';
import { capture } from '../../harness/feed.js';

export default job(import.meta.url, (flow, { root, file }: { root: string; file: string }) => {
  const orders = csv(file, { country: 'string', quantity: 'int', unit_price: 'float', ts: 'time' });
  const days = flow
    .from('orders', orders, { time: 'ts' })
    .keyBy('country')
    .window(tumbling('1d'))
    .aggregate('per-day', { lines: count(), revenue: sum((order) => order.quantity * order.unit_price) });
  capture(days, root, 'out');
});
