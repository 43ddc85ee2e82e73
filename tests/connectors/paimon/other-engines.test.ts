/** Tables as the releases of Paimon write them, with options that only another engine can set. */
import { paimon } from 'millrace/paimon';
import { describe, expect, test } from 'vitest';
import { editFooters, editJson, setOptions } from './other-engines.js';
import { all, newPath, rowsOf, writeTo } from './support.js';

const options = { bucket: 1, 'write-only': true };
const schema = { columns: { id: 'int', cents: 'int?', email: 'string?' }, key: ['id'], options } as const;
const PAIMON_1_1 = 'parquet-mr version 1.13.1 (build 0)';
const PAIMON_1_3 = 'parquet-mr version 1.15.2 (build 0)';
const PAIMON_2_0 = 'parquet-mr version 1.16.0 (build 0)';
const UNKNOWN = 'parquet-cpp-arrow version 20.0.0';

/** Each record is stored as it is, in a commit of its own. */
async function writtenBy(writer: string, stored: Record<string, string>, records: readonly object[]) {
  const path = newPath();
  await writeTo(paimon(path, schema), ...records.map((record) => [record]));
  await editFooters(path, (footer) => Object.assign(footer, { created_by: writer }));
  setOptions(path, stored);
  return paimon(path, schema);
}

describe('a deletion that carries the old row, and then a new row', () => {
  const old = { id: 1, cents: 100, email: 'a@example.com' };
  const fresh = { id: 1, cents: 5, email: null };
  const records = [old, { ...old, _kind: '-D' }, fresh];
  const SUMS = {
    'merge-engine': 'aggregation',
    'fields.cents.aggregate-function': 'sum',
    'aggregation.remove-record-on-delete': 'true',
  };
  const PATCHES = { 'merge-engine': 'partial-update', 'partial-update.remove-record-on-delete': 'true' };

  test.each([
    [PAIMON_1_1, SUMS, fresh],
    [PAIMON_1_3, SUMS, fresh],
    [PAIMON_1_3, PATCHES, fresh],
    [PAIMON_2_0, SUMS, { ...old, cents: 105 }],
    [PAIMON_2_0, PATCHES, { ...old, cents: 5 }],
  ])('from %s with %j gives what that release reads', async (writer, stored, row) => {
    const table = await writtenBy(writer, stored, records);
    expect(await rowsOf(table)).toEqual([row]);
    await table.compact({ full: true });
    expect(await rowsOf(table)).toEqual([row]);
  });

  test.each([SUMS, PATCHES])('from an unknown writer with %j is refused, by its key', async (stored) => {
    const table = await writtenBy(UNKNOWN, stored, records);
    const refusal = {
      message: expect.stringMatching(/'(cents|email)'.*Compact the table/s),
      place: { key: '{ id: 1 }' },
    };
    await expect(rowsOf(table)).rejects.toMatchObject(refusal);
    await expect(table.compact({ full: true })).rejects.toMatchObject(refusal);
    expect(await rowsOf(table, { snapshot: 2 })).toEqual([]);
  });

  test('from an unknown writer is read where all releases agree', async () => {
    const whole = { ...fresh, email: 'b@example.com' };
    expect(await rowsOf(await writtenBy(UNKNOWN, PATCHES, records.with(2, whole)))).toEqual([whole]);
  });

  test('from Paimon 1.3 leaves nothing outside a sequence group', async () => {
    const grouped = { 'merge-engine': 'partial-update', 'fields.id.sequence-group': 'cents' };
    expect(await rowsOf(await writtenBy(PAIMON_1_3, grouped, records.slice(1)))).toEqual([fresh]);
  });
});

test.each([
  [PAIMON_1_3, 'a,, ,b'],
  [PAIMON_2_0, 'a,b'],
])('listagg over blank values from %s gives %j', async (writer, email) => {
  const stored = { 'merge-engine': 'aggregation', 'fields.email.aggregate-function': 'listagg' };
  const records = ['a', '', null, ' ', 'b'].map((item) => ({ id: 1, email: item }));
  expect(await rowsOf(await writtenBy(writer, stored, records))).toEqual([{ id: 1, cents: null, email }]);
});

test.each([
  ['timestamp(6)', '2023-11-01T12:00:00.000001'],
  ['timestamp(3)', '2023-11-01T12:00:00.001'],
] as const)('a %s in a bare INT64 is read by the precision that it was stored with', async (type, at) => {
  const path = newPath();
  await writeTo(paimon(path, { columns: { id: 'int', at: type }, key: ['id'], options }), [{ id: 1, at }]);
  await editFooters(path, ({ schema: elements }) =>
    Object.assign(elements.at(-1)!, { logical_type: undefined, converted_type: undefined }),
  );
  expect(await rowsOf(paimon(path))).toEqual([{ id: 1n, at }]);
});

test('an INT96 before 1970, whose nanoseconds Paimon makes negative, keeps its day', async () => {
  const stored = Buffer.alloc(12);
  stored.writeBigInt64LE(-3_600_000_000_000n);
  stored.writeInt32LE(2_440_588 - 10, 8);
  // A decimal of this precision is stored in 12 fixed bytes, as an INT96 is.
  const at = String(BigInt.asIntN(96, BigInt(`0x${stored.toString('hex')}`)));
  const path = newPath();
  await writeTo(paimon(path, { columns: { id: 'int', at: 'decimal(28,0)' }, key: ['id'], options }), [{ id: 1, at }]);
  await editFooters(path, ({ schema: elements, row_groups: [group] }) => {
    Object.assign(elements.at(-1)!, { type: 'INT96', logical_type: undefined, converted_type: undefined });
    group!.columns.at(-1)!.meta_data!.type = 'INT96';
  });
  editJson(path, 'schema/schema-0', ({ fields }) => Object.assign(fields[1], { type: 'TIMESTAMP(9) NOT NULL' }));
  expect(await rowsOf(paimon(path))).toEqual([{ id: 1n, at: '1969-12-21T23:00:00' }]);
});

describe("a column's default", () => {
  async function withDefault(type: string, defaultValue: string): Promise<string> {
    const path = newPath();
    await paimon(path, { columns: { id: 'int', v: type as 'int?' }, key: ['id'], options }).create();
    editJson(path, 'schema/schema-0', ({ fields }) => Object.assign(fields[1], { defaultValue }));
    return path;
  }

  test.each([
    ['string?', "'open'", 'open'],
    ['int32?', '-3', -3],
    ['bigint?', '9007199254740993', 9007199254740993n],
    ['float?', '1.5', 1.5],
    ['boolean?', 'FALSE', false],
    ['decimal(10,2)?', '1.5', '1.50'],
    ['date?', "'2024-01-31'", '2024-01-31'],
    ['timestamp(6)?', "'2024-01-31 12:00:00'", '2024-01-31T12:00:00'],
  ])('of the type %s, %s, is written for a value that is absent, null or not declared', async (type, text, v) => {
    const path = await withDefault(type, text);
    await writeTo(paimon(path), [{ id: 1n }, { id: 2n, v: null }]);
    await writeTo(paimon(path, { columns: { id: 'int' }, key: ['id'] }), [{ id: 3 }]);
    expect(await rowsOf(paimon(path))).toEqual([1n, 2n, 3n].map((id) => ({ id, v })));
  });

  test('that Millrace cannot work out rejects the records that need it, and no others', async () => {
    const table = paimon(await withDefault('time?', "'2024-01-31 12:00:00'"));
    await writeTo(table, [{ id: 1n, v: 5 }]);
    await expect(writeTo(table, [{ id: 2n }])).rejects.toThrow(/'v' .* default .*2024-01-31/);
    expect(await rowsOf(table)).toEqual([{ id: 1n, v: 5 }]);
  });

  test('in the older option is applied on reading', async () => {
    const records = [{ id: 1 }, { id: 2, cents: 1 }];
    const table = await writtenBy(PAIMON_1_1, { 'fields.cents.default-value': '7' }, records);
    expect((await rowsOf(table)).map(({ cents }) => cents)).toEqual([1, 7]);
    expect(await all(table.read({ follow: true, snapshot: 0, until: 1 }))).toMatchObject([{ cents: 7 }]);
  });
});

describe('options', () => {
  test.each([
    [{ 'partial-update.ignore-delete': 'TRUE' }, 1],
    [{ 'deduplicate.ignore-delete': 'true', 'ignore-delete': 'false' }, 0],
  ])("%j, with a former name of 'ignore-delete', leave %i rows", async (stored, count) => {
    const table = await writtenBy(PAIMON_1_1, stored as never, [{ id: 1 }, { id: 1, _kind: '-D' }]);
    expect(await rowsOf(table)).toHaveLength(count);
  });

  test.each(['scan.snapshot-id', 'scan.tag-name'])('such as %s make a reader choose its snapshot', async (name) => {
    const table = await writtenBy(PAIMON_2_0, { [name]: '1' }, [{ id: 1 }, { id: 2 }]);
    await expect(rowsOf(table)).rejects.toThrow(`'${name}'`);
    expect(await rowsOf(table, { snapshot: 1 })).toHaveLength(1);
  });

  test("with 'delete.force-produce-changelog' make the deletion of a partition give changes", async () => {
    const path = newPath();
    const table = paimon(path, { ...schema, columns: { p: 'int', id: 'int' }, key: ['p', 'id'], partitionBy: ['p'] });
    await writeTo(table, [{ p: 1, id: 1 }]);
    setOptions(path, { 'delete.force-produce-changelog': 'true' });
    await table.delete({ p: 1 });
    const changes = await all(table.read({ follow: true, snapshot: 0, until: 2 }));
    expect(changes.map(({ _kind }) => _kind)).toEqual(['+I', '-D']);
  });
});
