import { expect, test } from 'vitest';
import { Changing } from './changing.js';
import regrouping, { type Order } from './jobs/regrouping.js';

const order = (order: number, amount: number): Order => ({ order, shop: 'a', amount, placed: order, paid: -order });

test('a group is built again when it gains a filter or a computed key, or has another rank or fraction', async () => {
  const scene = new Changing(regrouping, { isEdited: false });
  await scene.run({ workers: 1 }, {}, { writes: [order(1, 1), order(2, 2), order(3, 4)] });
  const { tables } = await scene.run({ workers: 2 }, { isEdited: true });
  expect(tables).toEqual({
    filtered: [{ shop: 'a', total: 6 }],
    ranked: [{ shop: 'a', opening: 4 }],
    typical: [{ shop: 'a', amount: 4 }],
    computed: [{ shop: 'A', orders: 3 }],
  });
  const { warnings } = await scene.run({ workers: 1 }, { isEdited: true });
  expect(warnings).toEqual([]);
});
