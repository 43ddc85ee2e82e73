/** What a source makes of its stored splits when the table has changed. */
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Declaration } from '../../../src/connectors/paimon/declaration.js';
import { removalOf } from '../../../src/connectors/paimon/format/manifest-records.js';
import { paimon } from '../../../src/connectors/paimon/handle.js';
import { WriteBuffer } from '../../../src/connectors/paimon/write/buffer.js';
import { commit, UPKEEP } from '../../../src/connectors/paimon/write/commit.js';
import { editJson, setOptions } from './other-engines.js';
import { all, newPath, writeTo } from './support.js';

const tableAt = (path: string, options = {}) =>
  paimon(path, {
    columns: { id: 'int', v: 'int?' },
    key: ['id'],
    options: { bucket: 1, 'write-only': true, ...options },
  });

/** The splits that a job starts with. */
async function begin(source, stored: readonly object[] = [], isFinished = stored.every(({ isDone }) => isDone)) {
  const context = { signal: new AbortController().signal, isFinished };
  const splits = (await source.reconcile?.(stored, context)) ?? stored;
  const known = splits.map(({ name }) => name);
  const names: string[] = await source.splits(context, known);
  return { context, kept: splits, splits: names.map((name, i) => ({ name, ...splits[i] })) };
}

/** As a job that runs to its end. */
async function run(source, stored: readonly object[] = []) {
  const { context, splits } = await begin(source, stored);
  const ids: number[] = [];
  for (const split of splits.filter(({ isDone }) => !isDone)) {
    for await (const { records, position } of source.read(split.name, split.position, context)) {
      ids.push(...records.map(({ id }) => id));
      split.position = position;
    }
    split.isDone = true;
  }
  return { ids, splits };
}

async function finished(options = {}, tableOptions = {}) {
  const path = newPath();
  const table = tableAt(path, tableOptions);
  await writeTo(table, [{ id: 1 }], [{ id: 2 }]);
  return { path, table, splits: (await run(table.source(options))).splits };
}

test('a follower that crashes before its first checkpoint starts from the same snapshot', async () => {
  const table = tableAt(newPath());
  await writeTo(table, [{ id: 1 }]);
  const { kept } = await begin(table.source({ follow: true, until: 2 }));
  await writeTo(table, [{ id: 1, _kind: '-D' }]);
  expect((await run(table.source({ follow: true, until: 2 }), kept)).ids).toEqual([1, 1]);
});

describe('a read that has finished', () => {
  test('is up to date after a compaction', async () => {
    const { table, splits } = await finished();
    await table.compact({ full: true });
    expect((await run(table.source(), splits)).ids).toEqual([]);
  });

  test('stays with its snapshot in a job that goes on with other input', async () => {
    const { table, splits } = await finished();
    await writeTo(table, [{ id: 3 }]);
    expect((await begin(table.source(), splits, false)).kept).toEqual(splits);
  });

  test('stops at new commits, and goes on by either way that it names', async () => {
    const { table, splits } = await finished();
    await writeTo(table, [{ id: 3 }]);
    await expect(run(table.source(), splits)).rejects.toThrow(/`follow: true`.*`snapshot: 2`/);
    expect((await run(table.source({ snapshot: 2 }), splits)).ids).toEqual([]);
    expect((await run(table.source({ follow: true, until: 3 }), splits)).ids).toEqual([3]);
  });

  test('is not taken for that of another snapshot', async () => {
    const { table, splits } = await finished({ snapshot: 1 });
    await expect(run(table.source({ snapshot: 2 }), splits)).rejects.toThrow(/read snapshot 1 .* asks for snapshot 2/);
  });

  test('goes on when `until` is raised', async () => {
    const { table, splits } = await finished({ follow: true, snapshot: 0, until: 1 });
    expect((await run(table.source({ follow: true, snapshot: 0, until: 1 }), splits)).ids).toEqual([]);
    expect((await run(table.source({ follow: true, snapshot: 0, until: 2 }), splits)).ids).toEqual([2]);
  });

  test('cannot follow a changelog that is yet to tell of rows which it has read', async () => {
    const { table, splits } = await finished({}, { 'changelog-producer': 'lookup' });
    await table.compact();
    await expect(run(table.source({ follow: true, until: 3 }), splits)).rejects.toThrow('would repeat');
  });

  test.each([{}, { follow: true, until: 2 }])('with %j stops if another table has taken its place', async (options) => {
    const { path, table, splits } = await finished(options);
    rmSync(path, { recursive: true });
    await writeTo(table, [{ id: 3 }], [{ id: 4 }]);
    await expect(run(table.source(options), splits)).rejects.toThrow('has been replaced');
  });
});

describe('a table that is rolled back and grows again', () => {
  async function regrow(path: string): Promise<void> {
    for (const name of ['snapshot-2', 'LATEST']) rmSync(join(path, 'snapshot', name));
    await writeTo(tableAt(path), [{ id: 20 }], [{ id: 30 }]);
  }

  test.each([{}, { follow: true, until: 2 }, { follow: true, snapshot: 0, until: 2 }])(
    'stops a source that had read it with %j',
    async (options) => {
      const { path, table, splits } = await finished(options);
      await regrow(path);
      await expect(run(table.source({ ...options, follow: true, until: 3 }), splits)).rejects.toThrow('rolled back');
    },
  );

  test('stops a reader that was held up meanwhile', async () => {
    const { path, table } = await finished();
    const reading = async (): Promise<void> => {
      for await (const { id } of table.read({ follow: true, snapshot: 1, until: 3 })) if (id === 2) await regrow(path);
    };
    await expect(reading()).rejects.toThrow(/rolled back.*snapshot 2/);
  });

  test('does not stop a source that had not got that far', async () => {
    const { path, table, splits } = await finished({ follow: true, snapshot: 0, until: 1 });
    await regrow(path);
    expect((await run(table.source({ follow: true, snapshot: 0, until: 3 }), splits)).ids).toEqual([20, 30]);
  });
});

test.each([
  { version: 1, snapshot: 2, rows: 1 },
  { version: 2, snapshot: 2, rows: 1, tableCreatedMs: 1_700_000_000_000 },
])('the stored position %j is resumed', async (position) => {
  const path = newPath();
  await writeTo(tableAt(path), [{ id: 1 }], [{ id: 2 }, { id: 3 }]);
  editJson(path, 'schema/schema-0', (schema) => Object.assign(schema, { timeMillis: 1_700_000_000_000 }));
  const splits = [{ name: 'snapshot 1, part 1 of 1', position, isDone: false }];
  expect((await run(tableAt(path).source({ follow: true, until: 2 }), splits)).ids).toEqual([3]);
});

describe('a follower of a table that is overwritten', () => {
  /** Resolves with the changes of the overwrite, each as its kind, key and value. */
  async function overwritten(rows: number[][], stored: Record<string, string> = {}): Promise<string[]> {
    const path = newPath();
    await writeTo(
      tableAt(path),
      [1, 2, 3].map((id) => ({ id, v: id })),
    );
    setOptions(path, stored);
    const { table } = await new Declaration(path, {}).open();
    const buffer = new WriteBuffer(table, 2 ** 20);
    for (const row of rows) buffer.add([...row, 0, 0]);
    const { files } = await buffer.take();
    await commit(table, UPKEEP, (old) => ({ kind: 'OVERWRITE', entries: [...old.files.map(removalOf), ...files] }));
    const changes = await all(tableAt(path).read({ follow: true, snapshot: 1, until: 2 }));
    return changes.slice(3).map(({ _kind, id, v }) => `${_kind} ${id} ${v}`);
  }
  const rows = [
    [1, 1],
    [2, 20],
    [4, 4],
  ];

  test('gets the rows that differ', async () => {
    expect(await overwritten(rows)).toEqual(['-U 2 2', '+U 2 20', '-D 3 3', '+I 4 4']);
  });

  test("gets all overwrites or none, if 'streaming-read-overwrite' says so", async () => {
    expect(await overwritten([])).toEqual([]);
    expect(await overwritten([], { 'streaming-read-overwrite': 'true' })).toEqual(['-D 1 1', '-D 2 2', '-D 3 3']);
    expect(await overwritten(rows, { 'streaming-read-overwrite': 'false' })).toEqual([]);
  });
});
