/** A script that writes to PostgreSQL. */
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { folderWith } from '../../harness/child.js';
import { samplesOf, sql } from '../../sql/script/command.js';
import { HOST } from './ports.js';
import { PASSWORD, PostgresServer } from './postgres-server.js';

const server = new PostgresServer();
beforeAll(() => server.create());
afterAll(() => server.remove());

const ORDERS = 'shop,cents,at\na,5,2024-01-31 10:00:00\nb,7,2024-01-31 10:00:01\n';
const login = (password = PASSWORD) => ({ DATABASE: `${HOST}:${server.port}/shop`, DATABASE_PASSWORD: password });

test("the manual's script upserts and deletes, and resumes", async () => {
  await server.psql('CREATE TABLE totals (shop text PRIMARY KEY, cents bigint, latest timestamp)');
  const folder = folderWith({ 'orders.csv': ORDERS, 'job.sql': samplesOf()['postgres.sql']! });
  const run = () => sql(folder, ['job.sql', '--dir', 'state'], login()).succeeded();
  await run();
  expect(await server.psql('TABLE totals ORDER BY 1')).toBe('a|5|2024-01-31 10:00:00\nb|7|2024-01-31 10:00:01\n');
  appendFileSync(join(folder, 'orders.csv'), 'b,-7,2024-01-31 11:00:00\na,1,2024-01-31 12:00:00.5\n');
  await run();
  expect(await server.psql('TABLE totals')).toBe('a|6|2024-01-31 12:00:00.5\n');
});

test('a table with no key is appended to, in every type', async () => {
  await server.psql('CREATE TABLE log (id bigint, price numeric, d date, c time, tags text[], doc jsonb, note text)');
  const script = `CREATE TABLE log (id BIGINT, price DECIMAL(5, 2), d DATE, c TIME, tags ARRAY<STRING>, doc MAP<STRING, INT>, note STRING)
    WITH ('connector' = 'jdbc', 'url' = 'jdbc:${server.url}', 'table-name' = 'log');
    INSERT INTO log (id, price, d, c, tags, doc)
    VALUES (9007199254740993, 1.5, DATE '2024-01-31', TIME '10:30:00', ARRAY['a', 'b'], MAP['k', 1])`;
  await sql(folderWith(), [script]).succeeded();
  expect(await server.psql('TABLE log')).toBe('9007199254740993|1.50|2024-01-31|10:30:00|{a,b}|{"k": 1}|\n');
});

test('a wrong password fails the job, and is not shown', async () => {
  const folder = folderWith({ 'orders.csv': ORDERS, 'job.sql': samplesOf()['postgres.sql']! });
  const { code, stderr } = await sql(folder, ['job.sql', '--log', 'debug'], login('hunter2')).ended;
  expect(code).toBe(1);
  expect(stderr).toContain('password authentication failed');
  expect(stderr).not.toContain('hunter2');
});
