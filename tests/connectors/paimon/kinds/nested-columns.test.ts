import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { parquetReadObjects } from 'hyparquet';
import { compressors } from 'hyparquet-compressors';
import { expect, test } from 'vitest';
import { parseColumns, typeText } from '../../../../src/cli/table/type-text.js';
import { paimon } from '../../../../src/connectors/paimon/handle.js';
import { all, filesIn, newPath, writeTo } from '../support.js';
import { lookupOn, range } from './support.js';

const PLAIN = {
  string: fc.string(),
  int32: fc.integer(),
  bigint: fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }),
  boolean: fc.boolean(),
  bytes: fc.uint8Array({ maxLength: 3 }),
  'decimal(30,2)': fc.constantFrom('0.00', '-1234567890123456789012.05'),
  time: fc.integer(),
  'time-of-day': fc.constantFrom('00:00:00', '23:59:59.999', '08:30:00.250'),
};

const { type: anyType } = fc.letrec<{ type: unknown; inner: unknown }>((tie) => ({
  inner: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(...Object.keys(PLAIN).flatMap((name) => [name, `${name}?`])),
    tie('type'),
  ),
  type: fc.oneof(
    fc.record({ array: tie('inner'), nullable: fc.boolean() }),
    fc.record({ map: fc.tuple(fc.constantFrom('string', 'int32'), tie('inner')), nullable: fc.boolean() }),
    fc.record({ row: fc.record({ a: tie('inner'), toString: tie('inner') }), nullable: fc.boolean() }),
  ),
}));

function valuesOf(type): fc.Arbitrary<unknown> {
  const few = { maxLength: 3 };
  let present: fc.Arbitrary<unknown>;
  if (typeof type === 'string') present = PLAIN[type.replace('?', '')];
  else if (type.array) present = fc.array(valuesOf(type.array), few);
  else if (type.map)
    present = fc.array(fc.tuple(valuesOf(type.map[0]), valuesOf(type.map[1])), few).map((pairs) => new Map(pairs));
  else present = fc.tuple(valuesOf(type.row.a), valuesOf(type.row.toString)).map(([a, b]) => ({ a, toString: b }));
  return type.nullable || type.endsWith?.('?') ? fc.option(present, { freq: 4 }) : present;
}

test('values of any nested type come back, and the type comes back from its text', async () => {
  const cases = anyType.chain((type) =>
    fc.tuple(fc.constant(type), fc.array(valuesOf(type), { minLength: 1 }), fc.boolean()),
  );
  const property = fc.asyncProperty(cases, async ([type, values, hasKey]) => {
    expect(parseColumns(`v:${typeText(type as never)},id:int`)).toEqual({ v: type, id: 'int' });
    const path = newPath();
    const options = hasKey ? { bucket: 1 } : {};
    const table = paimon(path, { columns: { v: type as never, id: 'int32' }, key: hasKey ? ['id'] : [], options });
    const rows = values.map((v, id) => ({ v, id }));
    await writeTo(table, rows);
    expect(await all(paimon(path).read())).toEqual(rows);
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test('long lists span pages and row groups, as another reader finds too', async () => {
  const path = newPath();
  const table = paimon(path, {
    columns: { list: { array: { row: { n: 'int32', s: 'string?' } }, nullable: true } },
    key: [],
  });
  const listOf = (i: number) => range(0, i === 5 ? 20_000 : i % 4).map((n) => ({ n, s: n % 3 ? `${i}` : null }));
  const rows = range(0, 17_000).map((i) => ({ list: i % 7 === 3 ? null : listOf(i) }));
  await writeTo(table, rows);
  expect(JSON.stringify(await all(table.read())) === JSON.stringify(rows)).toBe(true);
  const file = new Uint8Array(readFileSync(join(path, filesIn(path, /parquet$/)[0]!))).buffer;
  const read = (await parquetReadObjects({ file, compressors })).map(({ list = null }) => ({ list }));
  expect(JSON.stringify(read) === JSON.stringify(rows)).toBe(true);
});

const address = { row: { city: 'string', zip: 'int32?' }, nullable: true } as const;
const schema = { columns: { id: 'int', address, tags: { array: 'string' }, at: 'time-of-day?' }, key: ['id'] } as const;

test("a row's members are matched by id after they are renamed, widened, dropped and added", async () => {
  const path = newPath();
  await writeTo(paimon(path, schema), [
    { id: 1, address: { city: 'Oslo', zip: 150 }, tags: [] },
    { id: 2, tags: [] },
  ]);
  const file = JSON.parse(readFileSync(join(path, 'schema/schema-0'), 'utf8'));
  const alter = async (id: number, fields: object[]) => {
    file.fields[1].type.fields = fields;
    writeFileSync(join(path, `schema/schema-${id}`), JSON.stringify({ ...file, id }));
    const rows = await all(paimon(path).read());
    return rows.sort((a, b) => Number(a.id) - Number(b.id)).map((row) => row.address);
  };
  const added = { id: 9, name: 'city', type: 'STRING' };
  expect(await alter(1, [added, { id: 3, name: 'code', type: 'BIGINT' }])).toEqual([{ city: null, code: 150n }, null]);
  expect(await alter(2, [added])).toEqual([{ city: null }, null]);
  await expect(alter(3, [{ id: 3, name: 'zip', type: 'STRING' }])).rejects.toThrow(/'address'.*was changed from ROW</);
});

test('nested columns merge whole, are looked up, and may be declared in part or not at all', async () => {
  const path = newPath();
  const table = paimon(path, { ...schema, options: { 'merge-engine': 'partial-update' } });
  await writeTo(table, [{ id: 1, address: { city: 'Oslo' }, tags: ['a'] }], [{ id: 1, tags: ['b', 'c'], at: '08:30' }]);
  await table.compact({ full: true });
  const { find, catchUp } = await lookupOn(table, ['id']);
  await catchUp();
  expect(find({ id: 1 })).toEqual([{ id: 1, address: { city: 'Oslo', zip: null }, tags: ['b', 'c'], at: '08:30:00' }]);
  const part = paimon(path, { columns: { id: 'int', address: { row: { city: 'string' } } }, key: ['id'] });
  expect(await all(part.read())).toEqual([{ id: 1, address: { city: 'Oslo' } }]);
});

test.each([
  [{ tags: 'a' }, /'tags' needs an array of \(Unicode text\)/],
  [{ tags: [null] }, /'tags' needs an array/],
  [{ address: { zip: 1 } }, /'address' needs an object with city \(Unicode text\), zip \(.* or null\)/],
  [{ at: '24:00' }, /'at' needs a time of day/],
  [{ at: '08:30:00.0001' }, /'at' needs a time of day/],
])('the record %j is rejected', async (changes, message) => {
  await expect(writeTo(paimon(newPath(), schema), [{ id: 1, tags: [], ...changes }])).rejects.toThrow(message);
});

test.each([
  [{ columns: { id: 'int', v: { list: 'int' } } }, /unknown type \{ list: 'int' \}/],
  [{ columns: { id: 'int', v: { array: { row: {} } } } }, /'v' has the unknown type \{ row: \{\} \}/],
  [{ columns: { id: 'int', v: { map: ['string?', 'int'] } } }, /keys of the map.*cannot be null/],
  [{ key: ['id', 'tags'] }, /'tags' is nested/],
  [{ options: { 'sequence.field': 'tags' } }, /order records by the nested column 'tags'/],
  [
    { options: { 'merge-engine': 'aggregation', 'fields.tags.aggregate-function': 'max' } },
    /no aggregate function 'max'/,
  ],
])('the declaration %j is refused', (changes, message) => {
  expect(() => paimon(newPath(), { ...schema, ...changes } as never)).toThrow(message);
});
