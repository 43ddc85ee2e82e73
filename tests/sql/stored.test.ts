import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { all, Host, recordsOf } from '../ports/support.js';
import storedJob, { AFTER, type Params } from './stored-job.js';
import timedJob, { AFTER as AFTER_TIMED } from './stored-timed-job.js';

const from = fileURLToPath(new URL('../checkpoint/releases/stored/version-3-sql', import.meta.url));

/** What each query gives after the savepoint. */
async function resumed(params: Params): Promise<(id: string) => string[]> {
  const app = await new Host(storedJob).start({ from, workers: 1 }, params);
  await app.ports.events.push(AFTER);
  await app.stop({ drain: true });
  const lines = recordsOf(await all(app.ports.lines));
  return (id) => lines.filter((line) => line.startsWith(id)).map((line) => line.slice(id.length + 1));
}

test('queries resume with their groups, top rows, frames and both sides of a join', async () => {
  const of = await resumed({});
  expect(of('top')).toEqual(['["ada",6] to ["ada",8]', '["ada",8] to [null,12]']);
  expect(of('over').sort()).toEqual(['none to [3,5]', 'none to [4,2]', 'none to [5,9]', 'none to [6,1]']);
  expect(of('join').sort()).toEqual([
    '[2,null] to [2,4]',
    'none to [1,6]',
    'none to [4,null]',
    'none to [5,1]',
    'none to [6,null]',
  ]);
});

test('a changed condition holds from then on, and a new query of a table starts from its rows', async () => {
  const of = await resumed({ least: 3, readsTable: true });
  expect(of('top')).toEqual(['["ada",6] to [null,12]']);
  expect(of('table')).toEqual(['none to [1]', '[1] to [2]', '[2] to [9]', '[9] to [1]']);
});

test('a new aggregate is NULL in the groups that had begun', async () => {
  const of = await resumed({ counts: true });
  expect(of('sums')).toEqual(['none to [2,4,1]', 'none to [9,5,1]', '[1,3,null] to [1,9,null]']);
});

test('a query that would store other values is refused', async () => {
  await expect(resumed({ joinsOther: true })).rejects.toThrow(/left of LEFT \(id\).*join\.join/s);
  await expect(resumed({ sumsOther: true })).rejects.toThrow(/SUM\(n\)/);
});

test('queries resume with their windows, waiting rows, versions, seen keys and partial matches', async () => {
  const app = await new Host(timedJob).start({ from: `${from}-timed`, workers: 1 });
  await app.ports.events.push(AFTER_TIMED);
  await app.stop({ drain: true });
  expect(recordsOf(await all(app.ports.lines)).sort()).toEqual([
    'distinct ada',
    'distinct bob',
    'first 1',
    'first 2',
    'interval 1 3',
    'interval 1 4',
    'interval 2 5',
    'interval 3 4',
    'match ada 1 4',
    'session ada 8',
    'session bob 7',
    'temporal 4 bob',
    'temporal 5 ada',
    'window ada 3 2',
    'window bob 2 2',
  ]);
});
