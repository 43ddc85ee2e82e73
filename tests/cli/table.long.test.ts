import { existsSync, readFileSync, renameSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { paimon } from 'millrace/paimon';
import { describe, expect, test, vi } from 'vitest';
import { Declaration } from '../../src/connectors/paimon/declaration.js';
import { commit, UPKEEP } from '../../src/connectors/paimon/write/commit.js';
import { filesIn, newPath, rowsOf, writeTo } from '../connectors/paimon/support.js';
import { Child, folderWith, lines, MAIN, ROOT, rows } from '../harness/child.js';
import { fault, KEYS, mockS3 } from '../objects/mock-s3.js';

const table = (cwd: string, ...args: string[]) => new Child(cwd, [process.execPath, MAIN, 'table', ...args]);

function orders(options = {}) {
  const path = newPath();
  const columns = { day: 'string', id: 'int32', note: 'string?' } as const;
  const schema = { columns, key: ['day', 'id'], partitionBy: ['day'], options: { bucket: 1, ...options } } as const;
  return { path, handle: paimon(path, schema) };
}

const order = (id: number, note: string | null = null, day = 'mon') => ({ day, id, note });
const range = (length: number) => Array.from({ length }, (_, i) => i);
const opened = async (path: string) => (await new Declaration(path, {}).open()).table;
const snapshotsIn = (path: string) => filesIn(path, /snapshot-\d+$/).length;

describe('import', () => {
  test('every type comes out of show --json as it went in through standard input', async () => {
    const columns =
      'id:bigint,s:string?,b:boolean?,raw:bytes?,i:int8?,f:float32?,d:float?,n:decimal(30,2)?,' +
      'day:date?,ts:timestamp(6)?,at:time?';
    const input = [
      '{"id":"-9007199254740993","s":"é\\n\u009b","b":true,"raw":"00ff","i":-128,"f":0.1,"d":-0.0,"n":"-1234567890123456789012.05","day":"1969-12-31","ts":"2024-01-31T01:02:03.456789","at":"2024-02-01T12:00:00.001"}',
      '{"id":"1","s":"","b":false,"raw":"","i":0,"f":"NaN","d":"-Infinity","n":"0.00","day":null,"ts":null,"at":null}',
    ];
    const folder = folderWith();
    const child = table(folder, 'import', 't', '-', '--columns', columns, '--key', 'id', '--workers', '1', '--json');
    child.process.stdin.end(input.join('\n'));
    const { code, stdout, stderr } = await child.ended;
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    expect(rows(stdout)).toEqual([{ records: 2, compacted: 0, seconds: expect.any(Number) }]);
    expect(lines((await table(folder, 'show', 't', '--json').ended).stdout).sort()).toEqual(input);
  });

  test('files go in as one commit, a later file wins, and the table is then compacted', async () => {
    const { path, handle } = orders();
    await writeTo(handle, [order(0, 'old')]);
    const folder = folderWith({
      'z.jsonl': range(20_000)
        .map((id) => JSON.stringify(order(id, 'first', `d${id % 2}`)))
        .join('\n'),
    });
    const csv = 'Day;ID;_kind;note\nd1;19999;;l\xe4st\nd0;19998;-D;\nmon;0;+U;new\n';
    writeFileSync(join(folder, 'a.csv.gz'), gzipSync(Buffer.from(csv, 'latin1')));
    const flags = ['--encoding', 'windows-1252', '--workers', '2', '--option', 'num-sorted-run.compaction-trigger=1'];
    const { code, stdout, stderr } = await table(folder, 'import', path, 'z.jsonl', 'a.csv.gz', ...flags).ended;
    expect(stderr).toMatch(/^Imported 20,003 records in .*, and compacted 2 files\.\n$/);
    expect({ code, stdout }).toEqual({ code: 0, stdout: '' });
    const found = await rowsOf(handle);
    expect(found).toHaveLength(20_000);
    expect(found.filter(({ note }) => note !== 'first')).toEqual([order(19_999, 'läst', 'd1'), order(0, 'new')]);
    const kinds = [2, 3].map(
      (id) => JSON.parse(readFileSync(join(path, `snapshot/snapshot-${id}`), 'utf8')).commitKind,
    );
    expect(kinds).toEqual(['APPEND', 'COMPACT']);
  });

  test('a record that the table refuses is named by file and line, and nothing is committed', async () => {
    const { path, handle } = orders();
    await handle.create();
    const folder = folderWith({ 'a.csv': 'day,id\nmon,1\n', 'b.csv': 'day,id\nmon,2\n\n\x1b[2J,3000000000\n' });
    const { code, stderr } = await table(folder, 'import', path, '*.csv', '--workers', '1').ended;
    expect(stderr).toMatch(/^error: The column 'id' needs .*\nNothing was committed\.\n.*\n {2}position: b\.csv:4\n$/);
    expect(stderr).not.toContain('\x1b');
    expect([code, snapshotsIn(path)]).toEqual([1, 0]);
  });

  test('a file counts once among its names, at its last place, and --no-quote keeps its rows apart', async () => {
    const { path, handle } = orders();
    await handle.create();
    const text = 'day\tid\tnote\nmon\t1\t"red\nmon\t2\t27"\n';
    const folder = folderWith({ 'a.tsv': text, 'b.csv': 'day,id,note\nmon,1,other\n' });
    writeFileSync(join(folder, 'a.tsv.gz'), gzipSync(text));
    const args = ['import', path, 'a.tsv*', 'b.csv', join(folder, 'a.tsv'), '--workers', '1'];
    expect((await table(folder, ...args).ended).stderr).toMatch(/add --no-quote\..*add --quote\..*a\.tsv:2/s);
    expect((await table(folder, ...args, '--no-quote').ended).stderr).toContain('Imported 3 records');
    expect(await rowsOf(handle)).toEqual([order(1, '"red'), order(2, '27"')]);
  });

  test('Ctrl-C commits nothing, though files have been written and the input then ends', async () => {
    const { path, handle } = orders({ 'write-buffer-size': '64 kb' });
    await handle.create();
    const child = table(ROOT, 'import', path, '-', '--workers', '1');
    child.process.stdin.on('error', () => {});
    child.process.stdin.write(range(5000).reduce((text, id) => `${text}${JSON.stringify(order(id))}\n`, ''));
    await vi.waitUntil(() => filesIn(path, /\.parquet$/).length > 0, 60_000);
    child.process.kill('SIGINT');
    child.process.stdin.end();
    expect(await child.ended).toEqual({ code: 130, stdout: '', stderr: 'Stopped. Nothing was committed.\n' });
    expect(snapshotsIn(path)).toBe(0);
  });

  test.each([
    [['a.csv'], 1, 'To create it, add --columns and --key.'],
    [['b.csv', '--columns', 'id:int', '--key', 'id'], 1, "No file matches 'b.csv'"],
    [['a.csv', '--columns', 'id:int'], 2, 'needs both --columns and --key'],
  ])('%j fails before a table is created', async (args, code, advice) => {
    const folder = folderWith({ 'a.csv': 'id\n1\n' });
    const ended = await table(folder, 'import', 't', ...args).ended;
    expect(ended).toEqual({ code, stdout: '', stderr: expect.stringContaining(advice) });
    expect(existsSync(join(folder, 't'))).toBe(false);
  });

  test('--columns that differ from those of the table are refused', async () => {
    const { path, handle } = orders();
    await handle.create();
    const flags = ['--columns', 'day:string,id:bigint', '--key', 'day,id', '--partition-by', 'day'];
    const { code, stderr } = await table(ROOT, 'import', path, '-', ...flags).ended;
    expect([code, stderr]).toEqual([1, expect.stringContaining("its column 'id' is 'int32', not 'bigint'")]);
  });
});

describe('show', () => {
  test("it describes the table, and a row's text cannot command the terminal", async () => {
    const { path, handle } = orders();
    await writeTo(handle, [order(1, '\x1b[2J\u009b\n'), order(2, 'null')], [order(3)]);
    const { code, stdout, stderr } = await table(ROOT, 'show', path, '--limit', '2').ended;
    expect(lines(stdout)).toEqual([
      `Table       ${path}`,
      'Columns     day:string, id:int32, note:string?',
      'Key         day, id',
      'Partitions  1, by day',
      expect.stringMatching(/^Buckets {5}1 in each partition, the largest of [\d.]+ KB$/),
      'Engine      deduplicate',
      'Options     bucket=1',
      'Snapshots   1 to 2',
      expect.stringMatching(/^Shown {7}snapshot 2, of \d{4}-/),
      expect.stringMatching(/^Files {7}2 files, [\d.]+ KB$/),
      "Kept        no job's table is kept in it",
      'day  id  note',
      'mon  1   "\\u001b[2J\\u009b\\n"',
      'mon  2   "null"',
    ]);
    expect([code, stderr]).toEqual([0, expect.stringContaining('There are more rows.')]);
  });

  test('--snapshot, --at and --limit choose the rows', async () => {
    const { path, handle } = orders();
    await writeTo(handle, [order(1), order(2)], [order(3)]);
    const ids = async (...args: string[]) =>
      rows<{ id: number }>((await table(ROOT, 'show', path, '--json', ...args).ended).stdout).map(({ id }) => id);
    const { timeMillis } = await (await opened(path)).snapshot(2);
    const before = new Date(timeMillis - 1).toISOString();
    expect(await Promise.all([ids('--snapshot', '1'), ids('--at', before), ids('--limit', '1')])).toEqual([
      [1, 2],
      [1, 2],
      [1],
    ]);
  });

  test('it ends quietly when its reader leaves', async () => {
    const { path, handle } = orders();
    await writeTo(
      handle,
      range(5000).map((id) => order(id, 'x'.repeat(200))),
    );
    const child = table(ROOT, 'show', path, '--json');
    child.process.stdout.once('data', () => child.process.stdout.destroy());
    expect(await child.ended).toMatchObject({ code: 0, stderr: '' });
  });

  test('an s3:// table is asked for at the endpoint that the environment names', async () => {
    const { seen, s3 } = await mockS3(fault(403, 'AccessDenied'));
    const env = {
      AWS_ENDPOINT_URL_S3: s3.endpoint,
      AWS_ACCESS_KEY_ID: KEYS.accessKeyId,
      AWS_SECRET_ACCESS_KEY: KEYS.secretAccessKey,
      AWS_SESSION_TOKEN: KEYS.sessionToken,
    };
    const ended = await new Child(ROOT, [process.execPath, MAIN, 'table', 'show', 's3://lake/orders'], env).ended;
    expect(ended).toEqual({ code: 1, stdout: '', stderr: expect.stringMatching(/^error: .*AccessDenied/) });
    expect(decodeURIComponent(seen[0]!.url)).toMatch(/^\/lake.*orders\/schema/);
  });
});

test('show, import and compact warn of a bucket above 1 GB', async () => {
  const { path, handle } = orders();
  await writeTo(handle, [order(1)]);
  await commit(await opened(path), UPKEEP, ({ files: [entry] }) => ({
    kind: 'APPEND',
    entries: [{ ...entry!, _FILE: { ...entry!._FILE, _FILE_NAME: 'data-large.parquet', _FILE_SIZE: 3 * 2 ** 30 } }],
  }));
  const folder = folderWith({ 'empty.jsonl': '' });
  const commands = [
    ['show', path, '--limit', '0'],
    ['import', path, 'empty.jsonl', '--workers', '1'],
    ['compact', path],
  ];
  for (const { code, stderr } of await Promise.all(commands.map((args) => table(folder, ...args).ended))) {
    expect(stderr).toMatch(/^warning: day=mon\/bucket-0 holds 3\.0 GB\..*--option bucket=7/);
    expect(code).toBe(0);
  }
});

test('delete takes the rows that match every column, each with any of its values', async () => {
  const { path, handle } = orders();
  await writeTo(handle, [order(1), order(2), order(3), order(1, null, 'tue')]);
  const where = ['id=1', 'day=mon', 'id=3'].flatMap((pair) => ['--where', pair]);
  const [done, refused] = await Promise.all([
    table(ROOT, 'delete', path, ...where, '--json').ended,
    table(ROOT, 'delete', path, '--where', 'id=').ended,
  ]);
  expect(done).toEqual({ code: 0, stdout: '{"deleted":2}\n', stderr: '' });
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("'id' needs a whole number") });
  expect(await rowsOf(handle)).toEqual([order(2), order(1, null, 'tue')]);
});

test('compact --full merges the files, and expire removes old snapshots and orphans of a day', async () => {
  const { path, handle } = orders();
  await writeTo(handle, [order(1)], [order(2)]);
  const [old, young] = ['old', 'young'].map((name) => join(path, `day=mon/bucket-0/data-${name}.parquet`));
  for (const orphan of [old, young]) writeFileSync(orphan!, '');
  utimesSync(old!, 0, 0);
  expect(await table(ROOT, 'compact', path, '--full').ended).toEqual({
    code: 0,
    stdout: '',
    stderr: 'Compacted 2 files.\n',
  });
  const retained = ['min', 'max'].flatMap((end) => ['--option', `snapshot.num-retained.${end}=1`]);
  const { stdout } = await table(ROOT, 'expire', path, ...retained, '--orphans', '--json').ended;
  expect(rows(stdout)).toEqual([{ partitions: 0, snapshots: 2, orphans: 1 }]);
  expect([existsSync(old!), existsSync(young!)]).toEqual([false, true]);
  expect(await rowsOf(handle)).toEqual([order(1), order(2)]);
});

test('compact --watch outlives a missing file, keeps a write-only table, and ends at Ctrl-C', async () => {
  const retained = { 'snapshot.num-retained.min': 1, 'snapshot.num-retained.max': 1 };
  const { path, handle } = orders({ 'write-only': true, 'num-sorted-run.compaction-trigger': 2, ...retained });
  await writeTo(handle, [order(1)], [order(2)], [order(3)]);
  const file = join(path, filesIn(path, /\.parquet$/)[0]!);
  const aside = join(dirname(path), 'aside');
  renameSync(file, aside);
  const child = table(ROOT, 'compact', path, '--watch', '--every', '20ms');
  await child.printed('stderr', 'Trying again in');
  renameSync(aside, file);
  await child.printed('stderr', 'Compacted 3 files.\nExpired 0 partitions and 3 snapshots.\n');
  await writeTo(handle, [order(4)], [order(5)]);
  await vi.waitUntil(() => child.stderr.match(/Compacted/g)!.length > 1, 60_000);
  child.process.kill('SIGINT');
  expect(await child.ended).toMatchObject({ code: 0, stdout: '' });
  expect(await rowsOf(handle)).toEqual([1, 2, 3, 4, 5].map((id) => order(id)));
});

test('compact --watch ends at an error that will not pass', async () => {
  const { code, stderr } = await table(ROOT, 'compact', newPath(), '--watch').ended;
  expect([code, stderr]).toEqual([1, expect.stringContaining('error: There is no Paimon table at')]);
});

test('the reference page has every flag that each command lists, and --help does not load the connector', async () => {
  const page = readFileSync(join(ROOT, 'docs/cli.md'), 'utf8');
  const commands = ['show', 'import', 'delete', 'compact', 'expire'];
  const helps = commands.map(
    (name) => new Child(ROOT, [process.execPath, MAIN, 'table', name, '--help'], { NODE_DEBUG: 'esm' }).ended,
  );
  for (const { code, stdout, stderr } of await Promise.all(helps)) {
    const flags = stdout.match(/--[\w-]+/g) ?? [];
    expect([code, flags]).toEqual([0, expect.arrayContaining(['--option', '--json'])]);
    for (const flag of flags) expect(page).toContain(`\`${flag}`);
    expect(stderr).toContain('node_modules/commander');
    expect(stderr).not.toContain('node_modules/hyparquet');
  }
});
