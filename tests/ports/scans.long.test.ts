import { expect, test } from 'vitest';
import { evictedBytes } from '../harness/scene.js';
import { total } from '../runtime/jobs-on-threads/model.js';
import { diskBytes, range } from '../runtime/recovery/runs.js';
import stock, { type Item } from './jobs/stock.js';
import { all, checkpoints, Host } from './support.js';

const nameOf = ({ region, shop, item }: Item): string => `${region} ${shop} ${item}`;
const itemsOf = (region: string, shop: number, length: number, first = 0): Item[] =>
  range(length).map((i) => ({ region, shop, item: first + i }));

/** Shows only the first differences: a diff of all the rows would take minutes. */
function expectEachOnce(found: readonly Item[], expected: readonly Item[]): void {
  const [names, wanted] = [found.map(nameOf).sort(), expected.map(nameOf).sort()];
  const differences = wanted.flatMap((name, i) => (name === names[i] ? [] : [[name, names[i]]])).slice(0, 3);
  expect({ rows: names.length, differences }).toEqual({ rows: wanted.length, differences: [] });
}

test.each([
  [1, '1MB'],
  [3, '2MB'],
  [2, '256MB'],
] as const)('on %i workers with %s, a scan by any prefix gives each lasting row once', async (workers, memory) => {
  const host = new Host(stock);
  let app = await host.start({ workers, memory, checkpoint: '200ms' });
  // One shop has more rows than are read through the index.
  const shops = range(20).flatMap((shop) => itemsOf(shop % 2 === 0 ? 'north' : 'south', shop + 1, 100));
  const lasting = [...itemsOf('north', 0, 16_500), ...shops];
  await app.ports.items.push(lasting);
  let passing: Item[] = [];
  let rounds = 0;
  /** Puts rows in, takes the last round's out, and writes some lasting ones again, which brings them into memory. */
  const change = async (): Promise<void> => {
    const gone = passing.map((item) => ({ ...item, isGone: true }));
    passing = itemsOf('north', rounds % 2, 300, -300 * ++rounds);
    const after = await app.ports.items.push([
      ...gone,
      ...passing,
      ...lasting.filter((_, i) => i % 61 === rounds % 61),
    ]);
    await app.ports.stock.get(lasting[0]!, { after });
  };
  const under = (prefix: Partial<Item>) => (row: Item) =>
    Object.entries(prefix).every(([field, value]) => row[field as keyof Item] === value);

  const prefixes = [
    {},
    { region: 'south' },
    { region: 'north', shop: 0 },
    { shop: 1, region: 'north' },
    { region: 'north', shop: 0, item: 7 },
    { region: 'west' },
    { region: 'south', shop: 0 },
  ];
  for (const prefix of prefixes) {
    await change();
    const found: Item[] = [];
    for await (const row of app.ports.stock.scan(prefix)) if (found.push(row) % 1500 === 1) await change();
    expect(found.every(under(prefix))).toBe(true);
    expect(new Set(found.map(nameOf)).size).toBe(found.length);
    expectEachOnce(
      found.filter(({ item }) => item >= 0),
      lasting.filter(under(prefix)),
    );
  }
  expect(evictedBytes(host.dir).length > 0).toBe(memory !== '256MB');
  await expect(all(app.ports.stock.scan({ shop: 1 }))).rejects.toThrow('some of the first');
  expectEachOnce(await all(app.ports.stock.scan()), [...lasting, ...passing]);
  if (workers > 1) return;

  await app.stop();
  app = await host.start({ workers: 2, memory });
  expectEachOnce(await all(app.ports.stock.scan()), [...lasting, ...passing]);
});

test('with a scan abandoned, 200 rounds of fresh keys leave about 3,000 rows, and the disk of round 20', async () => {
  const host = new Host(stock);
  const app = await host.start({ workers: 2, memory: '1MB', checkpoint: '5ms' });
  const { visits, recent } = app.ports;
  const pad = 'x'.repeat(300);
  const sizes = [];
  for (const round of range(200)) {
    const after = await visits.push(range(1000).map((i) => ({ visitor: round * 1000 + i, at: round * 60_000, pad })));
    if (round === 5) {
      const abandoned = recent.scan({}, { after })[Symbol.asyncIterator]();
      for (const _ of range(1200)) expect((await abandoned.next()).done).toBe(false);
    }
    if (round % 50 === 49) {
      const rows = await all(recent.scan({}, { after }));
      expect(rows.filter(({ at }) => at >= (round - 1) * 60_000)).toHaveLength(2000);
      expect(rows.length).toBeLessThanOrEqual(3000);
    }
    // Only the ends are measured round by round.
    if (round > 20 && round < 175) continue;
    await recent.get({ visitor: 0 }, { after });
    await checkpoints(app, 1);
    sizes.push(diskBytes(host.dir));
  }
  expect(evictedBytes(host.dir)).toHaveLength(2);
  // Compaction and trimming make the size a sawtooth, so twenty rounds stand for each end.
  expect(total(sizes.slice(-20)) / 20).toBeLessThan(2 * Math.max(...sizes.slice(0, 20)));
});
