/** Each callback throws for the records that name it. */
import { count, distinct, job, sliding, sum, tumbling } from 'millrace';
import { capture, feed } from '../../../harness/feed.js';

export type Order = { shop: string; order: number; at: number; cents: number; throwsIn?: string };

export default job(import.meta.url, (flow, { root }: { root: string }) => {
  const source = flow.from('source', feed<Order>(root), { time: 'at' });
  const shops = source.keyBy('shop');
  const orders = source.keyBy('shop', 'order');
  const centsIn =
    (step: string) =>
    ({ cents, throwsIn }: Order): number => {
      if (throwsIn === step) throw new Error('a bad record');
      return cents;
    };
  const counts = (step: string) => ({ n: count(), prices: distinct(centsIn(step)) });

  const latest = orders.latest('latest');
  const changes = latest.changes().map(({ after }) => after!);
  for (const order of ['arrival', 'event'] as const) {
    const id = `lookup in ${order} order`;
    capture(changes.keyBy('shop').lookup(id, latest, centsIn(id), { order }), root, `out of ${id}`);
  }
  for (const [id, window] of Object.entries({ tumbling: tumbling('1m'), sliding: sliding('2m', { every: '1m' }) }))
    capture(shops.window(window).aggregate(id, counts(id)), root, `out of ${id}`);
  capture(flow.rejects, root, 'rejects');

  return {
    deleteIf: orders.latest('deleteIf', { deleteIf: (row) => centsIn('deleteIf')(row) === 0 }),
    sequence: orders.latest('sequence', { sequence: centsIn('sequence'), order: 'event' }),
    aggregate: shops.aggregate('aggregate', counts('aggregate')),
    groupBy: latest.groupBy('shop').aggregate('groupBy', { ...counts('groupBy'), total: sum('cents') }),
  };
});
