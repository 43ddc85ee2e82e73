/** The writers that are generated for a shape are held to the plain ones, which make strings. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { csvLines } from '../../src/formats/csv/lines.js';
import { jsonLines } from '../../src/formats/json/lines.js';
import { cellOf, columnsOf } from '../../src/formats/parquet/columns.js';
import { type AddRecord, ByteBuffer } from '../../src/formats/write/byte-buffer.js';
import { generateWithCells } from '../../src/formats/write/cell-code.js';
import { jsonAdder } from '../../src/formats/write/json-bytes.js';
import { addNumber } from '../../src/formats/write/numerals.js';
import { numbers, tables, texts, VALUES } from './parquet/arbitraries.js';

const seeded = (numRuns: number) => ({ seed: 23, numRuns });

function added(add: AddRecord, records: readonly unknown[]): string {
  const out = new ByteBuffer();
  for (const record of records) add(out, record);
  return out.written.toString();
}

function outcomeOf(run: () => unknown): unknown {
  try {
    return run();
  } catch (error) {
    return `refused: ${(error as Error).message}`;
  }
}

test('a number has the digits that String gives', () => {
  const all = fc.sample(numbers, seeded(20_000));
  expect(all.filter((value) => added(addNumber as AddRecord, [value]) !== String(value))).toEqual([]);
});

test('a line of CSV has the bytes of its text', () => {
  const types = [...Object.keys(VALUES).filter((type) => type !== 'bytes'), 'string', 'string', 'time'];
  const styles = fc.record({
    separator: fc.constantFrom(',', ';', '\t', '|'),
    nullAs: fc.constantFrom('', 'NULL', '\\N'),
    formulas: fc.constantFrom('escape', 'keep'),
  });
  const property = fc.property(tables(types, fc.constant(40)), styles, ({ columns, rows }, style) => {
    const { addLine, lineOf } = csvLines(columnsOf('files()', { ...columns, last: 'int?' }), style, 'c3');
    expect(added(addLine, rows)).toBe(rows.map(lineOf).join(''));
  });
  fc.assert(property, seeded(200));
});

test.each(Object.keys(VALUES))('generated code takes and refuses for %s what cellOf does', (type) => {
  const edges = [-129, -128, 127, 128, 2 ** 31, -(2 ** 31), 2 ** 53, 8.64e15, 8.64e15 + 1, 0.5, Infinity, Number.NaN];
  const values = [...edges, null, undefined, true, 1n, '1', '\ud800', [], ...fc.sample(VALUES[type]!, seeded(20))];
  for (const declared of [type, `${type}?`]) {
    const columns = columnsOf('files()', { _partial: declared });
    const take = generateWithCells<(record: unknown) => unknown>(
      columns,
      cellOf,
      {},
      (code) => `(record) => { ${code} return c0; }`,
    );
    const records = [null, 7, ...values.map((_partial) => ({ _partial }))];
    expect(records.map((record) => outcomeOf(() => take(record)))).toEqual(
      records.map((record) => outcomeOf(() => cellOf(columns[0]!, record))),
    );
  }
});

test('a line of JSON has the bytes of its text, whatever shape the first record had', () => {
  const odd = fc.anything({
    ...{ withBigInt: true, withDate: true, withMap: true, withNullPrototype: true, withSparseArray: true },
    ...{ withTypedArray: true, maxDepth: 2, maxKeys: 3 },
  });
  const refused = fc.constantFrom(() => 1, Object.assign([1], { toJSON: () => 2 }), '\ud800');
  const values = fc.oneof(texts, numbers, fc.jsonValue({ maxDepth: 2 }), odd, refused);
  const names = fc.constantFrom('a', 'b', '1', 'é"\n', '__proto__', 'toJSON', '`*/\u2028');
  const records = fc.array(names, { maxLength: 3 }).chain((shape) => {
    const shaped = fc.tuple(...shape.map((name) => fc.tuple(fc.constant(name), values))).map(Object.fromEntries);
    return fc.array(fc.oneof({ arbitrary: shaped, weight: 3 }, fc.dictionary(names, values, { maxKeys: 3 }), values));
  });
  const property = fc.property(records, (all) => {
    const add = jsonAdder();
    expect(all.map((record) => outcomeOf(() => added(add, [record])))).toEqual(
      all.map((record) => outcomeOf(() => jsonLines([record]))),
    );
  });
  fc.assert(property, seeded(400));
});

test('a record that holds itself, or one part very many times, is refused as jsonLines refuses it', () => {
  const cycle: Record<string, unknown> = {};
  cycle.self = cycle;
  const doubled = Array.from({ length: 30 }).reduce((part) => [part, part], 'x'.repeat(1000));
  expect(() => added(jsonAdder(), [cycle])).toThrow('holds itself');
  expect(() => added(jsonAdder(), [{ doubled }])).toThrow('more than 128 MiB');
});
