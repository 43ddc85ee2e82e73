/** Checkpoints and tables that a release has left. The folders in `stored/` are never rewritten. */
import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Scene, settled } from '../../harness/scene.js';
import tables, { type Params, sales, totals } from './jobs/tables.js';
import { filesIn, rowsOf, sorted, writeTo } from './support.js';

const sale = (cents: number, day = 'd1') => ({ day, buyer: 'a', cents });

function stored(params: Omit<Params, 'root'>) {
  const scene = new Scene<Omit<Params, 'root'>>(tables, params);
  cpSync(new URL(`stored/version-1/${params.use}`, import.meta.url), scene.root, { recursive: true });
  return scene;
}

test('output that a checkpoint has yet to commit is committed once', async () => {
  const scene = stored({ use: 'write' });
  expect(await rowsOf(sales(scene.root))).toEqual([sale(1)]);
  const readBefore = [sale(1000)];
  scene.feed
    .push(readBefore)
    .push(readBefore)
    .push([sale(100)])
    .end();
  await scene.finish({ workers: 1 });
  expect(await rowsOf(sales(scene.root))).toEqual([sale(111)]);
});

test('a source follows on from its position', async () => {
  const scene = stored({ use: 'read', follow: true });
  await writeTo(sales(scene.root), [sale(10)]);
  await settled(await scene.start({ workers: 1 }), 1);
  expect(scene.rows()).toEqual([{ ...sale(10), _kind: '+I', _snapshot: 2 }]);
});

test("a lookup's index needs no loading", async () => {
  const scene = stored({ use: 'lookUp' });
  for (const name of filesIn(scene.root, /parquet$/)) rmSync(join(scene.root, name));
  await writeTo(sales(scene.root), [sale(10)]);
  scene.feed
    .push([])
    .push([{ buyer: 'a', ask: 1, snapshot: 2 }])
    .end();
  await scene.finish({ workers: 1 });
  expect(scene.rows().map(({ rows }) => sorted(rows))).toEqual([sorted([sale(11), sale(2, 'd2')])]);
});

test.each(['its checkpoint', 'its mark alone'])('a kept table goes on from %s', async (from) => {
  const scene = stored({ use: 'keep' });
  if (from !== 'its checkpoint') rmSync(scene.dir, { recursive: true });
  scene.feed
    .push([sale(1000)])
    .push([sale(10)])
    .end();
  await scene.finish({ workers: 1 });
  expect(await rowsOf(totals(scene.root))).toEqual([{ buyer: 'a', sales: 2, cents: 11, most: 10, _written: null }]);
});

test('a kept table goes on from a mark of version 2, which also knows the fields of its aggregates', async () => {
  const scene = new Scene<Omit<Params, 'root'>>(tables, { use: 'keep' });
  cpSync(new URL('stored/version-2/keep', import.meta.url), scene.root, { recursive: true });
  scene.feed
    .push([sale(1000)])
    .push([sale(10)])
    .end();
  expect((await scene.failure({ workers: 1 }, { extra: 'another field' })).message).toMatch(/was of the field 'cents'/);
  await scene.finish({ workers: 1 });
  expect(await rowsOf(totals(scene.root))).toEqual([{ buyer: 'a', sales: 2, cents: 11, most: 10, _written: null }]);
});
