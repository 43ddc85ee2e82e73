/** Tables that Apache Paimon 2.0.0 wrote, and what its own reader made of them. */
import { cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { paimon } from 'millrace/paimon';
import { describe, expect, test } from 'vitest';
import { usualTypeOf } from '../../src/connectors/paimon/columns.js';
import { bucketOf, deserializeRow, hashRow, serializeRow } from '../../src/connectors/paimon/format/binary-row.js';
import { columnsIn } from '../../src/connectors/paimon/format/schema.js';
import { converterOf } from '../../src/formats/parquet/converters.js';
import { all, HandSink, newPath, rowsOf, sorted, writeTo } from '../connectors/paimon/support.js';
import { paimonFixture } from './data-file.js';

const linesOf = (...path: string[]) =>
  readFileSync(paimonFixture(join(...path)), 'utf8')
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/** From the fixtures' spelling to the value that a program gets. */
function fromFixture(type: string, json: unknown): unknown {
  if (json === null) return null;
  if (type.startsWith('bigint')) return BigInt(json as string);
  if (type.startsWith('bytes')) return new Uint8Array(Buffer.from(json as string, 'hex'));
  if (type.startsWith('timestamp')) return (json as string).replace(/T\d\d:\d\d$/, '$&:00');
  return type.startsWith('time') ? Date.parse(`${json}Z`) : json;
}

function fixture(name: string) {
  const path = paimonFixture(join(name, 'table'));
  const file = JSON.parse(readFileSync(join(path, 'schema/schema-0'), 'utf8'));
  const columns = Object.fromEntries(columnsIn(file).map((column) => [column.name, usualTypeOf(column)]));
  const rowOf = (row: object) =>
    Object.fromEntries(Object.entries(row).map(([field, json]) => [field, fromFixture(columns[field] ?? '', json)]));
  const schema = { columns, key: file.primaryKeys, partitionBy: file.partitionKeys, options: file.options } as never;
  return { path, file, schema, rowOf, expected: sorted(linesOf(name, 'expected.jsonl').map(rowOf)) };
}

/** Order counts within a key. */
function byKey(changes: Record<string, unknown>[], key: string[]) {
  const keyOf = (change) => key.map((name) => change[name]).join();
  return changes.toSorted((a, b) => keyOf(a).localeCompare(keyOf(b)));
}

const JAVA = ['deduplicate', 'aggregation', 'aggregation-lookup', 'partial-update', 'first-row'];

describe.each([...JAVA, 'pypaimon-deduplicate'])('%s', (name) => {
  test('every snapshot has the rows that Paimon reads', async () => {
    const { path, rowOf, expected } = fixture(name);
    expect(await rowsOf(paimon(path))).toEqual(expected);
    const snapshots = linesOf(name, 'snapshots.jsonl');
    expect(snapshots.length).toBeGreaterThan(1);
    for (const { snapshot, rows } of snapshots) {
      expect(await rowsOf(paimon(path), { snapshot }), `snapshot ${snapshot}`).toEqual(sorted(rows.map(rowOf)));
    }
  });

  test('a full compaction and an expiry of a copy leave its rows', async () => {
    const { path, expected } = fixture(name);
    const copy = newPath();
    cpSync(path, copy, { recursive: true });
    const table = paimon(copy, { options: { 'snapshot.num-retained.min': 1, 'snapshot.num-retained.max': 1 } });
    await table.compact({ full: true });
    expect((await table.expire({ orphans: '0ms' })).snapshots).toBeGreaterThan(0);
    expect(await rowsOf(table)).toEqual(expected);
  });
});

test.each(['deduplicate', 'aggregation-lookup', 'first-row'])(
  '%s has the changelog that Paimon reads',
  async (name) => {
    const { path, file, rowOf } = fixture(name);
    const until = linesOf(name, 'snapshots.jsonl').length;
    const changes = await all(paimon(path).read({ follow: true, snapshot: 0, until }));
    expect(byKey(changes, file.primaryKeys)).toEqual(
      byKey(linesOf(name, 'changelog.jsonl').map(rowOf), file.primaryKeys),
    );
  },
);

test.each(JAVA)('the input of %s gives the same rows and changes through our writer', async (name) => {
  const { file, schema, rowOf, expected } = fixture(name);
  const path = newPath();
  const table = paimon(path, schema);
  for (const { rows, compact, dropPartition } of linesOf(name, 'input.jsonl')) {
    if (rows) await writeTo(table, rows.map(rowOf));
    else if (compact) await table.compact({ full: true });
    else await table.delete(dropPartition);
  }
  expect(await rowsOf(table)).toEqual(expected);
  if (!existsSync(join(paimonFixture(name), 'changelog.jsonl'))) return;
  const until = Number(readFileSync(join(path, 'snapshot/LATEST'), 'utf8'));
  const plain = (changes) => byKey(changes, file.primaryKeys).map(({ _snapshot, ...change }) => change);
  const changes = await all(table.read({ follow: true, snapshot: 0, until }));
  expect(plain(changes)).toEqual(plain(linesOf(name, 'changelog.jsonl').map(rowOf)));
});

test("our rows land in the buckets of Paimon's own, and so replace them", async () => {
  const { path, expected } = fixture('deduplicate');
  const copy = newPath();
  cpSync(path, copy, { recursive: true });
  const changed = expected.map((row) => ({ ...row, status: 'checked' }));
  await new HandSink(paimon(copy)).write(changed);
  expect(await rowsOf(paimon(copy))).toEqual(sorted(changed));
});

test('every binary row and its hash are as Paimon makes them', () => {
  const vectors = linesOf('binary-row-vectors.jsonl');
  expect(vectors.length).toBeGreaterThan(30);
  for (const { types, values, ...expected } of vectors) {
    const columns = columnsIn({ fields: types.map((type, id) => ({ id, name: `c${id}`, type })) } as never);
    const cells = columns.map((column, i) => {
      const type = usualTypeOf(column).replace('?', '');
      return values[i] === null ? null : converterOf(type, column).toCell(fromFixture(type, values[i]))!;
    });
    const hash = hashRow(columns, cells);
    const serialized = serializeRow(columns, cells);
    const row = serialized.subarray(4).toString('hex');
    expect({ row, hash, bucketOf4: bucketOf(hash, 4), bucketOf7: bucketOf(hash, 7) }, types.join()).toEqual(expected);
    expect(deserializeRow(columns, serialized)).toEqual(cells);
  }
});
