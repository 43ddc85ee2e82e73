import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { paimon } from 'millrace/paimon';
import { expect, test } from 'vitest';
import { jobOfScript } from '../../../src/cli/sql/script.js';
import { folderWith, rows } from '../../harness/child.js';
import { resultOf, samplesOf, sql } from './command.js';

const BATCH = "SET 'execution.runtime-mode' = 'batch';";
const COLUMNS =
  'id BIGINT, name STRING, price DECIMAL(20, 2), ratio FLOAT, ok BOOLEAN, d DATE, t TIMESTAMP(3), z TIMESTAMP_LTZ(3)';
const ROWS = `9007199254740993,"a, ""b""",123456789012345678.50,0.1,true,2024-01-31,2024-01-31 10:00:00.123,2024-01-31 10:00:00
2,"",,,,2024-02-01,,
`;

test.each(['csv', 'json', 'parquet', 'paimon'])('every type comes back from %s', async (format) => {
  const copy =
    format === 'paimon'
      ? ", PRIMARY KEY (d, id) NOT ENFORCED) PARTITIONED BY (d) WITH ('connector' = 'paimon'"
      : `) PARTITIONED BY (d) WITH ('connector' = 'filesystem', 'format' = '${format}'`;
  const script = `${BATCH} SET 'table.local-time-zone' = 'Asia/Tokyo';
    CREATE TABLE given (${COLUMNS}) WITH ('connector' = 'filesystem', 'path' = '\${input}', 'format' = 'csv');
    CREATE TABLE copied (${COLUMNS}${copy}, 'path' = 'out');
    INSERT INTO copied SELECT * FROM given;
    SELECT * FROM copied ORDER BY id DESC`;
  const folder = folderWith({ 'in.csv': ROWS });
  const declared = await sql(folder, [script, '--param', 'input=in.csv']).succeeded();
  const inferred = await sql(folder, ["SELECT max(id) AS id, count(t) AS n FROM 'out'"]).succeeded();
  expect((declared.stdout + inferred.stdout).split('\n')).toEqual([
    '{"id":9007199254740993,"name":"a, \\"b\\"","price":"123456789012345678.50","ratio":0.1,"ok":true,' +
      '"d":"2024-01-31","t":"2024-01-31 10:00:00.123","z":"2024-01-31 01:00:00Z"}',
    '{"id":2,"name":"","price":null,"ratio":null,"ok":null,"d":"2024-02-01","t":null,"z":null}',
    '{"id":9007199254740993,"n":1}',
    '',
  ]);
});

const CATALOG = "CREATE CATALOG lake WITH ('type' = 'paimon', 'warehouse' = 'lake'); USE CATALOG lake;";

async function rowsIn(folder: string, table: string): Promise<string[]> {
  const found: string[] = [];
  try {
    for await (const row of paimon(join(folder, 'lake/default.db', table)).read())
      found.push(Object.values(row).join());
  } catch (error) {
    if (!String(error).includes('There is no Paimon table')) throw error;
  }
  return found.sort();
}

test('INSERT statements are one job, which resumes after a kill, also in another order and on more workers', async () => {
  const tables = `${CATALOG}
    CREATE TEMPORARY TABLE sales (shop STRING, cents INT)
      WITH ('connector' = 'filesystem', 'path' = 'sales.csv', 'format' = 'csv', 'source.monitor-interval' = '1 s');
    CREATE TABLE totals (shop STRING PRIMARY KEY NOT ENFORCED, n BIGINT);
    CREATE TABLE sums (shop STRING PRIMARY KEY NOT ENFORCED, cents BIGINT)
      WITH ('merge-engine' = 'aggregation', 'fields.cents.aggregate-function' = 'sum');
    CREATE VIEW paid AS SELECT * FROM sales WHERE cents > 0;`;
  const inserts = ['INSERT INTO totals SELECT shop, count(*) FROM paid GROUP BY shop;', 'INSERT INTO sums TABLE paid;'];
  const folder = folderWith({ 'sales.csv': 'shop,cents\na,1\nb,2\na,0\n', 'job.sql': tables + inserts.join('') });
  const both = async () => [await rowsIn(folder, 'totals'), await rowsIn(folder, 'sums')].join(' ');
  const first = sql(folder, ['job.sql', '--dir', 'state', '--checkpoint', '100ms']);
  await expect.poll(both, { timeout: 60_000 }).toBe('a,1,b,1 a,1,b,2');
  await first.kill();
  appendFileSync(join(folder, 'sales.csv'), 'a,10\n');
  writeFileSync(join(folder, 'job.sql'), tables + inserts.reverse().join(''));
  const second = sql(folder, ['job.sql', '--dir', 'state', '--workers', '2', '--json']);
  await expect.poll(both, { timeout: 60_000 }).toBe('a,2,b,1 a,11,b,2');
  expect(JSON.parse((await second.kill('SIGINT')).stderr)).toMatchObject({ state: 'stopped', recordsIn: 1 });
});

test('a later script finds the tables of a catalog, and deletes from them, alters them and looks up in them', async () => {
  const folder = folderWith({ 'orders.csv': 'id\n1\n2\n3\n' });
  await resultOf(
    folder,
    `${CATALOG} CREATE TABLE users (id BIGINT PRIMARY KEY NOT ENFORCED, name STRING);
    CREATE TABLE days (d DATE, id INT, PRIMARY KEY (d, id) NOT ENFORCED) PARTITIONED BY (d);
    INSERT INTO users VALUES (1, 'ann'), (2, 'bob'); INSERT INTO users (id) VALUES (3);
    INSERT INTO days VALUES (DATE '2024-01-01', 1), (DATE '2024-01-01', 2), (DATE '2024-01-02', 1)`,
  );
  const { stdout, stderr } = await sql(folder, [
    `${CATALOG} DELETE FROM users WHERE name <> 'ann'; DELETE FROM days WHERE d < DATE '2024-01-02';
    ALTER TABLE users SET ('snapshot.time-retained' = '2 h');
    SELECT o.id, name FROM (SELECT id, PROCTIME() AS p FROM 'orders.csv') o
      JOIN users FOR SYSTEM_TIME AS OF o.p AS u ON o.id = u.id ORDER BY 1`,
  ]).succeeded();
  expect(stderr).toMatch(/^Deleted 1 row from users.\nDeleted 2 rows from days.\nAltered users.\n/);
  expect(rows(stdout)).toEqual([
    { id: 1, name: 'ann' },
    { id: 3, name: null },
  ]);
  expect(await rowsIn(folder, 'days')).toEqual(['2024-01-02,1']);
  const schema = JSON.parse(readFileSync(join(folder, 'lake/default.db/users/schema/schema-1'), 'utf8'));
  expect(schema).toMatchObject({ id: 1, options: { bucket: '4', 'snapshot.time-retained': '2 h' } });
  const wrong = await sql(folder, [`${CATALOG} ALTER TABLE users SET ('snapshot.time-retained' = 'long')`]).ended;
  expect(wrong).toMatchObject({ code: 1, stderr: expect.stringContaining('Give it a duration') });

  const following = sql(folder, [`${CATALOG} SELECT count(*) AS n FROM users`]);
  await following.printed('stdout', '"n":2');
  await resultOf(folder, `${CATALOG} DELETE FROM users WHERE id = 3`);
  await following.printed('stdout', '"n":1,"_kind":"+U"');
});

test('a script becomes a job module and its params, unless it has a query', async () => {
  const table = "CREATE TABLE t (n INT) WITH ('connector' = 'blackhole');";
  const folder = folderWith({
    'a.sql': `${table} SET 'parallelism.default' = '3'; INSERT INTO t VALUES (1)`,
    'b.sql': 'SELECT 1',
  });
  const { job, params, flags } = await jobOfScript(join(folder, 'a.sql'));
  expect(job.url).toMatch(/sql\/script\/job\.[jt]s$/);
  expect(structuredClone(params).part).toEqual({ inserts: [0] });
  expect(flags).toMatchObject({ workers: 3 });
  await expect(jobOfScript(join(folder, 'b.sql'))).rejects.toThrow('has no SELECT');
});

test('the samples of the manual run', async () => {
  const samples = samplesOf();
  // The suites of those servers run the last three.
  expect(Object.keys(samples)).toEqual([
    'hint.sql',
    'totals.sql',
    'upkeep.sql',
    'kafka.sql',
    'postgres.sql',
    'postgres-cdc.sql',
  ]);
  const folder = folderWith({
    ...samples,
    'orders.csv': 'shop,cents,at\n1,5,2024-01-31 10:00:00\n2,0,2024-01-31 10:00:01\n',
  });
  expect(await resultOf(folder, 'hint.sql')).toContainEqual({ shop: '1', cents: 5 });
  await resultOf(folder, 'totals.sql');
  expect(await resultOf(folder, 'upkeep.sql')).toEqual([{ shop: '1', orders: 1, cents: 5 }]);
});
