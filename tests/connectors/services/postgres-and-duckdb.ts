/** What both SQL sinks must do, and a stand-in for the engine that calls a sink as a job would. */
import fc from 'fast-check';
import type { ConnectorContext, Sink, SinkWriter } from 'millrace';
import { expect, test } from 'vitest';
import type { SqlSinkOptions } from '../../../src/connectors/sql/options.js';
import type { Event } from './jobs/events.js';

export type Values = Record<string, unknown>;

export interface Bench {
  sink(options: SqlSinkOptions<Values>): Sink<Values>;
  signal(): AbortSignal;
  /** The kind of generated column that the database has. */
  readonly generated: 'STORED' | 'VIRTUAL';
  /** Both go through a client that the sink does not share. */
  run(sql: string): Promise<unknown>;
  rows(query: string): Promise<Values[]>;
}

export interface Start {
  readonly run?: string;
  readonly step?: string;
  readonly workers?: number;
  /** What the last checkpoint holds, and its number. */
  readonly prepared?: readonly unknown[];
  readonly checkpoint?: number;
}

let runs = 0;

/** One start of a job. */
export class Attempt {
  readonly writers: SinkWriter<Values, unknown>[] = [];

  private constructor(
    readonly sink: Sink<Values>,
    readonly context: ConnectorContext,
    private checkpoint: number,
  ) {}

  static async start(sink: Sink<Values>, signal: AbortSignal, start: Start = {}): Promise<Attempt> {
    const { run = `run${++runs}`, step = 'out', workers = 1, prepared = [], checkpoint = 0 } = start;
    const context = { run, step, worker: 0, workers, bufferBytes: 1000, signal };
    const attempt = new Attempt(sink, context, checkpoint);
    await attempt.commit(prepared);
    await sink.abandon!(context);
    for (let worker = 0; worker < workers; worker++) attempt.writers.push(await sink.open({ ...context, worker }));
    return attempt;
  }

  /** Resolves with what a restart from this checkpoint is given. */
  async prepare(...records: Values[]): Promise<Required<Omit<Start, 'workers'>>> {
    const { run, step, workers } = this.context;
    for (const record of records) {
      const place = this.sink.route!(record);
      if (typeof place === 'string') throw new Error(place);
      await this.writers[Math.floor(place * workers)]!.write([record]);
    }
    const checkpoint = ++this.checkpoint;
    const prepared = await Promise.all(this.writers.map((writer) => writer.prepare!(checkpoint)));
    return { run, step, checkpoint, prepared: structuredClone(prepared.filter((each) => each !== undefined)) };
  }

  commit(prepared: readonly unknown[]): Promise<void> {
    return this.sink.commitAll!(prepared, { ...this.context, isLast: false });
  }

  async write(...records: Values[]): Promise<Start> {
    const start = await this.prepare(...records);
    await this.commit(start.prepared);
    return start;
  }
}

export const ids = (...numbers: number[]): Values[] => numbers.map((id) => ({ id }));

/** What the jobs of the campaigns leave in their table `latest`. */
export function latestOf(events: readonly Event[]): Event[] {
  const latest = new Map(events.map((event) => [event.key, event]));
  return [...latest.values()].filter(({ value }) => value % 5 !== 0).sort((a, b) => a.key - b.key);
}

/** A column's type, two values that it stores as one key, and a value that it stores as another. */
export type Spellings = readonly [type: string, first: unknown, second: unknown, other: unknown];

/** Holds a table with a key of each type to what its records would do one by one. */
export function testKeySpellings(bench: Bench, cases: readonly Spellings[]): void {
  test.each(cases)('a key of the type %s is the same given as %o and as %o', async (type, first, second, other) => {
    const table = `spelled${++runs}`;
    await bench.run(`CREATE TABLE ${table} (shop integer, k ${type}, x integer, y integer, PRIMARY KEY (shop, k))`);
    const sink = bench.sink({ table, key: ['k', 'shop'], deleteIf: ({ isGone }) => isGone === true });
    const attempt = await Attempt.start(sink, bench.signal(), { workers: 3 });
    const after = async (...records: Values[]): Promise<unknown[]> => {
      await attempt.write(...records.map((record) => ({ shop: 1, ...record })));
      return (await bench.rows(`SELECT x, y FROM ${table} ORDER BY x`)).map(({ x, y }) => [x, y]);
    };
    const kept = [0, 0];
    expect(await after({ k: other, x: 0, y: 0 }, { k: first, x: 1 })).toEqual([kept, [1, null]]);
    expect(await after({ k: first, isGone: true })).toEqual([kept]);
    expect(await after({ k: first, x: 2 }, { k: second, isGone: true })).toEqual([kept]);
    expect(await after({ k: first, x: 3, y: 3 }, { k: second, x: 4 }, { k: first, y: 5 })).toEqual([kept, [4, 5]]);
    expect(await after({ k: first, x: 6 }, { k: second, x: 7 }, { k: first, x: 8 })).toEqual([kept, [8, 5]]);
    expect(await after({ k: second, isGone: true }, { k: first, x: 9 })).toEqual([kept, [9, null]]);
    // Only one worker keeps the order of a key's records.
    expect(sink.route!({ shop: 1, k: first })).toBe(sink.route!({ shop: 1, k: second }));
    expect(sink.route!({ shop: 1, k: first })).not.toBe(sink.route!({ shop: 2, k: first }));
  });
}

function testCopies(bench: Bench): void {
  const copyIn = async (columns: string, options: Partial<SqlSinkOptions<Values>> = {}) => {
    const table = `copy${++runs}`;
    await bench.run(`CREATE SEQUENCE ${table}_ids; CREATE TABLE ${table} (${columns.replace('IDS', `${table}_ids`)})`);
    const sink = bench.sink({ table, ...options }).forTable!(['shop']) as Sink<Values>;
    const attempt = await Attempt.start(sink, bench.signal(), { workers: 2 });
    return async (select: string, ...changes: Values[]): Promise<unknown[]> => {
      await attempt.write(...changes.map((change) => ({ shop: 'a', _kind: '+U', ...change })));
      return (await bench.rows(`SELECT ${select} FROM ${table} ORDER BY shop`)).map(Object.values);
    };
  };

  test("a table's row replaces its key's, but for a column that a sequence or the clock has filled", async () => {
    const after = await copyIn(`shop text PRIMARY KEY, x integer, state text NOT NULL DEFAULT 'now()',
      id integer DEFAULT nextval('IDS'), since timestamptz DEFAULT current_timestamp`);
    const all = "x, state, id, since < '2001-01-01' AS old";
    const first = { x: 1, state: 'set', since: 0 };
    expect(await after(all, { ...first, _kind: '+I' })).toEqual([[1, 'set', 1, true]]);
    expect(await after(all, {})).toEqual([[null, 'now()', 1, true]]);
    expect(await after(all, first, { x: 2 })).toEqual([[2, 'now()', 1, true]]);
    expect(await after(all, { ...first, _kind: '-D' })).toEqual([]);
  });

  test("with a table's rows, `fields` leaves the other columns alone, and `deleteIf` deletes too", async () => {
    const options = { key: ['shop'], fields: ['x'], deleteIf: ({ x }: Values) => x === 0 };
    const after = await copyIn('shop text PRIMARY KEY, x integer, note text', options);
    await after('x', { x: 1 }, { shop: 'b', x: 1 }, { shop: 'c', x: 1 });
    await bench.run(`UPDATE copy${runs - 1} SET note = 'mine'`);
    expect(await after('x, note', {}, { shop: 'b', x: 0 }, { shop: 'c', x: 1, _kind: '-D' })).toEqual([[null, 'mine']]);
  });

  test('`_kind` and `_partial` go to columns of their names, if there are any', async () => {
    const lacking = await copyIn('shop text PRIMARY KEY');
    expect(await lacking('shop', { _partial: ['x'] })).toEqual([['a']]);
    const asText = await copyIn('shop text PRIMARY KEY, _kind text, _partial text');
    expect(await asText('_kind, _partial', { _partial: ['x', 'y'] })).toEqual([['+U', '["x","y"]']]);
    const asList = await copyIn('shop text PRIMARY KEY, _partial text[]');
    expect(await asList('_partial', { _partial: ['x', 'y'] })).toEqual([[['x', 'y']]]);
  });

  test("a stream's `_partial` needs no column, and does not outlast its row in one", async () => {
    await bench.run('CREATE TABLE whole (id integer); CREATE TABLE partial (id integer PRIMARY KEY, _partial text)');
    const record = { id: 1, _partial: ['x'] };
    const whole = await Attempt.start(bench.sink({ table: 'whole' }), bench.signal());
    await whole.write(record);
    expect(await bench.rows('SELECT * FROM whole')).toEqual(ids(1));
    expect(whole.sink.route!({ id: 1, _kind: '-D' })).toContain("no column '_kind'");
    const partial = await Attempt.start(bench.sink({ table: 'partial', key: ['id'] }), bench.signal());
    for (const each of [record, { id: 1 }]) await partial.write(each);
    expect(await bench.rows('SELECT * FROM partial')).toEqual([{ id: 1, _partial: null }]);
  });
}

export function testSqlSink(bench: Bench): void {
  testCopies(bench);

  const { run, rows } = bench;
  const start = (options: SqlSinkOptions<Values>, from?: Start) =>
    Attempt.start(bench.sink(options), bench.signal(), from);
  const idsIn = (table: string) => rows(`SELECT id FROM ${table} ORDER BY id`);

  test('rows appear at their commit, and once, whether a restart comes before it or after', async () => {
    await run('CREATE TABLE once (id integer)');
    const first = await start({ table: 'once' }, { workers: 2 });
    await first.write(...ids(1));
    const failed = await first.prepare(...ids(2));
    const complete = await first.prepare(...ids(3));
    const from = { ...complete, prepared: [...failed.prepared, ...complete.prepared] };
    expect(await idsIn('once')).toEqual(ids(1));
    await start({ table: 'once' }, from);
    await (await start({ table: 'once' }, from)).write(...ids(4));
    expect(await idsIn('once')).toEqual(ids(1, 2, 3, 4));
  });

  test('two steps that are given one sink, and two jobs, share a table', async () => {
    await run('CREATE TABLE common (id integer)');
    const sink = bench.sink({ table: 'common' });
    const all = [
      await Attempt.start(sink, bench.signal(), { run: 'a', step: "it's\0" }),
      await Attempt.start(sink, bench.signal(), { run: 'a', step: 'other' }),
      await start({ table: 'common' }, { run: 'b', step: 'other' }),
    ];
    for (const base of [0, 3]) await Promise.all(all.map((attempt, i) => attempt.write({ id: base + i })));
    expect(await idsIn('common')).toEqual(ids(0, 1, 2, 3, 4, 5));
  });

  test('a database that has lost a commit is an error, even if the last checkpoint has no rows', async () => {
    await run('CREATE TABLE lost (id integer)');
    const attempt = await start({ table: 'lost' }, { run: 'lost' });
    await attempt.write(...ids(1));
    await attempt.write(...ids(2));
    const quiet = await attempt.write();
    await run("UPDATE millrace_commits SET checkpoint = 1 WHERE run = 'lost'");
    await expect(start({ table: 'lost' }, quiet)).rejects.toThrow(/missing from lost.*checkpoint 2.*at checkpoint 1/);
    await run("DELETE FROM millrace_commits WHERE run = 'lost'");
    await expect(attempt.write(...ids(3))).rejects.toThrow(/missing from lost.*no marker/);
    expect(await idsIn('lost')).toEqual(ids(1, 2));
  });

  test('an old copy of the folder is an error, but going back on purpose is not', async () => {
    await run('CREATE TABLE ahead (id integer)');
    const attempt = await start({ table: 'ahead' });
    const old = await attempt.write(...ids(1));
    await attempt.write(...ids(2));
    await expect(start({ table: 'ahead' }, old)).rejects.toThrow('up to checkpoint 2');
    const stopped = await start({ table: 'ahead' }, { ...old, prepared: [] });
    await expect(stopped.write(...ids(9))).rejects.toThrow('up to checkpoint 2');
    await (await start({ table: 'ahead' }, { ...old, run: 'again' })).write(...ids(3));
    expect(await idsIn('ahead')).toEqual(ids(1, 2, 3));
  });

  test('upserts, partial rows and deletes do what they would one by one, wherever checkpoints fall', async () => {
    await run('CREATE TABLE kept (a text, b integer, x integer DEFAULT 7, y text, PRIMARY KEY (b, a))');
    const options = { table: 'kept', key: ['a', 'b'], deleteIf: (record: Values) => record.isGone === true };
    const change = fc.record(
      {
        a: fc.constantFrom('p', 'p,1', ''),
        b: fc.constantFrom<number | bigint>(1, 1n, 2),
        x: fc.option(fc.nat(99)),
        y: fc.option(fc.string()),
        isGone: fc.constantFrom(true, undefined, undefined),
      },
      { requiredKeys: ['a', 'b'] },
    );
    const model = new Map<string, Values>();
    let from: Start = {};
    for (const [i, changes] of fc.sample(fc.array(change, { minLength: 25 }), { seed: 7, numRuns: 4 }).entries()) {
      from = await (await start(options, { ...from, workers: 1 + (i % 3) })).write(...changes);
      for (const { isGone, ...values } of changes) {
        const id = `${values.a} ${values.b}`;
        if (isGone) model.delete(id);
        else model.set(id, { x: 7, y: null, ...model.get(id), ...values, b: Number(values.b) });
      }
      const found = await rows('SELECT * FROM kept');
      expect(new Map(found.map((row) => [`${row.a} ${row.b}`, row]))).toEqual(model);
    }
  });

  test('a refused row is named at every start, until it is set aside', async () => {
    await run('CREATE TABLE picky (id integer PRIMARY KEY); INSERT INTO picky VALUES (13)');
    const attempt = await start({ table: 'picky' }, { workers: 2 });
    await attempt.writers[0]!.write(ids(1, 2, 13, 3));
    const from = await attempt.prepare(...ids(4, 2, 5));
    for (const failing of [() => attempt.commit(from.prepared), () => start({ table: 'picky' }, from)]) {
      const error = await failing().catch((thrown) => thrown);
      expect(error.message).toMatch(/picky refuses a row \(.*duplicate key.*set-aside.*record: { id: '13' }/is);
      expect(error.cause).toBeUndefined();
    }
    await start({ table: 'picky', onRefusal: 'set-aside' }, from);
    await (await start({ table: 'picky', onRefusal: 'set-aside' }, from)).write(...ids(6));
    expect(await idsIn('picky')).toEqual(ids(1, 2, 3, 4, 5, 6, 13));
    expect(await rows("SELECT cells, reason FROM millrace_refused WHERE target LIKE '%picky%' ORDER BY 1")).toEqual([
      { cells: '{"id":"13"}', reason: expect.stringMatching(/duplicate key/i) },
      { cells: '{"id":"2"}', reason: expect.stringMatching(/duplicate key/i) },
    ]);
  });

  test('rows are committed once the table has been changed to take them', async () => {
    await run('CREATE TABLE mended (id integer PRIMARY KEY, note text); INSERT INTO mended (id) VALUES (2)');
    const attempt = await start({ table: 'mended' });
    const from = await attempt.prepare({ id: 1 }, { id: 2 }, { id: 3, note: 'n' });
    await expect(attempt.commit(from.prepared)).rejects.toThrow("{ id: '2' }");
    await run('DELETE FROM mended WHERE id = 2');
    await run('ALTER TABLE mended DROP COLUMN note');
    await expect(start({ table: 'mended' }, from)).rejects.toThrow("column 'note', which the table");
    await run('ALTER TABLE mended ADD COLUMN note text');
    await start({ table: 'mended' }, from);
    expect(await idsIn('mended')).toEqual(ids(1, 2, 3));
  });

  test('what does not fit a column is a reject that names it', async () => {
    await run(`CREATE TABLE typed (id smallint NOT NULL, big bigint, price numeric(5,2), ratio real, flag boolean,
      note text, moment timestamptz, day date, token uuid, raw bytea, doc json, list integer[],
      twice integer GENERATED ALWAYS AS (id * 2) ${bench.generated})`);
    const { sink, writers } = await start({ table: 'typed' });
    const misfits = {
      id: [undefined, null, 32768, -32769, 1.5, '1x', true],
      big: [2 ** 53, 2n ** 63n, Number.NaN],
      price: [999.995, '1e3', '', '.', Infinity],
      ratio: [1e39, 1e-50, '1'],
      flag: [1, 'true'],
      note: [1, {}, '\ud800'],
      moment: [new Date(Number.NaN), 1.5, 1e15, 'now', '2026-02-30T00:00:00Z', '2026-01-01T25:00'],
      day: [1, '2026-01-01T00:00+08:00'],
      token: ['abc'],
      raw: ['abc'],
      doc: [() => 1, { text: '\udc00' }],
      list: [1, [1, 'x'], [[1]]],
      twice: [2],
      other: [null],
    };
    for (const [column, values] of Object.entries(misfits)) {
      for (const value of values) expect(sink.route!({ id: 1, [column]: value })).toMatch(`column '${column}'`);
    }
    expect(sink.route!(5 as never)).toMatch('made of an object');
    expect(sink.route!({ id: -32768, other: undefined, doc: '\\ud800' })).toBeTypeOf('number');
    expect(() => writers[0]!.write([{ id: 'x' }])).toThrow(/column 'id'.*record: { id: 'x' }/s);
  });

  test('decimals are rounded as the database itself rounds them', async () => {
    await run('CREATE TABLE rounded (given text, price numeric(12,3))');
    const given = fc.sample(fc.stringMatching(/^-?\d{1,8}\.\d{1,3}[0459]\d?$/), { seed: 3, numRuns: 200 });
    const numbers = [0.1 + 0.2, 1e-7, -0.0005, 12n, 1.5e8];
    await (await start({ table: 'rounded' })).write(
      ...[...given, ...numbers].map((price) => ({ given: `${price}`, price })),
    );
    const same = await rows('SELECT count(*)::integer AS n FROM rounded WHERE price = given::numeric(12,3)');
    expect(same).toEqual([{ n: 205 }]);
  });

  test('names and values with quotes in them stay data', async () => {
    const table = '"My ""S"."a.b; --$1"';
    await run(`CREATE SCHEMA "My ""S"; CREATE TABLE ${table} ("K ""y'" text, "constructor" text, cells text);
      CREATE UNIQUE INDEX odd ON ${table} ("K ""y'")`);
    const record = { 'K "y\'': "'); SELECT $1 --\\\n😀", cells: '"' };
    await (await start({ table, key: ['K "y\''] })).write(record, record);
    expect(await rows(`SELECT * FROM ${table}`)).toEqual([{ ...record, constructor: null }]);
  });

  test("a class's getter gives its column a value, and its methods do not", async () => {
    await run('CREATE TABLE instances (id integer, total integer, plus integer)');
    class Order {
      id = 1;
      get total(): number {
        return 5;
      }
      plus(): void {}
    }
    await (await start({ table: 'instances' })).write(new Order() as never);
    expect(await rows('SELECT * FROM instances')).toEqual([{ id: 1, total: 5, plus: null }]);
  });

  test('a missing table, column or unique index is named at the start', async () => {
    await run('CREATE TABLE plain (id integer NOT NULL, a integer, b integer, UNIQUE (id, a))');
    await expect(start({ table: 'absent' })).rejects.toThrow('has no table absent');
    await expect(start({ table: 'plain', key: ['c'] })).rejects.toThrow("no column 'c'. Its columns are: id, a, b.");
    await expect(start({ table: 'plain', key: ['id'] })).rejects.toThrow("unique index on just [ 'id' ]");
    await expect(start({ table: 'plain', fields: ['a'] })).rejects.toThrow(/'id'.*Add it to `fields`/);
    const attempt = await start({ table: 'PLAIN', key: ['a', 'id'], fields: ['id'] });
    expect(attempt.sink.route!({ id: 1, a: null })).toMatch(/column 'a'.*needs a value/);
    await attempt.write({ id: 1, a: 2, b: 3, c: 4 });
    await attempt.write({ id: 1, a: 2 });
    expect(await rows('SELECT * FROM plain')).toEqual([{ id: 1, a: 2, b: null }]);
  });

  test('a writer is full until its barrier, and many rows are committed in slices', async () => {
    await run('CREATE TABLE many (id integer)');
    const attempt = await start({ table: 'many' });
    const writer = attempt.writers[0]!;
    await writer.write(Array.from({ length: 40_001 }, (_, id) => ({ id })));
    expect(writer.isFull).toBe(true);
    await attempt.write();
    expect(writer.isFull).toBe(false);
    const counts = await rows('SELECT count(*)::integer AS n, count(DISTINCT id)::integer AS different FROM many');
    expect(counts).toEqual([{ n: 40_001, different: 40_001 }]);
  });

  test('version 2 of the prepared rows is read', async () => {
    await run(`CREATE TABLE packed (id bigint PRIMARY KEY, note text DEFAULT 'none', stamp timestamp);
      INSERT INTO packed (id) VALUES (3)`);
    const cells = [
      '0201000000 0ac3a9 040068e5cf8b01 06',
      '03000000000000f041 00 01 06',
      '02ffffffff 05020000006162 00 06',
      '0933 00 00 07',
    ];
    const layout = { columns: ['id', 'note', 'stamp'], key: ['id'] };
    const bytes = Buffer.from(cells.join('').replaceAll(' ', ''), 'hex');
    const stored = { version: 2, run: 'v2', checkpoint: 1, after: 0, ...layout, rows: bytes };
    await start({ table: 'packed' }, { run: 'v2', prepared: [stored] });
    expect(await rows('SELECT id::text AS id, note, stamp::text AS stamp FROM packed ORDER BY note')).toEqual([
      { id: '-1', note: 'ab', stamp: null },
      { id: '4294967296', note: 'none', stamp: null },
      { id: '1', note: 'é', stamp: '2023-11-14 22:13:20' },
    ]);
  });

  test('appends in version 1 of the prepared rows are committed once', async () => {
    await run('CREATE TABLE lined (id integer, note text)');
    const lines = new TextEncoder().encode('["1","a\\n\\"b"]\n["2",null]\n');
    const stored = { version: 1, run: 'v1', checkpoint: 1, after: 0, columns: ['id', 'note'], key: [], rows: lines };
    for (let i = 0; i < 2; i++) await start({ table: 'lined' }, { run: 'v1', prepared: [stored] });
    expect(await rows('SELECT * FROM lined ORDER BY id')).toEqual([
      { id: 1, note: 'a\n"b' },
      { id: 2, note: null },
    ]);
  });

  test('version 1 of the stored formats is read, and a later one is refused', async () => {
    await run(`CREATE SCHEMA stored; CREATE TABLE stored.t (id integer PRIMARY KEY, note text DEFAULT 'none');
      INSERT INTO stored.t (id) VALUES (3);
      CREATE TABLE stored.millrace_commits (version integer NOT NULL, run text NOT NULL, step text NOT NULL,
        checkpoint bigint NOT NULL, rows_left bigint NOT NULL, written_at timestamptz NOT NULL, PRIMARY KEY (run, step));
      INSERT INTO stored.millrace_commits VALUES (1, 'v1', 'out', 5, 3, now())`);
    const lines = new TextEncoder().encode('["9","done"]\n["1",null]\n["2",0]\n["3",0,true]\n');
    const stored = {
      version: 1,
      run: 'v1',
      checkpoint: 5,
      after: 4,
      columns: ['id', 'note'],
      key: ['id'],
      rows: lines,
    };
    const restart = (prepared: unknown) => start({ table: 'stored.t' }, { run: 'v1', prepared: [prepared] });
    await restart(stored);
    expect(await rows('SELECT * FROM stored.t ORDER BY id')).toEqual([
      { id: 1, note: null },
      { id: 2, note: 'none' },
    ]);
    await expect(restart({ version: 3 })).rejects.toThrow('SQL table in version 3');
    await run('UPDATE stored.millrace_commits SET version = 2');
    await expect(restart(stored)).rejects.toThrow('marker in format 2');
  });

  test.each([
    [{ table: 'a; b' }, '`table`'],
    [{ table: 'a.b.c' }, '`table`'],
    [{ key: [] }, '`key`'],
    [{ key: 'id' }, '`key`'],
    [{ fields: ['a', 'a'] }, '`fields`'],
    [{ deleteIf: () => true }, 'needs `key`'],
    [{ key: ['id'], deleteIf: 'gone' }, '`deleteIf`'],
    [{ onRefusal: 'skip' }, '`onRefusal`'],
    [{ keys: ['id'] }, "no option 'keys'"],
  ])('the options %j are refused', (options, message) => {
    expect(() => bench.sink({ table: 't', ...options } as never)).toThrow(message);
  });
}
