import { cpSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Feed } from '../../harness/feed.js';
import { Scene, settled } from '../../harness/scene.js';
import { reaches } from '../../runtime/recovery/runs.js';
import tables, { type Params, totals } from './jobs/tables.js';
import { rowsOf, writeTo } from './support.js';

class Keeping extends Scene<Omit<Params, 'root'>> {
  private runs = 0;

  constructor(extra?: Params['extra']) {
    super(tables, { use: 'keep', extra });
  }

  /** Pushes a sale of each buyer, and runs until the job has read `reads` pushes. */
  async round(options = {}, { reads = 1, at = 0, buyers = 'abcdef', ...changed } = {}) {
    this.feed.push([...buyers].map((buyer) => ({ buyer, cents: 10, at })));
    const app = await this.start({ workers: 1 + (this.runs++ % 2), ...options }, changed);
    await settled(app, reads * buyers.length);
    await app.stop();
    return app.status();
  }

  lose(name = 'state'): void {
    rmSync(join(this.root, name), { recursive: true });
  }

  /** As `a2`, for a buyer with two sales. */
  async kept(name?: string): Promise<string> {
    const rows = await rowsOf(totals(this.root, name));
    for (const row of rows) expect(row).toMatchObject({ cents: (row.sales as number) * 10, most: 10 });
    return rows
      .map(({ buyer, sales }) => `${buyer}${sales}`)
      .sort()
      .join('');
  }
}

const each = (sales: number): string => [...'abcdef'].map((buyer) => buyer + sales).join('');

test('with its folder or without, a job neither skips nor repeats a sum', async () => {
  const scene = new Keeping();
  expect((await scene.round()).warnings).toEqual([]);
  await scene.round();
  scene.lose();
  expect(await scene.round()).toMatchObject({ recordsIn: 6, recordsOut: 6 });
  await scene.round();
  expect(await scene.kept()).toBe(each(4));
  expect(scene.rows()).toHaveLength(24);
  expect(readFileSync(join(scene.root, 'totals/snapshot/snapshot-1'), 'utf8')).toContain('"APPEND"');
  await expect(totals(scene.root).delete({ buyer: 'a' })).rejects.toThrow(/keeps a job's table/);
});

test('a table that a batch has filled is the start, and the sources are read from theirs', async () => {
  const scene = new Keeping();
  await writeTo(totals(scene.root), [{ buyer: 'a', sales: 5, cents: 50, most: 10 }]);
  await scene.round({}, { buyers: 'ab' });
  expect(await scene.kept()).toBe('a6b1');
});

test('a TTL runs on from when each row was written', async () => {
  const scene = new Keeping('ttl');
  await scene.round({}, { buyers: 'ab', at: 1000 });
  await scene.round({}, { buyers: 'b', at: 9000 });
  scene.lose();
  await scene.round({}, { buyers: 'c', at: 12_000 });
  expect(await scene.kept()).toBe('b2c1');
});

test('a table that a crash has left ahead of another goes back to it', async () => {
  const scene = new Keeping('second table');
  await scene.round();
  cpSync(join(scene.root, 'twin'), join(scene.root, 'behind'), { recursive: true });
  scene.feed.push([{ buyer: 'z', cents: 10 }]).push([{ buyer: 'a', cents: 10 }]);
  const app = await scene.start({ workers: 1, checkpoint: false });
  await reaches(app, ({ recordsIn }) => recordsIn >= 2);
  expect(app.status().recordsIn).toBe(2);
  await app.stop();
  for (const name of ['twin', 'state']) scene.lose(name);
  cpSync(join(scene.root, 'behind'), join(scene.root, 'twin'), { recursive: true });
  await scene.round({}, { buyers: 'b', reads: 3 });
  for (const name of ['totals', 'twin']) expect(await scene.kept(name)).toBe('a2b2c1d1e1f1z1');

  for (const name of ['twin', 'state']) scene.lose(name);
  expect((await scene.failure({ workers: 1 })).message).toMatch(/not of one moment/);
});

test('the table is written anew when it has been deleted, and when it was not kept for a while', async () => {
  const scene = new Keeping();
  await scene.round();
  scene.lose('totals');
  await scene.round({}, { buyers: 'a' });
  expect(await scene.kept()).toBe('a2b1c1d1e1f1');
  await scene.round({}, { buyers: 'b', extra: 'unkept' });
  await scene.round({}, { buyers: 'c' });
  scene.lose();
  await scene.round();
  expect(await scene.kept()).toBe('a3b3c3d2e2f2');
});

test('an old folder is refused once another run has kept the table, and a savepoint overwrites it', async () => {
  const scene = new Keeping();
  const from = join(scene.root, 'savepoint');
  scene.feed.push([{ buyer: 'a', cents: 10 }]);
  const app = await scene.start({ workers: 1 });
  await settled(app, 1);
  await app.savepoint(from);
  await app.stop();
  await scene.round({ dir: join(scene.root, 'other') }, { buyers: 'az' });
  expect((await scene.failure({ workers: 1 })).message).toMatch(/another run has kept its rows/);
  rmSync(join(scene.root, 'feed/main/1'));
  const restored = await scene.start({ workers: 2, from });
  await settled(restored, 0);
  await restored.stop();
  expect(await scene.kept()).toBe('a1');
});

test('other state is warned of, and refuses a start without a checkpoint unless it is let go', async () => {
  const scene = new Keeping('window');
  expect((await scene.round()).warnings).toEqual([expect.stringMatching(/lack the open windows of 'minutes'/)]);
  scene.lose();
  expect((await scene.failure({ workers: 1 })).message).toMatch(/would lack the open windows.*discard: \['minutes'\]/);
  await scene.round({ discard: ['minutes'] });
  expect(await scene.kept()).toBe(each(2));

  scene.lose();
  expect((await scene.failure({ workers: 1, discard: ['minutes'] })).message).toMatch(/discard: \['minutes@0'\]/);
  await scene.round({ discard: ['minutes'], dir: undefined });
  expect(await scene.kept()).toBe(each(3));
});

test('without a checkpoint too, another field for an aggregate and a lookup by another type are refused', async () => {
  const scene = new Keeping();
  await scene.round({}, { buyers: '12' });
  scene.lose();
  expect((await scene.failure({ workers: 1 }, { extra: 'another field' })).message).toMatch(
    /'most' was of the field 'cents'/,
  );
  new Feed(join(scene.root, 'asks')).push([{ buyer: '1' }]);
  expect((await scene.failure({ workers: 2 }, { extra: 'lookup by number' })).message).toMatch(
    /holds numbers.*holds strings/,
  );
});

test('a row with a field that the table lacks stops the job, and so do checkpoints that are not aligned', async () => {
  const scene = new Keeping('whole sales');
  scene.feed.push([{ buyer: 'a', sales: 1, cents: 10, most: 10, note: 'x' }]);
  expect((await scene.failure({ workers: 1 })).message).toMatch(/no column for the field 'note'.*step: last/s);
  expect((await scene.failure({ checkpoint: { alignment: 'unaligned' } })).message).toMatch(/needs aligned/);
});

test("a change log's rows are kept without their `_kind`, and its deletions remove them", async () => {
  const scene = new Keeping('whole sales');
  const change = (_kind: string, buyer: string, sales: number) => ({
    _kind,
    buyer,
    sales,
    cents: sales * 10,
    most: 10,
  });
  const apply = async (...changes: object[]) => {
    scene.feed.push(changes);
    const app = await scene.start({ workers: 1 });
    await settled(app, changes.length);
    await app.stop();
    return scene.kept('last');
  };
  expect(await apply(change('+I', 'a', 1), change('+I', 'b', 1), change('+U', 'a', 2))).toBe('a2b1');
  scene.lose();
  expect(await apply(change('-D', 'b', 1), change('+I', 'c', 3))).toBe('a2c3');
});

test('rows that are migrated are kept in their new form', async () => {
  const scene = new Keeping('whole sales');
  scene.feed.push([{ buyer: 'a', sales: 1, cents: 10, most: 10 }]);
  for (const [extra, reads] of [
    ['whole sales', 1],
    ['migrated', 0],
  ] as const) {
    const app = await scene.start({ workers: 1 }, { extra });
    await settled(app, reads);
    await app.stop();
  }
  expect(await scene.kept('last')).toBe('a7');
});
