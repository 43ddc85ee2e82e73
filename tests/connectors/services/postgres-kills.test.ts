import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { Child, folderWith, MAIN, ROOT } from '../../harness/child.js';
import { seeded } from '../../runtime/jobs-on-threads/model.js';
import { largeText } from './postgres-reader.js';
import { PostgresServer } from './postgres-server.js';

const KILLS = Math.max(50, Number(process.env.MILLRACE_KILLS ?? 0));
const ROWS = 6000;
const JOB = join(ROOT, 'tests/connectors/services/jobs/postgres-follower.ts');
/** `keyed` has the default replica identity, and `whole` logs whole rows. */
const TABLES = ['keyed', 'whole'];

const server = new PostgresServer();
// A crash of the server's processes loses nothing that the system has been given.
beforeAll(() => server.createForFollowing({ fsync: 'off' }));
afterAll(() => server.remove());

/** Each write gives its row a new version, and notes the one before. */
const SCHEMA = `
  CREATE TABLE $t (id text COLLATE "und-x-icu" PRIMARY KEY, version serial, previous int, doc text, slot int NOT NULL);
  CREATE INDEX ON $t (slot);
  CREATE TABLE $t_copy (id text PRIMARY KEY, version int, previous int, doc text);
  CREATE TABLE $t_log (id text, turn int, kind text, version int, previous int);
  INSERT INTO $t (id, slot, doc) SELECT CASE n % 2 WHEN 0 THEN upper(md5(n::text)) ELSE md5(n::text) END, n,
    CASE n % 50 WHEN 0 THEN ${largeText('slot.n')} END FROM generate_series(0, ${ROWS - 1}) AS slot (n)`;
const NEXT = 'version = DEFAULT, previous = version';
const WRITES = [
  `UPDATE $t SET ${NEXT} WHERE slot = $n`,
  `UPDATE $t SET ${NEXT} WHERE slot = $n / 50 * 50`,
  `UPDATE $t SET ${NEXT} WHERE slot BETWEEN $n AND $n + 20`,
  `UPDATE $t SET ${NEXT}, doc = ${largeText('version')} WHERE slot = $n / 50 * 50`,
  `UPDATE $t SET ${NEXT}, id = md5(id) WHERE slot = $n / 10 * 10`,
  'DELETE FROM $t WHERE slot = $n; INSERT INTO $t (id, slot) VALUES (gen_random_uuid(), $n)',
  `BEGIN; UPDATE $t SET ${NEXT} WHERE slot = $n; SELECT pg_sleep(0.03); COMMIT`,
  'BEGIN; DELETE FROM $t WHERE slot = $n; ROLLBACK',
];
const LARGE_WRITE = `UPDATE $t SET ${NEXT} WHERE slot BETWEEN $n AND $n + 1500`;

/** Writes until the signal aborts, through deadlocks and restarts of the server. */
async function keepWriting(seed: number, signal: AbortSignal): Promise<void> {
  const random = seeded(seed);
  while (!signal.aborted) {
    const client = new pg.Client(server.url).on('error', () => {});
    try {
      await client.connect();
      for (let count = 1; !signal.aborted; count++) {
        const write = count % 300 === 0 ? LARGE_WRITE : WRITES[random(WRITES.length)]!;
        await client.query(write.replaceAll('$t', TABLES[random(2)]!).replaceAll('$n', `${random(ROWS)}`));
        await sleep(15);
      }
    } catch (error) {
      if (/^(42|23)/.test((error as pg.DatabaseError).code ?? '')) throw error;
      await sleep(50);
    } finally {
      await client.end();
    }
  }
}

const count = async (query: string) => Number(await server.psql(`SELECT count(*) FROM (${query}) found`));

test('a table under constant writes is followed exactly through kills, rescales and restarts of the server', {
  timeout: KILLS * 15_000,
}, async () => {
  for (const table of TABLES) await server.psql(SCHEMA.replaceAll('$t', table));
  await server.psql('ALTER TABLE whole REPLICA IDENTITY FULL');
  const seed = Number(process.env.MILLRACE_SEED ?? 1);
  const [random, cwd, writing] = [seeded(seed), folderWith(), new AbortController()];
  const writers = Promise.all([1, 2].map((writer) => keepWriting(seed + writer, writing.signal)));
  onTestFinished(() => writing.abort());
  const env = { DATABASE_URL: server.url, PAUSE_MS: '1000' };
  const millrace = (...args: string[]) => new Child(cwd, [process.execPath, MAIN, ...args], env);
  const launch = (workers: number) =>
    millrace('run', JOB, '--dir', 'state', '--workers', `${workers}`, '--checkpoint', '25ms', '--restarts', '0');
  const progress = async (child: Child): Promise<void> => {
    child.stdout = '';
    await child.until(() => TABLES.every((table) => child.stdout.includes(`${table} committed`)), {
      timeoutMs: 120_000,
    });
  };

  let [startMs, resumedAmongRows] = [0, 0];
  for (let kill = 0; kill < KILLS; kill++) {
    const [child, launchedAt] = [launch([1, 2, 1, 1, 3, 1, 1][kill % 7]!), performance.now()];
    if (kill % 3 === 2) {
      // About when it connects, takes its snapshot or repeats its last commit.
      await sleep(startMs - random(startMs / 3));
    } else {
      await progress(child);
      startMs = performance.now() - launchedAt;
      if (child.stdout.includes('resumed among the rows')) resumedAmongRows++;
      if (kill === 4 || kill === 30) {
        await server.stop(kill === 4 ? 'immediate' : 'fast');
        await server.start();
        await progress(child);
      }
      await sleep(random(60));
    }
    await child.crash();
    if (kill === 15) env.PAUSE_MS = '0';
  }
  expect(resumedAmongRows).toBeGreaterThan(1);

  const last = launch(2);
  await progress(last);
  writing.abort();
  await writers;
  const differences = TABLES.flatMap((table) => {
    const [own, copy] = [`SELECT id COLLATE "C", version, previous, doc FROM ${table}`, `TABLE ${table}_copy`];
    return [`(${own} EXCEPT ${copy})`, `(${copy} EXCEPT ${own})`];
  });
  const isCopied = async () => (await count(differences.join(' UNION ALL '))) === 0;
  await Promise.race([last.succeeded(), vi.waitUntil(isCopied, { timeout: 60_000, interval: 200 })]);
  // The figure is sampled once a second, and the first sample is from before the source has looked at its slot.
  const showsKeptLog = async () =>
    /Log that servers keep.*\n +keyed +[\d.]+ .?B/.test((await millrace('status', 'state').succeeded()).stdout);
  await vi.waitUntil(showsKeptLog, { timeout: 60_000, interval: 200 });
  await last.kill('SIGINT');
  await last.succeeded();

  for (const table of TABLES) {
    expect(await count(`SELECT FROM ${table}_log WHERE kind = '+U'`)).toBeGreaterThan(1000);
    expect(await count(`SELECT FROM ${table}_log WHERE kind <> '-D' GROUP BY version HAVING count(*) > 1`)).toBe(0);
  }
  // Where whole rows are logged, each change must continue just the one before it, so none is missing either.
  const outOfTurn = `SELECT * FROM (
      SELECT *, lag(kind, 1, '-D') OVER turns AS last_kind, lag(version) OVER turns AS last_version
      FROM whole_log WINDOW turns AS (PARTITION BY id ORDER BY turn)
    ) AS pairs WHERE (kind = '+I') <> (last_kind = '-D')
      OR kind = '+U' AND previous <> last_version OR kind = '-D' AND version <> last_version`;
  expect(await server.rows(outOfTurn)).toEqual([]);
  expect(await count("SELECT FROM keyed_log WHERE kind = '-D' GROUP BY id HAVING count(*) > 1")).toBe(0);
});
