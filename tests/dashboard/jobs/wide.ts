/** 26 steps with long names: two inputs, and a branch of three steps for each of eight markets. */
import { count, job, tumbling } from 'millrace';
import { nowhere } from './sales-log.js';

const MARKETS = ['germany', 'france', 'united-kingdom', 'netherlands', 'spain', 'portugal', 'italy', 'switzerland'];

export default job(import.meta.url, (flow, _: { root: string }) => {
  const input = (id: string) => flow.input<{ shop: string; at: number }>(id, { time: 'at' });
  const [web, stores] = [input('orders-from-the-web'), input('orders-from-stores')];
  for (const [i, market] of MARKETS.entries()) {
    (i % 3 === 2 ? stores : web)
      .keyBy('shop')
      .window(tumbling('1m'))
      .aggregate(`orders-per-minute-${market}`, { orders: count() })
      .mapAsync(`add-shop-names-${market}`, async (row) => row, { concurrency: 1, timeout: '1m' })
      .to(`warehouse-${market}`, nowhere);
  }
  return { web, stores };
});
