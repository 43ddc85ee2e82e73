/** A table hands its changes to an only reader without a copy. Whatever that reader does to them, it changes nothing else. */
import { expect, test } from 'vitest';
import { count, top } from '../../../src/index.js';
import { simulate } from '../../../src/testing/index.js';
import { inline, NOW, scripted } from '../../harness/simulated.js';

type Order = { id: number; shop: string; n: number; tags: string[] };

function spoil(value: unknown): void {
  if (typeof value !== 'object' || value === null) return;
  for (const [name, part] of Object.entries(value)) {
    spoil(part);
    value[name] = 'spoilt';
  }
}

const TABLES = {
  latest: (orders) => orders.keyBy('shop').latest('table'),
  patch: (orders) => orders.keyBy('shop').patch('table'),
  aggregate: (orders) => orders.keyBy('shop').aggregate('table', { n: count(), best: top<Order>(2, 'n') }),
  groups: (orders) =>
    orders
      .keyBy('id')
      .latest('rows')
      .groupBy('shop')
      .aggregate('table', { best: top<Order>(2, 'n') }),
  join(orders) {
    const shops = orders.keyBy('shop').latest('shops');
    return shops.join('table', orders.keyBy('id').latest('rows'), { on: { id: 'id' } }, (shop, row) => ({
      row,
      tags: shop.tags,
    }));
  },
};

test.each(Object.entries(TABLES))('readers that spoil the changes of %s all see the true ones', async (_, tableOf) => {
  const seenBy = async (readers: number, spoils: boolean) => {
    const job = inline((flow) => {
      const source = flow.from('in', scripted<Order>());
      const changes = tableOf(source).changes();
      const seen = Array.from({ length: readers }, (_, i) =>
        changes.keyBy('shop').process(`reader ${i}`, {
          onRecord(change, _context, emit) {
            const text = JSON.stringify([change.before, change.after]);
            if (spoils) spoil(change);
            emit(text);
          },
        }),
      );
      return { source, ...seen };
    });
    const simulation = simulate(job, { now: NOW, workers: 1 });
    for (let n = 0; n < 12; n++) {
      simulation.ports.source.push({ id: n % 5, shop: 'ada', n: (n * 7) % 12, tags: [`tag ${n}`] });
      await simulation.advanceTo(NOW);
    }
    return Array.from({ length: readers }, (_, i) => simulation.ports[i].take());
  };
  const [expected] = await seenBy(1, false);
  expect(expected.length).toBeGreaterThan(5);
  expect(await seenBy(1, true)).toEqual([expected]);
  expect(await seenBy(2, true)).toEqual([expected, expected]);
});
