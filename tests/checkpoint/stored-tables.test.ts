/** What tables, lookups, distinct counts and `first` store. Like all of `stored/`, the folder is never rewritten. */
import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';
import { expectSameRows } from '../harness/scene.js';
import { Changing, type Row } from '../operators/table/changing.js';
import storedJob, { AFTER } from './stored-tables-job.js';

const LINES = [
  ...['a 4500: 11', 'wide 5000: 70', 'a 5500: 9', 'a 9500: 208', 'b 22000: 4', 'b 23200: 0'].map((x) => `lookup ${x}`),
  ...['tumbling a: 251 4 4 4 4', 'tumbling b: 4 1 1 1 1'],
  ...['sliding a 10000: 4', 'sliding a 20000: 4', 'sliding b 10000: 1', 'sliding b 20000: 1'],
  ...[1, 2, 8, 64].flatMap((cents) => [`first ${cents}`, `bloom ${cents}`]),
  ...['state 32: 3', 'state 64: 4', 'state 128: 4'],
];

const shown = (rows: Row[] = []): string[] =>
  rows.map(({ shop, order, cents, note = '' }) => `${shop} ${order}: ${cents} ${note}`.trim()).sort();

it.each([1, 3])('tables, distinct counts and first resume from version 2 on %i workers', async (workers) => {
  const scene = new Changing<object>(storedJob, {});
  // The stored positions are past the first read of the orders, and the second of the asks.
  scene.feed.push([]);
  scene.asks.push([]);
  const from = fileURLToPath(new URL('stored/version-2-tables', import.meta.url));
  const { tables, warnings } = await scene.run({ from, workers }, {}, AFTER);

  expect(warnings).toEqual([]);
  expect(shown(tables.latest)).toEqual(['a 1: 16', 'a 4: 64', 'a 5: 128']);
  expect(shown(tables.patch)).toEqual(['a 1: 16', 'a 2: 32', 'a 4: 64 gift', 'a 5: 128']);
  expect(shown(tables.ordered)).toEqual(['a 1: 16', 'a 2: 32', 'a 4: 64', 'a 5: 128', 'b 3: 4']);
  expect(tables.aggregate).toEqual([{ shop: 'a', total: 251, users: 4, ids: 4, wideIds: 4, about: 4 }]);
  expect(tables.groups).toEqual([{ shop: 'a', n: 3, low: 16, high: 128, users: 2 }]);
  expectSameRows(
    tables.lines!,
    LINES.map((line) => ({ line, times: 1 })),
  );
});
