/** What newcomers get wrong, and what each is told. */

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import {
  count,
  type Flow,
  fold,
  job,
  jsonl,
  MillraceError,
  type Stream,
  start,
  stdout,
  sum,
  timer,
  tumbling,
} from 'millrace';
import { simulate } from 'millrace/testing';
import { expect, test } from 'vitest';
import { planOf } from '../../src/api/job.js';
import { folderWith } from '../harness/child.js';
import mistaken, { js, MISTAKES } from './mistaken-job.js';

async function expectRefused(options: object, message: RegExp): Promise<void> {
  const dir = join(folderWith(), 'state');
  const starting = start(mistaken, { dir, params: { mistake: 'no source' }, ...options });
  await expect(starting).rejects.toThrow(MillraceError);
  await expect(starting).rejects.toThrow(message);
  expect(existsSync(dir)).toBe(false);
}

test.each(Object.keys(MISTAKES))('%s is refused with its fix, before anything is written', (mistake) =>
  expectRefused({ params: { mistake } }, MISTAKES[mistake]![1]),
);

test('a job without a source is refused', () => expectRefused({}, /no source\. Begin it with flow\.from/));

test.each([
  [{ workers: 0 }, /`workers` is 0\. Give it a whole number from 1 to 256/],
  [{ workers: 1.5 }, /`workers` is 1\.5/],
  [{ memory: 512 }, /`memory` is 512\. Give it a size of 1MB or more/],
  [{ checkpoint: '0s' }, /`checkpoint` is '0s'\. It must be above 0/],
  [{ checkpoint: true }, /on unless `checkpoint` is false\. Leave it out/],
  [{ restart: 3 }, /as an object\. Its options are: limit/],
  [{ params: undefined }, /given no params\. Pass them among the options/],
  [{ dir: '' }, /`dir` is ''/],
  [{ worker: 2 }, /start has no option 'worker'/],
  [{ params: { callback() {} } }, /`params` cannot be sent to the workers.*a function, found at value\.callback/],
])('start refuses the options %o', (options, message) => expectRefused(options, message));

type Row = { shop: string; cents: number; at: number };
type Build = (rows: Stream<Row>, flow: Flow) => unknown;
const rowsOf = (flow: Flow) => flow.from('rows', jsonl<Row>('rows.jsonl'), { time: 'at' });
const nothing = (): void => {};
const minutes = (rows: Stream<Row>) => rows.keyBy('shop').window(tumbling('1m'));

test.each<[string, Build, RegExp]>([
  ['an async map', (rows) => rows.map(async (row) => row), /Remove `async`.*mapAsync.*step: map #1.*record: \{ shop/s],
  ['a misspelt key', (rows) => js(rows).keyBy('shoop').latest('t'), /'shoop' is undefined.*step: t.*record: \{ shop/s],
  ['a sum of text', (rows) => minutes(rows).aggregate('w', { n: sum(js('shop')) }), /convert the value.*step: w/s],
  ['one result of flatMap', (rows) => rows.flatMap(js((row: Row) => row)), /Return an array.*step: flatMap #1/s],
  [
    'a filter with braces',
    (rows) =>
      rows.filter(
        js((row: Row) => {
          row.shop.startsWith('a');
        }),
      ),
    /filter returns nothing\. Add `return`.*step: filter #1/s,
  ],
  [
    'a reduce without return',
    (rows) =>
      minutes(rows.union(rows)).reduce(
        'w',
        js((a: Row, b: Row) => {
          a.shop.concat(b.shop);
        }),
      ),
    /returns nothing.*step: w/s,
  ],
  [
    'a fold that only changes its accumulator',
    (rows) =>
      minutes(rows).aggregate('w', {
        all: js(fold)({
          init: () => [],
          add(list: Row[], row: Row) {
            list.push(row);
          },
          merge: Array.of,
          result: Array.of,
        }),
      }),
    /fold's add returns nothing.*step: w/s,
  ],
  [
    'a filter that returns on some paths only',
    (rows) => rows.filter(js((row: Row) => (row.cents > 1 ? true : undefined))),
    /filter returns nothing.*Boolean\(field\).*step: filter #1/s,
  ],
  [
    'a deleteIf without return',
    (rows) => rows.keyBy('shop').latest('t', { deleteIf: js(nothing) }),
    /`deleteIf` returns nothing.*step: t/s,
  ],
  ['a map without return', (rows) => js(rows.map(nothing)).keyBy('shop').latest('t'), /'shop'.*step: t/s],
  [
    "a fold's result without return",
    (rows) =>
      minutes(rows).aggregate('w', { n: fold({ init: () => 0, add: (n) => n, merge: (n) => n, result: nothing }) }),
    /fold's result returns nothing.*step: w/s,
  ],
  [
    'a process that returns its results',
    (rows) =>
      rows
        .process('p', { onRecord: js((row: Row) => row) })
        .keyBy(js('shop'))
        .latest('t'),
    /gives no records.*emit\(record\).*step: p/s,
  ],
  [
    'a timer set to a duration',
    (rows) =>
      rows.keyBy('shop').process('p', {
        state: { t: timer() },
        onRecord: (_, { state }) => void state.t.set(js('5m')),
        onTimer() {},
      }),
    /Give it a time in milliseconds.*step: p.*key: \{ shop: 'a' \}/s,
  ],
])('%s stops the job, with its fix and place', async (_, build, message) => {
  const ported = job(import.meta.url, (flow) => {
    const rows = rowsOf(flow);
    return { rows, results: build(rows, flow) };
  });
  const simulation = simulate(ported, { now: 0 });
  simulation.ports.rows.push({ shop: 'a', cents: 1, at: 0 });
  await expect(simulation.finish()).rejects.toThrow(message);
});

test('a callback may mean to return undefined', async () => {
  const ported = job(import.meta.url, (flow) => {
    const rows = rowsOf(flow);
    return { rows, results: rows.map((row) => (row.cents > 1 ? undefined : { ...row })).filter((row) => row?.shop) };
  });
  const simulation = simulate(ported, { now: 0 });
  simulation.ports.rows.push({ shop: 'a', cents: 2, at: 0 }, { shop: 'b', cents: 1, at: 0 });
  await simulation.finish();
  expect(simulation.ports.results.take()).toEqual([{ shop: 'b', cents: 1, at: 0 }]);
});

test('a process may return anything if nothing reads it, and may take emit in a list', async () => {
  const seen: Row[] = [];
  const ported = job(import.meta.url, (flow) => {
    const rows = rowsOf(flow);
    rows.process('calls out', { onRecord: js((row: Row) => seen.push(row)) });
    return {
      rows,
      results: rows.process('emits', { onRecord: (row, ...rest) => void rest[1](row) }).map((row) => row),
    };
  });
  const simulation = simulate(ported, { now: 0 });
  simulation.ports.rows.push({ shop: 'a', cents: 1, at: 0 });
  await simulation.finish();
  expect(seen).toHaveLength(1);
  expect(simulation.ports.results.take()).toEqual(seen);
});

const warningsOf = (build: unknown) => planOf({ url: '', build: js(build) }, undefined).warnings;

test.each<[string, Build, RegExp[]]>([
  ['a filter whose result is dropped', (rows) => void rows.filter(Boolean), [/^filter #1, after rows, never runs/]],
  [
    'rejects that are only mapped',
    (_, flow) => void flow.rejects.map(console.log),
    [/after flow\.rejects, never runs/],
  ],
  [
    'a window without a sink',
    (rows) => void minutes(rows).aggregate('w', { n: count() }),
    [/records of 'w'\. End each/],
  ],
  ['a source that is not used', (_, flow) => void flow.from('more', jsonl('more.jsonl')), [/records of 'more'/]],
  [
    'a process that emits to nothing',
    (rows) => void rows.process('p', { onRecord: (row, _, emit) => void emit(row) }),
    [/records of 'p'/],
  ],
  [
    'a process that takes its arguments as a list',
    (rows) => rows.process('p', { onRecord: (row, ...rest) => void rest[1](row) }).to('results', stdout()),
    [],
  ],
  ['a process that only calls out', (rows) => void rows.process('p', { onRecord: (row) => void console.log(row) }), []],
  ['a stream that is returned for a test', (rows) => ({ large: rows.filter(Boolean) }), []],
  [
    'a filter with a return in braces',
    (rows) =>
      rows
        .filter((row) => {
          return row.cents > 0;
        })
        .to('large', stdout()),
    [],
  ],
])('the warnings for %s', (_, build, messages) => {
  const warnings = warningsOf((flow: Flow) => {
    const rows = rowsOf(flow);
    rows.to('out', stdout());
    return build(rows, flow);
  });
  expect(warnings).toEqual(messages.map((message) => expect.stringMatching(message)));
});

test('a table is a loose end only if nothing at all leaves the job', () => {
  const table = (flow: Flow) => rowsOf(flow).keyBy('shop').latest('t');
  expect(warningsOf((flow: Flow) => void table(flow))).toEqual([expect.stringMatching(/rows of 't'.*to\(id, sink\)/)]);
  expect(warningsOf((flow: Flow) => ({ table: table(flow) }))).toEqual([]);
});
