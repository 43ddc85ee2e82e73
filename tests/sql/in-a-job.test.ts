import { expect, test } from 'vitest';
import { count, job, tumbling } from '../../src/index.js';
import { relation, sql, sqlFunction } from '../../src/sql/index.js';
import { simulate } from '../../src/testing/index.js';

const NOW = Date.UTC(2030, 0);
const COLUMNS = { id: 'BIGINT', shop: 'STRING', cents: 'INT', at: 'TIMESTAMP(3)' };

/** A simulation in which `build` makes the port `out` of the input `orders`. */
function simulated(build, columns = COLUMNS) {
  const definition = job(import.meta.url, (flow) => {
    const orders = flow.input('orders', { time: 'at' });
    const made = build(relation(orders, columns, { time: 'at' }), flow);
    return { orders, ...('out' in made ? made : { out: made }) };
  });
  return simulate(definition, { now: NOW, workers: 2 });
}

async function rowsOf(build, records, columns = COLUMNS) {
  const simulation = simulated(build, columns);
  for (const [i, record] of records.entries()) simulation.ports.orders.push({ at: i, ...record });
  await simulation.finish();
  return simulation.ports.out.take();
}

test('an interpolated value stays a value', async () => {
  const shop = "x' OR '1' = '1`); throw 1; //\u2028";
  const rows = await rowsOf(
    (orders) =>
      sql`SELECT id, ${shop} AS s, ${null} IS NULL AS n FROM ${orders} WHERE shop = ${shop} AND id IN (${[1, 2n]}) AND at < ${new Date(5)}`.toStream(
        'q',
      ),
    [
      { id: 1, shop },
      { id: 2, shop: 'x' },
      { id: 3, shop },
    ],
  );
  expect(rows).toEqual([{ id: 1, s: shop, n: true }]);
  expect(() => sql`SELECT '${shop}'`).toThrow('Leave out the quotes');
  expect(() => sql`SELECT * FROM ${'orders'}`.explain()).toThrow('stays a value');
  expect(() => sql`SELECT ${undefined}`).toThrow('cannot be interpolated');
  expect(() => sql('SELECT 1')).toThrow('sql is a tag');
});

test('names that mean something to JavaScript or to the engine are only names', async () => {
  const columns = { start: 'INT', constructor: 'INT', 'a"b': 'STRING', 1: 'INT', at: 'TIMESTAMP(3)' };
  const rows = await rowsOf(
    (orders) =>
      sql`SELECT start AS before, \`a"b\`, SUM(\`1\`) AS \`end\`, COUNT(constructor) AS __proto__
      FROM TUMBLE(TABLE ${orders}, DESCRIPTOR(at), INTERVAL '1' DAY) GROUP BY start, \`a"b\`, window_start, window_end`.toStream(
        'q',
      ),
    [
      { start: 1, 'a"b': '\0', 1: 5 },
      { start: 1, 1: 6 },
    ],
    columns,
  );
  expect(rows.map((row) => JSON.stringify(row)).sort()).toEqual([
    '{"before":1,"a\\"b":"\\u0000","end":5,"__proto__":0}',
    '{"before":1,"a\\"b":null,"end":6,"__proto__":0}',
  ]);
});

test('a value that does not fit its type stops the job, unless no query reads it', async () => {
  const records = [{ id: 1, cents: '12' }];
  expect(await rowsOf((orders) => sql`SELECT id, shop FROM ${orders}`.toStream('q'), records)).toEqual([
    { id: 1, shop: null },
  ]);
  await expect(rowsOf((orders) => sql`SELECT cents FROM ${orders}`.toStream('q'), records)).rejects.toThrow(
    "The field cents is '12', which is no INT.",
  );
});

test('a side that has had only NULL keys is not taken for one with keys of another type', async () => {
  const simulation = simulated((orders) =>
    sql`SELECT a.id FROM ${orders} a FULL JOIN ${orders} b ON a.cents = b.id AND (a.cents > 0) = (b.id > 0) AND a.at = b.at`.toStream(
      'q',
    ),
  );
  simulation.ports.orders.push({ id: 1, at: 0 });
  await simulation.finish();
  expect(simulation.ports.out.take()).toHaveLength(2);
});

test('each double is a group of its own, but for the two zeros', async () => {
  const values = [null, Number.NaN, Number.MIN_VALUE, 4 * Number.MIN_VALUE, Infinity, 0];
  const rows = await rowsOf(
    (orders) => sql`SELECT DISTINCT x FROM ${orders}`.toStream('q'),
    [...values, -0, ...values].map((x) => ({ x })),
    { x: 'DOUBLE', at: 'TIMESTAMP(3)' },
  );
  expect(rows.map(({ x }) => x).sort()).toEqual(values.sort());
});

test('BIGINT is exact beyond 2^53', async () => {
  const big = 2n ** 60n;
  const rows = await rowsOf(
    (orders) =>
      sql`SELECT SUM(id) AS total, MIN(id) AS low, MAX(id) AS high FROM ${orders} GROUP BY TUMBLE(at, INTERVAL '1' DAY)`.toStream(
        'q',
      ),
    [{ id: big }, { id: 1n }, { id: 2 }],
  );
  expect(rows).toEqual([{ total: big + 3n, low: 1, high: big }]);
});

test('a query calls functions in TypeScript, and reads another query', async () => {
  const own = sql.with({
    functions: {
      tax: sqlFunction(['DOUBLE', 'STRING'], 'DECIMAL(6, 2)', (cents, shop) => (shop === null ? undefined : cents / 7)),
    },
  });
  const rows = await rowsOf(
    (orders) => sql`SELECT * FROM ${own`SELECT TAX(cents, shop) AS t FROM ${orders}`}`.toStream('q'),
    [{ cents: 10, shop: 'a' }, { cents: 10 }],
  );
  expect(rows).toEqual([{ t: '1.43' }, { t: null }]);
  expect(() => own`SELECT taxx(1, 'a')`.explain()).toThrow('Did you mean TAX?');
});

test("a query's rows keep their event time for the job's own windows", async () => {
  const rows = await rowsOf(
    (orders) =>
      sql`SELECT a.at FROM ${orders} a JOIN ${orders} b ON b.at BETWEEN a.at + INTERVAL '1' SECOND AND a.at + INTERVAL '9' SECOND`
        .toStream('q')
        .window(tumbling('1s'))
        .aggregate('seconds', { n: count() }),
    [{ at: 0 }, { at: 5000 }, { at: 8000 }],
  );
  expect(rows.map(({ start, n }) => [start, n])).toEqual([
    [0, 2],
    [5000, 1],
  ]);
});

test('a query reads a table of the job and gives one, through crashes and rescaling', async () => {
  const simulation = simulated((_, flow) => {
    const edits = flow.input('edits');
    const stock = relation(edits.keyBy('sku').latest('stock'), { sku: 'INT', shop: 'STRING', units: 'INT' });
    return {
      edits,
      out: sql`SELECT shop, SUM(units) AS units FROM ${stock} GROUP BY shop`.toTable('totals', ['shop']),
      // The plan's own key is the rank, so a row that changes its rank is deleted and inserted.
      best: sql`SELECT sku, ROW_NUMBER() OVER (ORDER BY units DESC) AS place FROM ${stock} QUALIFY place <= 2`.toTable(
        'best',
        ['sku'],
      ),
    };
  });
  const { edits, out, best } = simulation.ports;
  for (const [i, edit] of [
    [1, 'a', 5],
    [2, 'a', 3],
    [3, 'b', 4],
    [2, 'b', 9],
    [1, 'a', 0, '-D'],
  ].entries()) {
    edits.push({ sku: edit[0], shop: edit[1], units: edit[2], _kind: edit[3] });
    await simulation.advanceTo(NOW);
    await simulation.crash({ workers: 1 + (i % 3) });
  }
  await simulation.advanceTo(NOW);
  expect(['a', 'b'].map((shop) => out.get({ shop })?.units)).toEqual([undefined, 13]);
  expect([1, 2, 3].map((sku) => best.get({ sku })?.place)).toEqual([undefined, 1, 2]);
});

test.each([
  ['a table by its key', (rates) => relation(rates.keyBy('shop').latest('table'), { shop: 'STRING', rate: 'INT' })],
  ['a stream of upserts', (rates) => relation(rates, { shop: 'STRING', rate: 'INT' }, { key: ['shop'] })],
])('a lookup join sees %s as it is now, and never looks again', async (_, relationOf) => {
  const simulation = simulated((orders, flow) => {
    const rates = flow.input('rates');
    const query = sql`SELECT id, rate FROM ${orders} o LEFT JOIN ${relationOf(rates)} FOR SYSTEM_TIME AS OF PROCTIME() r ON o.shop = r.shop AND rate < 9`;
    return { rates, out: query.toStream('q') };
  });
  const { orders, rates, out } = simulation.ports;
  for (const [id, [rate, shop]] of [
    [1, 'a'],
    [2, 'a'],
    [9, 'a'],
    [3, null],
  ].entries()) {
    rates.push({ shop: 'a', rate });
    await simulation.advanceTo(NOW);
    orders.push({ id, shop, at: id });
    await simulation.advanceTo(NOW);
  }
  expect(out.take().map(({ rate }) => rate)).toEqual([1, 2, null, null]);
});

test('a temporal join reads a table of the job as of each row', async () => {
  const simulation = simulated((orders, flow) => {
    const rates = flow.input('rates', { time: 'at' });
    const table = relation(rates.keyBy('shop').latest('table', { order: 'event' }), { shop: 'STRING', rate: 'INT' });
    return {
      rates,
      out: sql`SELECT rate FROM ${orders} o JOIN ${table} FOR SYSTEM_TIME AS OF o.at r USING (shop)`.toStream('q'),
    };
  });
  for (const at of [10, 20]) simulation.ports.rates.push({ shop: 'a', rate: at, at });
  for (const at of [5, 19, 20]) simulation.ports.orders.push({ shop: 'a', at });
  await simulation.finish();
  expect(simulation.ports.out.take()).toEqual([{ rate: 10 }, { rate: 20 }]);
});

test('with a TTL, state goes without a word, and a key that returns starts anew', async () => {
  const own = sql.with({ ttl: '1h' });
  const simulation = simulated((orders) => ({
    out: own`SELECT shop, COUNT(*) AS n FROM ${orders} GROUP BY shop`.changes('groups'),
    pairs: own`SELECT a.id FROM ${orders} a JOIN ${orders} b ON a.shop = b.shop AND a.id < b.id`.toStream('pairs'),
    running: own`SELECT COUNT(*) OVER (PARTITION BY shop ORDER BY PROCTIME()) AS n FROM ${orders}`.toStream('running'),
  }));
  const { orders, out, pairs, running } = simulation.ports;
  for (const [id, minutes] of [30, 200, 400].entries()) {
    orders.push({ id, shop: 'a', at: id });
    await simulation.advanceTo(NOW + minutes * 60_000);
  }
  expect(out.take().map(({ after }) => after.n)).toEqual([1, 2, 1]);
  expect(pairs.take()).toEqual([{ id: 0 }]);
  expect(running.take().map(({ n }) => n)).toEqual([1, 2, 1]);
  expect(simulation.stateSize()).toEqual({ entries: 0, timers: 0 });
});

test('a window in processing time closes by the clock', async () => {
  const simulation = simulated((orders) =>
    sql`SELECT window_end, COUNT(*) AS n FROM TUMBLE((SELECT PROCTIME() AS p FROM ${orders}), DESCRIPTOR(p), INTERVAL '1' MINUTE) GROUP BY window_start, window_end`.toStream(
      'q',
    ),
  );
  for (const at of [1, 2]) simulation.ports.orders.push({ at });
  await simulation.advanceTo(NOW + 61_000);
  expect(simulation.ports.out.take()).toEqual([{ window_end: NOW + 60_000, n: 2 }]);
});

test.each([
  [
    'Asia/Shanghai',
    'MONTH',
    ['2024-03-31T15:59:59Z', '2024-03-31T16:00:00Z'],
    ['2024-03-01', '2024-04-01', '2024-04-01', '2024-05-01'],
  ],
  [
    'Asia/Shanghai',
    'DAY',
    ['2024-03-31T15:59:59Z', '2024-03-31T16:00:00Z'],
    ['2024-03-31', '2024-04-01', '2024-04-01', '2024-04-02'],
  ],
  [
    'Europe/Berlin',
    'DAY',
    ['2024-03-30T23:00:00Z', '2024-03-31T22:00:00Z'],
    ['2024-03-31', '2024-04-01', '2024-04-01', '2024-04-02'],
  ],
])('in %s, a window of a %s begins at midnight there', async (zone, unit, times, bounds) => {
  const text = [
    `SELECT window_start, window_end FROM TUMBLE(TABLE `,
    `, DESCRIPTOR(at), INTERVAL '1' ${unit}) GROUP BY window_start, window_end`,
  ];
  const rows = await rowsOf(
    (orders) =>
      sql
        .with({ zone })(Object.assign(text, { raw: text }), orders)
        .toStream('q'),
    times.map((time) => ({ at: Date.parse(time) })),
    { at: 'TIMESTAMP_LTZ(3)' },
  );
  expect(rows.flatMap(Object.values).sort()).toEqual(bounds.map(Date.parse));
});

test('rows of one time are matched in the order of the further keys', async () => {
  const rows = await rowsOf(
    (orders) =>
      sql`SELECT * FROM ${orders} MATCH_RECOGNIZE (ORDER BY at, id DESC MEASURES A.id AS a, B.id AS b PATTERN (A B))`.toStream(
        'q',
      ),
    [1, 3, 2].map((id) => ({ id, at: 7 })),
  );
  expect(rows).toEqual([
    { a: 3, b: 2 },
    { a: 2, b: 1 },
  ]);
});

test('what cannot be a stream is refused', () => {
  expect(() => simulated((orders) => sql`SELECT COUNT(*) FROM ${orders}`.toStream('q'))).toThrow('can change or go');
  expect(() => simulated((orders) => sql`SELECT id FROM ${orders} ORDER BY id`.toStream('q'))).toThrow(
    'ORDER BY without LIMIT is not supported',
  );
  expect(() => simulated((orders) => sql`SELECT id FROM ${orders}`.toTable('q', ['idd']))).toThrow('Did you mean id?');
});

test('the rows of an interval join have only the columns of the query', async () => {
  const rows = await rowsOf(
    (orders) =>
      sql`SELECT a.id, a.at FROM ${orders} a JOIN ${orders} b
          ON a.shop = b.shop AND b.at BETWEEN a.at + INTERVAL '1' SECOND AND a.at + INTERVAL '5' SECOND`.toStream('q'),
    [
      { id: 1, shop: 'x' },
      { id: 2, shop: 'x', at: 2000 },
    ],
  );
  expect(rows).toEqual([{ id: 1, at: 0 }]);
});

test('a wrong type in a relation names its column, and the types that there are', async () => {
  const withShop = (shop) => rowsOf((orders) => sql`SELECT id FROM ${orders}`.toStream('q'), [], { ...COLUMNS, shop });
  await expect(withShop('TEXT')).rejects.toThrow(/column 'shop' .* no type named TEXT. The usual ones are STRING/);
  await expect(withShop('STRNG')).rejects.toThrow(/column 'shop' .* Did you mean STRING/);
});

test.each([
  [
    'a window',
    (t) =>
      sql`SELECT COUNT(*) FROM TUMBLE(TABLE ${t}, DESCRIPTOR(at), INTERVAL '1' DAY) GROUP BY window_start, window_end`,
  ],
  [
    'a temporal join',
    (t, timed) => sql`SELECT a.id FROM ${t} a JOIN ${timed} FOR SYSTEM_TIME AS OF a.at AS b ON a.id = b.id`,
  ],
])('%s on a relation without `time` says to give it one', async (_, query) => {
  const build = (orders, flow) => query(relation(flow.input('untimed', { time: 'at' }), COLUMNS), orders).toStream('q');
  await expect(rowsOf(build, [])).rejects.toThrow('the `time` of its relation()');
});
