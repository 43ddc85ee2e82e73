/** Whole jobs and scripts with a Schema Registry, Debezium's events and binary keys. */
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Child, folderWith, MAIN, ROOT, rows } from '../../../harness/child.js';
import { blocksIn, faultsOf } from '../../../project/samples.js';
import { samplesOf, sql } from '../../../sql/script/command.js';
import { brokers, consume, newTopic, produce, unique } from './broker.js';
import { Reading } from './reading.js';
import { MockRegistry } from './registry.js';
import { writeAll } from './writing.js';

const BATCH = "SET 'execution.runtime-mode' = 'batch';";

async function newRegistry(): Promise<MockRegistry> {
  const mock = await new MockRegistry().listen();
  onTestFinished(() => mock.close());
  return mock;
}

async function send(
  topic: string,
  messages: readonly (readonly [Uint8Array | null, Uint8Array | null])[],
): Promise<void> {
  await writeAll({ topic, key: ([key]) => key, value: ([, value]) => value, encode: (it) => it as Buffer }, messages);
}

async function bytesIn(topic: string) {
  const reading = new Reading({ topic, keyFormat: 'bytes', decode: (bytes) => Buffer.from(bytes) });
  return (await Promise.all((await reading.splits()).map((split) => reading.records(split)))).flat() as {
    key: Uint8Array;
    value: Buffer | null;
  }[];
}

const change = (op: string, before: unknown, after: unknown) =>
  JSON.stringify({ before, after, op, source: { ts_ms: 1000 } });

test('the samples of the manual run', async () => {
  const [suffix, mock] = [`-${unique()}`, await newRegistry()];
  const named = (code: string) => code.replace(/(topic|Prefix|group): '([\w.-]+)'/g, `$1: '$2${suffix}'`);
  const pages = ['kafka', 'kafka-schemas', 'kafka-debezium'];
  const blocks = pages.flatMap((page) =>
    blocksIn(`docs/${page}.md`).map(({ file, code }) => ({ file: `${page}-${file}`, code: named(code) })),
  );
  for (const name of ['orders', 'revenue', 'payments', 'refunds', 'shop.public.customers'])
    await newTopic({}, name + suffix);
  await produce(`orders${suffix}`, 0, ['{"shop":"a","amount":3}']);
  await produce(`shop.public.customers${suffix}`, 0, [change('c', null, { id: 1, country: 'NO' })]);
  const amount = { type: 'bytes', logicalType: 'decimal', precision: 10, scale: 2 };
  const fields = Object.entries({ id: 'int', amount, note: 'string' }).map(([name, type]) => ({ name, type }));
  const id = mock.add('payments', { type: 'record', name: 'Payment', fields });
  await send(`payments${suffix}`, [[null, mock.encode(id, { id: 1, amount: Buffer.from([255]), note: '' })]]);
  expect(await faultsOf(blocks, { KAFKA_BROKERS: brokers, SCHEMA_REGISTRY: mock.url })).toEqual([]);
  expect([...mock.subjects.keys()]).toContain(`refunds${suffix}-value`);
});

test('a job on two workers keys by binary keys, writes a table as Avro, and rejects a row that does not fit', async () => {
  const [INPUT, OUTPUT, mock] = [await newTopic(), await newTopic(), await newRegistry()];
  const keys = [127, 128, 129, 128, 255].map((last) => Buffer.from([0, 0, 0, 0, 0, 0, 0, last]));
  await send(
    INPUT,
    keys.map((key) => [key, Buffer.from(key[7] === 255 ? '0.5' : '1')]),
  );
  const command = [
    process.execPath,
    MAIN,
    'run',
    join(ROOT, 'tests/connectors/kafka/server/jobs/avro-totals.ts'),
    '--workers',
    '2',
  ];
  const { stdout } = await new Child(folderWith(), command, {
    BROKERS: brokers,
    REGISTRY: mock.url,
    INPUT,
    OUTPUT,
  }).succeeded();
  const table = new Map((await bytesIn(OUTPUT)).map(({ key, value }) => [mock.decode(key), mock.decode(value!)]));
  expect(table).toEqual(
    new Map([
      [127, { total: 1 }],
      [128, { total: 2 }],
      [129, { total: 1 }],
    ]),
  );
  expect(rows(stdout)).toEqual([{ message: expect.stringContaining("'total' holds 0.5") }]);
});

test("the manual's script writes Avro that avsc reads, and a later table with other columns reads it", async () => {
  const mock = await newRegistry();
  const env = { BROKERS: brokers, PAYMENTS: await newTopic(), REGISTRY: mock.url };
  const script = samplesOf('docs/kafka-schemas.md')['avro.sql']!;
  const later = script
    .replace('paid TIMESTAMP(3)', 'paid TIMESTAMP(3), note STRING')
    .replace(/INSERT.*/, 'SELECT * FROM payments');
  const { stdout } = await sql(folderWith(), [`${BATCH}${script} DROP TABLE payments; ${later}`], env).succeeded();
  expect(rows(stdout)).toEqual([{ id: 1, amount: 12.5, paid: '2026-01-31 09:30:00', note: null }]);
  expect((await bytesIn(env.PAYMENTS)).map(({ value }) => mock.decode(value!))).toEqual([
    { id: 1, amount: Buffer.from([4, 226]), paid: Date.UTC(2026, 0, 31, 9, 30) },
  ]);
});

test("the manual's script reads Debezium's changes, with a changed key and a deletion that has only its key", async () => {
  const env = { BROKERS: brokers, ORDERS: await newTopic() };
  const order = (id: number, shop: string, cents: number) => ({
    id,
    shop,
    price: Buffer.from([cents]).toString('base64'),
  });
  await produce(env.ORDERS, 0, [
    ...[order(1, 'a', 1), order(2, 'a', 2), order(3, 'b', 4)].map((row) => change('r', null, row)),
    change('u', null, order(1, 'a', 10)),
    change('u', order(2, 'a', 2), order(4, 'a', 20)),
    change('d', { id: 3 }, null),
  ]);
  const script = BATCH + samplesOf('docs/kafka-debezium.md')['debezium.sql'];
  expect(rows((await sql(folderWith(), [script], env).succeeded()).stdout)).toEqual([
    { shop: 'a', total: 0.3, changed: '1970-01-01 00:00:01Z' },
  ]);
});

test('values of every type pass through upserts in Avro and both of Debezium’s formats', async () => {
  const mock = await newRegistry();
  mock.authorization = `Basic ${btoa('ann:a:b')}`;
  const topics = [await newTopic(), await newTopic(), await newTopic()];
  const columns = `id BIGINT, d DATE, t TIME, l TIMESTAMP_LTZ(3), f FLOAT, b BYTES, n ROW<days ARRAY<DATE>>, m MAP<STRING, INT>, PRIMARY KEY (id) NOT ENFORCED`;
  const registry = (prefix: string) => `'${prefix}.url' = '${mock.url}', '${prefix}.basic-auth.user-info' = 'ann:a:b'`;
  const tables = [
    `'upsert-kafka', 'key.format' = 'avro-confluent', 'value.format' = 'avro-confluent', ${registry('key.avro-confluent')}, ${registry('value.avro-confluent')}`,
    `'kafka', 'format' = 'debezium-avro-confluent', ${registry('debezium-avro-confluent')}`,
    `'kafka', 'format' = 'debezium-json'`,
  ].map(
    (options, n) =>
      `CREATE TABLE t${n} (${columns}) WITH ('connector' = ${options}, 'topic' = '${topics[n]}', 'properties.bootstrap.servers' = '${brokers}');`,
  );
  const script = `${BATCH} ${tables.join('\n')}
    INSERT INTO t0 SELECT 9007199254740993, DATE '2024-02-29', TIME '09:30:00', TO_TIMESTAMP_LTZ(1500, 3), CAST(0.1 AS FLOAT),
      CAST('hi' AS BYTES), ROW(ARRAY[DATE '1969-12-31', CAST(NULL AS DATE)]), MAP['a', 1];
    INSERT INTO t1 SELECT * FROM t0;
    INSERT INTO t2 SELECT * FROM t1;
    SELECT * FROM t2`;
  const row =
    '{"id":9007199254740993,"d":"2024-02-29","t":"09:30:00","l":"1970-01-01 00:00:01.500Z","f":0.1,"b":"aGk=","n":{"days":["1969-12-31",null]},"m":{"a":1}}';
  expect((await sql(folderWith(), [script]).succeeded()).stdout).toBe(`${row}\n`);
  expect(await consume(topics[2]!)).toMatchObject([
    { key: '{"id":9007199254740993}', payload: `{"before":null,"after":${row},"op":"c"}` },
  ]);
});

const tableOf = (name: string, columns: string, topic: string, options: string) =>
  `CREATE TABLE ${name} (${columns}) WITH ('connector' = 'kafka', 'topic' = '${topic}', 'properties.bootstrap.servers' = '${brokers}', ${options});`;
const json = (value: unknown) => Buffer.from(typeof value === 'string' ? value : JSON.stringify(value));
const KEYED = 'id INT, PRIMARY KEY (id) NOT ENFORCED';

test("a tombstone's Avro key is read by its own schema, though the table names one for its values", async () => {
  const [topic, mock] = [await newTopic(), await newRegistry()];
  const row = { type: 'record', name: 'Row', fields: [{ name: 'id', type: 'int' }] };
  const sides = Object.entries({ before: row, after: 'Row', op: 'string' });
  const fields = sides.map(([name, type]) => ({ name, type: ['null', type], default: null }));
  const envelope = { type: 'record', name: 'Envelope', fields };
  const [keys, values] = [mock.add('key', row), mock.add('value', envelope)];
  const created = (id: number) =>
    [mock.encode(keys, { id }), mock.encode(values, { before: null, after: { id }, op: 'c' })] as const;
  await send(topic, [created(1), created(2), [mock.encode(keys, { id: 1 }), null]]);
  const options = `'format' = 'debezium-avro-confluent', 'debezium-avro-confluent.url' = '${mock.url}',
    'debezium-avro-confluent.schema' = '${JSON.stringify(envelope)}'`;
  const script = `${BATCH} ${tableOf('t', KEYED, topic, options)} SELECT * FROM t`;
  expect(rows((await sql(folderWith(), [script]).succeeded()).stdout)).toEqual([{ id: 2 }]);
});

test("a tombstone whose key lacks the table's primary key stops a script", async () => {
  const topic = await newTopic();
  await send(topic, [
    [json({ code: 'a' }), json(change('c', null, { id: 1, code: 'a' }))],
    [json({ code: 'a' }), null],
  ]);
  const script = `${BATCH} ${tableOf('t', KEYED, topic, "'format' = 'debezium-json'")} SELECT * FROM t`;
  const { code, stderr } = await sql(folderWith(), [script]).ended;
  expect([code, stderr]).toEqual([1, expect.stringContaining("its key has no 'id'")]);
});

test("a column that key and value both have is the value's, and one of a missing key is NULL", async () => {
  const topic = await newTopic();
  await send(topic, [
    [json({ schema: {}, payload: { id: 1 } }), json({ id: 1, n: 1 })],
    [json({ id: 9 }), json({ id: 2, n: 2 })],
    [json({ id: 3 }), json({ n: 3 })],
    [null, json({ id: 4, n: 4 })],
  ]);
  const options = "'key.format' = 'json', 'key.fields' = 'id', 'value.format' = 'json'";
  const script = `${BATCH} ${tableOf('t', 'id INT, n INT', topic, options)}
    ${tableOf('u', 'id INT, n INT', topic, `${options}, 'value.fields-include' = 'EXCEPT_KEY'`)}
    SELECT id FROM t ORDER BY n; SELECT id + 1, id IS NULL FROM u ORDER BY n`;
  expect(rows((await sql(folderWith(), [script]).succeeded()).stdout).map(Object.values)).toEqual([
    ...[[1], [2], [3], [4]],
    ...[
      [null, true],
      [10, false],
      [4, false],
      [null, true],
    ],
  ]);
});

test("Debezium's changes leave a key's row in place when its new row comes before the deletion of the old", async () => {
  const [input, output] = [await newTopic(), await newTopic()];
  const [old, fresh] = [1, 2].map((id) => ({ id, code: 'x' }));
  await produce(input, 0, [
    ...[change('c', null, old), change('d', old, null)],
    ...[change('c', null, old), change('c', null, fresh), change('d', old, null)],
  ]);
  const format = "'format' = 'debezium-json'";
  const script = `${BATCH} ${tableOf('t', `code STRING, ${KEYED}`, input, format)}
    ${tableOf('u', 'id INT, code STRING, PRIMARY KEY (code) NOT ENFORCED', output, format)}
    INSERT INTO u SELECT id, code FROM t; SELECT * FROM u`;
  expect(rows((await sql(folderWith(), [script]).succeeded()).stdout)).toEqual([fresh]);
  expect((await consume(output)).map(({ payload }) => JSON.parse(payload!))).toEqual([
    { before: null, after: old, op: 'c' },
    { before: old, after: null, op: 'd' },
    { before: null, after: old, op: 'c' },
    { before: old, after: null, op: 'd' },
    { before: null, after: fresh, op: 'c' },
  ]);
});
