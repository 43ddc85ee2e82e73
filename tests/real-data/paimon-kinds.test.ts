/** Tables of Apache Paimon 2.0.0 with dynamic buckets, deletion vectors, no key, nested columns and snappy manifests. */
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { typeText } from '../../src/cli/table/type-text.js';
import { usualTypeOf } from '../../src/connectors/paimon/columns.js';
import { jsonOf } from '../../src/connectors/paimon/format/spelling.js';
import { paimon } from '../../src/connectors/paimon/handle.js';
import { TableReader } from '../../src/connectors/paimon/read/reader.js';
import { expectSoundIndex, latestId, lookupOn, opened, workersOf } from '../connectors/paimon/kinds/support.js';
import { setOptions } from '../connectors/paimon/other-engines.js';
import { all, filesIn, newPath, rowsOf, sorted } from '../connectors/paimon/support.js';
import { Child, lines, MAIN, ROOT, rows } from '../harness/child.js';
import { paimonFixture } from './data-file.js';

const DYNAMIC = ['dynamic-bucket', 'dynamic-bucket-partitioned'];
const VECTORS = ['deletion-vectors', 'deletion-vectors-64'];
const WRITABLE = [...DYNAMIC, 'append-only', 'nested', 'snappy-manifests', 'column-default'];

const fixture = (name: string, file = 'table') => paimonFixture(join('..', 'more', name, file));
const textOf = (name: string, file: string) => readFileSync(fixture(name, file), 'utf8');
const command = (...args: string[]) => new Child(ROOT, [process.execPath, MAIN, 'table', ...args]).ended;

function copyOf(name: string): string {
  const path = newPath();
  cpSync(fixture(name), path, { recursive: true });
  return path;
}

/** The snapshot's rows, spelled as in the fixtures. */
async function spelled(path: string, snapshot?: number): Promise<object[]> {
  const table = await opened(path);
  const chunks = await all(new TableReader(table, {}).read(snapshot ?? (await latestId(path)), () => true));
  const rowOf = (tuple) =>
    table.schema.columns.map(({ name, type, place }) => [name, JSON.parse(jsonOf(type, tuple[place]))]);
  return sorted(chunks.flatMap(({ tuples }) => tuples.map((tuple) => Object.fromEntries(rowOf(tuple)))));
}

/** With level 0, which followers and lookups see before a compaction. */
async function allRowsOf(name: string) {
  const path = copyOf(name);
  if (VECTORS.includes(name)) setOptions(path, { 'deletion-vectors.merge-on-read': 'true' });
  return rowsOf(paimon(path));
}

describe.each([...WRITABLE, ...VECTORS])('%s', (name) => {
  test('show --json prints the lines of expected.jsonl', async () => {
    const { stdout, stderr } = await command('show', fixture(name), '--json');
    expect([lines(stdout).sort(), stderr]).toEqual([lines(textOf(name, 'expected.jsonl')).sort(), '']);
  });

  test('every snapshot has the rows that Paimon reads', async () => {
    const snapshots = rows<{ snapshot: number; rows: object[] }>(textOf(name, 'snapshots.jsonl'));
    expect(snapshots.length).toBeGreaterThan(1);
    // Paimon read each snapshot with the columns that the table had then.
    for (const { snapshot, rows: expected } of snapshots)
      expect(await spelled(fixture(name), snapshot), `snapshot ${snapshot}`).toMatchObject(
        sorted(expected.map((row) => (name === 'column-default' ? { tier: null, ...row } : row))),
      );
  });

  test('a follower from any snapshot, and a lookup, end with its rows', async () => {
    const path = fixture(name);
    const { schema } = await opened(path);
    const expected = await allRowsOf(name);
    const until = await latestId(path);
    for (let snapshot = 0; snapshot <= until; snapshot++) {
      const held = new Map();
      for await (const { _kind, _snapshot, ...row } of paimon(path).read({ follow: true, snapshot, until })) {
        const key = schema.isAppendOnly ? held.size : schema.file.primaryKeys.map((column) => row[column]).join();
        if (_kind.startsWith('-')) held.delete(key);
        else held.set(key, row);
      }
      expect(sorted([...held.values()]), `from ${snapshot}`).toEqual(expected);
    }
    const columns = Object.fromEntries(schema.columns.map((column) => [column.name, usualTypeOf(column)]));
    const declared = paimon(path, { columns, key: schema.file.primaryKeys, partitionBy: schema.file.partitionKeys });
    const { find, catchUp } = await lookupOn(declared, ['id']);
    await catchUp();
    expect(sorted([...new Set(expected.map(({ id }) => id))].flatMap((id) => find({ id })))).toEqual(expected);
  });
});

test.each(WRITABLE)('a full compaction and an expiry of a copy of %s leave its rows', async (name) => {
  const path = copyOf(name);
  const table = paimon(path, { options: { 'snapshot.num-retained.min': 1, 'snapshot.num-retained.max': 1 } });
  expect(await table.compact({ full: true })).toBeGreaterThan(0);
  expect(await table.expire({ orphans: '0ms' })).toMatchObject({ orphans: 0 });
  expect(await spelled(path)).toEqual(sorted(rows(textOf(name, 'expected.jsonl'))));
  if (DYNAMIC.includes(name)) await expectSoundIndex(paimon(path));
});

test.each(DYNAMIC)("our upserts into %s find the buckets of Paimon's keys", async (name) => {
  const path = copyOf(name);
  const changed = (await rowsOf(paimon(path))).map((row) => ({ ...row, status: 'checked' }));
  const added = changed.map((row: Record<string, unknown>) => ({
    ...row,
    id: typeof row.id === 'bigint' ? -row.id : `new ${row.id}`,
  }));
  await (await workersOf(paimon(path), 3)).write([...changed, ...added]);
  expect(await rowsOf(paimon(path))).toEqual(sorted([...changed, ...added]));
  await expectSoundIndex(paimon(path));
});

test.each(['nested', 'append-only'])('expected.jsonl of %s comes out of a new table as it went in', async (name) => {
  const { columns, file } = (await opened(fixture(name))).schema;
  const path = newPath();
  const imported = await command(
    ...['import', path, fixture(name, 'expected.jsonl'), '--workers', '1'],
    ...['--columns', columns.map((column) => `${column.name}:${typeText(usualTypeOf(column))}`).join()],
    ...(file.primaryKeys.length > 0 ? ['--key', file.primaryKeys.join()] : ['--no-key']),
  );
  expect(imported).toMatchObject({ code: 0 });
  expect(await spelled(path)).toEqual(sorted(rows(textOf(name, 'expected.jsonl'))));
  expect((await opened(path)).schema.columns).toEqual(columns);
});

test.each(VECTORS)('%s cannot be written, and a changed byte of a vector is found', async (name) => {
  const path = copyOf(name);
  await expect(paimon(path).compact()).rejects.toThrow(/'deletion-vectors.enabled'.*cannot write/);
  for (const file of filesIn(path, /^index.index-/)) {
    const bytes = readFileSync(join(path, file));
    if (bytes.length > 8) writeFileSync(join(path, file), bytes.with(-6, bytes.at(-6)! ^ 1));
  }
  await expect(rowsOf(paimon(path))).rejects.toThrow(/is damaged: the deletion vector.*checksum/);
});

test('a changed byte of a snappy manifest is found', async () => {
  const path = copyOf('snappy-manifests');
  for (const file of filesIn(path, /manifest-[^l]/)) {
    const bytes = readFileSync(join(path, file));
    writeFileSync(join(path, file), bytes.with(-17, bytes.at(-17)! ^ 1));
  }
  await expect(rowsOf(paimon(path))).rejects.toThrow(/is damaged: snappy codec/);
});
