import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { inspect } from 'node:util';
import fc from 'fast-check';
import { type PostgresOptions, postgres, postgresSource } from 'millrace/postgres';
import { afterAll, afterEach, beforeAll, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { decimal } from '../../../src/connectors/sql/decimal.js';
import { TIMESTAMP } from '../../../src/connectors/sql/times.js';
import { Child, folderWith, ROOT } from '../../harness/child.js';
import { blocksIn, faultsOf } from '../../project/samples.js';
import { CAMPAIGN_TIMEOUT, campaign } from './campaign.js';
import { freePorts, HOST } from './ports.js';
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
import { Reader } from './postgres-reader.js';
import { PASSWORD, PostgresServer } from './postgres-server.js';

const server = new PostgresServer();
let abort: AbortController;
beforeAll(async () => {
  await server.create();
  // The operators of `citext` are off the search path, as hosted databases have them.
  await server.psql(`CREATE SCHEMA extensions; CREATE EXTENSION citext SCHEMA extensions;
    CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
    CREATE DOMAIN whole_second AS timestamptz(0); CREATE DOMAIN recent AS whole_second CHECK (VALUE > '2000-01-01');
    CREATE TYPE size AS ENUM ('s', 'm'); CREATE DOMAIN shirt AS size`);
});
afterAll(() => server.remove());
beforeEach(() => {
  abort = new AbortController();
});
afterEach(() => abort.abort());

const PATIENT = { timeout: 30_000, interval: 20 };
const sink = (options: Partial<PostgresOptions<Values>>) => postgres({ url: server.url, table: 'any', ...options });
const start = (options: Partial<PostgresOptions<Values>>, from?: Start) =>
  Attempt.start(sink(options), abort.signal, from);
const sessions = async (condition: string = 'true'): Promise<number> =>
  Number(
    await server.psql(`SELECT count(*) FROM pg_stat_activity WHERE application_name = 'millrace' AND ${condition}`),
  );

const bench: Bench = {
  sink,
  signal: () => abort.signal,
  generated: 'STORED',
  run: (sql) => server.psql(sql),
  rows: (query) => server.rows(query),
};
testSqlSink(bench);

const AT = Date.UTC(2026, 0, 31, 12, 0, 20);
testKeySpellings(bench, [
  ['timestamp(0)', AT + 123, AT - 400, AT + 600],
  ['timestamptz(2)', AT + 123, AT + 120, AT + 126],
  ['timestamptz', '2026-01-31T12:00:20.0000004Z', AT, AT + 1],
  ['recent', AT + 123, AT, AT + 600],
  ['timestamp(0)[]', [AT + 123], [AT], [AT + 600]],
  ['time(0)', '12:00:20.123', '12:00:20', '12:00:21'],
  ['interval(0)', '1 day 0.2 seconds', '24 hours', '25 hours'],
  ['interval hour', '90 minutes', '1 hour', '2 hours'],
  ['numeric', '1.0', 1, 2],
  ['numeric(5,2)', 1.004, '0.995', 1.005],
  ['real', 0.1, 0.100000001, 0.2],
  ['char(3)', 'a', 'a ', 'b'],
  ['date', '2026-01-31', new Date('2026-01-31'), '2026-02-01'],
  ['extensions.citext', 'Ann', 'ANN', 'Bob'],
  ['text COLLATE caseless', 'Ann', 'ANN', 'Bob'],
  ['jsonb', { a: 1, b: 2 }, { b: 2, a: 1 }, { a: 2 }],
  ['inet', '::1', '0::1/128', '::2'],
  ['bit(3)', '101', 'b101', '100'],
  ['shirt', 's', 's', 'm'],
]);

const deleting = (table: string) => ({ table, key: ['k'], deleteIf: ({ isGone }: Values) => isGone === true });

test("keys are equal by their index's collation, and a row keeps the spelling that made it", async () => {
  await server.psql('CREATE TABLE mails (k text, n integer); CREATE UNIQUE INDEX ON mails (k COLLATE caseless)');
  const attempt = await start(deleting('mails'));
  await attempt.write({ k: 'Ann', n: 1 }, { k: 'ANN', n: 2 }, { k: 'Bob', n: 3 });
  await attempt.write({ k: 'bob', isGone: true });
  expect(await server.rows('SELECT * FROM mails')).toEqual([{ k: 'Ann', n: 2 }]);
});

test('a key that is too long deletes no row whose key is its beginning', async () => {
  await server.psql(`CREATE TABLE cut_text (k varchar(9) PRIMARY KEY); INSERT INTO cut_text VALUES ('10');
    CREATE TABLE cut_bits (k varbit(9) PRIMARY KEY); INSERT INTO cut_bits VALUES ('10')`);
  for (const [table, type] of Object.entries({ cut_text: 'varchar', cut_bits: 'varbit' })) {
    const from = await (await start(deleting(table))).prepare({ k: '101', isGone: true });
    await server.psql(`ALTER TABLE ${table} ALTER k TYPE ${type}(2)`);
    await start(deleting(table), from);
    expect(await server.rows(`SELECT k FROM ${table}`)).toEqual([{ k: '10' }]);
  }
});

test('a delete finds a key whose column has lost digits while the job ran', async () => {
  await server.psql('CREATE TABLE coarser (k timestamp PRIMARY KEY)');
  const attempt = await start(deleting('coarser'));
  await attempt.write({ k: AT + 123 });
  await server.psql('ALTER TABLE coarser ALTER k TYPE timestamp(0)');
  await attempt.write({ k: AT + 123, isGone: true });
  expect(await server.rows('SELECT k FROM coarser')).toEqual([]);
});

test('text that the server would cut short without an error is a reject', async () => {
  await server.psql('CREATE TABLE internal (label name, letter "char")');
  const attempt = await start({ table: 'internal' });
  for (const misfit of [{ label: 'é'.repeat(32) }, { letter: 'ab' }, { letter: 'é' }]) {
    expect(attempt.sink.route!(misfit)).toMatch(`column '${Object.keys(misfit)[0]}'`);
  }
  const fitting = { label: 'a'.repeat(63), letter: 'a' };
  await attempt.write(fitting);
  expect(await server.rows('SELECT * FROM internal')).toEqual([fitting]);
});

test('a delete that row security holds back stops the job, until a policy allows it', async () => {
  await server.psql(`CREATE TABLE guarded (k integer PRIMARY KEY); INSERT INTO guarded VALUES (1), (2);
    ALTER TABLE guarded ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
    CREATE POLICY reading ON guarded FOR SELECT USING (true)`);
  const attempt = await start(deleting('guarded'));
  const from = await attempt.prepare({ k: 1, isGone: true }, { k: 3, isGone: true });
  await expect(attempt.commit(from.prepared)).rejects.toThrow(/Row security.*"guarded".*policy FOR DELETE/);
  await server.psql('CREATE POLICY deleting ON guarded FOR DELETE USING (true)');
  await start(deleting('guarded'), from);
  expect(await server.rows('SELECT k FROM guarded')).toEqual([{ k: 2 }]);
});

test.each([
  ['a table', 'frail1', 'frail1', 'CREATE UNLOGGED TABLE frail1 (id integer)'],
  [
    'a partition of a partition',
    'frail2',
    'leaf',
    `CREATE TABLE frail2 (id integer) PARTITION BY LIST (id);
     CREATE TABLE branch PARTITION OF frail2 DEFAULT PARTITION BY LIST (id);
     CREATE UNLOGGED TABLE leaf PARTITION OF branch DEFAULT`,
  ],
  [
    "a view's table",
    'frail3',
    'beneath',
    'CREATE UNLOGGED TABLE beneath (id integer); CREATE VIEW frail3 AS SELECT * FROM beneath',
  ],
  [
    'the table of markers',
    'frail4.t',
    'frail4.millrace_commits',
    `CREATE SCHEMA frail4; CREATE TABLE frail4.t (id integer);
     CREATE UNLOGGED TABLE frail4.millrace_commits (LIKE millrace_commits INCLUDING ALL)`,
  ],
])('%s that is unlogged is refused at the start, with the statement that mends it', async (_, table, unlogged, sql) => {
  await server.psql('CREATE TABLE IF NOT EXISTS logged (id integer)');
  await start({ table: 'logged' });
  await server.psql(sql);
  const error = await start({ table }).catch((thrown) => thrown);
  expect(error.message).toMatch(new RegExp(`${unlogged} is unlogged`));
  expect(error.cause).toBeUndefined();
  await server.psql(/ALTER TABLE .* SET LOGGED/.exec(error.message)![0]);
  await (await start({ table })).write({ id: 1 });
  expect(await server.rows(`SELECT id FROM ${table}`)).toEqual(ids(1));
});

test('a table that is made unlogged while the job runs gets no more rows until it is logged', async () => {
  await server.psql('CREATE TABLE turned (id integer)');
  const attempt = await start({ table: 'turned' });
  await attempt.write({ id: 1 });
  await server.psql('ALTER TABLE turned SET UNLOGGED');
  const from = await attempt.prepare({ id: 2 });
  await expect(attempt.commit(from.prepared)).rejects.toThrow('turned is unlogged');
  expect(await server.rows('SELECT id FROM turned')).toEqual(ids(1));
  await server.psql('ALTER TABLE turned SET LOGGED');
  await start({ table: 'turned' }, from);
  expect(await server.rows('SELECT id FROM turned ORDER BY id')).toEqual(ids(1, 2));
});

test("another session's temporary table is refused", async () => {
  const owner = new Child(ROOT, server.psqlCommand());
  onTestFinished(() => void owner.process.stdin.end());
  owner.process.stdin.write("CREATE TEMPORARY TABLE fleeting (id integer); SELECT 'made';\n");
  await owner.printed('stdout', 'made');
  const table = (await server.psql("SELECT oid::regclass FROM pg_class WHERE relname = 'fleeting'")).trim();
  // Only a superuser may look into that schema.
  const url = `postgres://postgres@/shop?host=${server.folder}&port=${server.port}`;
  await expect(start({ url, table })).rejects.toThrow('fleeting is temporary');
});

test('a foreign table is refused, but as a partition only once a row goes to it', async () => {
  const [psql, ...flags] = server.psqlCommand('postgres');
  const options = `host '${server.folder}', port '${server.port}', dbname 'shop'`;
  execFileSync(psql!, flags, {
    input: `CREATE EXTENSION postgres_fdw; CREATE SERVER far FOREIGN DATA WRAPPER postgres_fdw OPTIONS (${options});
      CREATE USER MAPPING FOR writer SERVER far OPTIONS (password_required 'false');
      GRANT USAGE ON FOREIGN SERVER far TO writer`,
  });
  await server.psql(`CREATE TABLE remote (id integer); CREATE TABLE spread (id integer) PARTITION BY LIST (id);
    CREATE TABLE near PARTITION OF spread DEFAULT;
    CREATE FOREIGN TABLE archive PARTITION OF spread FOR VALUES IN (2) SERVER far OPTIONS (table_name 'remote')`);
  const attempt = await start({ table: 'spread' });
  await attempt.write({ id: 1 });
  await expect(attempt.write({ id: 2 })).rejects.toThrow('archive is a foreign table');
  expect(await server.rows('SELECT id FROM spread')).toEqual(ids(1));
  await expect(start({ table: 'archive' })).rejects.toThrow('archive is a foreign table');
});

test('a commit waits for the disk even where synchronous_commit is off', async () => {
  await server.psql("CREATE TABLE synced (id integer, setting text DEFAULT current_setting('synchronous_commit'))");
  await (await start({ table: 'synced', url: `${server.url}?options=-c%20synchronous_commit%3Doff` })).write({ id: 1 });
  expect(await server.rows('SELECT setting FROM synced')).toEqual([{ setting: 'on' }]);
});

test('each type arrives as psql expects it', async () => {
  await server.psql(`CREATE TYPE mood AS ENUM ('ok', 'it''s');
    CREATE DOMAIN code AS varchar(3) NOT NULL DEFAULT 'abc'; CREATE DOMAIN codes AS code[];
    CREATE TABLE types (id integer GENERATED ALWAYS AS IDENTITY, big bigint, exact numeric, hundreds numeric(3,-2),
      wide float8, narrow real, zoned timestamptz, bare timestamp, day date, doc jsonb, loose json, raw bytea, token uuid,
      texts text[], blobs bytea[], times timestamptz[], mood mood, code code, codes codes, padded char(3), net inet)`);
  const attempt = await start({ table: 'types' });
  const record = {
    big: -(2n ** 63n),
    exact: '12345678901234567890.1234567890',
    hundreds: 1250,
    wide: -Infinity,
    narrow: 0.1,
    zoned: '2026-01-31T08:00:00.123456+08:00',
    bare: 1769817600001,
    day: new Date('2026-01-31'),
    doc: { n: 2n ** 60n, list: [null] },
    loose: 'a\0',
    raw: Uint8Array.of(9, 0, 255).subarray(1),
    token: 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11',
    texts: ['NULL', null, 'a,"b"\\{', ''],
    blobs: [Uint8Array.of(1)],
    times: [0],
    mood: "it's",
    code: '😀😀😀',
    codes: ['a'],
    padded: 'ab',
    net: '10.0.0.1/8',
  };
  // Rows that differ in their columns go by INSERT, and the next by COPY.
  await attempt.write(record, { big: null, texts: [] });
  await attempt.write(record);
  await attempt.write({ big: null, texts: [] });
  const [full, empty, ...copied] = await server.rows<Values>(
    'SELECT *, big::text AS big, exact::text AS exact, doc::text AS doc FROM types ORDER BY id',
  );
  expect(full).toEqual({
    id: 1,
    big: '-9223372036854775808',
    exact: '12345678901234567890.1234567890',
    hundreds: 1300,
    wide: '-Infinity',
    narrow: 0.1,
    zoned: '2026-01-31T00:00:00.123456+00:00',
    bare: '2026-01-31T00:00:00.001',
    day: '2026-01-31',
    doc: '{"n": 1152921504606846976, "list": [null]}',
    loose: 'a\0',
    raw: '\\x00ff',
    token: 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11',
    texts: ['NULL', null, 'a,"b"\\{', ''],
    blobs: ['\\x01'],
    times: ['1970-01-01T00:00:00+00:00'],
    mood: "it's",
    code: '😀😀😀',
    codes: ['a'],
    padded: 'ab ',
    net: '10.0.0.1/8',
  });
  expect(empty).toMatchObject({ id: 2, big: null, texts: [], code: 'abc', codes: null });
  expect(copied).toEqual([
    { ...full, id: 3 },
    { ...empty, id: 4 },
  ]);
  const misfits = [{ id: 1 }, { texts: ['\0'] }, { doc: ['\0'] }, { mood: 'sad' }, { code: 'abcd' }, { code: null }];
  for (const misfit of [...misfits, { codes: ['abcd'] }, { padded: 'abcd' }]) {
    expect(attempt.sink.route!(misfit)).toMatch(`column '${Object.keys(misfit)[0]}'`);
  }
});

test.each([
  ['INSERT', {}],
  ['COPY', { parent: null, net: null, note: null }],
])(
  'by %s, a deferred constraint, a trigger, bad text and a shrunk column each refuse just their row',
  async (_, nulls) => {
    await server.psql(`CREATE TABLE strict (id integer PRIMARY KEY, parent integer REFERENCES strict INITIALLY DEFERRED,
      net inet, note varchar(9));
    CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no fours'; END $$;
    CREATE TRIGGER fours BEFORE INSERT ON strict FOR EACH ROW WHEN (NEW.id = 4) EXECUTE FUNCTION refuse()`);
    onTestFinished(async () => {
      await server.psql(
        "DROP TABLE strict; DROP FUNCTION refuse; DELETE FROM millrace_refused WHERE target LIKE '%strict%'",
      );
    });
    const options = { table: 'strict', onRefusal: 'set-aside' } as const;
    const records = [
      { id: 1 },
      { id: 2, parent: 9 },
      { id: 3, net: 'x' },
      { id: 4 },
      { id: 5, note: 'long' },
      { id: 6 },
    ];
    const from = await (await start(options)).prepare(...records.map((record) => ({ ...nulls, ...record })));
    await server.psql('ALTER TABLE strict ALTER note TYPE varchar(2)');
    await start(options, from);
    expect(await server.rows('SELECT id FROM strict ORDER BY id')).toEqual(ids(1, 6));
    expect(
      await server.psql("SELECT reason FROM millrace_refused WHERE target LIKE '%strict%' ORDER BY cells"),
    ).toMatch(/^.*foreign key.*\n.*type inet.*\nno fours\n.*too long.*\n$/);
  },
);

test('what a row alone gets wrong is found before the checkpoint holds it', async () => {
  await server.psql(`CREATE DOMAIN positive AS integer CHECK (VALUE > 0);
    CREATE TABLE vetted (id integer PRIMARY KEY, cells integer, high integer DEFAULT 99, counts positive[], net inet,
      CONSTRAINT ordered CHECK (cells <= high));
    CREATE TABLE mending (id integer CHECK (id > 0));
    CREATE FUNCTION mend() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.id = abs(NEW.id); RETURN NEW; END $$;
    CREATE TRIGGER mend BEFORE INSERT ON mending FOR EACH ROW EXECUTE FUNCTION mend()`);
  const attempt = await start({ table: 'vetted', key: ['id'], deleteIf: ({ id }) => id === 0 });
  const fine = { id: 1, cells: 1, high: null, counts: [1], net: '::1' };
  const faults = { ordered: { cells: 2, high: 1 }, positive: { counts: [0] }, inet: { net: 'x' } };
  for (const [reason, fault] of Object.entries(faults)) {
    await expect(attempt.prepare(fine, fine, { ...fine, id: 7, ...fault }, fine)).rejects.toThrow(
      new RegExp(`would refuse a row.*${reason}.*record: { id: '7'`, 's'),
    );
  }
  await attempt.write(fine, { id: 2, cells: 5 }, { id: 0, net: 'x' });
  expect(await server.rows('SELECT id FROM vetted ORDER BY id')).toEqual(ids(1, 2));
  await (await start({ table: 'mending' })).write({ id: -1 });
  expect(await server.rows('SELECT id FROM mending')).toEqual(ids(1));
});

test('keys that only the server knows to be equal end as the last of them', async () => {
  await server.psql('CREATE TABLE equal (amount numeric, n integer, UNIQUE (amount) INCLUDE (n))');
  await (await start({ table: 'equal', key: ['amount'] })).write({ amount: '1.0', n: 1 }, { amount: '1.00', n: 2 });
  expect(await server.rows('SELECT n FROM equal')).toEqual([{ n: 2 }]);
});

test('the binary format of COPY stores what INSERT does', async () => {
  await server.psql(`CREATE TABLE by_binary (id serial, small smallint, whole integer, big bigint, wide float8,
      zoned timestamptz, bare timestamp(1), note text, short varchar(9), padded char(9), doc jsonb, loose json,
      size size, yes boolean, unsent text DEFAULT 'd');
    CREATE TABLE by_insert (LIKE by_binary INCLUDING DEFAULTS); CREATE VIEW inserted AS TABLE by_insert;
    CREATE TABLE statements (text text);
    CREATE FUNCTION noted() RETURNS trigger LANGUAGE plpgsql
      AS 'BEGIN INSERT INTO statements VALUES (current_query()); RETURN NULL; END';
    CREATE TRIGGER noted AFTER INSERT ON by_binary EXECUTE FUNCTION noted()`);
  const textOf = (maxLength: number) => fc.string({ unit: fc.constantFrom(...'a\\\t\n"é😀'), maxLength, size: 'max' });
  const time = fc.integer({ min: 0, max: Date.UTC(9999, 11, 31) });
  const fields = {
    small: fc.integer({ min: -32768, max: 32767 }),
    whole: fc.integer(),
    big: fc.oneof(fc.integer(), fc.maxSafeInteger()),
    wide: fc.oneof(fc.integer(), fc.double({ noNaN: true, noDefaultInfinity: true })),
    zoned: fc.oneof(
      time,
      time.map((ms) => new Date(ms)),
    ),
    bare: fc.oneof(
      time,
      fc.nat(100).map((n) => n * 50),
    ),
    note: textOf(200),
    short: textOf(9),
    padded: textOf(9),
    doc: fc.array(textOf(30)),
    loose: textOf(9),
    size: fc.constantFrom('s', 'm'),
    yes: fc.boolean(),
  };
  const nullable = Object.entries(fields).map(([name, values]) => [name, fc.option<unknown>(values)]);
  const records = fc.sample(fc.record<Values>(Object.fromEntries(nullable)), { seed: 1, numRuns: 500 });
  for (const table of ['by_binary', 'inserted']) await (await start({ table })).write(...records);
  const stored = (table: string) => server.rows(`SELECT to_json(t)::text AS row FROM ${table} t ORDER BY id`);
  await server.psql('UPDATE by_insert SET id = id - 500');
  expect(await stored('by_binary')).toHaveLength(500);
  expect(await stored('by_binary')).toEqual(await stored('by_insert'));
  expect(await server.psql('TABLE statements')).toMatch(/^COPY .* \(FORMAT binary\)\n$/);
});

test('a column whose type changes while a commit waits for it gets the same number', async () => {
  await server.psql('CREATE TABLE retyped (n bigint)');
  const attempt = await start({ table: 'retyped' });
  const altering = new Child(ROOT, server.psqlCommand());
  altering.process.stdin.write("BEGIN; ALTER TABLE retyped ALTER n TYPE float8; SELECT 'altered';\n");
  await altering.printed('stdout', 'altered');
  const written = attempt.write({ n: 7 });
  await vi.waitUntil(async () => (await sessions("wait_event_type = 'Lock'")) === 1, PATIENT);
  altering.process.stdin.end('COMMIT;\n');
  await written;
  expect(await server.rows('TABLE retyped')).toEqual([{ n: 7 }]);
});

test('a user who may insert into only some columns can append', async () => {
  await server.psql(`CREATE TABLE granted (id integer, secret text);
    REVOKE ALL ON granted FROM writer; GRANT SELECT, INSERT (id) ON granted TO writer`);
  await (await start({ table: 'granted' })).write(...ids(1));
  expect(await server.rows('SELECT id FROM granted')).toEqual(ids(1));
});

test('a number is spelled as its text is, and a time as its Date is', () => {
  const number = fc.oneof(
    fc.double(),
    fc.tuple(fc.integer(), fc.nat(9)).map(([units, scale]) => units / 10 ** scale),
  );
  const decimals = fc.property(number, fc.integer({ min: 1, max: 20 }), fc.nat(8), (value, precision, scale) => {
    const { spell } = decimal(precision, scale);
    expect(spell(value)).toBe(spell(String(value)));
  });
  fc.assert(decimals, { seed: 1, numRuns: 2000 });
  const dates = fc.date({ min: new Date('0001-01-01'), max: new Date('9999-12-30'), noInvalidDate: true });
  const times = fc.property(dates, fc.nat(70_000), (date, laterMs) => {
    for (const ms of [+date, +date + laterMs]) {
      const text = new Date(ms).toISOString();
      expect([TIMESTAMP.spell(ms), TIMESTAMP.spell(text)]).toEqual([text, text]);
    }
  });
  fc.assert(times, { seed: 1, numRuns: 500 });
});

test('a partial or deferrable index is not one to upsert by', async () => {
  await server.psql(
    'CREATE TABLE weak (a integer UNIQUE DEFERRABLE, b integer); CREATE UNIQUE INDEX ON weak (b) WHERE a > 0',
  );
  for (const key of ['a', 'b']) await expect(start({ table: 'weak', key: [key] })).rejects.toThrow('no primary key');
});

test.each([0, 1])('a repeat waits for a commit that is still running, with %i before it', async (earlier) => {
  const table = `raced${earlier}`;
  await server.psql(`CREATE TABLE ${table} (id integer)`);
  const first = await start({ table });
  if (earlier > 0) await first.write({ id: 0 });
  const from = await first.prepare(...ids(1, 2));
  const blocker = new Child(ROOT, server.psqlCommand());
  blocker.process.stdin.write(`BEGIN; LOCK ${table}; SELECT 'locked';\n`);
  await blocker.printed('stdout', 'locked');
  const commits: Promise<unknown>[] = [first.commit(from.prepared)];
  await vi.waitUntil(async () => (await sessions("wait_event_type = 'Lock'")) === 1, PATIENT);
  commits.push(start({ table }, from));
  await vi.waitUntil(async () => (await sessions("wait_event_type = 'Lock'")) === 2, PATIENT);
  blocker.process.stdin.end();
  await Promise.all(commits);
  expect(await server.rows(`SELECT id FROM ${table} WHERE id > 0 ORDER BY id`)).toEqual(ids(1, 2));
});

test('a connection that was cut is made again, and none is left when the job ends', async () => {
  await server.psql('CREATE TABLE cut (id integer)');
  const attempt = await start({ table: 'cut' });
  await attempt.write({ id: 1 });
  await server.psql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'millrace'");
  await attempt.write({ id: 2 });
  expect(await server.rows('SELECT id FROM cut ORDER BY id')).toEqual(ids(1, 2));
  expect(await sessions()).toBeGreaterThan(0);
  abort.abort();
  await vi.waitUntil(async () => (await sessions()) === 0, PATIENT);
});

test('a server that is away or silent ends in an error that restarts the job', async () => {
  const silent = createServer((socket) => socket.on('error', () => {}).resume()).listen(0, HOST);
  onTestFinished(() => void silent.close());
  await once(silent, 'listening');
  for (const port of [(await freePorts(1))[0], (silent.address() as AddressInfo).port]) {
    const url = server.url.replace(`:${server.port}`, `:${port}`);
    const error = await start({ url, retryFor: '50ms', timeout: '50ms' }).catch((thrown) => thrown);
    expect(error.message).toContain(`PostgreSQL at ${HOST}:${port} has been failing for 50 ms`);
    expect(error.cause).toBeDefined();
    expect(inspect(error)).not.toContain('w0rd');
  }
});

test('a wrong password or database fails at once, and no secret is shown', async () => {
  const error = await start({ url: server.url.replace('w0rd', 'w0rd2') }).catch((thrown) => thrown);
  expect(error.message).toContain('Check the user and password');
  expect(error.cause).toBeUndefined();
  const shown = inspect([error, sink({ tls: { key: 'w0rd' } })], { depth: Infinity, showHidden: true });
  expect(shown).not.toContain('w0rd');
  await expect(start({ url: `${server.url}s` })).rejects.toThrow('Create the database');
  for (const password of [PASSWORD, '1/w0rd', '1?w0rd', '1#w0rd', 'w0rd%']) {
    expect(() => sink({ url: `postgres://writer:${password}@${HOST}/shop` })).toThrow(/^(?!.*w0rd).*percent-encoded/);
  }
});

test('a user who may not create tables is told what to ask for, and needs no more than that', async () => {
  await server.psql("CREATE USER guest PASSWORD 'guest-secret'", 'postgres');
  await server.psql(`CREATE SCHEMA locked; CREATE TABLE locked.t (id integer);
    GRANT USAGE ON SCHEMA locked TO guest; GRANT INSERT ON locked.t TO guest`);
  const options = { url: `postgres://guest:guest-secret@${HOST}:${server.port}/shop`, table: 'locked.t' };
  const { message } = await start(options).catch((thrown) => thrown);
  await server.psql([
    /CREATE TABLE .*/.exec(message)![0],
    'GRANT SELECT, INSERT, UPDATE ON locked.millrace_commits TO guest',
  ]);
  await (await start(options)).write({ id: 1 });
  expect(await server.rows('SELECT id FROM locked.t')).toEqual(ids(1));
});

test('a source that follows is told what to set on a server with default settings', async () => {
  await server.psql('CREATE TABLE unfollowed (id integer PRIMARY KEY)');
  const reader = new Reader(postgresSource({ url: server.url, table: 'unfollowed', follow: true, slot: 'any' }));
  await expect(reader.step()).rejects.toThrow('ALTER SYSTEM SET wal_level = logical;');
});

test('TLS is set by the URL or by the option, and the certificate is checked', async () => {
  await server.psql(`CREATE FUNCTION is_tls() RETURNS boolean RETURN (SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid());
    CREATE TABLE secure (id integer, tls boolean DEFAULT is_tls())`);
  const url = `${server.url}?sslmode=verify-full&sslrootcert=${server.certificate}`;
  const all = [{}, { url }, { tls: { ca: readFileSync(server.certificate) } }];
  for (const [id, options] of all.entries()) await (await start({ table: 'secure', ...options })).write({ id });
  expect(await server.psql('SELECT tls FROM secure ORDER BY id')).toBe('f\nt\nt\n');
  await expect(start({ table: 'secure', tls: true })).rejects.toThrow(/self.signed.*Check the TLS settings/);
  expect(() => sink({ url, tls: true })).toThrow('in one place');
});

test('the samples of its page run, on the tables that the page creates', async () => {
  const page = readFileSync(join(ROOT, 'docs/postgres.md'), 'utf8');
  await server.psql(/```sql\n(.*?)```/s.exec(page)![1]!);
  expect(await faultsOf(blocksIn('docs/postgres.md'), { DATABASE_URL: server.url })).toEqual([]);
  const totals = await server.rows('SELECT shop, count(*) AS orders FROM orders GROUP BY shop ORDER BY shop');
  expect(totals).not.toEqual([]);
  expect(await server.rows('SELECT shop, orders FROM shops ORDER BY shop')).toEqual(totals);
});

test('kills, rescales and a crash of the server leave the output of a clean run', CAMPAIGN_TIMEOUT, async () => {
  const columns = 'id integer, key integer, value integer, text text';
  await server.psql(`CREATE TABLE log (${columns}); CREATE TABLE latest (${columns}, PRIMARY KEY (key))`);
  const events = await campaign({
    cwd: folderWith(),
    job: join(ROOT, 'tests/connectors/services/jobs/postgres-events.ts'),
    env: { DATABASE_URL: server.url },
    async restartServer() {
      await server.stop();
      await server.start();
    },
  });
  expect(await server.rows('SELECT * FROM log ORDER BY id')).toEqual(events);
  expect(await server.rows('SELECT * FROM latest ORDER BY key')).toEqual(latestOf(events));
});
