import { job } from 'millrace';
import { paimon } from 'millrace/paimon';
import { activity, gmvOf } from './activity.js';

const gmv = paimon('warehouse/gmv', {
  columns: { buyer: 'string', asOf: 'time?', totals: 'string' },
  key: ['buyer'],
});

export default job(import.meta.url, (flow, { days }: { days: number }) => {
  const daily = paimon('warehouse/daily', {
    columns: { buyer: 'string', category: 'string', day: 'string', orders: 'int', cents: 'int', at: 'time' },
    key: ['buyer', 'category', 'day'],
    partitionBy: ['day'],
    options: {
      'merge-engine': 'aggregation',
      'fields.orders.aggregate-function': 'sum',
      'fields.cents.aggregate-function': 'sum',
      'fields.at.aggregate-function': 'max',
      'changelog-producer': 'input',
      // A buyer is in the same bucket of every partition, so one worker has all of the buyer's days.
      'bucket-key': 'buyer',
      'partition.expiration-time': `${days + 1}d`,
      'partition.timestamp-formatter': 'yyyyMMdd',
    },
  });

  activity(flow).to('daily', daily.sink());

  flow
    .from('changes', daily.source({ follow: true }))
    .keyBy('buyer')
    .lookup('n-days', daily, ({ buyer }, rows) => gmvOf(buyer, rows, days), { after: '_snapshot' })
    .to('gmv', gmv.sink());
});
