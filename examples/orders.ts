// Orders and revenue for each shop and minute, from orders that arrive slightly out of order. Run it with `npm start`.
import { count, job, type Source, stdout, sum, tumbling } from 'millrace';

interface Order {
  shop: string;
  cents: number;
  at: number;
}

const SHOPS = ['bakery', 'books', 'florist', 'grocer'];
const OPENING = Date.parse('2024-03-01T09:00:00Z');
const ORDERS = 60_000;
const ORDERS_PER_READ = 500;
const SEED = 7;

/** A whole number below `limit` that depends only on the seed and `n`, so a resumed job sees the same orders. */
function draw(n: number, limit: number): number {
  const mixed = Math.imul(n + SEED, 0x9e3779b1);
  const remixed = Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b);
  return ((remixed ^ (remixed >>> 13)) >>> 0) % limit;
}

/** An order every 5 ms, which took up to 3 seconds to arrive. */
function orderNumber(n: number): Order {
  return {
    shop: SHOPS[draw(3 * n, SHOPS.length)]!,
    cents: 100 + draw(3 * n + 1, 9900),
    at: OPENING + Math.max(5 * n - draw(3 * n + 2, 3000), 0),
  };
}

/** Its position is the number of the next order. Checkpoints keep that, and give it back to `read` on a resume. */
const orders: Source<Order, number> = {
  splits: () => ['till'],
  size: () => ORDERS,
  *read(_split, from = 0) {
    for (let first = from; first < ORDERS; first += ORDERS_PER_READ) {
      const records = Array.from({ length: ORDERS_PER_READ }, (_, i) => orderNumber(first + i));
      const position = first + records.length;
      yield { records, position, pending: ORDERS - position };
    }
  },
};

export default job(import.meta.url, (flow) => {
  flow
    .from('orders', orders, { time: 'at', disorder: '3s' })
    .keyBy('shop')
    .window(tumbling('1m'))
    .aggregate('per-minute', { orders: count(), cents: sum('cents') })
    .map(({ start, shop, orders, cents }) => ({
      minute: new Date(start).toISOString().slice(11, 16),
      shop,
      orders,
      revenue: cents / 100,
    }))
    .to('screen', stdout());
});
