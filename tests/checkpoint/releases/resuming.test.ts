/** Like all of `stored/`, these folders are never rewritten. */
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { expectSameRows, Scene } from '../../harness/scene.js';
import { Changing } from '../../operators/table/changing.js';
import backfilled, { type Params } from '../../runtime/recovery/jobs/backfilled.js';
import reworked, { type Params as Reworked } from '../../runtime/recovery/jobs/reworked.js';
import sumsJob, { AFTER, type Params as Edits } from './sums-job.js';

const stored = (name: string): string => fileURLToPath(new URL(`stored/${name}`, import.meta.url));

test('a job that finished under version 2 goes on, and the rows that it left expire', async () => {
  const scene = new Scene<Params>(backfilled, { has: 'ttl' });
  // It had read the split `main`, with visits of `a` at 100 and 200.
  cpSync(stored('version-2-finished'), join(scene.dir, 'checkpoints'), { recursive: true });
  scene.feed.push([{ user: 'b', at: 5000 }], 'later').end('later');
  await scene.finish({ workers: 2 });
  expectSameRows(scene.rows(), [
    ['a', 1200, 0],
    ['b', 5000, 1],
  ]);
});

function resumed(edits: Edits) {
  const scene = new Changing<Edits>(sumsJob, {});
  // The stored position is past the first read.
  scene.feed.push([]);
  return { scene, run: scene.run({ from: stored('version-3'), workers: 2 }, edits, { writes: AFTER }) };
}

test("version 3 holds a sum's residue, what was applied early, and a window's upsert", async () => {
  const { scene, run } = resumed({});
  const { tables, warnings } = await run;
  expect(tables.groups).toEqual([{ account: 'a', total: 105.25 }]);
  expect(warnings.filter((warning) => warning.includes('built again'))).toEqual([]);
  expect(scene.rows()).toEqual([4]);
});

test("version 3 holds an aggregate's field, and the digest of a group's functions", async () => {
  await expect(resumed({ field: 'at' }).run).rejects.toThrow(/of the field 'amount'/);
  expect((await resumed({ factor: 2 }).run).tables.groups).toEqual([{ account: 'a', total: 210.5 }]);
});

test('the types of the keys that version 2 stored are found in the state itself', async () => {
  const scene = new Scene<Reworked>(reworked, { has: 'state', keyType: 'string' });
  // Its one key is the number 1.
  cpSync(stored('version-2-keys'), join(scene.dir, 'checkpoints'), { recursive: true });
  scene.feed.push([{ id: 1, a: 1, b: 1, at: 0 }], 'later').end('later');
  expect((await scene.failure({ workers: 2 })).message).toMatch(/held numbers.*now holds strings.*reset DIR --state /);
});
