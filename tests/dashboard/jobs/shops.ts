/** Everything that the job's author or its records can name holds markup. */
import { count, job, tumbling } from 'millrace';

export interface Sale {
  shop: string;
  till: bigint;
  at: number;
}

export const MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>';
export const TOTALS = `totals ${MARKUP}`;

export default job(import.meta.url, (flow, _: { root: string }) => {
  const sales = flow.input<Sale>('sales', { time: 'at' });
  const seen = flow.counter('sales_seen', MARKUP);
  const minutes = sales.keyBy('shop').window(tumbling('1m')).aggregate('minutes', { sales: count() });
  const totals = sales
    .map((sale) => {
      seen.add(1);
      return sale;
    })
    .keyBy('shop', 'till')
    .aggregate(TOTALS, { sales: count() });
  return { sales, totals, minutes: minutes.output('__proto__') };
});
