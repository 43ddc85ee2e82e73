import { job, max, sum } from 'millrace';
import { paimon } from 'millrace/paimon';
import { activity, gmvOf } from './activity.js';

const keptDaily = paimon('warehouse/daily', {
  columns: {
    buyer: 'string',
    category: 'string',
    day: 'string',
    orders: 'int',
    cents: 'int',
    at: 'time',
    _written: 'time?',
  },
  key: ['buyer', 'category', 'day'],
});

const keptGmv = paimon('warehouse/gmv', {
  columns: { buyer: 'string', asOf: 'time?', totals: 'string' },
  key: ['buyer'],
});

// A window, or records that wait for `order: 'event'`, would be state that only the job's folder has.
export default job(import.meta.url, (flow, { days }: { days: number }) => {
  const daily = activity(flow)
    .keyBy('buyer', 'category', 'day')
    .aggregate(
      'daily',
      { orders: sum('orders'), cents: sum('cents'), at: max('at') },
      { ttl: `${days + 1}d`, keptIn: keptDaily },
    );

  daily
    .changes()
    .keyBy('buyer')
    .lookup('n-days', daily, ({ buyer }, rows) => gmvOf(buyer, rows, days))
    .keyBy('buyer')
    .latest('gmv', { deleteIf: ({ asOf }) => asOf === null, keptIn: keptGmv });
});
