import { expect, onTestFinished, test } from 'vitest';
import { type DebeziumOptions, debeziumSource } from '../../../../src/connectors/kafka/index.js';
import type { Read } from '../../../../src/contracts/connector.js';
import { jobContext } from './broker.js';
import { frame, MockRegistry } from './registry.js';
import { ScriptedBroker } from './scripted-broker.js';

type Messages = readonly (readonly [key: unknown, value: unknown])[];

/** Its time in nanoseconds is beyond what a number holds. */
const event = (op: string, before: unknown, after: unknown) =>
  Buffer.from(
    JSON.stringify({ before, after, source: { table: 'orders' }, op }).replace(/}$/, ',"ts_ns":1700000000123456789}'),
  );
const wrapped = (schema: object, payload: Buffer) =>
  Buffer.from(`{"schema":${JSON.stringify(schema)},"payload":${payload}}`);

async function readFrom(broker: ScriptedBroker, options: object = {}, from?: unknown) {
  const source = debeziumSource({ brokers: broker.address, topic: 't', ...options } as DebeziumOptions);
  const { records, rejects, position, locate } = (
    await (source.read('t/0', from, jobContext()) as AsyncGenerator).next()
  ).value as Read<object, unknown>;
  return { records, position, locate, problems: rejects!.map(({ message }) => message) };
}

async function read(messages: Messages, options: object = {}) {
  const broker = await ScriptedBroker.start();
  broker.log.appendMessages(messages);
  return readFrom(broker, options);
}

const [A, B, KEY] = [{ id: 1, note: 'a' }, { id: 1, note: 'b' }, { id: 1 }];
const LIFE: Messages = [
  [KEY, event('r', null, A)],
  [KEY, event('u', A, B)],
  [KEY, event('u', null, A)],
  [Buffer.from('Struct{id=1}'), event('d', { id: 1, note: null }, null)],
  [Buffer.from('Struct{id=1}'), null],
  [null, event('m', null, null)],
  [KEY, event('c', null, B)],
];

test('each event is one change, and the tombstone after a deletion is none', async () => {
  const { records, problems } = await read(LIFE);
  expect(problems).toEqual([]);
  expect(records).toEqual([
    { ...A, _kind: '+I' },
    { ...B, _kind: '+U' },
    { ...A, _kind: '+U' },
    { id: 1, note: null, _kind: '-D' },
    { ...B, _kind: '+I' },
  ]);
});

test('an update may give the row as it was, and a deletion may lack columns that rows must have', async () => {
  const { records, locate } = await read(LIFE, { updateBefore: true, columns: { id: 'bigint', note: 'string' } });
  expect(records.map((row, i) => `${Object.values(row)} ${locate!(i)}`)).toEqual([
    '1,a,+I t/0@0',
    '1,a,-U t/0@1',
    '1,b,+U t/0@1',
    '1,a,+U t/0@2',
    '1,,-D t/0@3',
    '1,b,+I t/0@6',
  ]);
});

test('a tombstone deletes by its key once compaction has removed the deletion, also across a restart', async () => {
  const broker = await ScriptedBroker.start();
  broker.log.appendMessages([[KEY, event('d', A, null)]]);
  const { position } = await readFrom(broker);
  broker.log.appendMessages([[KEY, null]]);
  expect((await readFrom(broker, {}, position)).records).toEqual([]);
  broker.log.appendMessages([[{ id: 2 }, event('d', { id: 2 }, null)]]);
  broker.log.appendMessages([[{ schema: { type: 'struct' }, payload: { id: 2 } }, null]]);
  broker.log.batches.splice(2, 1);
  expect((await readFrom(broker, {}, position)).records).toEqual([{ id: 2, _kind: '-D' }]);
});

/** `c1` creates the row 1, `d1` deletes it and `t1` is its tombstone. `|` commits, and compaction has removed `(d1)`. */
function addStep({ log }: ScriptedBroker, step: string): void {
  const [op, row] = [step[0]!, { id: Number(step.slice(1)) }];
  if (op === '|') log.appendCommitMarker();
  else if (op === '(') log.end++;
  else log.appendMessages([[row, op === 't' ? null : event(op, row, row)]]);
}

const namesOf = (records: readonly object[]) => records.map((row) => Object.values(row).reverse().join(''));

test.each([
  ['c1 d1 | t1', '+I1 -D1'],
  ['d1 (c2) t1', '-D1'],
  ['d1 c2 | d3 t1 | t3', '-D1 +I2 -D3'],
  ['d1 m1 t1', '-D1'],
  ['c1 c2 (d1) (d2) t1 t2', '+I1 +I2 -D1 -D2'],
  ['c1 (d1) c2 t1', '+I1 +I2 -D1'],
  ['c1 (d1) d2 t1 t2', '+I1 -D2 -D1'],
  ['d1 c1 (d1) t1', '-D1 +I1 -D1'],
])('%s gives each deletion once, wherever the job resumes', async (steps, expected) => {
  const broker = await ScriptedBroker.start();
  const resumed: object[] = [];
  let position: unknown;
  for (const step of steps.split(' ')) {
    addStep(broker, step);
    if (step[0] === '(') continue;
    const read = await readFrom(broker, {}, structuredClone(position));
    resumed.push(...read.records);
    position = read.position;
  }
  expect(namesOf(resumed).join(' ')).toBe(expected);
  expect(namesOf((await readFrom(broker)).records).join(' ')).toBe(expected);
  expect(position).not.toHaveProperty('deleted');
});

test('the tombstone of a deletion that was a reject deletes its row', async () => {
  const { records, problems } = await read([
    [KEY, event('d', null, null)],
    [KEY, null],
  ]);
  expect([namesOf(records), problems.length]).toEqual([['-D1'], 1]);
});

test.each([
  [{ version: 1, offset: 1 }, ['-D1', '+I2']],
  [{ version: 2, offset: 1, clusterId: 'first', epoch: 0 }, ['-D1', '+I2']],
  [{ version: 3, offset: 1, clusterId: 'first', epoch: 0, deleted: [1147009221] }, ['+I2']],
])('the stored position %j before a tombstone opens', async (position, expected) => {
  const broker = await ScriptedBroker.start();
  for (const step of ['d1', 't1', 'c2']) addStep(broker, step);
  expect(namesOf((await readFrom(broker, {}, position)).records)).toEqual(expected);
});

test('a position stays small if no tombstones come, and later reads do not change it', async () => {
  const broker = await ScriptedBroker.start();
  broker.log.appendMessages(Array.from({ length: 300 }, (_, id) => [{ id }, event('d', { id }, null)]));
  const reads = debeziumSource({ brokers: broker.address, topic: 't', follow: false }).read(
    't/0@..300',
    undefined,
    jobContext(),
  );
  const positions: { deleted: number[] }[] = [];
  for await (const { position } of reads as AsyncGenerator<Read<object, never>>) positions.push(position);
  expect(positions.map(({ deleted }) => deleted.length)).toEqual([128, 256, 256]);
});

/** By field: its type and logical name, its value in JSON, and what it is read as. */
const TYPED: Record<string, readonly [type: string, name: string, json: unknown, read: unknown]> = {
  price: ['bytes', 'org.apache.kafka.connect.data.Decimal', '+y4=', '-12.34'],
  born: ['int32', 'io.debezium.time.Date', -1, '1969-12-31'],
  opens: ['int32', 'io.debezium.time.Time', 34_200_000, '09:30:00'],
  lasts: ['int64', 'io.debezium.time.MicroTime', -90_000_000_001, '-25:00:00.000001'],
  made: ['int64', 'io.debezium.time.Timestamp', 1_529_507_596_945, '2018-06-20T15:13:16.945'],
  seen: ['int64', 'io.debezium.time.MicroTimestamp', 1_529_507_596_945_104, '2018-06-20T15:13:16.945104'],
};
const column = (index: number) =>
  Object.fromEntries(Object.entries(TYPED).map(([name, facts]) => [name, facts[index]]));
const RATE = { scale: 3, value: 'BNI=' };

test('decimals and times are read by the schema in the message, or by `logicalTypes`', async () => {
  const fields = [
    ...Object.entries(TYPED).map(([field, [type, name]]) => ({ field, type, name, parameters: { scale: '2' } })),
    { field: 'rate', type: 'struct', name: 'io.debezium.data.VariableScaleDecimal' },
    { field: 'exact', type: 'int64', name: 'io.debezium.time.NanoTimestamp' },
    { field: 'data', type: 'bytes' },
  ];
  const after = { ...column(2), rate: RATE, exact: 'NANOS', data: 'AP8=' };
  const plain = Buffer.from(`${event('c', null, after)}`.replace('"NANOS"', '1529507596945104123'));
  const row = {
    ...column(3),
    rate: '1.234',
    exact: '2018-06-20T15:13:16.945104123',
    data: new Uint8Array([0, 255]),
    _kind: '+I',
  };
  const schema = { type: 'struct', fields: [{ field: 'after', type: 'struct', fields }] };
  const withSchema: Messages = [
    [null, wrapped(schema, plain)],
    [null, { schema: null, payload: null }],
  ];
  expect(await read(withSchema)).toMatchObject({ records: [row], problems: [] });
  const logicalTypes = {
    ...Object.fromEntries(
      fields.map((field) => [field.field, 'name' in field ? field.name.split('.').at(-1) : 'Bytes']),
    ),
    price: 'Decimal(2)',
  };
  expect((await read([[null, plain]], { logicalTypes })).records).toEqual([row]);
  const columns = { price: 'decimal(6,3)', seen: 'time', born: 'date' };
  expect((await read(withSchema, { columns })).records).toEqual([
    { price: '-12.340', seen: 1_529_507_596_945, born: '1969-12-31', _kind: '+I' },
  ]);
  const numeric = await read(
    [12.5, '12.50'].map((price) => [null, event('c', null, { price })]),
    { logicalTypes },
  );
  expect(numeric).toMatchObject({
    records: [{ price: '12.50' }],
    problems: [expect.stringContaining("'price' holds '12.50'")],
  });
});

test('they are read from Avro too, and a tombstone by its key', async () => {
  const mock = await new MockRegistry().listen();
  onTestFinished(() => mock.close());
  const fields = Object.entries(TYPED).map(([name, [type, logical]]) => ({
    name,
    type: [
      'null',
      {
        type: { int32: 'int', int64: 'long' }[type] ?? type,
        'connect.name': logical,
        ...(name === 'price' && { logicalType: 'decimal', scale: 2, precision: 64 }),
      },
    ],
  }));
  const sides = [
    { name: 'before', type: ['null', { type: 'record', name: 'Value', fields }] },
    { name: 'after', type: ['null', 'Value'] },
  ];
  const envelope = { type: 'record', name: 'Envelope', fields: [...sides, { name: 'op', type: 'string' }] };
  const id = mock.add('t-value', envelope);
  const body = mock
    .encode(id, { before: null, after: { ...column(2), price: Buffer.from('+y4=', 'base64') }, op: 'c' })
    .subarray(5);
  const timed = mock.add('t-value', { ...envelope, fields: [...envelope.fields, { name: 'ts_ns', type: 'long' }] });
  const nanos = Buffer.from('80808080808080808001', 'hex');
  const key = mock.encode(
    mock.add('t-key', { type: 'record', name: 'Key', fields: [{ name: 'id', type: 'int' }] }),
    KEY,
  );
  const messages: Messages = [
    [key, null],
    [key, Buffer.concat([frame(timed), body, nanos])],
  ];
  expect((await read(messages, { registry: { url: mock.url } })).records).toEqual([
    { ...KEY, _kind: '-D' },
    { ...column(3), _kind: '+I' },
  ]);
});

test('the placeholders of an unchanged hstore or array of UUIDs are rejects, and no values', async () => {
  const hstore = { __debezium_unavailable_value: '__debezium_unavailable_value' };
  const notes = [hstore, JSON.stringify(hstore), ['b68a35a7-17ad-35b3-af2a-ae46edb4545a']];
  const { records, problems } = await read(notes.map((note) => [KEY, event('u', null, { id: 1, note })]));
  expect(records).toEqual([]);
  expect(problems).toEqual(notes.map(() => expect.stringMatching(/'note'.*FULL/)));
});

test('what no row can express is a reject', async () => {
  const large = Buffer.from('{"op":"c","after":{"id":9007199254740993}}');
  const toasted = event('u', null, { id: 1, note: '__debezium_unavailable_value' });
  const messages: Messages = [A, event('t', null, null), event('d', null, null), large, toasted].map((value) => [
    KEY,
    value,
  ]);
  const { records, problems } = await read(messages);
  expect(records).toEqual([]);
  expect(problems).toEqual(
    [/no `op`/, /truncated/, /REPLICA IDENTITY does/, /largeIntegers/, /'note'.*FULL/].map((it) =>
      expect.stringMatching(it),
    ),
  );
  expect((await read(messages, { largeIntegers: 'bigint', whenUnavailable: 'omit' })).records).toStrictEqual([
    { id: 9007199254740993n, _kind: '+I' },
    { id: 1, _kind: '+U' },
  ]);
});
