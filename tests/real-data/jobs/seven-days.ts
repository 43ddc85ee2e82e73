import { calendar, count, distinct, files, job, sliding, sum } from 'millrace';
import { orderLines, type Params } from './order-lines.js';

const DAY = calendar('day', 'UTC');
const DAYS = 7;

export default job(import.meta.url, (flow, params: Params) => {
  const lines = orderLines(flow, params);
  const sales = lines.filter(({ invoice }) => !invoice.startsWith('C'));

  // With `lines`, every line changes its row, and so gives an answer.
  const daily = sales
    .map((sale) => ({ ...sale, day: DAY.index(sale.at) }))
    .keyBy('customer', 'day')
    .aggregate(
      'daily',
      { lines: count(), orders: distinct('invoice'), mills: sum('mills') },
      { ttl: `${DAYS + 1}d`, order: 'event' },
    );
  const visits = lines.keyBy('customer').window(DAY).first('visits');
  const answers = visits
    .union(daily.changes())
    .keyBy('customer')
    .lookup(
      'seven-days',
      daily,
      ({ customer, at }, rows) => {
        const answer = { customer, at, orders: 0, mills: 0 };
        for (const { day, orders, mills } of rows) {
          if (day <= DAY.index(at) - DAYS) continue;
          answer.orders += orders;
          answer.mills += mills;
        }
        return answer;
      },
      { order: 'event' },
    );
  answers.to('answers', files('answers'));

  const windows = sales
    .keyBy('customer')
    .window(sliding(`${DAYS}d`, { every: '1d' }))
    .aggregate('sliding', { orders: distinct('invoice'), mills: sum('mills') });
  windows.to('windows', files('windows'));
});
