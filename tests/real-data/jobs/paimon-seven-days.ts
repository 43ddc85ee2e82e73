import { calendar, job, max, sum } from 'millrace';
import { paimon } from 'millrace/paimon';
import { orderLines, type Params } from './order-lines.js';

const DAY = calendar('day', 'UTC');
const DAYS = 7;

const keptDaily = paimon('daily', {
  columns: { customer: 'int', day: 'int', lines: 'int', mills: 'int', at: 'time', _written: 'time?' },
  key: ['customer', 'day'],
});
const keptAnswers = paimon('answers', {
  columns: { customer: 'int', at: 'time?', lines: 'int', mills: 'int' },
  key: ['customer'],
});

export default job(import.meta.url, (flow, params: Params) => {
  // A cancellation counts as a visit. The TTL is long enough for rows from before each kill to be in the final answers.
  const daily = orderLines(flow, params)
    .map(({ customer, invoice, mills, at }) => {
      const amounts = invoice.startsWith('C') ? { lines: 0, mills: 0 } : { lines: 1, mills };
      return { customer, day: DAY.index(at), at, ...amounts };
    })
    .keyBy('customer', 'day')
    .aggregate(
      'daily',
      { lines: sum('lines'), mills: sum('mills'), at: max('at') },
      { ttl: '300d', keptIn: keptDaily },
    );
  daily
    .changes()
    .keyBy('customer')
    .lookup('seven-days', daily, ({ customer }, found) => {
      const rows = [...found].sort((a, b) => b.day - a.day);
      const answer = { customer, at: rows[0]?.at ?? null, lines: 0, mills: 0 };
      for (const { day, lines, mills } of rows) {
        if (day <= rows[0]!.day - DAYS) break;
        answer.lines += lines;
        answer.mills += mills;
      }
      return answer;
    })
    .keyBy('customer')
    .latest('answers', { deleteIf: ({ at }) => at === null, keptIn: keptAnswers });
});
