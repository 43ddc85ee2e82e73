import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Child, folderWith, MAIN, rows } from '../../harness/child.js';
import { resultOf, sql } from './command.js';

const SALES = 'shop,cents\nnorth,5\nsouth,NA\nnorth,7\n,1\n';
const FOLLOWED = "'sales.csv' /*+ OPTIONS('source.monitor-interval' = '1 s') */";

test('a finite input gives only its final rows, in the order that is asked for', async () => {
  const folder = folderWith({ 'sales.csv': SALES });
  const script = `SELECT shop, count(*) AS n FROM 'sales.csv' GROUP BY shop ORDER BY sum(cents) DESC LIMIT 2;
    SELECT count(*) > 0 AS any_sales FROM 'sales.csv' GROUP BY shop;
    SELECT cents FROM 'sales.csv' LIMIT 2 OFFSET 1`;
  expect(await resultOf(folder, script, '--workers', '2')).toEqual([
    ...[
      { shop: 'north', n: 2 },
      { shop: null, n: 1 },
    ],
    ...Array(3).fill({ any_sales: true }),
    ...[{ cents: null }, { cents: 7 }],
  ]);
});

test('an aggregate without GROUP BY has a row when the input ends, even if it has taken none', async () => {
  const script = `SELECT count(*) AS n, sum(cents) AS cents FROM 'sales.csv' WHERE false;
    SELECT count(*) AS n FROM 'sales.csv' WHERE cents > 9 UNION ALL SELECT 8 / count(*) FROM 'sales.csv' ORDER BY n;
    SELECT count(*) AS n FROM (SELECT shop FROM 'sales.csv' GROUP BY shop HAVING sum(cents) = 5);
    SELECT count(*) AS n FROM 'sales.csv' HAVING count(*) < 4`;
  expect(await resultOf(folderWith({ 'sales.csv': SALES }), script, '--workers', '2')).toEqual([
    { n: 0, cents: null },
    ...[{ n: 0 }, { n: 2 }],
    { n: 0 },
  ]);
});

test('a divisor that is 0 only before the input ends does not stop a query', async () => {
  const folder = folderWith({ 'moves.csv': 'n\n1\n-1\n4\n' });
  expect(await resultOf(folder, "SELECT 8 / sum(n) AS share FROM 'moves.csv'")).toEqual([{ share: 2 }]);
});

test('a scalar subquery may stand beside an aggregate without GROUP BY', async () => {
  const query = "SELECT (SELECT count(*) FROM 'sales.csv' WHERE false) AS few, count(*) AS n FROM 'moves.csv'";
  const folder = folderWith({ 'sales.csv': SALES, 'moves.csv': 'n\n1\n2\n' });
  expect(await resultOf(folder, query)).toEqual([{ few: 0, n: 2 }]);
});

test('a column named _kind keeps its values, and is refused where changes have a _kind of their own', async () => {
  const folder = folderWith({ 'changes.jsonl': '{"_kind":"+I"}\n{"_kind":"-D"}\n{"_kind":"+I"}\n' });
  const query = "SELECT _kind, count(*) AS n FROM 'changes.jsonl' GROUP BY _kind";
  expect(await resultOf(folder, `${query} ORDER BY n`)).toEqual([
    { _kind: '-D', n: 1 },
    { _kind: '+I', n: 2 },
  ]);
  expect((await sql(folder, [query, '--changes']).ended).stderr).toContain('Give the column another name with AS.');
});

test('the advice on late rows and on rows without a time names the WATERMARK', async () => {
  const folder = folderWith({ 'late.csv': 'ts\n2024-01-01\n2024-01-03\n2024-01-01\n', 'null.csv': 'ts,n\n,1\n' });
  const script = (path: string) => `CREATE TABLE t (ts TIMESTAMP(3), WATERMARK FOR ts AS ts)
    WITH ('connector' = 'filesystem', 'path' = '${path}', 'format' = 'csv');
    SELECT count(*) FROM t GROUP BY TUMBLE(ts, INTERVAL '1' HOUR)`;
  for (const path of ['late.csv', 'null.csv']) {
    const { stderr } = await sql(folder, [script(path)]).ended;
    expect(stderr).toContain('WATERMARK');
    expect(stderr).not.toMatch(/disorder|flow\.rejects|`time`|ignore-parse-errors/);
  }
});

test("the advice on a CSV file of one column names the script's option", async () => {
  const script = `CREATE TABLE t (n INT) WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'csv');
    INSERT INTO t VALUES (1)`;
  expect((await sql(folderWith(), [script]).ended).stderr).toMatch(/Set 'csv.null-literal'.\n {2}at line 1/);
});

test('a pattern joins files whose columns differ in order, with the values of their folders', async () => {
  const folder = folderWith({
    'in/year=2024/a.csv': 'shop,2024\nnorth,1\n',
    'in/year=2025/b.csv': '2024,shop\n2,south\n',
    'in/_SUCCESS': 'done',
    'shops.jsonl': '{"name":"north","place":{"city":"Oslo"}}\n{"name":"south"}\n',
  });
  const query = "SELECT `year`, `2024` AS n, s.place.city FROM 'in' JOIN '*.jsonl' s ON shop = name ORDER BY 1";
  expect(await resultOf(folder, query)).toEqual([
    { year: 2024, n: 1, city: 'Oslo' },
    { year: 2025, n: 2, city: null },
  ]);
});

test('a later row that does not fit names its line and the way out, which works', async () => {
  const folder = folderWith({ 'big.csv': `id,note\n${`1,${'x'.repeat(98)}\n`.repeat(12_000)}A7,late\n` });
  const { code, stdout, stderr } = await sql(folder, ["SELECT max(id) AS id FROM 'big.csv'"]).ended;
  expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
  expect(stderr).toContain("The column 'id' holds 'A7', which is no BIGINT. That type was inferred");
  expect(stderr).toContain('big.csv:12002');
  expect(stderr).toContain("set 'csv.ignore-parse-errors'");
  const [mended] = /FROM 'big.csv' .*\*\//.exec(stderr)!;
  expect(await resultOf(folder, `SELECT max(id) AS id ${mended}`)).toEqual([{ id: 'A7' }]);
});

test('standard input loses no row to the inference', async () => {
  const child = sql(folderWith(), ["SELECT count(*) AS n, sum(id) AS total FROM '-'"]);
  child.process.stdin.end(Array.from({ length: 200_000 }, (_, id) => `{"id":${id}}\n`).join(''));
  expect(rows((await child.succeeded()).stdout)).toEqual([{ n: 200_000, total: 19_999_900_000 }]);
});

test('LIMIT ends a query whose input does not end', async () => {
  const child = sql(folderWith({ 'sales.csv': SALES }), [`SELECT shop FROM ${FOLLOWED} LIMIT 1`, '--json']);
  const { stdout, stderr } = await child.succeeded();
  expect(rows(stdout)).toEqual([{ shop: 'north' }]);
  expect(JSON.parse(stderr)).toMatchObject({ state: 'finished' });
});

test('an endless input gives changes', async () => {
  const folder = folderWith({ 'sales.csv': 'shop,cents\nnorth,5\n' });
  const child = sql(folder, [`SELECT shop, sum(cents) AS cents FROM ${FOLLOWED} GROUP BY shop HAVING sum(cents) < 9`]);
  for (const kind of ['+I', '+U']) {
    await child.printed('stdout', kind);
    appendFileSync(join(folder, 'sales.csv'), 'north,2\n');
  }
  await child.printed('stdout', '-D');
  const { code, stdout } = await child.kill('SIGINT');
  expect(code).toBe(0);
  expect(rows(stdout)).toEqual([
    { shop: 'north', cents: 5, _kind: '+I' },
    { shop: 'north', cents: 7, _kind: '+U' },
    { shop: 'north', cents: 7, _kind: '-D' },
  ]);
});

/** What stays on a terminal that is told to go up, to erase its line, and to erase all that is below. */
function screenOf(output: string): string[] {
  const screen = [''];
  for (const piece of output.replaceAll('^C', '').split('\x1b[')) {
    const [, up, command, text] = /^(?:(\d+)A|([JK]))?(.*)$/s.exec(piece)!;
    screen.length -= Number(up ?? 0);
    if (command !== undefined) screen[screen.length - 1] = '';
    screen.push(...(screen.pop() + text!.replaceAll('\r', '')).split('\n'));
  }
  return screen;
}

function inTerminal(folder: string, query: string): Child {
  const line = 'exec "$NODE" "$MAIN" sql "$QUERY" --workers 1 --rows 2';
  const command =
    process.platform === 'linux'
      ? ['script', '-qefc', line, '/dev/null']
      : ['script', '-q', '/dev/null', 'sh', '-c', line];
  return new Child(folder, command, { NODE: process.execPath, MAIN, QUERY: query, TERM: 'xterm', SHELL: '/bin/sh' });
}

test('a terminal has one table, which changes with the input and stays after Ctrl-C', async () => {
  const folder = folderWith({ 'sales.csv': 'shop,cents\nb,500\n' });
  const child = inTerminal(folder, `SELECT shop, sum(cents) AS cents FROM ${FOLLOWED} GROUP BY shop`);
  await child.printed('stdout', ' 500');
  appendFileSync(join(folder, 'sales.csv'), 'c,1\nb,277\na\x07,3\n');
  await child.printed('stdout', '(2 of 3 rows)');
  child.process.stdin.write('\x03');
  expect(screenOf((await child.succeeded()).stdout).slice(0, 7)).toEqual([
    expect.stringMatching(/^Stopping/),
    ...['shop     cents', '───────  ─────', 'a\\u0007      3', 'b          777', '(2 of 3 rows)'],
    expect.stringMatching(/^Stopped/),
  ]);
});

test('a terminal ends with the final rows of a finite input', async () => {
  const child = inTerminal(folderWith({ 'sales.csv': SALES }), "SELECT sum(cents) AS cents FROM 'sales.csv'");
  expect(screenOf((await child.succeeded()).stdout).slice(0, 4)).toEqual(['cents', '─────', '   13', '(1 row)']);
});

test('a fault in a script has its place and the exit code 1, and a wrong flag has 2', async () => {
  const folder = folderWith({ 'sales.csv': SALES, 'a.sql': "SELECT 1;\nSELECT shpo FROM 'sales.csv'" });
  expect(await sql(folder, ['a.sql']).ended).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringMatching(/Did you mean shop\?\n {2}at a.sql:2:8/),
  });
  expect(await sql(folder, ['b.sql']).ended).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no file b.sql'),
  });
  expect((await sql(folder, ['a.sql', '--rows', 'many']).ended).code).toBe(2);
});

test.each(['csv', 'json', 'parquet'])('what an INSERT writes as %s, a SELECT reads back', async (format) => {
  const given = [
    { s: '', x: '-0', t: '+010000-01-01 00:00:00' },
    { s: "'=1+1", x: '0', t: '-000001-12-31 23:59:59.500' },
    { s: '=1+1', x: '0', t: '0000-01-01 00:00:00' },
    { s: 'a,1,\nb', x: null, t: null },
  ];
  const folder = folderWith({ 'given.json': given.map((row) => JSON.stringify(row)).join('\n') });
  const table = (name, options) =>
    `CREATE TABLE ${name} (s STRING, x DOUBLE, t TIMESTAMP(3)) WITH ('connector' = 'filesystem', ${options});`;
  const script = `${table('given', "'path' = 'given.json', 'format' = 'json'")}
    ${table('copied', `'path' = 'copied', 'format' = '${format}'`)}
    INSERT INTO copied SELECT * FROM given;
    SELECT s, CAST(x AS STRING) AS x, t FROM copied`;
  expect(await resultOf(folder, script)).toEqual(given.map((row) => ({ ...row, x: row.x && `${row.x}.0` })));
});
