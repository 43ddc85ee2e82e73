/** Random writes, compactions and expiries against a naive model of each merge engine. */
import fc from 'fast-check';
import { paimon } from 'millrace/paimon';
import { expect, test } from 'vitest';
import { all, HandSink, newPath, rowsOf, sorted } from './support.js';

const columns = { part: 'string', id: 'int', a: 'int?', b: 'int?' } as const;
const key = ['part', 'id'] as const;
const adds = ({ _kind }) => _kind[0] === '+';
const plus = (x, y) => (x === null ? y : y === null ? x : x + y);
const patched = (row, record) => ({ a: record.a ?? row?.a ?? null, b: record.b ?? row?.b ?? null });
const summed = (row, record) => ({ a: plus(row?.a ?? null, record.a), b: record.b ?? row?.b ?? null });
const SUMS = { 'merge-engine': 'aggregation', 'fields.a.aggregate-function': 'sum' };

const ENGINES = {
  deduplicate: {
    options: {},
    kinds: ['+I', '+U', '-U', '-D'],
    next: (_, record) => (adds(record) ? record : undefined),
  },
  'deduplicate that ignores deletions': {
    options: { 'ignore-delete': true },
    kinds: ['+I', '-D'],
    next: (row, record) => (adds(record) ? record : row),
  },
  'deduplicate by a sequence field': {
    options: { 'sequence.field': 'b' },
    kinds: ['+I'],
    next: (row, record) => (row === undefined || (record.b ?? -1) >= (row.b ?? -1) ? record : row),
  },
  'first-row': { options: { 'merge-engine': 'first-row' }, kinds: ['+I'], next: (row, record) => row ?? record },
  'partial-update': { options: { 'merge-engine': 'partial-update' }, kinds: ['+I'], next: patched },
  'partial-update with deletions': {
    options: { 'merge-engine': 'partial-update', 'partial-update.remove-record-on-delete': true },
    kinds: ['+I', '+I', '-D'],
    next: (row, record) => (adds(record) ? patched(row, record) : undefined),
  },
  aggregation: { options: SUMS, kinds: ['+I'], next: summed },
  'aggregation with deletions': {
    options: { ...SUMS, 'aggregation.remove-record-on-delete': true },
    kinds: ['+I', '+I', '-D'],
    next: (row, record) => (adds(record) ? summed(row, record) : undefined),
  },
};

const cases = Object.keys(ENGINES).flatMap((engine) => ['none', 'lookup'].map((producer) => [engine, producer]));

test.each(cases)('%s with the changelog %s has the rows of a naive model', async (engine, producer) => {
  const { options, kinds, next } = ENGINES[engine!];
  const value = fc.option(fc.nat(9));
  const record = fc.record({
    part: fc.constantFrom('x', 'y/z'),
    id: fc.nat(7),
    a: value,
    b: value,
    _kind: fc.constantFrom(...kinds),
  });
  const step = fc.record({
    records: fc.array(record, { minLength: 1, maxLength: 14, size: 'max' }),
    after: fc.constantFrom('nothing', 'nothing', 'compact', 'compact', 'full'),
  });
  const property = fc.asyncProperty(fc.array(step, { minLength: 6, maxLength: 9 }), async (steps) => {
    const tuning = {
      bucket: 2,
      'changelog-producer': producer!,
      'num-sorted-run.compaction-trigger': 3,
      'write-only': true,
    };
    const table = paimon(newPath(), { columns, key, partitionBy: ['part'], options: { ...options, ...tuning } });
    const sink = new HandSink(table, { bufferBytes: 3000 });
    const model = new Map();
    const expected = () =>
      sorted([...model].flatMap(([name, row]) => (row ? { ...JSON.parse(name), a: row.a, b: row.b } : [])));
    for (const { records, after } of steps) {
      await sink.write(records);
      for (const each of records) {
        const name = JSON.stringify({ part: each.part, id: each.id });
        model.set(name, next(model.get(name), each));
      }
      if (after !== 'nothing' || engine === 'first-row') await table.compact({ full: after === 'full' });
      expect(await rowsOf(table)).toEqual(expected());
    }
    await table.compact();
    if (producer === 'lookup') expect(await replayed(table)).toEqual(expected());
    await sink.close();
  });
  await fc.assert(property, { seed: 6, numRuns: 2 });
});

/** Each retraction must take back the very row that the key had. */
async function replayed(table): Promise<unknown[]> {
  let until = 0;
  while (await all(table.read({ snapshot: until + 1 })).catch(() => undefined)) until++;
  const rows = new Map();
  for await (const { _kind, _snapshot, ...row } of table.read({ follow: true, snapshot: 0, until })) {
    const name = `${row.part} ${row.id}`;
    expect(rows.get(name)).toEqual(adds({ _kind }) ? undefined : row);
    if (adds({ _kind })) rows.set(name, row);
    else rows.delete(name);
  }
  return sorted([...rows.values()]);
}

test.each([
  ['sum', 'int?', [2, null, 5], 7],
  ['sum', 'decimal(5,2)?', ['0.10', '0.2'], '0.30'],
  ['sum', 'bigint?', [2n ** 53n, 1n], 2n ** 53n + 1n],
  ['product', 'float?', [1.5, 4], 6],
  ['min', 'string?', ['\u{1f600}', '\uffff'], '\uffff'],
  ['max', 'date?', ['1969-12-31', '1970-01-02', null], '1970-01-02'],
  ['bool_and', 'boolean?', [true, false, true], false],
  ['bool_or', 'boolean?', [false, true, false], true],
  ['listagg', 'string?', ['a', null, 'b'], 'a,b'],
  ['first_value', 'int?', [null, 1], null],
  ['first_non_null_value', 'int?', [null, 1, 2], 1],
  ['last_value', 'int?', [1, null], null],
])('%s over %s is the same in one commit, in several, and compacted', async (fn, type, values, expected) => {
  const options = { 'merge-engine': 'aggregation', 'fields.v.aggregate-function': fn };
  const table = paimon(newPath(), { columns: { id: 'int', v: type as 'int?' }, key: ['id'], options });
  const sink = new HandSink(table);
  await sink.write(values.map((v) => ({ id: 1, v })));
  for (const v of values) await sink.write([{ id: 2, v }]);
  const rows = [1, 2].map((id) => ({ id, v: expected }));
  expect(await rowsOf(table)).toEqual(rows);
  await table.compact({ full: true });
  expect(await rowsOf(table)).toEqual(rows);
});

test('a sum takes a retraction back, and a max refuses one', async () => {
  const tableOf = (fn: string) =>
    paimon(newPath(), { columns, key, options: { 'merge-engine': 'aggregation', 'fields.a.aggregate-function': fn } });
  const records = [5, 2].map((a, i) => ({ part: 'x', id: 1, a, _kind: i ? '-U' : '+I' }));
  const sums = tableOf('sum');
  await new HandSink(sums).write(records);
  expect(await rowsOf(sums)).toEqual([{ part: 'x', id: 1, a: 3, b: null }]);
  await expect(new HandSink(tableOf('max')).write(records)).rejects.toThrow(/'a' cannot take a value back/);
});

test('a sequence group changes only when its own sequence has not gone back', async () => {
  const options = { 'merge-engine': 'partial-update', 'fields.b.sequence-group': 'a' };
  const table = paimon(newPath(), { columns, key, options });
  const sink = new HandSink(table);
  for (const [a, b] of [
    [1, 5],
    [2, 4],
    [3, null],
  ])
    await sink.write([{ part: 'x', id: 1, a, b }]);
  expect(await rowsOf(table)).toEqual([{ part: 'x', id: 1, a: 1, b: 5 }]);
  await sink.write([{ part: 'x', id: 1, a: null, b: 5 }]);
  expect(await rowsOf(table)).toEqual([{ part: 'x', id: 1, a: null, b: 5 }]);
});

const clearing = (fn: string, type: string) =>
  paimon(newPath(), {
    columns: { id: 'int', v: type as 'int' },
    key: ['id'],
    options: {
      'merge-engine': 'aggregation',
      'fields.v.aggregate-function': fn,
      'aggregation.remove-record-on-delete': true,
    },
  });

test.each([
  ['sum', 'int', 100, 1],
  ['product', 'float', 3, 2],
  ['bool_and', 'boolean', false, true],
  ['bool_or', 'boolean', true, false],
  ['listagg', 'string', 'old', 'new'],
  ['max', 'int?', 100, 1],
])('%s over %s starts anew after a deletion', async (fn, type, old, v) => {
  const table = clearing(fn, type);
  const sink = new HandSink(table);
  await sink.write([
    { id: 1, v: old },
    { id: 2, v: old },
  ]);
  await table.delete({ id: 1 });
  await sink.write([
    { id: 1, v },
    { id: 2, v: old, _kind: '-D' },
    { id: 2, v },
  ]);
  expect(await rowsOf(table)).toEqual([1, 2].map((id) => ({ id, v })));
});

test.each([
  ['max', 'int'],
  ['first_value', 'int?'],
])('%s over %s could not start anew, so it takes no deletion', async (fn, type) => {
  const table = clearing(fn, type);
  const sink = new HandSink(table);
  await sink.write([{ id: 1, v: 100 }]);
  await expect(table.delete({ id: 1 })).rejects.toThrow(/'v' would not start anew/);
  await expect(sink.write([{ id: 1, v: 100, _kind: '-D' }])).rejects.toThrow(/'v' would not start anew/);
});
