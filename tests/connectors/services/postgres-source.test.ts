import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type PostgresSourceOptions, postgres, postgresLookup, postgresSource } from 'millrace/postgres';
import pg from 'pg';
import { afterAll, afterEach, beforeAll, describe, expect, expectTypeOf, onTestFinished, test, vi } from 'vitest';
import type { Position } from '../../../src/connectors/postgres/stored/position.js';
import { folderWith, ROOT, rows } from '../../harness/child.js';
import { blocksIn, faultsOf } from '../../project/samples.js';
import { samplesOf, sql } from '../../sql/script/command.js';
import { freePorts, HOST } from './ports.js';
import { Attempt } from './postgres-and-duckdb.js';
import { applied, largeText, Reader, type Row } from './postgres-reader.js';
import { PASSWORD, PostgresServer } from './postgres-server.js';

const server = new PostgresServer();
// None of these may change a value.
const ODD_SETTINGS = { datestyle: 'SQL, DMY', bytea_output: 'escape', extra_float_digits: -3 };
beforeAll(() => server.createForFollowing({ ...ODD_SETTINGS, fsync: 'off', max_replication_slots: 40 }));
afterAll(() => server.remove());

let tables = 0;
let table = 't0';
afterEach(() => {
  table = `t${++tables}`;
});

type Options = Partial<PostgresSourceOptions>;
/** `$t` stands for this test's table, which is also the name of its slot. */
const run = (...commands: string[]) => server.psql(commands.map((command) => command.replaceAll('$t', table)));
const read = (options: Options = {}, from?: Position) =>
  new Reader(postgresSource({ url: server.url, table, ...options }), from);
const follow = (options: Options = {}, from?: Position) => read({ follow: true, slot: table, ...options }, from);
const slot = async (column: string) =>
  (await run(`SELECT ${column} FROM pg_replication_slots WHERE slot_name = '$t'`)).trim();
const majorVersion = async () => Math.floor(Number(await run('SHOW server_version_num')) / 10_000);
const byId = async (query: string) => new Map((await server.rows<Row>(query)).map((row) => [row.id, row]));

async function following(definition: string, options: Options = {}): Promise<Reader> {
  await run(definition);
  const reader = follow(options);
  await reader.catchUp(server);
  return reader;
}

async function after(reader: Reader, ...commands: string[]): Promise<Row[]> {
  await run(...commands);
  return reader.catchUp(server);
}

async function stopped(reader: Reader): Promise<Position> {
  reader.close();
  await vi.waitUntil(async () => (await slot('active')) !== 't', 30_000);
  return reader.position!;
}

async function session(): Promise<pg.Client> {
  const client = new pg.Client(server.url);
  await client.connect();
  onTestFinished(() => client.end());
  return client;
}

async function setStandbys(names: string): Promise<void> {
  await server.psql([`ALTER SYSTEM SET synchronous_standby_names = '${names}'`, 'SELECT pg_reload_conf()'], 'postgres');
  await vi.waitUntil(async () => (await run('SHOW synchronous_standby_names')) === `${names}\n`, 30_000);
}

/** Commits wait for this standby until the test ends. */
async function awaitStandby(name: string): Promise<void> {
  onTestFinished(() => setStandbys(''));
  await setStandbys(name);
}

const PLAIN = 'CREATE TABLE $t (id int PRIMARY KEY, n int); INSERT INTO $t VALUES (1, 1)';

describe('values', () => {
  const TYPES: [type: string, literal: string, value: unknown][] = [
    ['bigint', '9223372036854775807', 2n ** 63n - 1n],
    ['numeric', '12345678901234567890.123456789012345678900', '12345678901234567890.123456789012345678900'],
    ['float8', '0.30000000000000004', 0.1 + 0.2],
    ['float8', '-Infinity', -Infinity],
    ['boolean', 'false', false],
    ['text', '\ufeffa\tb\n\\N é😀', '\ufeffa\tb\n\\N é😀'],
    ['text', '', ''],
    ['bytea', '\\x00ff5c', Uint8Array.of(0, 255, 92)],
    ['date', '0099-01-31', '0099-01-31'],
    ['timestamp', '2024-01-31 10:00:00.00012', '2024-01-31T10:00:00.000120'],
    ['timestamptz', '1900-01-31 10:00:00.5+08', '1900-01-31T02:00:00.500Z'],
    ['jsonb', '{"a": [1, "x"]}', { a: [1, 'x'] }],
    ['text[]', '{a,NULL,"NULL","b \\"c\\", {d}",""}', ['a', null, 'NULL', 'b "c", {d}', '']],
    ['positive[]', '{1,2}', [1n, 2n]],
    ['interval', '1 day 00:00:01', '1 day 00:00:01'],
  ];

  test('with no columns declared they are exact, in rows and in changes, and the sink writes them back', async () => {
    const columns = TYPES.map(([type], i) => `c${i} ${type}`);
    const insert = (id: number) => `INSERT INTO $t VALUES (${id}, ${TYPES.map(([, text]) => `'${text}'`)})`;
    const reader = await following(`CREATE DOMAIN positive AS bigint CHECK (VALUE > 0);
      CREATE TABLE $t (id int PRIMARY KEY, ${columns}); CREATE TABLE $t_copy (LIKE $t); ${insert(1)}`);
    await after(reader, insert(2), 'INSERT INTO $t VALUES (3)');
    const values = Object.fromEntries(TYPES.map(([, , value], i) => [`c${i}`, value]));
    const nulls = Object.fromEntries(TYPES.map((_, i) => [`c${i}`, null]));
    expect(reader.records).toEqual([values, values, nulls].map((row, i) => ({ ...row, id: i + 1, _kind: '+I' })));

    const signal = AbortSignal.timeout(60_000);
    const copy = await Attempt.start(postgres({ url: server.url, table: `${table}_copy` }), signal);
    await copy.write(...(await read().toEnd()));
    expect(await run('TABLE $t EXCEPT TABLE $t_copy')).toBe('');
  });

  test('declared columns have the values of those types, and a row that does not fit is a reject', async () => {
    await run(`CREATE TABLE $t (id bigint PRIMARY KEY, price numeric, at timestamptz, exact timestamptz, raw bytea, more int);
      INSERT INTO $t VALUES (1, 1.5, '2024-01-31 10:00:00.123456Z', '2024-01-31 10:00:00.123456Z', NULL),
        (9007199254740993, 1, now(), now(), NULL), (3, 1.555, now(), now(), NULL), (4, 1, NULL, now(), NULL)`);
    const columns = { id: 'int', price: 'decimal(5,2)', at: 'time', exact: 'timestamp(6)', raw: 'bytes?' } as const;
    const reader = read({ columns });
    expect(await reader.toEnd()).toEqual([
      {
        id: 1,
        price: '1.50',
        at: Date.parse('2024-01-31T10:00:00.123Z'),
        exact: '2024-01-31T10:00:00.123456',
        raw: null,
      },
    ]);
    expect(reader.rejects.map(({ message }) => message)).toEqual([
      expect.stringMatching(/'price'.*never rounded/),
      expect.stringMatching(/'at' holds null/),
      expect.stringMatching(/'id'.*'bigint'/),
    ]);
    await expect(read({ columns: { di: 'int' } }).step()).rejects.toThrow("no column 'di'. Its columns are: id, price");
  });
});

test('a decimal has one spelling, and is never rounded', async () => {
  const texts = ['1.50', '-999.99', '0.00', '-0.00', '-0.50', '01.50', '1.5', '1000.00', '1.505'];
  await run(`CREATE TABLE $t (id serial PRIMARY KEY, n text); INSERT INTO $t (n) SELECT unnest('{${texts}}'::text[])`);
  const reader = read({ columns: { n: 'decimal(5,2)' } });
  expect((await reader.toEnd()).map(({ n }) => n)).toEqual('1.50 -999.99 0.00 0.00 -0.50 1.50 1.50'.split(' '));
  expect(reader.rejects).toHaveLength(2);
});

describe('a read that does not follow', () => {
  test.each([
    [
      'a table with a key',
      'CREATE TABLE $t (a text COLLATE "und-x-icu", id int, PRIMARY KEY (a, id)); INSERT INTO $t',
      1,
    ],
    ['a table with equal rows', 'CREATE TABLE $t (a text, id int); INSERT INTO $t', 700],
    ['a view', 'CREATE VIEW $t (a, id) AS', 1],
  ])('goes on after any read of %s', async (_, create, copies) => {
    await run(
      `${create} SELECT (ARRAY['a', 'B', 'c''\\'])[n / 700 + 1], n / ${copies} FROM generate_series(0, 2099) n`,
    );
    const records: Row[] = [];
    let starts = 0;
    for (let position: Position | undefined; position?.lastKey !== null; starts++) {
      const reader = read({}, position);
      await reader.step();
      reader.close();
      records.push(...reader.records);
      position = reader.position;
    }
    expect(starts).toBeGreaterThan(4);
    const sorted = (all: Row[]) => all.map((row) => JSON.stringify(row)).sort();
    expect(sorted(records)).toEqual(sorted(await server.rows(`TABLE ${table}`)));
  });

  test('resumes from a position of version 1, and refuses a later one or another way of reading', async () => {
    await run(PLAIN, 'INSERT INTO $t VALUES (2, 2), (10, 3)');
    const stored = { version: 1, key: ['id'], lastKey: ['2'], log: null };
    expect(await read({}, stored).toEnd()).toEqual([{ id: 10, n: 3 }]);
    expect(() => read({}, { ...stored, version: 2 })).toThrow('Upgrade Millrace');
    expect(() => follow({}, stored)).toThrow('without `follow`');
    await expect(read({}, { ...stored, key: ['n'] }).step()).rejects.toThrow("was [ 'n' ], and is now [ 'id' ]");
  });
});

describe('following', () => {
  test('a changed key is a deletion and an insertion, and a deletion has its key or, if logged, its row', async () => {
    const reader = await following(PLAIN);
    const changes = ['UPDATE $t SET n = n + 1', 'UPDATE $t SET id = id + 1'];
    expect(await after(reader, ...changes, 'ALTER TABLE $t REPLICA IDENTITY FULL', ...changes)).toStrictEqual([
      { _kind: '+U', id: 1, n: 2 },
      { _kind: '-D', id: 1 },
      { _kind: '+I', id: 2, n: 2 },
      { _kind: '+U', id: 2, n: 3 },
      { _kind: '-D', id: 2, n: 3 },
      { _kind: '+I', id: 3, n: 3 },
    ]);
  });

  test('starts that are cut short among the rows give each row and change once, in the order of the collation', async () => {
    await run(`CREATE TABLE $t (id text COLLATE "und-x-icu" PRIMARY KEY, n int);
      INSERT INTO $t SELECT CASE n % 2 WHEN 0 THEN upper(md5(n::text)) ELSE md5(n::text) END, 0 FROM generate_series(1, 3000) n`);
    const records: Row[] = [];
    let position: Position | undefined;
    for (let start = 0; start < 8; start++) {
      const reader = follow({}, position);
      // Every other start ends while it catches up with the log.
      do await reader.step();
      while (start % 2 === 0 && String(reader.position!.lastKey) === String(position?.lastKey));
      expect(reader.position!.lastKey).not.toBeNull();
      await run(
        "UPDATE $t SET n = n + 1 WHERE md5(id) < '5'",
        `UPDATE $t SET id = md5(id) WHERE md5(id || ${start}) < '1'`,
        `DELETE FROM $t WHERE md5(${start} || id) < '02'`,
      );
      records.push(...reader.records);
      position = await stopped(reader);
    }
    records.push(...(await follow({}, position).catchUp(server)));
    expect(applied(records)).toEqual(await byId(`TABLE ${table}`));
    const versions = records.filter(({ _kind }) => _kind !== '-D').map(({ id, n }) => `${id} ${n}`);
    expect(new Set(versions).size).toBe(versions.length);
  });

  test('a transaction that is open as the rows are read comes as changes', async () => {
    await run(PLAIN, 'INSERT INTO $t SELECT n, 0 FROM generate_series(2, 2000) n');
    const [reader, writer] = [follow(), await session()];
    await reader.step();
    await writer.query(`BEGIN; UPDATE ${table} SET n = 7 WHERE id IN (1, 2000)`);
    await after(reader, 'DELETE FROM $t WHERE id = 1999');
    await writer.query('COMMIT');
    await reader.catchUp(server);
    expect(reader.records.slice(1998).map(Object.values)).toEqual([
      [1999, 0, '+I'],
      [2000, 0, '+I'],
      [1999, '-D'],
      [1, 7, '+U'],
      [2000, 7, '+U'],
    ]);
  });

  test('a large transaction waits on the server, and a start goes on from its middle', async () => {
    const first = await following(PLAIN.replace('n int', 'n text'));
    await run("INSERT INTO $t SELECT n, repeat('x', 1000) FROM generate_series(2, 40000) n");
    while (first.records.length < 2) await first.step();
    const waits =
      "SELECT wait_event FROM pg_stat_activity JOIN pg_replication_slots ON pid = active_pid WHERE slot_name = '$t'";
    await vi.waitUntil(async () => (await run(waits)) === 'WalSenderWriteData\n', 30_000);
    first.commit();
    const position = await stopped(first);
    expect(position.log!.changes).toBe(first.records.length - 1);
    const records = [...first.records, ...(await follow({}, position).catchUp(server))];
    expect(records.map(({ id }) => id)).toEqual(Array.from({ length: 40_000 }, (_, i) => i + 1));
  });

  test('resumes from a position of version 1', async () => {
    await stopped(await following(PLAIN));
    const facts = await run(
      "SELECT system_identifier, '$t'::regclass::oid, pg_current_wal_flush_lsn() - '0/0' FROM pg_control_system()",
    );
    const [system, oid, lsn] = facts.trim().split('|') as [string, string, string];
    const listing = await run("SELECT prpubid || '/' || oid FROM pg_publication_rel WHERE prrelid = '$t'::regclass");
    await run('INSERT INTO $t VALUES (2, 2)');
    const log = {
      system,
      publication: `millrace_public_${table}`,
      listing: listing.trim(),
      keyTypes: [23],
      table: +oid,
      leaves: [+oid],
      lsn: BigInt(lsn),
      changes: 0,
    };
    const stored = { version: 1, key: ['id'], lastKey: null, log };
    await expect(follow({}, { ...stored, log: { ...log, system: '1' } }).step()).rejects.toThrow('is not the server');
    expect(await follow({}, stored).catchUp(server)).toEqual([{ _kind: '+I', id: 2, n: 2 }]);
  });

  test('a large value that an update leaves alone is in its row', async () => {
    const reader = await following(`CREATE TABLE $t (id int PRIMARY KEY, n int, doc text NOT NULL);
      INSERT INTO $t SELECT id, 0, ${largeText('id')} FROM generate_series(1, 30) id`);
    await after(reader, 'UPDATE $t SET n = 1', 'UPDATE $t SET id = -id WHERE id < 4', 'DELETE FROM $t WHERE id = 9');
    const latest = new Map(reader.records.map(({ _kind, ...row }) => [row.id, _kind === '-D' ? undefined : row]));
    expect(new Map([...latest].filter(([, row]) => row))).toEqual(await byId(`TABLE ${table}`));

    await run('ALTER TABLE $t REPLICA IDENTITY FULL');
    const changes = await after(reader, 'UPDATE $t SET n = 2 WHERE id = 5', "UPDATE $t SET doc = 'new' WHERE id = 5");
    expect(changes.map(({ doc }) => doc)).toEqual([latest.get(5)!.doc, 'new']);
  });

  test('a value is not taken from the table before its commit shows there', async () => {
    const reader = await following('CREATE TABLE $t (id int PRIMARY KEY, n int, doc text); INSERT INTO $t VALUES (1)');
    await after(reader, 'UPDATE $t SET n = 0');
    await awaitStandby('absent');
    const committed = run(`UPDATE $t SET doc = ${largeText('1')}; UPDATE $t SET n = 1`);
    const seen = (query: string) =>
      vi.waitUntil(async () => (await run(`SELECT 1 FROM pg_stat_activity WHERE ${query}`)) !== '', 30_000);
    await seen("wait_event = 'SyncRep'");
    const changes = reader.catchUp(server);
    await seen("query LIKE 'SELECT FROM pg_locks%'");
    await setStandbys('');
    await committed;
    expect((await changes).map(({ doc }) => (doc as string).length)).toEqual([3200, 3200]);
  });

  test('columns come and go, and generated ones are filled in', async () => {
    const reader = await following(PLAIN.replace('n int', 'n int, twice int GENERATED ALWAYS AS (2 * n) STORED'));
    const position = reader.position;
    const changes = await after(
      reader,
      'UPDATE $t SET n = 2',
      "ALTER TABLE $t ADD tags text[] DEFAULT '{a}'; INSERT INTO $t (id, n) VALUES (2, 5)",
    );
    expect(changes).toEqual([
      { _kind: '+U', id: 1, n: 2, twice: 4 },
      { _kind: '+I', id: 2, n: 5, twice: 10, tags: ['a'] },
    ]);
    expect(await after(reader, 'ALTER TABLE $t DROP twice, DROP n; INSERT INTO $t VALUES (3)')).toEqual([
      { _kind: '+I', id: 3, tags: ['a'] },
    ]);
    await stopped(reader);
    const declared = await follow({ columns: { id: 'int', tags: 'string' } }, position).catchUp(server);
    expect(declared.map(({ tags }) => tags)).toEqual(['{a}', '{a}', '{a}']);
  });

  test('a table with generated columns and the full replica identity can still be updated', async () => {
    const create = (name: string, how: string) =>
      `CREATE TABLE ${name} (id int PRIMARY KEY, n int, twice int GENERATED ALWAYS AS (2 * n) ${how});
       ALTER TABLE ${name} REPLICA IDENTITY FULL; INSERT INTO ${name} VALUES (1, 1)`;
    const reader = await following(create('$t', 'STORED'));
    expect(await after(reader, 'UPDATE $t SET n = 2')).toEqual([{ _kind: '+U', id: 1, n: 2, twice: 4 }]);
    // Earlier versions have no virtual columns.
    if ((await majorVersion()) < 18) return;
    await run(create('$t_virtual', 'VIRTUAL'));
    await expect(follow({ table: `${table}_virtual` }).step()).rejects.toThrow('REPLICA IDENTITY DEFAULT');
    await run('UPDATE $t_virtual SET n = 2');
  });

  test('a key that becomes a bigint does not come as another key', async () => {
    const reader = await following(PLAIN.replace('id int', 'id smallint'));
    const widened = (type: string) => after(reader, `ALTER TABLE $t ALTER id TYPE ${type}`, 'UPDATE $t SET n = n + 1');
    expect(await widened('int')).toEqual([{ _kind: '+U', id: 1, n: 2 }]);
    await expect(widened('bigint')).rejects.toThrow('Give the source `columns`');
    const declared = follow({ columns: { id: 'int', n: 'int' } }, await stopped(reader));
    expect(await declared.catchUp(server)).toEqual([{ _kind: '+U', id: 1, n: 3 }]);
  });

  test("a job may hold the source back for longer than the server's time limits", async () => {
    await run(`CREATE TABLE $t (id int PRIMARY KEY, n text);
      INSERT INTO $t SELECT n, repeat('x', 1000) FROM generate_series(1, 15000) n`);
    const limits = ['wal_sender_timeout', ...((await majorVersion()) >= 17 ? ['transaction_timeout'] : [])];
    const url = `${server.url}?options=${limits.map((name) => `-c+${name}=400`).join('+')}`;
    const reader = follow({ url, retryFor: '0s' });
    await reader.step();
    await run('UPDATE $t SET id = id', 'SELECT pg_sleep(1)');
    await reader.catchUp(server);
    expect(reader.records).toHaveLength(30_000);
  });

  test('a long lock on the table is no outage', async () => {
    const reader = await following(PLAIN);
    const locker = await session();
    await locker.query(`BEGIN; LOCK ${table}`);
    // The source looks at its slot and then at its publication, so a second look shows that it has not waited.
    for (const look of [1, 2]) {
      const before = reader.source.retainedBytes!('');
      await run(`CREATE TABLE $t_${look} ()`);
      await vi.waitUntil(() => reader.source.retainedBytes!('') !== before, 20_000);
    }
    await locker.query('COMMIT');
    expect(await after(reader, 'DELETE FROM $t')).toEqual([{ _kind: '-D', id: 1 }]);
  });

  test('tables whose names give the same publication can both be followed, as can one that is created again', async () => {
    for (const [i, name] of ['订单', '客户', '客户'].entries()) {
      const options = { table: name, slot: `${table}_${i}` };
      const reader = await following(`DROP TABLE IF EXISTS ${name}; ${PLAIN.replaceAll('$t', name)}`, options);
      expect(await after(reader, `DELETE FROM ${name}`)).toEqual([{ _kind: '-D', id: 1 }]);
      reader.close();
    }
  });

  test('a partitioned table is followed through new partitions and moved rows, but not past a dropped one', async () => {
    const reader = await following(`CREATE TABLE $t (id int PRIMARY KEY, n int) PARTITION BY RANGE (id);
      CREATE TABLE $t_a PARTITION OF $t FOR VALUES FROM (0) TO (10); INSERT INTO $t VALUES (1, 5), (2, 6)`);
    const attach = 'CREATE TABLE $t_b (n int, id int NOT NULL); ALTER TABLE $t ATTACH PARTITION $t_b DEFAULT';
    expect(await after(reader, `${attach}; UPDATE $t SET id = 11 WHERE id = 1`)).toEqual([
      { _kind: '-D', id: 1 },
      { _kind: '+I', id: 11, n: 5 },
    ]);
    const position = await stopped(reader);
    await run('UPDATE $t SET n = 7 WHERE id = 2', 'DROP TABLE $t_a');
    await expect(follow({}, position).step()).rejects.toThrow('partition dropped or detached');
    expect(await follow({ onTruncate: 'ignore' }, position).catchUp(server)).toEqual([{ _kind: '+U', id: 2, n: 7 }]);
  });

  test("a truncation stops the source, and the manual's trigger turns one into deletions", async () => {
    const reader = await following(PLAIN);
    await expect(after(reader, 'TRUNCATE $t', 'INSERT INTO $t VALUES (2, 2)')).rejects.toThrow(
      /was truncated.*onTruncate/,
    );
    const ignoring = follow({ onTruncate: 'ignore' }, await stopped(reader));
    expect(await ignoring.catchUp(server)).toEqual([{ _kind: '+I', id: 2, n: 2 }]);
    const trigger = statementsOfPage().find((text) => text.includes('BEFORE TRUNCATE'))!;
    expect(await after(ignoring, trigger.replaceAll('products', table), 'TRUNCATE $t')).toEqual([
      { _kind: '-D', id: 2 },
    ]);
  });

  test("another table's changes and truncations in the same publication are passed over", async () => {
    await run(PLAIN, 'CREATE TABLE $t_other (id int); CREATE PUBLICATION "Both\'s" FOR TABLE $t, $t_other');
    const reader = await following('SELECT', { publication: "Both's" });
    const changes = await after(reader, 'INSERT INTO $t_other VALUES (5); TRUNCATE $t_other; DELETE FROM $t');
    expect(changes).toEqual([{ _kind: '-D', id: 1 }]);
  });
});

describe('the slot', () => {
  const confirmed = async () => BigInt(await slot("confirmed_flush_lsn - '0/0'"));

  test('moves only with checkpoints, also while the table is quiet, and the source says what it holds', async () => {
    const reader = await following(PLAIN);
    const start = await confirmed();
    await after(reader, 'CREATE TABLE $t_other AS SELECT generate_series(1, 30000)');
    await vi.waitUntil(() => reader.source.retainedBytes!('')! > 1e6, 30_000);
    expect(await confirmed()).toBe(start);
    reader.commit();
    await vi.waitUntil(async () => (await confirmed()) === reader.position!.log!.lsn, 30_000);
    expect((await confirmed()) - start).toBeGreaterThan(1e6);
  });

  test('is refused once it has passed the checkpoint or has gone, and a copy that was made in time serves', async () => {
    const reader = await following(PLAIN);
    const saved = reader.position!;
    await after(reader, "SELECT pg_copy_logical_replication_slot('$t', '$t_copy')", 'UPDATE $t SET n = 2');
    reader.commit();
    await vi.waitUntil(async () => (await confirmed()) > saved.log!.lsn, 30_000);
    const latest = await stopped(reader);
    await expect(follow({}, saved).step()).rejects.toThrow(/has moved on.*old checkpoint or savepoint/);
    expect(await follow({ slot: `${table}_copy` }, saved).catchUp(server)).toEqual([{ _kind: '+U', id: 1, n: 2 }]);

    await run("SELECT pg_drop_replication_slot('$t')");
    await expect(follow({}, latest).step()).rejects.toThrow('does not exist');
    await run("SELECT pg_create_logical_replication_slot('$t', 'pgoutput')");
    await expect(follow({}, latest).step()).rejects.toThrow('has moved on');
  });

  test('is refused once the server has given it up, and made anew for a source that starts afresh', async () => {
    const position = await stopped(await following(PLAIN));
    const keep = (size: string) =>
      server.psql([`ALTER SYSTEM SET max_slot_wal_keep_size = ${size}`, 'SELECT pg_reload_conf()'], 'postgres');
    await keep('0');
    await vi.waitUntil(async () => {
      await server.psql(['SELECT pg_switch_wal()', 'CHECKPOINT'], 'postgres');
      return (await slot('wal_status')) === 'lost';
    }, 30_000);
    await keep('-1');
    await expect(follow({}, position).step()).rejects.toThrow('given up by the server');
    expect(await follow().catchUp(server)).toEqual([{ _kind: '+I', id: 1, n: 1 }]);
  });

  test('is not shared', async () => {
    await following(PLAIN);
    await expect(follow({ retryFor: '0s' }).step()).rejects.toThrow('each source needs its own');
  });

  test('waits for open transactions to be made, and says so', async () => {
    await run(PLAIN);
    await (await session()).query(`BEGIN; UPDATE ${table} SET n = 2`);
    // The server must give up before the client. A stall can outlast the gap, so the client's limit is compared and lifted.
    const gapsMs: number[] = [];
    const { query } = pg.Client.prototype;
    async function makeSlot(client, { query_timeout, ...config }) {
      const [{ setting }] = (await client.query("SELECT setting FROM pg_settings WHERE name = 'lock_timeout'")).rows;
      gapsMs.push(query_timeout - Number(setting));
      return query.call(client, config);
    }
    const spy = vi.spyOn(pg.Client.prototype, 'query').mockImplementation(function (...args) {
      return args[0].text?.startsWith('CREATE_REPLICATION_SLOT') ? makeSlot(this, args[0]) : query.apply(this, args);
    });
    onTestFinished(() => spy.mockRestore());
    await expect(follow({ timeout: '2s', retryFor: '0s' }).step()).rejects.toThrow(
      'once the open transactions have ended',
    );
    expect(gapsMs).toEqual([200]);
  });

  test.each([
    ['DROP TABLE $t; CREATE TABLE $t (id int PRIMARY KEY)', 'is not the table that the source has read'],
    ['ALTER PUBLICATION millrace_public_$t DROP TABLE $t', 'Changes may have been missed'],
  ])('is not followed in silence after %s', async (change, problem) => {
    const reader = await following(PLAIN);
    await run(change);
    await expect(reader.toEnd()).rejects.toThrow(problem);
  });

  test.each([
    ['ALTER PUBLICATION $t DROP TABLE $t', 'ALTER PUBLICATION $t ADD TABLE $t'],
    ['DROP PUBLICATION $t', 'CREATE PUBLICATION $t FOR TABLE $t'],
  ])('is not resumed in silence after %s, though that has been undone', async (leave, comeBack) => {
    const position = await stopped(await following(PLAIN, { publication: table }));
    await run(leave, 'UPDATE $t SET n = 2', comeBack);
    await expect(follow({}, position).catchUp(server)).rejects.toThrow('Changes may have been missed');
  });

  test("is not followed in silence after the table's schema has left the publication", async () => {
    const create = `CREATE SCHEMA $t; ${PLAIN.replaceAll('$t', '$t.t')}`;
    const asAdmin = (command: string) => server.psql(['\\connect shop', command.replaceAll('$t', table)], 'postgres');
    await run(create);
    await asAdmin('CREATE PUBLICATION $t FOR TABLES IN SCHEMA $t');
    const reader = await following('SELECT', { table: `${table}.t`, publication: table });
    await asAdmin('ALTER PUBLICATION $t DROP TABLES IN SCHEMA $t');
    await expect(reader.toEnd()).rejects.toThrow('Changes may have been missed');
  });
});

describe('what is not set up', () => {
  test.each([
    ['CREATE TABLE $t (id int UNIQUE)', {}, 'needs a primary key'],
    ['CREATE VIEW $t AS SELECT 1 AS id', {}, 'Follow the tables beneath it'],
    [PLAIN.replace('TABLE', 'UNLOGGED TABLE'), {}, 'SET LOGGED'],
    [`${PLAIN}; ALTER TABLE $t REPLICA IDENTITY NOTHING`, {}, 'REPLICA IDENTITY FULL'],
    [PLAIN, { columns: { n: 'int' } }, "Add 'id' to the columns"],
    [
      `${PLAIN}; CREATE PUBLICATION $t FOR TABLE $t WHERE (id > 1)`,
      { publication: '$t' },
      'does not have all the rows',
    ],
    [`${PLAIN}; CREATE PUBLICATION $t FOR TABLE $t (id)`, { publication: '$t' }, 'wanted columns'],
    [
      `${PLAIN}; CREATE PUBLICATION $t FOR TABLE $t WITH (publish = 'insert')`,
      { publication: '$t' },
      'leaves out some',
    ],
  ])('is refused, and leaves no slot or publication: %s', async (create, options: Options, advice) => {
    await run(create);
    await expect(follow({ ...options, ...(options.publication && { publication: table }) }).step()).rejects.toThrow(
      advice,
    );
    expect(await slot('1')).toBe('');
    expect(await run("SELECT 1 FROM pg_publication WHERE pubname = 'millrace_public_$t'")).toBe('');
  });

  test('a server that would take the source for a synchronous standby is refused', async () => {
    await run(PLAIN);
    await awaitStandby('*');
    await expect(follow({ timeout: '5s', retryFor: '0s' }).step()).rejects.toThrow('List the standbys by name');
  });

  test('a user is told each thing to ask for, and needs no more', async () => {
    await server.psql("CREATE USER guest PASSWORD 'guest-secret'", 'postgres');
    await run(PLAIN, 'GRANT SELECT ON $t TO guest');
    const url = `postgres://guest:guest-secret@${HOST}:${server.port}/shop`;
    await expect(follow({ url }).step()).rejects.toThrow('ALTER ROLE … REPLICATION');
    await server.psql('ALTER USER guest REPLICATION', 'postgres');
    const { message } = await follow({ url })
      .step()
      .catch((error) => error);
    await run(/CREATE PUBLICATION .*/.exec(message)![0], 'ALTER TABLE $t ENABLE ROW LEVEL SECURITY');
    await expect(follow({ url }).step()).rejects.toThrow('row-level security');
    await run('ALTER TABLE $t DISABLE ROW LEVEL SECURITY');
    expect(await follow({ url }).catchUp(server)).toHaveLength(1);
  });
});

describe('a URL', () => {
  const isTls = async (url: string) => (await read({ url, table: 'own_tls', retryFor: '0s' }).toEnd())[0]!.ssl;
  beforeAll(() => server.psql('CREATE VIEW own_tls AS SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()'));

  test('has the sslmode of psql, with a private certificate', async () => {
    const modes = ['disable', 'allow', 'prefer', 'require', `verify-ca&sslrootcert=${server.certificate}`];
    const found = await Promise.all(modes.map((mode) => isTls(`${server.url}?sslmode=${mode}`)));
    expect(found).toEqual([false, false, true, true, true]);
    await expect(isTls(`${server.url}?sslmode=verify-full`)).rejects.toThrow(/self.signed.*sslrootcert/);
    await expect(isTls(`${server.url}?sslmode=require&sslrootcert=system`)).rejects.toThrow(/self.signed/);
    expect(() => read({ url: `${server.url}?sslmode=requir` })).toThrow('unknown sslmode');
  });

  test('with no TLS settings uses TLS where the server demands it', async () => {
    await server.psql("CREATE USER secure PASSWORD 'secure-secret' IN ROLE writer", 'postgres');
    const path = join(server.folder, 'data/pg_hba.conf');
    writeFileSync(path, `hostnossl all secure all reject\n${readFileSync(path, 'utf8')}`);
    await server.psql('SELECT pg_reload_conf()', 'postgres');
    await vi.waitUntil(() => isTls(`postgres://secure:secure-secret@${HOST}:${server.port}/shop`), 30_000);
  });

  test('keeps a plus in the password of its parameters', async () => {
    await server.psql("CREATE USER plus PASSWORD 'a+b c' IN ROLE writer", 'postgres');
    expect(await isTls(`postgres://${HOST}:${server.port}/shop?user=plus&password=a+b%20c`)).toBe(false);
  });

  test('may name several hosts, a socket, or all in parameters', async () => {
    const [closed] = await freePorts(1);
    const several = server.url.replace('@127', `@${HOST}:${closed},127`);
    const urls = [
      `${several}?target_session_attrs=read-write`,
      `postgresql://writer@${encodeURIComponent(server.folder)}:${server.port}/shop?sslmode=require`,
      `postgresql://?host=${server.folder}&port=${server.port}&dbname=shop&user=writer`,
    ];
    for (const url of urls) expect(await isTls(url)).toBe(false);
    await expect(isTls(`${several}?target_session_attrs=standby`)).rejects.toThrow('target_session_attrs');
  });
});

describe('a lookup', () => {
  const PRICES = `CREATE TABLE $t (shop text, id bigint, cents int, PRIMARY KEY (shop, id));
    INSERT INTO $t SELECT 'it''s \\', n, n FROM generate_series(1, 1000) n`;
  const SHOP = "it's \\";
  const lookup = (options = {}) =>
    postgresLookup({ url: server.url, table, key: ['shop', 'id'], columns: { id: 'int', cents: 'int' }, ...options });

  test('answers many calls at once, each with its own row or none', async () => {
    await run(PRICES);
    const prices = lookup();
    const ids = Array.from({ length: 3000 }, (_, i) => i % 1500);
    const found = await Promise.all(ids.map((id) => prices.get(SHOP, id)));
    expect(found).toEqual(ids.map((id) => (id >= 1 && id <= 1000 ? { id, cents: id } : undefined)));
    expect(found[1]).not.toBe(found[1501]);
    expectTypeOf(found[0]).toEqualTypeOf<{ id: number; cents: number } | undefined>();
    expect([await prices.get(SHOP, null), await prices.get('\0', 1), await prices.get(SHOP, 1.5)]).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
    await expect(postgresLookup({ url: server.url, table, key: ['shop'] }).get(SHOP)).rejects.toThrow('Several rows');
  });

  test.each([
    ['inet', '10.0.0.1', 'nonsense'],
    ['$t_even', 2, 3],
    ['numeric(8, 2)', 1.5, 1.504],
  ])(
    'finds no row for a value that a column of %s cannot hold, and still answers the other calls',
    async (type, id, bad) => {
      await run(`CREATE DOMAIN $t_even AS int NOT NULL CHECK (VALUE % 2 = 0);
      CREATE TABLE $t (id ${type} PRIMARY KEY, cents int); INSERT INTO $t VALUES ('${id}', 5)`);
      const prices = postgresLookup({ url: server.url, table, key: ['id'], columns: { cents: 'int' } });
      const found = await Promise.all([bad, id, true].map((key) => prices.get(key)));
      expect(found).toEqual([undefined, { cents: 5 }, undefined]);
    },
  );

  test('keeps answers for their time, and within its size', async () => {
    await run(PRICES);
    const all = [{ cacheFor: '1h' }, { cacheFor: '0s' }, { cacheFor: '1ms' }, { cacheFor: '1h', cacheBytes: 5000 }].map(
      lookup,
    );
    for (const prices of all) await Promise.all(Array.from({ length: 100 }, (_, id) => prices.get(SHOP, id)));
    await run('UPDATE $t SET cents = -1', `INSERT INTO $t VALUES ('it''s \\', 0, -1)`);
    const cents = (id: number) => Promise.all(all.map(async (prices) => (await prices.get(SHOP, id))?.cents));
    expect([await cents(0), await cents(1)]).toEqual([
      [undefined, -1, -1, -1],
      [1, -1, -1, -1],
    ]);
  });

  test('connects again', async () => {
    await run(PRICES);
    const prices = lookup({ url: `${server.url}?application_name=${table}` });
    await prices.get(SHOP, 1);
    await run("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = '$t'");
    expect(await prices.get(SHOP, 2)).toEqual({ id: 2, cents: 2 });
  });
});

describe('a script', () => {
  const jdbc = (more = '') =>
    `WITH ('connector' = 'jdbc', 'url' = 'jdbc:${server.url}', 'table-name' = '${table}' ${more})`;

  test('reads a jdbc table in every type', async () => {
    await run(`CREATE TABLE $t (id bigint, ok bool, price numeric, d date, c time, at timestamptz, ns int[], doc jsonb, raw bytea);
      INSERT INTO $t VALUES (9007199254740993, true, 1.5, '2024-01-31', '10:30', '2024-01-31 10:00:00.5Z', '{1,NULL}', '{"k": 1}', 'ab')`);
    const script = `CREATE TABLE t (id BIGINT, ok BOOLEAN, price DECIMAL(5, 2), d DATE, c TIME, \`at\` TIMESTAMP(3),
        ns ARRAY<INT>, doc MAP<STRING, INT>, raw BYTES) ${jdbc()};
      SELECT CAST(id AS STRING) AS id, ok, CAST(price AS STRING) AS price, d, c, \`at\`, ns, doc['k'] AS k, raw FROM t`;
    expect(rows((await sql(folderWith(), [script]).succeeded()).stdout)).toEqual([
      {
        id: '9007199254740993',
        ok: true,
        price: '1.50',
        d: '2024-01-31',
        c: '10:30:00',
        at: '2024-01-31 10:00:00.500',
        ns: [1, null],
        k: 1,
        raw: 'YWI=',
      },
    ]);
  });

  test('asks a jdbc table by its key in a lookup join', async () => {
    // A scan would meet the row that is no INT.
    await run("CREATE TABLE $t (id int PRIMARY KEY, n text); INSERT INTO $t VALUES (1, '10'), (2, '20'), (9, 'x')");
    const script = `CREATE TABLE t (id INT, n INT, PRIMARY KEY (id) NOT ENFORCED) ${jdbc(", 'lookup.cache.ttl' = '1 min'")};
      CREATE TABLE o (id INT, note STRING, seen AS PROCTIME()) WITH ('connector' = 'filesystem', 'path' = 'o.json', 'format' = 'json');
      SELECT o.id, t.n FROM o LEFT JOIN t FOR SYSTEM_TIME AS OF o.seen ON o.id = t.id AND t.n < 15`;
    const folder = folderWith({ 'o.json': '{"id":1}\n{"id":2}\n{"id":3}\n{}\n' });
    expect(rows((await sql(folder, [script]).succeeded()).stdout)).toEqual([
      { id: 1, n: 10 },
      ...[2, 3, null].map((id) => ({ id, n: null })),
    ]);
  });

  test('that needs the times of a postgres-cdc table is told to log whole rows, before a deletion lacks one', async () => {
    await run('CREATE TABLE $t (id int PRIMARY KEY, since timestamp)');
    const script = `CREATE TABLE t (id INT, since TIMESTAMP(3), WATERMARK FOR since AS since, PRIMARY KEY (id) NOT ENFORCED)
      WITH ('connector' = 'postgres-cdc', 'hostname' = '${HOST}', 'port' = '${server.port}', 'database-name' = 'shop',
        'username' = 'writer', 'password' = '${PASSWORD}', 'table-name' = '${table}', 'slot.name' = '${table}');
      CREATE TABLE o (id INT, seen TIMESTAMP(3), WATERMARK FOR seen AS seen)
      WITH ('connector' = 'filesystem', 'path' = 'o.json', 'format' = 'json');
      SELECT o.id FROM o JOIN t FOR SYSTEM_TIME AS OF o.seen ON o.id = t.id`;
    const { stderr } = await sql(folderWith({ 'o.json': '' }), [script]).ended;
    expect(stderr).toMatch(/time of a deleted row.*REPLICA IDENTITY FULL/);
  });

  test('of the manual keeps totals of a postgres-cdc table', async () => {
    await run(`CREATE TABLE payments (id bigint PRIMARY KEY, shop text, cents int);
      CREATE TABLE paid (shop text PRIMARY KEY, cents bigint); INSERT INTO payments VALUES (1, 'a', 5), (2, 'b', 7), (3, 'a', 1)`);
    const env = { PGHOST: HOST, PGPORT: `${server.port}`, DATABASE_PASSWORD: PASSWORD };
    const folder = folderWith({ 'job.sql': samplesOf()['postgres-cdc.sql']! });
    const child = sql(folder, ['job.sql', '--dir', 'state', '--checkpoint', '50ms'], env);
    const shows = (text: string) =>
      Promise.race([
        child.succeeded(),
        vi.waitFor(async () => expect(await run('TABLE paid ORDER BY 1')).toBe(text), 60_000),
      ]);
    await shows('a|6\nb|7\n');
    await run('DELETE FROM payments WHERE id = 2', "UPDATE payments SET shop = 'c' WHERE id = 1");
    await shows('a|1\nc|5\n');
  });
});

function statementsOfPage(): string[] {
  const page = readFileSync(join(ROOT, 'docs/reading-postgres.md'), 'utf8');
  return [...page.matchAll(/```sql\n(.*?)```/gs)].map(([, text]) => text!);
}

test('the samples of its page run, on the table that the page creates', async () => {
  await server.psql(statementsOfPage()[0]!);
  expect(await faultsOf(blocksIn('docs/reading-postgres.md'), { DATABASE_URL: server.url })).toEqual([]);
});
