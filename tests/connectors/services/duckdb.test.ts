import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { type DuckdbOptions, duckdb } from 'millrace/duckdb';
import { afterAll, expect, test, vi } from 'vitest';
import { folderWith, ROOT, run } from '../../harness/child.js';
import { CAMPAIGN_TIMEOUT, campaign } from './campaign.js';
import { holding, rowsIn } from './duckdb-client.js';
import {
  Attempt,
  type Bench,
  ids,
  latestOf,
  type Start,
  testKeySpellings,
  testSqlSink,
  type Values,
} from './postgres-and-duckdb.js';

const folder = mkdtempSync(join(tmpdir(), 'millrace-duckdb-'));
// A schema of the tests has the same name.
const path = join(folder, 'stored.duckdb');
// One for all tests, so that they share a DuckDB process.
const abort = new AbortController();
afterAll(() => {
  abort.abort();
  rmSync(folder, { recursive: true, force: true });
});

const PATIENT = { timeout: 30_000, interval: 5 };
const sink = (options: Partial<DuckdbOptions<Values>>) => duckdb({ path, table: 'any', ...options });
const start = (options: Partial<DuckdbOptions<Values>>, from?: Start) =>
  Attempt.start(sink(options), abort.signal, from);
const rows = (sql: string) => rowsIn(path, sql.replace(/\bstored\./g, 'stored.stored.'));
const creating = (table: string, columns: string = 'id INTEGER') => ({
  table,
  create: `CREATE TABLE ${table} (${columns})`,
});

const bench: Bench = { sink, signal: () => abort.signal, generated: 'VIRTUAL', run: rows, rows };
testSqlSink(bench);

const AT = Date.UTC(2026, 0, 31, 12, 0, 20);
testKeySpellings(bench, [
  ['TIMESTAMP_S', AT + 123, AT, AT + 1000],
  ['TIMESTAMP_MS', '2026-01-31T12:00:20.0004Z', AT, AT + 1],
  ['TIMESTAMPTZ', '2026-01-31T12:00:20.0000004Z', AT, AT + 1],
  ['TIME', '1:00', '01:00:00', '02:00:00'],
  ['VARCHAR COLLATE NOCASE', 'Ann', 'ANN', 'Bob'],
  ['FLOAT', 0.1, 0.100000001, 0.2],
]);

test('a time inside a nested value keeps its instant, and a fraction for an integer is a reject', async () => {
  const stop = `STRUCT("a, ""b)" ENUM('x)', 'it''s'), "at" TIMESTAMP, n INTEGER, "day" DATE)`;
  const attempt = await start(creating('deep', `stops ${stop}[], seen MAP(TIMESTAMP, DECIMAL(4,2)), grid BIGINT[2][]`));
  const zoned = '2026-01-31T08:00:00+08:00';
  const fine = { 'a, "b)': "it's", at: zoned, n: null, day: '2026-01-31' };
  await attempt.write({
    stops: [fine, null, { ...fine, at: Date.parse(zoned) }],
    seen: new Map([[zoned, 1.005]]),
    grid: [[2n ** 60n, null], Int32Array.of(1, 2)],
  });
  const texts = ['stops[1].at', 'stops[3].at', 'seen', 'grid'].map((sql) => `${sql}::VARCHAR`);
  const midnight = '2026-01-31 00:00:00';
  expect(await rows(`SELECT [${texts}] AS texts FROM deep`)).toEqual([
    { texts: [midnight, midnight, `{'${midnight}'=1.01}`, '[[1152921504606846976, NULL], [1, 2]]'] },
  ]);
  const misfits = [
    { stops: [{ ...fine, n: 1.5 }] },
    { stops: [{ ...fine, day: new Date(AT) }] },
    { grid: [[2 ** 53, 1]] },
    { seen: { [zoned]: 1, '2026-01-31T00:00:00Z': 2 } },
  ];
  for (const misfit of misfits) expect(attempt.sink.route!(misfit)).toMatch(`column '${Object.keys(misfit)[0]}'`);
});

test('each type arrives as DuckDB expects it', async () => {
  const columns = {
    huge: ['HUGEINT', -(2n ** 127n), '-170141183460469231731687303715884105728'],
    small: ['UTINYINT', 255, '255'],
    wide: ['DOUBLE', -Infinity, "'-inf'"],
    narrow: ['FLOAT', 0.1, '0.1'],
    note: ['VARCHAR', 'a\0😀', "'a' || chr(0) || '😀'"],
    zoned: ['TIMESTAMPTZ', new Date(1769817600001), "'2026-01-31 08:00:00.001+08'"],
    bare: ['TIMESTAMP', 1769817600001, "'2026-01-31 00:00:00.001'"],
    fine: ['TIMESTAMP_NS', '2026-01-31T08:00:00.123456789+08:00', "'2026-01-31 00:00:00.123456789'"],
    day: ['DATE', '2026-01-31', "'2026-01-31'"],
    doc: ['JSON', { n: 2n ** 60n }, `'{"n":1152921504606846976}'`],
    raw: ['BLOB', Uint8Array.of(0, 255), "from_hex('00ff')"],
    mood: ["ENUM('a, b', 'it''s')", "it's", "'it''s'"],
    texts: ['VARCHAR[]', ['NULL', null, "a,'b]"], "['NULL', NULL, 'a,''b]']"],
    times: ['TIMESTAMP[1]', [0], "['1970-01-01']"],
    grid: ['INTEGER[][]', [[1], []], '[[1], []]'],
    point: ['STRUCT(x INTEGER, "y z" VARCHAR)', { x: 1, 'y z': 'a' }, "{x: 1, 'y z': 'a'}"],
    counts: ['MAP(VARCHAR, INTEGER)', new Map([['a', 1]]), "MAP {'a': 1}"],
    span: ['INTERVAL', '2 days', 'INTERVAL 2 DAY'],
  } as const;
  const entries = Object.entries(columns);
  const attempt = await start(creating('types', entries.map(([name, [type]]) => `${name} ${type}`).join()));
  await attempt.write(Object.fromEntries(entries.map(([name, [, value]]) => [name, value])));
  const checks = entries.map(([name, [type, , sql]]) => `${name} = CAST(${sql} AS ${type}) AS ${name}`);
  expect(await rows(`SELECT ${checks} FROM types`)).toEqual([
    Object.fromEntries(entries.map(([name]) => [name, true])),
  ]);
  expect(attempt.sink.route!({ small: -1 })).toMatch('from 0 to 255');
  expect(attempt.sink.route!({ mood: 'a' })).toMatch("one of a, b, it's");
  await expect(attempt.write({ point: { x: 1, z: 2 } })).rejects.toThrow('refuses a row');
});

test('bytes inside a nested value are a reject, since JSON would make them the text of a list', async () => {
  const { sink } = await start(creating('nested', 'parts STRUCT(raw BLOB)[], byName MAP(VARCHAR, BLOB)'));
  expect(sink.route!({ parts: [{ raw: Uint8Array.of(1) }] })).toMatch('no Uint8Array');
  expect(sink.route!({ byName: new Map([['a', Buffer.of(1)]]) })).toMatch('no Uint8Array');
  expect(sink.route!({ parts: [{ raw: 'text' }] })).toBeTypeOf('number');
});

test('a row that breaks a check is set aside', async () => {
  await (await start({ ...creating('checked', 'id INTEGER CHECK (id <> 2)'), onRefusal: 'set-aside' })).write(
    ...ids(1, 2, 3),
  );
  expect(await rows('FROM checked')).toEqual(ids(1, 3));
});

test('a new file has storage version 64, which every 1.x release opens, and keeps it', async () => {
  const made = join(folder, 'portable.duckdb');
  for (const id of [1, 2]) {
    await (await start({ path: made, ...creating('portable') })).write({ id });
    // The version follows the header's checksum and "DUCK".
    expect(readFileSync(made).readBigUInt64LE(12)).toBe(64n);
  }
});

test('`create` makes the folder, the file and the table, and leaves nothing in the way if it is wrong', async () => {
  const made = join(folder, 'new/made.duckdb');
  await expect(start({ path: made })).rejects.toThrow('There is no file');
  expect(existsSync(made)).toBe(false);
  await expect(start({ path: made, create: 'CREATE TABEL' })).rejects.toThrow(/refuses `create` \(Parser Error/);
  await expect(start({ path: made, ...creating('made'), table: 'other' })).rejects.toThrow('has no table other');
  for (const id of [1, 2]) await (await start({ path: made, ...creating('made') })).write({ id });
  expect(await rowsIn(made, 'FROM made')).toEqual(ids(1, 2));
});

test('a path that is no database is refused and left alone', async () => {
  const text = 'id,note\n1,one\n';
  const other = folderWith({ 'a.csv': text });
  await expect(start({ path: join(other, 'a.csv'), ...creating('t') })).rejects.toThrow('not a DuckDB database');
  expect(readFileSync(join(other, 'a.csv'), 'utf8')).toBe(text);
  await expect(start({ path: other })).rejects.toThrow('Check `path`');
  expect(() => sink({ path: ':memory:' })).toThrow('Give it a file');
});

test('extensions are neither installed nor loaded unasked', async () => {
  const settings = ['install', 'load'].map((verb) => `current_setting('auto${verb}_known_extensions') AS ${verb}s`);
  await start({ table: 'settings', create: `CREATE TABLE settings AS SELECT ${settings}` });
  expect(await rows('FROM settings')).toEqual([{ installs: false, loads: false }]);
});

test('a commit waits while the host program holds the file, and fails if that lasts', async () => {
  const hasty = await start({ ...creating('held'), retryFor: '0ms' });
  const patient = await start(creating('held'));
  const [waiting] = await holding(path, async () => {
    const writing = patient.write({ id: 1 });
    const error = await hasty.write({ id: 2 }).catch((thrown) => thrown);
    expect(error.message).toMatch(/has been failing.*lock/);
    expect(error.cause).toBeDefined();
    return [writing];
  });
  await waiting;
  expect(await rows('FROM held')).toEqual(ids(1));
});

test('a DuckDB process that dies is replaced, and none is left after `close`', async () => {
  const children = (): number[] =>
    execFileSync('ps', ['-A', '-ww', '-o', 'pid=,ppid=,args='], { encoding: 'utf8' })
      .split('\n')
      .map((line) => line.trim().split(/\s+/))
      .filter(([, parent, ...args]) => Number(parent) === process.pid && args.at(-1)!.endsWith('duckdb/child.js'))
      .map(([pid]) => Number(pid));
  const attempt = await start(creating('revived'));
  expect(children()).toHaveLength(1);
  process.kill(children()[0]!, 'SIGKILL');
  await attempt.write({ id: 1 });
  expect(await rows('FROM revived')).toEqual(ids(1));
  await attempt.writers[0]!.close!();
  expect(children()).toEqual([]);
});

test('a worker that dies in a commit restarts in the same process, and its rows are written once', async () => {
  const cwd = folderWith();
  const { code, stderr } = await run(cwd, join(ROOT, 'tests/connectors/services/jobs/duckdb-dying.ts')).ended;
  expect(code, stderr).toBe(0);
  expect(stderr).toMatch(/restart/i);
  expect(await rowsIn(join(cwd, 'slow.duckdb'), 'FROM slow ORDER BY id')).toEqual(ids(0, 1, 2, 3, 4, 5, 6, 7, 8, 9));
});

test('kills, rescales and a reader that holds the file leave the output of a clean run', CAMPAIGN_TIMEOUT, async () => {
  const cwd = folderWith();
  const file = join(cwd, 'out/events.duckdb');
  const events = await campaign({
    cwd,
    job: join(ROOT, 'tests/connectors/services/jobs/duckdb-events.ts'),
    restartServer: () => vi.waitFor(() => holding(file, () => setTimeout(400)), PATIENT),
  });
  expect(await rowsIn(file, 'FROM log ORDER BY id')).toEqual(events);
  expect(await rowsIn(file, 'FROM latest ORDER BY key')).toEqual(latestOf(events));
});
