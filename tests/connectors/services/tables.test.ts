/** `table.to` keeps a copy of a job's table in each sink. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { paimon } from 'millrace/paimon';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { folderWith, lines, ROOT } from '../../harness/child.js';
import { Scene, settled } from '../../harness/scene.js';
import { BIG, FIRST, LEFT, SECOND } from '../copied-table.js';
import { all, filesIn, rowsOf } from '../paimon/support.js';
import { CAMPAIGN_TIMEOUT, campaign } from './campaign.js';
import { rowsIn } from './duckdb-client.js';
import { CREATE as CREATE_LATEST } from './jobs/event-copies.js';
import type { Event } from './jobs/events.js';
import salesCopies, { CREATE, lakeIn } from './jobs/sales-copies.js';
import { latestOf } from './postgres-and-duckdb.js';
import { PostgresServer } from './postgres-server.js';
import { RedisServer } from './redis-server.js';

const [database, cache] = [new PostgresServer(), new RedisServer()];
beforeAll(() => Promise.all([database.create(), cache.start()]).then(() => {}));
afterAll(() => Promise.all([database.remove(), cache.dispose()]));
beforeEach(() => void cache.cli('FLUSHALL'));

test('updates, deletions and expiries reach each sink, with exact decimals, bigints and nulls', async () => {
  await database.psql(CREATE);
  const scene = new Scene(salesCopies, { postgresUrl: database.url, redisUrl: cache.url });
  scene.feed.push(FIRST);
  const app = await scene.start({ workers: 2 });
  await settled(app, FIRST.length);
  expect(await database.rows('SELECT shop FROM sales')).toHaveLength(FIRST.length);
  scene.feed.push(SECOND);
  await settled(app, FIRST.length + SECOND.length);
  await app.stop();

  const left = [
    { shop: 'a:b', till: 1, total: '-12345678901234567.50', units: BIG, note: null },
    { shop: 'none', till: 1, total: null, units: 1n, note: null },
  ];
  const query = 'SELECT shop, till, total::text AS total, units::text AS units, note FROM sales ORDER BY shop';
  const asText = left.map((row) => ({ ...row, units: `${row.units}` }));
  expect(await database.rows(query)).toEqual(asText);
  expect(await rowsIn(join(scene.root, 'sales.duckdb'), query)).toEqual(asText);
  expect(await rowsOf(lakeIn(scene.root))).toEqual(left);
  const keys = cache.cli<string[]>('KEYS', '*').sort();
  expect(keys).toEqual(['row:a%3Ab:1', 'row:none:1', 'units:a:b', 'units:none']);
  expect(cache.cli('MGET', ...keys)).toEqual([...LEFT, `${BIG}`, '1']);
  const folder = join(scene.root, 'csv');
  expect(
    filesIn(folder, /\.csv$/)
      .flatMap((name) => lines(readFileSync(join(folder, name), 'utf8')))
      .sort(),
  ).toEqual([
    '+I,a:b,1,1.50,1,stale,',
    '+I,deleted,1,1.50,1,,',
    '+I,expired,1,1.50,1,,',
    '+I,none,1,,1,,"[""total""]"',
    `+U,a:b,1,-12345678901234567.50,${BIG},,`,
    '-D,deleted,1,1.50,1,,',
    '-D,expired,1,1.50,1,,',
  ]);
});

test("kills and rescales leave the table's rows in each sink", CAMPAIGN_TIMEOUT, async () => {
  await database.psql(CREATE_LATEST);
  const cwd = folderWith();
  const job = join(ROOT, 'tests/connectors/services/jobs/event-copies.ts');
  const latest = latestOf(await campaign({ cwd, job, env: { DATABASE_URL: database.url, REDIS_URL: cache.url } }));
  const byKey = (rows: unknown[]) => (rows as Event[]).sort((a, b) => Number(a.key - b.key));
  expect(byKey(await database.rows('SELECT * FROM latest'))).toEqual(latest);
  expect(byKey(await rowsIn(join(cwd, 'latest.duckdb'), 'SELECT * FROM latest'))).toEqual(latest);
  expect(byKey(await all(paimon(join(cwd, 'lake')).read()))).toEqual(
    latest.map(({ id, key, value, text }) => ({ id: BigInt(id), key: BigInt(key), value: BigInt(value), text })),
  );
  expect(cache.cli('DBSIZE')).toBe(latest.length);
  const values = cache.cli<string[]>('MGET', ...latest.map(({ key }) => `latest:${key}`));
  expect(values.map((value) => JSON.parse(value))).toEqual(latest);
});
