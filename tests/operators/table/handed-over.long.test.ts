/** A table hands its changes to an only reader on its thread without a copy. The simulator encodes every record. */
import { expect, test } from 'vitest';
import { all, Host, recordsOf } from '../../ports/support.js';
import spoiling, { TABLES } from '../jobs/spoiling.js';

test("whatever a reader does to a table's changes, every reader sees the true ones", async () => {
  const app = await new Host(spoiling).start();
  for (let n = 0; n < 12; n++)
    await app.ports.orders.push({ id: n % 5, shop: 'ada', n: (n * 7) % 12, tags: [`tag ${n}`] });
  await app.stop({ drain: true });
  const seen = recordsOf(await all(app.ports.seen));
  for (const kind of Object.keys(TABLES)) {
    const [gentle, ...others] = ['gentle', 'only', 'first', 'second'].map((reader) =>
      seen.filter((each) => each.kind === kind && each.reader === reader).map(({ text }) => text),
    );
    expect(gentle.length).toBeGreaterThan(5);
    expect(others).toEqual([gentle, gentle, gentle]);
  }
});
