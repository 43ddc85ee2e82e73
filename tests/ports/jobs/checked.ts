/** Steps that take an input's records as they are, in a job where nothing reads rejects. */
import { count, job, sum, tumbling } from 'millrace';

export interface Sale {
  shop: string;
  at: number;
  cents: number;
}

export default job(import.meta.url, (flow, _: { root: string }) => {
  const sales = flow.input<Sale>('sales', { time: 'at' });
  const prices = flow.input<{ item: string; version: number }>('prices');
  const minutes = sales
    .keyBy('shop')
    .window(tumbling('1m'))
    .aggregate('minutes', { sales: count(), cents: sum('cents') });
  const latest = prices.keyBy('item').latest('latest', { sequence: 'version' });
  return { sales, prices, latest, minutes: minutes.output('out') };
});
