/** Sources and sinks with a Schema Registry. avsc is the other reader and writer of Avro. */
import { inspect } from 'node:util';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { watchOutages } from '../../../../src/base/async/outages.js';
import type { KafkaSinkOptions } from '../../../../src/connectors/kafka/index.js';
import { RegistryClient } from '../../../../src/connectors/kafka/registry/client.js';
import { freePorts, HOST } from '../../services/ports.js';
import { messagesInBatch } from '../messages.js';
import { jobContext } from './broker.js';
import { type KafkaRead, type Options, Reading } from './reading.js';
import { frame, MockRegistry } from './registry.js';
import { Log, ScriptedBroker } from './scripted-broker.js';
import { sinkOf, writeAll } from './writing.js';

const record = (name: string, fields: Record<string, unknown>, more: object[] = []) => ({
  ...{ type: 'record', name, namespace: 'shop' },
  fields: [...Object.entries(fields).map(([name, type]) => ({ name, type })), ...more],
});
const V1 = record('Order', { id: 'int', note: 'string' });
const V2 = record('Order', { id: 'long' }, [{ name: 'currency', type: 'string', default: 'EUR' }]);
const JSON_SCHEMA = { type: 'object', properties: { id: { type: 'integer' } }, required: ['id'] };

async function setUp() {
  const [broker, mock] = [await ScriptedBroker.start(), await new MockRegistry().listen()];
  onTestFinished(() => mock.close());
  const options = { brokers: broker.address, topic: 't', registry: { url: mock.url } };
  const read = async (more: Partial<Options> = {}) => {
    const reads = await new Reading({ ...options, ...more }).reads('t/0');
    const records = reads.flatMap((each) => each.records);
    const problems = reads.flatMap(({ rejects }) => rejects!.map(({ message }) => message));
    return { keys: records.map(({ key }) => key), values: records.map(({ value }) => value), problems };
  };
  return {
    ...{ broker, mock, options, read },
    send: (...values: unknown[]) => broker.log.appendMessages(values.map((value) => [null, value])),
    sent: () => broker.log.batches.flatMap(({ bytes }) => messagesInBatch(bytes)),
  };
}

describe('a source', () => {
  test('reads each message by its own schema, or all as one, and fetches a schema once', async () => {
    const { mock, send, read } = await setUp();
    const [first, second] = [mock.add('t-value', V1), mock.add('t-value', V2)];
    const old = mock.encode(first, { id: 1, note: 'é' });
    send(old, mock.encode(second, { id: 2, currency: 'USD' }), null, old);
    const [one, two] = [
      { id: 1, note: 'é' },
      { id: 2, currency: 'USD' },
    ];
    expect((await read()).values).toStrictEqual([one, two, null, one]);
    expect(mock.requests).toEqual(['GET /schemas/ids/1', 'GET /schemas/ids/2']);
    const resolved = { id: 1, currency: 'EUR' };
    expect((await read({ readerSchema: V2 })).values).toStrictEqual([resolved, two, null, resolved]);
    expect((await read({ readerSchema: JSON.stringify(V1) })).problems).toEqual([
      expect.stringContaining("no field 'note'"),
    ]);
    const columns = { id: 'bigint', currency: 'string?' };
    expect((await read({ columns } as never)).values.slice(0, 2)).toEqual([
      { id: 1n, currency: null },
      { ...two, id: 2n },
    ]);
  });

  test('shares one request among its partitions', async () => {
    const { mock, broker, options } = await setUp();
    broker.topics.t!.push(new Log(), new Log());
    for (const log of broker.topics.t!) log.appendMessages([[null, mock.encode(mock.add('t-value', 'int'), 4)]]);
    expect(await new Reading(options).values('t/0', 't/1', 't/2')).toEqual([4, 4, 4]);
    expect(mock.requests).toHaveLength(1);
  });

  test('reads JSON Schema, keys with a schema, and keys as bytes', async () => {
    const { mock, broker, read } = await setUp();
    const [key, value] = [mock.add('t-key', 'long'), mock.add('t-value', JSON_SCHEMA, { schemaType: 'JSON' })];
    const message = (id: string) =>
      [mock.encode(key, 128), Buffer.concat([frame(value), Buffer.from(`{"id":${id}}`)])] as const;
    broker.log.appendMessages([message('1'), message('9007199254740993')]);
    expect(await read({ keyFormat: 'registry', largeIntegers: 'bigint' })).toEqual({
      ...{ keys: [128, 128], problems: [] },
      values: [{ id: 1 }, { id: 9007199254740993n }],
    });
    expect((await read({ keyFormat: 'bytes' })).keys).toStrictEqual([new Uint8Array([0, 0, 0, 0, 1, 128, 2])]);
  });

  test('follows references, also to a version that is soft-deleted', async () => {
    const { mock, send, read } = await setUp();
    const to = (name: string) => ({ name: `shop.${name}`, subject: `a/${name}`, version: 1 });
    mock.add('a/Money', record('Money', { cents: 'int' }));
    mock.add('a/Line', record('Line', { price: 'Money' }), { references: [to('Money')] });
    const id = mock.add('t-value', record('Order', { line: 'shop.Line', total: 'Money' }), {
      references: [to('Line'), to('Money')],
    });
    mock.deleted.add('a/Money/1');
    const order = { line: { price: { cents: 1 } }, total: { cents: 2 } };
    send(mock.encode(id, order));
    expect((await read()).values).toEqual([order]);
  });

  test('rejects what it cannot read, says why, and goes on', async () => {
    const { mock, send, read } = await setUp();
    const good = mock.encode(mock.add('t-value', V1), { id: 1, note: 'abc' });
    const framed = (id: number) => Buffer.concat([frame(id), Buffer.from([2])]);
    const others = [mock.add('p', 'syntax', { schemaType: 'PROTOBUF' }), mock.add('b', { type: 'Missing' })];
    send({ id: 1 }, framed(99), framed(99), ...others.map(framed), good.subarray(0, -1), good);
    const { values, problems } = await read();
    expect(values).toEqual([{ id: 1, note: 'abc' }]);
    expect(problems).toEqual(
      [/zero byte/, /schema 99, which .* does not have/, /schema 99/, /PROTOBUF/, /'Missing'/, /cut short/].map((it) =>
        expect.stringMatching(it),
      ),
    );
    expect(mock.requests.filter((each) => each.endsWith('/99'))).toHaveLength(4);
  });

  test('waits for a server that lags though another id is unknown, and asks for that again after a minute', async () => {
    const { mock, send, options } = await setUp();
    const reads = new Reading(options).open('t/0');
    const valuesAfter = async (message: Buffer) => {
      send(message);
      for (;;) {
        const { records, rejects } = (await reads.next()).value as KafkaRead;
        if (records.length + rejects!.length > 0) return records.map(({ value }) => value);
      }
    };
    const unknown = Buffer.concat([frame(2), Buffer.from([2])]);
    expect(await valuesAfter(unknown)).toEqual([]);
    mock.failures = [[404, { error_code: 40403, message: 'Schema 1 not found' }]];
    expect(await valuesAfter(mock.encode(mock.add('t-value', 'int'), 5))).toEqual([5]);
    const now = performance.now.bind(performance);
    let aheadMs = 60_000;
    const clock = vi.spyOn(performance, 'now').mockImplementation(() => now() + aheadMs);
    onTestFinished(() => clock.mockRestore());
    mock.requests.length = 0;
    expect([await valuesAfter(unknown), mock.requests]).toEqual([[], ['GET /schemas/ids/2']]);
    mock.add('other', 'long');
    aheadMs += 60_000;
    expect(await valuesAfter(unknown)).toEqual([1]);
  });

  test.each([
    [{ 'X-Api-Key': 'hunter2' }, 'hunter2'],
    [{ Authorization: 'Bearer hunter2' }, 'hunter2'],
    [{ Authorization: `Basic ${btoa('u:hunter2')}` }, 'hunter2'],
    [{ Cookie: 'a=b; session=hunter2' }, 'hunter2'],
    [{ 'X-Api-Key': 'hunter2/+' }, 'hunter2%2F%2B'],
  ])('shows no secret of the headers %j in a refusal or an outage', async (headers, quoted) => {
    const { mock, send, read } = await setUp();
    send(mock.encode(mock.add('t-value', 'int'), 5));
    for (const status of [403, 500]) {
      mock.failures = [[status, { message: `Not for ${quoted}` }]];
      const error = await read({ registry: { url: mock.url, headers, retryFor: '0s' } }).catch((thrown) => thrown);
      expect(error.message).toContain(`HTTP ${status}: Not for ***)`);
      expect(inspect(error, { depth: null })).not.toContain('hunter2');
    }
  });

  test('shows no token that a later request has replaced', async () => {
    const { mock } = await setUp();
    const tokens = ['hunter2', 'newer'];
    const client = new RegistryClient({ url: mock.url, token: () => tokens.shift()! }, {});
    mock.failures = Array(2).fill([403, { message: 'Not for hunter2' }]);
    const [first] = await Promise.allSettled([1, 2].map((id) => client.byId(id, jobContext().signal)));
    expect(first).toMatchObject({ reason: { message: expect.stringContaining('Not for ***') } });
  });

  test('outlasts an outage and a server that lags, reports the outage, and rejects nothing', async () => {
    const outages = watchOutages();
    const { mock, send, read } = await setUp();
    send(mock.encode(mock.add('t-value', 'int'), 5));
    mock.failures = [[0, null], [429, {}], ...Array(100).fill([500, { error_code: 50001, message: 'No store' }])];
    const reading = read();
    await vi.waitFor(
      () => expect(outages()).toEqual([expect.stringMatching(/Schema Registry at .* is failing \(HTTP 500: No store/)]),
      20_000,
    );
    mock.failures = [[404, { error_code: 40403, message: 'Schema 1 not found' }]];
    expect(await reading).toMatchObject({ values: [5], problems: [] });
    expect(outages()).toEqual([]);
  });

  test('passes over a server that is down, and fails so that the job restarts when all are', async () => {
    const { mock, send, read } = await setUp();
    send(mock.encode(mock.add('t-value', 'int'), 5));
    const down = `http://${HOST}:${(await freePorts(1))[0]}`;
    expect((await read({ registry: { url: [down, mock.url] }, retryFor: '0s' })).values).toEqual([5]);
    const error = await read({ registry: { url: down }, retryFor: '0s' }).catch((thrown) => thrown);
    expect(error.message).toMatch(/Cannot fetch the schema 1: .* has been failing/);
    expect(error.cause).toBeDefined();
  });

  test.each([
    [{ username: 'u', password: 'hunter2' }, `Basic ${btoa('u:hunter2')}`],
    [{ token: async () => 'hunter2' }, 'Bearer hunter2'],
  ])('signs in with %o, and a refusal ends the job and shows no secret', async (credentials, header) => {
    const { mock, send, read, options } = await setUp();
    send(mock.encode(mock.add('t-value', 'int'), 5));
    mock.authorization = header;
    const registry = { url: mock.url, ...credentials };
    expect((await read({ registry })).values).toEqual([5]);
    await expect(read()).rejects.toThrow(/HTTP 401.*`username`/);
    mock.failures = [[403, { error_code: 40301, message: `Not for ${header}` }]];
    const error = await read({ registry }).catch((thrown) => thrown);
    expect(error.message).toMatch(/HTTP 403: Not for \w+ \*\*\*/);
    expect(error.cause).toBeUndefined();
    expect(inspect([error, new Reading({ ...options, registry }).source], { depth: null })).not.toContain('hunter2');
  });

  test('stops at a URL that is no registry, and does not take it for a missing schema', async () => {
    const { mock, send, read } = await setUp();
    send(mock.encode(mock.add('t-value', 'int'), 5));
    await expect(read({ registry: { url: `${mock.url}/other/` } })).rejects.toThrow(/HTTP 404.*`registry.url`/);
    expect(mock.requests).toEqual(['GET /other/schemas/ids/1']);
    await expect(read({ registry: { url: mock.url.replace('http', 'https') } })).rejects.toThrow('http and https');
  });
});

describe('a sink', () => {
  const opened = async (options: Partial<KafkaSinkOptions<unknown, unknown>>) => {
    const sink = sinkOf(options);
    await sink.open(jobContext());
    return sink;
  };

  test('registers its schemas once, and a later version that is compatible', async () => {
    const { mock, options, sent } = await setUp();
    const keyed = {
      ...options,
      guarantee: 'at-least-once',
      keySchema: { avro: 'long' },
      key: ({ id }: { id: number }) => id,
    } as const;
    for (const note of ['a', 'b']) await writeAll({ ...keyed, schema: { avro: V1 } }, [{ id: 1, note }]);
    await writeAll({ ...keyed, schema: { avro: JSON.stringify(V2) } }, [{ id: 2 }]);
    expect(sent().map(({ key, value }) => [mock.decode(key!), mock.decode(value!)])).toEqual([
      [1, { id: 1, note: 'a' }],
      [1, { id: 1, note: 'b' }],
      [2, { id: 2, currency: 'EUR' }],
    ]);
    expect(Object.fromEntries(mock.subjects)).toEqual({ 't-key': [1], 't-value': [2, 3] });
    expect(mock.requests.filter((each) => each.endsWith('/versions'))).toHaveLength(3);
    const incompatible = { avro: record('Order', { shop: 'string' }) };
    await expect(opened({ ...options, schema: incompatible })).rejects.toThrow(/HTTP 409.*not compatible/);
  });

  test("writes with a subject's latest schema, or one that it may not register, and with references", async () => {
    const { mock, options, sent } = await setUp();
    const references = [{ name: 'shop.Money', subject: 'money', version: 1 }];
    const schema = { avro: record('Order', { total: 'Money' }), references, register: false };
    await expect(opened(options)).rejects.toThrow('t-value of the Schema Registry at');
    await expect(opened({ ...options, schema })).rejects.toThrow('version 1 of money');
    mock.add('money', record('Money', { cents: 'int' }));
    await expect(opened({ ...options, schema })).rejects.toThrow('remove `register: false`');
    mock.add('t-value', schema.avro, { references });
    for (const given of [{}, { schema }])
      await writeAll({ ...options, ...given, guarantee: 'at-least-once' }, [{ total: { cents: 3 } }]);
    expect(sent().map(({ value }) => mock.decode(value!))).toEqual(Array(2).fill({ total: { cents: 3 } }));
    expect(mock.requests.filter((each) => /^POST.*versions$/.test(each))).toEqual([]);
  });

  test.each(['http://json-schema.org/draft-07/schema#', 'https://json-schema.org/draft/2020-12/schema'])(
    'writes JSON that a JSON Schema allows (%s)',
    async ($schema) => {
      const { mock, options, sent } = await setUp();
      mock.add('id', { type: 'integer', minimum: 0 }, { schemaType: 'JSON' });
      const json = { $schema, properties: { id: { $ref: 'id.json' } }, additionalProperties: false };
      const schema = { json, subject: 'orders', references: [{ name: 'id.json', subject: 'id', version: 1 }] };
      await writeAll({ ...options, schema }, [{ id: 2n ** 60n }]);
      expect(sent()[0]!.value).toEqual(Buffer.concat([frame(2), Buffer.from('{"id":1152921504606846976}')]));
      expect(mock.schemas[1]).toMatchObject({ schemaType: 'JSON' });
      const { route } = await opened({ ...options, schema });
      expect([route!({ id: -1 }), route!({ di: 1 })]).toEqual([
        expect.stringContaining('/id must be >= 0'),
        expect.stringContaining('has di'),
      ]);
    },
  );

  test.each([
    ['bytes', new Uint8Array([2, 7])],
    [{ type: 'bytes', logicalType: 'decimal', precision: 5, scale: 2 }, '5.19'],
  ])('writes a whole value of %j with no length, as Confluent does, and a source reads it', async (avro, value) => {
    const { options, sent, read } = await setUp();
    await writeAll({ ...options, guarantee: 'at-least-once', schema: { avro } }, [value]);
    expect(sent()[0]!.value).toEqual(Buffer.concat([frame(1), Buffer.from([2, 7])]));
    expect((await read()).values).toStrictEqual([value]);
    expect((await read({ readerSchema: 'string' })).values).toEqual(['\x02\x07']);
  });

  test("registers a schema's text with all its digits", async () => {
    const { mock, options } = await setUp();
    const json = '{"type":"integer","maximum":9223372036854775807}';
    await opened({ ...options, schema: { json } });
    expect(mock.schemas).toEqual([{ schema: json, schemaType: 'JSON' }]);
  });

  test('makes a reject of a record that does not fit', async () => {
    const { options } = await setUp();
    const { route } = await opened({ ...options, schema: { avro: V1 } });
    expect(route!({ id: 1, note: '' })).toBe(0.5);
    expect(route!({ id: 1.5, note: '' })).toMatch(/^The field 'id' holds 1.5, which is no int/);
  });

  test("writes a table's key fields with the key's schema, and its deletions as tombstones", async () => {
    const { mock, options, sent } = await setUp();
    const schemas = { schema: { avro: V1 }, keySchema: { avro: record('Key', { id: 'int' }) } };
    const writer = await sinkOf({ ...options, ...schemas, guarantee: 'at-least-once' }).forTable!(['id']).open(
      jobContext(),
    );
    await writer.write((['+I', '-D'] as const).map((_kind) => ({ id: 1, note: 'a', _kind })));
    await writer.prepare!(1);
    expect(sent().map(({ key, value }) => [mock.decode(key!), value && mock.decode(value)])).toEqual([
      [{ id: 1 }, { id: 1, note: 'a' }],
      [{ id: 1 }, null],
    ]);
  });
});
