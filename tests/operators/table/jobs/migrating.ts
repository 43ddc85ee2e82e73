/**
 * Tables whose stored values have a version. Version `v` stores each amount times 10 to the `v`, so one that is
 * migrated twice, or not at all, is wrong.
 */
import { join } from 'node:path';
import { distinct, fold, job, max, sum } from 'millrace';
import { capture, feed } from '../../../harness/feed.js';

export type Order = { shop: string; order: number; at: number; amount: number };
export type Ask = { shop: string; at: number };

export default job(import.meta.url, (flow, { root, version }: { root: string; version: number }) => {
  const unit = 10 ** version;
  const versioned = <V>(scale: (old: V, factor: number) => V) => ({
    version,
    ...(version > 0 && { migrate: (old: unknown, from: number) => scale(old as V, 10 ** (version - from)) }),
  });
  const rows = versioned<Order>((row, factor) => ({ ...row, amount: row.amount * factor }));
  const total = fold({
    ...versioned<number>((old, factor) => old * factor),
    init: () => 0,
    add: (folded, { amount }: Order) => folded + amount * unit,
    retract: (folded, { amount }) => folded - amount * unit,
    merge: (a, b) => a + b,
    result: (folded) => folded,
  });

  const source = flow.from('orders', feed<Order>(root), { time: 'at' });
  const plain = source.keyBy('shop', 'order');
  const scaled = source.map((order) => ({ ...order, amount: order.amount * unit })).keyBy('shop', 'order');
  const latest = scaled.latest('latest', { ...rows, sequence: 'at' });
  const shops = latest.groupBy('shop').aggregate('shops', { total: sum('amount'), high: max('amount') });

  const asks = flow.from('asks', feed<Ask>(join(root, 'asks')), { time: 'at' }).keyBy('shop');
  const amounts = (_: Ask, found: Iterable<Order>): number[] => Array.from(found, ({ amount }) => amount);
  capture(asks.lookup('amounts', latest, amounts, { order: 'event' }), root, 'out');

  return {
    latest,
    shops,
    sizes: shops.groupBy('total').aggregate('sizes', { shops: distinct('shop') }),
    patch: scaled.patch('patch', rows),
    ordered: scaled.latest('ordered', { ...rows, order: 'event' }),
    aggregate: source.keyBy('shop').aggregate('aggregate', { orders: distinct('order'), total }),
    folded: plain.latest('plain').groupBy('shop').aggregate('folded', { total }),
  };
});
