/** The job that wrote `stored/version-2-tables`: a savepoint on two workers, once it had handled `BEFORE`. */
import { join } from 'node:path';
import {
  aggregatingState,
  approxDistinct,
  bitmapDistinct,
  count,
  distinct,
  type Emit,
  job,
  max,
  min,
  type Stream,
  sliding,
  sum,
  tumbling,
} from 'millrace';
import { feed } from '../harness/feed.js';

/** Cents are powers of two, so a sum shows which records it holds. An order without any is deleted. */
type Order = { shop: string; order: number; user: number; at: number; cents: number; version?: number; note?: string };
type Ask = { shop: string; at: number };

/** More rows under one prefix than a chunk of the index holds. */
const WIDE = Array.from({ length: 70 }, (_, order) => ({ shop: 'wide', order, user: 0, at: 500, cents: 1 }));

/** The last order and the ask are left waiting for the watermark, and the ask is behind two changes. */
export const BEFORE: { writes: Order[]; asks: Ask[] } = {
  writes: [
    ...WIDE,
    { shop: 'a', order: 1, user: 1, at: 1000, cents: 1 },
    { shop: 'a', order: 2, user: 2, at: 2000, cents: 2 },
    { shop: 'b', order: 3, user: 1, at: 3000, cents: 4 },
    { shop: 'a', order: 4, user: 3, at: 4000, cents: 8, note: 'gift' },
    { shop: 'a', order: 2, user: 2, at: 5000, cents: 0 },
    { shop: 'a', order: 1, user: 1, at: 6000, cents: 16 },
  ],
  asks: [{ shop: 'a', at: 4500 }],
};

export const AFTER: typeof BEFORE = {
  writes: [
    { shop: 'a', order: 2, user: 2, at: 7000, cents: 32, version: 4999 },
    { shop: 'a', order: 4, user: 4, at: 8000, cents: 64 },
    { shop: 'a', order: 5, user: 1, at: 9000, cents: 128 },
    { shop: 'none', order: 0, user: 0, at: 23_500, cents: 0 },
  ],
  asks: [
    { shop: 'wide', at: 5000 },
    { shop: 'a', at: 5500 },
    { shop: 'a', at: 9500 },
    { shop: 'b', at: 22_000 },
    { shop: 'b', at: 23_200 },
    { shop: 'none', at: 30_000 },
  ],
};

export default job(import.meta.url, (flow, { root }: { root: string }) => {
  const all = flow.from('orders', feed<Order>(root), { time: 'at' });
  const few = all.filter(({ user }) => user > 0);
  const [orders, shops] = [few.keyBy('shop', 'order'), few.keyBy('shop')];
  const users = distinct<Order>('user');
  const counts = {
    total: sum<Order>('cents'),
    users,
    ids: bitmapDistinct<Order>('user'),
    wideIds: bitmapDistinct<Order>(({ user }) => user * 2 ** 40, { bits: 64 }),
    about: approxDistinct<Order>('user'),
  };

  const latest = all.keyBy('shop', 'order').latest('latest', {
    ttl: '20s',
    sequence: ({ version, at }) => version ?? at,
    deleteIf: ({ cents }) => cents === 0,
  });
  const firsts = few.keyBy('user').window(tumbling('10s'));
  const lines: Stream<string>[] = [
    flow
      .from('asks', feed<Ask>(join(root, 'asks')), { time: 'at' })
      .keyBy('shop')
      .lookup(
        'lookup',
        latest,
        ({ shop, at }, rows) => `lookup ${shop} ${at}: ${[...rows].reduce((total, { cents }) => total + cents, 0)}`,
        { order: 'event' },
      ),
    shops
      .window(tumbling('10s'))
      .aggregate('tumbling', counts)
      .map((row) => `tumbling ${row.shop}: ${row.total} ${row.users} ${row.ids} ${row.wideIds} ${row.about}`),
    shops
      .window(sliding('20s', { every: '10s' }))
      .aggregate('sliding', { users })
      .map((row) => `sliding ${row.shop} ${row.end}: ${row.users}`),
    firsts.first('first').map(({ cents }) => `first ${cents}`),
    firsts.first('bloom', { bloom: { expected: 100, error: 0.001 } }).map(({ cents }) => `bloom ${cents}`),
    shops.process('state', {
      state: { users: aggregatingState(users) },
      onRecord(order, { state }, emit: Emit<string>) {
        state.users.add(order);
        if (order.cents > 16) emit(`state ${order.cents}: ${state.users.get()}`);
      },
    }),
  ];

  return {
    latest,
    patch: orders.patch('patch', { ttl: '20s' }),
    ordered: orders.latest('ordered', { order: 'event', spreadBy: 2, ttl: '36500d', clock: 'wall' }),
    aggregate: shops.aggregate('aggregate', counts, { ttl: '20s' }),
    groups: latest.groupBy('shop').aggregate('groups', { n: count(), low: min('cents'), high: max('cents'), users }),
    // A sink would put a path into the checkpoint.
    lines: lines
      .reduce((a, b) => a.union(b))
      .map((line) => ({ line }))
      .keyBy('line')
      .aggregate('lines', { times: count() }),
  };
});
