import { expect, test, vi } from 'vitest';
import { expectSameRows, settled } from '../../harness/scene.js';
import { range } from '../../runtime/recovery/runs.js';
import { Changing, rowsIn, START } from './changing.js';
import expiring, { CHANGES, KINDS, type Order } from './jobs/expiring.js';

const ORDERS = range(12).map((order): Order => ({ shop: `shop ${order % 3}`, order, at: START }));
const DELETED: Order = { shop: 'shop 0', order: 12, at: START + 1, deletes: true };
const tick = (afterMs: number): Order => ({ shop: '', order: 0, at: START + afterMs });

const ROWS = {
  latest: ORDERS,
  patch: [...ORDERS, DELETED],
  aggregate: [...ORDERS, DELETED].map(({ shop, order }) => ({ shop, order, times: 1 })),
  groups: range(3).map((shop) => ({ shop: `shop ${shop}`, orders: 4 })),
};

test('a TTL can be added, removed or moved to the other clock, and a new one runs from the restart', async () => {
  const scene = new Changing(expiring, { isChanged: false });
  await scene.run({ workers: 1 }, {}, { writes: [...ORDERS, DELETED, tick(5000)] });
  const app = await scene.start({ workers: 2 }, { isChanged: true });

  async function expectRows(expired: readonly string[]): Promise<void> {
    for (const [from, to] of CHANGES) {
      for (const kind of KINDS) {
        const read = () => rowsIn(app, `${kind} from ${from} to ${to}`);
        if (expired.includes(to)) await vi.waitFor(async () => expect(await read()).toEqual([]), { timeout: 60_000 });
        else expectSameRows(await read(), ROWS[kind]);
      }
    }
  }

  // The TTL on event time that the rows were written with has run out by now.
  scene.feed.push([tick(14_000)]);
  await settled(app, 1);
  await expectRows(['wall']);
  scene.feed.push([tick(16_000)]);
  await settled(app, 2);
  await expectRows(['wall', 'event']);
});
