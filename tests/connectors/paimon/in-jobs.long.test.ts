/** The sink, the source and the lookup, on real threads. */
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { evictedBytes, expectSameRows, Scene, settled, until } from '../../harness/scene.js';
import tables, { type Params, sales } from './jobs/tables.js';
import { filesIn, rowsOf, sorted, writeTo } from './support.js';

const sceneOf = (params: Omit<Params, 'root'>) => new Scene<Omit<Params, 'root'>>(tables, params);
const latest = (root: string): number => Number(readFileSync(join(root, 'sales/snapshot/LATEST'), 'utf8'));
const buyers = (count: number, day = 'd1', cents = 1) =>
  Array.from({ length: count }, (_, i) => ({ day, buyer: `b${i}`, cents }));
const KEEP_ONE = { 'snapshot.num-retained.min': 1, 'snapshot.num-retained.max': 1 };

test("all workers' files make one snapshot, and a record that does not fit is a reject", async () => {
  const scene = sceneOf({ use: 'write' });
  scene.feed
    .push([...buyers(50), { day: 'd1', buyer: 7 }], 'a')
    .push(buyers(50), 'b')
    .end('a')
    .end('b');
  await scene.finish({ workers: 3, checkpoint: false });
  expect(await rowsOf(sales(scene.root))).toEqual(sorted(buyers(50, 'd1', 2)));
  expect(latest(scene.root)).toBe(1);
  expect(filesIn(scene.root, /parquet$/)).toHaveLength(4);
  expect(scene.rejects()).toMatchObject([
    { step: 'sales', reason: 'decode', message: expect.stringMatching(/'buyer' needs/) },
  ]);
});

test('output waits for commitEvery, but not past a savepoint or a stop, nor is it lost by going back', async () => {
  const scene = sceneOf({ use: 'write', commitEvery: '1h' });
  const table = sales(scene.root);
  scene.feed.push(buyers(9));
  const checkpoint = { every: '50ms', retain: 1000 } as const;
  const app = await scene.start({ workers: 2, checkpoint });
  await settled(app, 9);
  expect(await rowsOf(table)).toEqual([]);
  await app.savepoint(join(scene.root, 'savepoint'));
  expect(await rowsOf(table)).toEqual(buyers(9));
  scene.feed.push(buyers(9));
  await settled(app, 18);
  expect(await rowsOf(table)).toEqual(buyers(9));
  const held = app.status().lastCheckpoint!.number;
  await app.stop({ deadline: '0ms' }).catch(() => {});
  scene.feed.push(buyers(9));
  const again = await scene.start({ workers: 1, checkpoint, fromCheckpoint: held - 1 });
  await settled(again, 9);
  await again.stop();
  expect(await rowsOf(table)).toEqual(buyers(9, 'd1', 3));
});

test('a source goes on in its snapshot after a rescale, though the table has moved on', async () => {
  const scene = sceneOf({ use: 'read' });
  const rows = [...buyers(12_000), ...['d2', 'd3', 'd4', 'd5', 'd6'].flatMap((day) => buyers(40, day))];
  await writeTo(sales(scene.root), rows);
  const app = await scene.start({ workers: 2 }, { isHeld: true });
  await until(() => app.status().recordsIn > 0);
  await app.stop();
  expect(scene.rows().length).toBeLessThan(rows.length);
  await writeTo(sales(scene.root), buyers(100), buyers(5, 'd7'));
  await scene.finish({ workers: 3 });
  expectSameRows(scene.rows(), rows);
});

test('a source that follows gives each change once across a restart, and says when it has been left behind', async () => {
  const options = { 'changelog-producer': 'lookup' };
  const scene = sceneOf({ use: 'read', follow: true, options });
  const table = sales(scene.root, options);
  await writeTo(table, buyers(10));
  const first = await scene.start({ workers: 2 });
  await settled(first, 10);
  await writeTo(table, buyers(3));
  await settled(first, 16);
  await first.stop();
  await writeTo(table, buyers(1));
  const second = await scene.start({ workers: 1 });
  await settled(second, 2);
  await second.stop();
  expect(scene.rows()).toHaveLength(18);
  const changes = scene
    .rows()
    .filter(({ buyer }) => buyer === 'b0')
    .map(({ _kind, cents }) => `${_kind}${cents}`);
  expect(changes).toEqual(['+I1', '-U1', '+U2', '-U2', '+U3']);

  await writeTo(table, buyers(1), buyers(1));
  await sales(scene.root, KEEP_ONE).expire();
  expect((await scene.failure({ workers: 1 })).message).toMatch(/that has expired: raise 'snapshot.time-retained'/);
});

/** Asks for some buyers' rows as of the latest snapshot, and holds the answers to a scan. */
function askerOf(scene: ReturnType<typeof sceneOf>) {
  let ask = 0;
  return async (app, names = buyers(12).map(({ buyer }) => buyer)): Promise<number> => {
    ask++;
    scene.feed.push(names.map((buyer) => ({ buyer, ask, snapshot: latest(scene.root) })));
    const answers = () =>
      scene.rows<{ ask: number; buyer: string; rows: object[] }>().filter((answer) => answer.ask === ask);
    await Promise.race([app.done, until(() => answers().length === names.length)]);
    const rows = await rowsOf(sales(scene.root));
    for (const answer of answers())
      expect(sorted(answer.rows)).toEqual(rows.filter(({ buyer }) => buyer === answer.buyer));
    return answers().flatMap((answer) => answer.rows).length;
  };
}

test('a lookup follows sums, deletions, dropped partitions, expiry and replacement, through rescales', async () => {
  const options = { 'aggregation.remove-record-on-delete': true };
  const scene = sceneOf({ use: 'lookUp', options });
  const table = sales(scene.root, options);
  const ask = askerOf(scene);
  scene.feed.push([]);
  await writeTo(table, buyers(10), buyers(5, 'd2'));
  let app = await scene.start({ workers: 2 });
  expect(await ask(app)).toBe(15);
  await writeTo(table, buyers(11), buyers(3, 'd3'));
  await table.compact({ full: true });
  await table.delete({ buyer: 'b1' });
  expect(await ask(app)).toBe(16);
  await table.delete({ day: 'd2' });
  expect(await ask(app)).toBe(12);
  await app.stop();

  await writeTo(table, buyers(12));
  await table.delete({ buyer: 'b2' });
  await sales(scene.root, KEEP_ONE).expire();
  app = await scene.start({ workers: 3 });
  expect(await ask(app)).toBe(12);
  await app.stop();

  rmSync(join(scene.root, 'sales'), { recursive: true });
  await writeTo(sales(scene.root, { ...options, bucket: 7 }), buyers(4, 'd9'));
  expect(await ask(await scene.start({ workers: 1 }))).toBe(4);
});

test('an index that outgrows the cache spills, and a restart needs none of the files that it came from', async () => {
  const scene = sceneOf({ use: 'lookUp' });
  scene.feed.push([]);
  await writeTo(sales(scene.root), buyers(20_000));
  const app = await scene.start({ workers: 2, memory: '2MB' });
  expect(await askerOf(scene)(app, ['b0', 'b19999', 'nobody'])).toBe(2);
  expect(evictedBytes(scene.dir)).toHaveLength(2);
  await app.stop();
  for (const name of filesIn(scene.root, /parquet$/)) rmSync(join(scene.root, name));
  await writeTo(sales(scene.root, { 'write-only': true }), buyers(1, 'd1', 5));
  scene.feed.push([{ buyer: 'b0', ask: 9, snapshot: 2 }]).end();
  await scene.finish({ workers: 2, memory: '2MB' });
  expect(scene.rows().at(-1)).toEqual({ ask: 9, buyer: 'b0', rows: buyers(1, 'd1', 6) });
});

test('a key of the wrong type is a reject, and waiting for a snapshot that is not there is an error', async () => {
  const scene = sceneOf({ use: 'lookUp' });
  await sales(scene.root).create();
  scene.feed.push([
    { buyer: 7, snapshot: 0 },
    { buyer: 'b', ask: 1, snapshot: 0 },
  ]);
  const app = await scene.start({ workers: 1 });
  await settled(app, 2);
  expect(scene.rejects()).toMatchObject([
    { reason: 'key', message: expect.stringMatching(/'buyer' needs Unicode text/) },
  ]);
  expect(scene.rows()).toEqual([{ ask: 1, buyer: 'b', rows: [] }]);
  scene.feed.push([{ buyer: 'b', snapshot: 5 }]);
  await expect(app.done).rejects.toThrow(/waits for the snapshot 5, but the table's latest is 0/);
});
