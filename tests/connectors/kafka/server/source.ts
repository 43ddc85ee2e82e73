import { describe, expect, test, vi } from 'vitest';
import type { Cluster } from '../../../../src/connectors/kafka/cluster.js';
import { settingsOf } from '../../../../src/connectors/kafka/settings.js';
import { listSplits } from '../../../../src/connectors/kafka/stored/splits.js';
import { freePorts, HOST } from '../../services/ports.js';
import { asAdmin, brokers, IS_REAL, jobContext, kcat, newTopic, produce, range, unique } from './broker.js';
import { Reading } from './reading.js';

const bytes = (text: string): Uint8Array => new TextEncoder().encode(text);

describe('the source', () => {
  test('gives keys, values, headers, places, times and tombstones', async () => {
    const [topic, before] = [await newTopic(), Date.now()];
    await produce(topic, 2, ['é:{"n":1}', 'gone:', '[2]'], '-K:', '-Z', '-H', 'a=1', '-H', 'a=2', '-H', 'none');
    const [read, ...rest] = await new Reading({ topic }).reads(`${topic}/2`);
    const records = [read!, ...rest].flatMap((each) => each.records);
    const headers = [
      ['a', bytes('1')],
      ['a', bytes('2')],
      ['none', null],
    ];
    const place = {
      topic,
      partition: 2,
      headers,
      time: expect.toSatisfy((time) => time >= before && time <= Date.now()),
    };
    expect(records).toEqual([
      { ...place, offset: 0, key: 'é', value: { n: 1 } },
      { ...place, offset: 1, key: 'gone', value: null },
      { ...place, offset: 2, key: null, value: [2] },
    ]);
    expect(read!.locate!(0)).toBe(`${topic}/2@0`);
  });

  test('reads several topics and every compression', async () => {
    const topic = [await newTopic(), await newTopic()].sort();
    const codecs = ['gzip', 'snappy', 'lz4', 'zstd'];
    await Promise.all(codecs.map((codec, n) => produce(topic[n >> 1]!, n, range(500 * n, 500 * n + 500), '-z', codec)));
    const reading = new Reading({ topic });
    expect(await reading.values(...(await reading.splits(8)))).toEqual(range(0, 2000));
  });

  test('resumes from any position, inside a batch too, and says how much is left', async () => {
    const topic = await newTopic();
    await produce(topic, 0, range(0, 1200), '-X', 'linger.ms=100');
    const reading = new Reading({ topic });
    const reads = await reading.reads(`${topic}/0`);
    expect(reads.length).toBeGreaterThan(2);
    let count = 0;
    for (const { records, position, pending } of reads) {
      count += records.length;
      expect(pending).toBe(1200 - count);
      const rest = await reading.records(`${topic}/0`, structuredClone(position));
      expect(rest.map(({ value }) => value)).toEqual(range(count, 1200));
    }
    expect(await reading.records(`${topic}/0`, { version: 1, offset: 1199 })).toMatchObject([{ value: 1199 }]);
    await expect(reading.reads(`${topic}/0`, { version: 4, offset: 0 })).rejects.toThrow('position in version 4');
  });

  test('rejects what it cannot decode, with its position, and takes decoders', async () => {
    const topic = await newTopic();
    await kcat(['-P', '-t', topic, '-p', '0', '-K:'], Buffer.from('a:1\nb:{\n\xff:3\nd:"\xff"\n', 'latin1'));
    const reads = await new Reading({ topic }).reads(`${topic}/0`);
    expect(reads.flatMap(({ records }) => records)).toMatchObject([{ value: 1 }, { key: '\udcff', value: 3 }]);
    expect(reads.flatMap(({ rejects }) => rejects)).toMatchObject([
      { position: `${topic}/0@1`, message: expect.stringContaining('`decode`'), record: { value: bytes('{') } },
      { position: `${topic}/0@3`, message: expect.stringContaining('not UTF-8') },
    ]);
    const own = new Reading({ topic, decode: (value) => value.length, decodeKey: (key) => key[0] });
    expect((await own.records(`${topic}/0`)).map(({ key, value }) => `${key} ${value}`)).toEqual([
      '97 1',
      '98 1',
      '255 1',
      '100 3',
    ]);
  });

  test('rejects a number that it would change, unless `largeIntegers` says what it becomes', async () => {
    const topic = await newTopic();
    const lines = [
      '{"id":1541815603606036481}',
      '-9007199254740993',
      '[1e400]',
      '[9007199254740991,0.30000000000000004]',
    ];
    await produce(topic, 0, lines);
    const exact = [9007199254740991, 0.30000000000000004];
    const reads = await new Reading({ topic }).reads(`${topic}/0`);
    expect(reads.flatMap(({ records }) => records)).toMatchObject([{ value: exact }]);
    expect(reads.flatMap(({ rejects }) => rejects!.map(({ message }) => message))).toEqual([
      expect.stringMatching(/^The message has the integer 1541815603606036481.*largeIntegers/),
      expect.stringContaining('-9007199254740993'),
      expect.stringContaining('too large for a float'),
    ]);
    const valuesAs = (largeIntegers: 'bigint' | 'string' | 'number') =>
      new Reading({ topic, largeIntegers }).values(`${topic}/0`);
    expect(await valuesAs('bigint')).toEqual([{ id: 1541815603606036481n }, -9007199254740993n, exact]);
    expect(await valuesAs('string')).toEqual([{ id: '1541815603606036481' }, '-9007199254740993', exact]);
    expect(await valuesAs('number')).toEqual([{ id: 1541815603606036500 }, -9007199254740992, exact]);
  });

  test('reads declared columns, and rejects a message that does not fit them', async () => {
    const topic = await newTopic();
    await produce(topic, 0, ['{"id":1541815603606036481,"at":"2026-01-01 01:00","price":"$1.5"}', '{"id":"x"}']);
    const columns = { id: 'bigint', at: 'time', price: 'decimal(6,2)' } as const;
    const reads = await new Reading({ topic, columns, zone: 'Europe/Berlin' }).reads(`${topic}/0`);
    const value = { id: 1541815603606036481n, at: Date.UTC(2026, 0), price: '1.50' };
    expect(reads.flatMap(({ records }) => records)).toMatchObject([{ value }]);
    expect(reads.flatMap(({ rejects }) => rejects!)).toMatchObject([
      { message: expect.stringContaining("'id' holds 'x'") },
    ]);
  });

  test('says that a quiet partition has caught up, and then follows it', async () => {
    const topic = await newTopic();
    const reads = new Reading({ topic }).open(`${topic}/1`);
    expect((await reads.next()).value).toMatchObject({ records: [], pending: 0, position: { offset: 0 } });
    const [next] = await Promise.all([reads.next(), produce(topic, 1, [7])]);
    expect(next.value).toMatchObject({ records: [{ value: 7 }], pending: 0 });
  });

  test("fixes a 'latest' start when it lists, so a crash before the first read loses nothing", async () => {
    const topic = await newTopic();
    await produce(topic, 0, [1, 2]);
    const splits = await new Reading({ topic, from: 'latest' }).splits();
    await Promise.all([produce(topic, 0, [3]), produce(topic, 1, [4])]);
    expect(await new Reading({ topic, from: 'latest' }, splits).values(...splits)).toEqual([3, 4]);
  });

  test('after a restart, tells a partition that it had not named yet from one that is new', async () => {
    const topic = await newTopic();
    await Promise.all(range(0, 4).map((partition) => produce(topic, partition, [partition])));
    const after = (known: string[]) => new Reading({ topic, from: 'latest' }, known).splits(4 - known.length);
    const [first] = await after([]);
    expect(await after([first!])).toEqual([2, 1, 0].map((partition) => `${topic}/${partition}@1`));
    expect(await after([`${topic}/1@1`, `${topic}/0@1`])).toEqual([`${topic}/2`, `${topic}/3`]);
  });

  test('names partitions that appear while it runs', async () => {
    const counts = [2, 2, 4];
    const topic = async () => ({ leaders: range(0, counts.shift() ?? 4) });
    const cluster = { signal: jobContext().signal, topic } as unknown as Cluster;
    const subscription = { topics: ['t'], from: 'earliest', isBounded: false, discoverEveryMs: 1 } as const;
    const names = await listSplits(
      Object.assign(cluster, { service: settingsOf({ brokers }).service }),
      subscription,
      [],
    );
    for (const name of ['t/1', 't/0', 't/2', 't/3']) expect((await names.next()).value).toBe(name);
  });

  test('with `follow: false`, ends where the topic did at the first start', async () => {
    const topic = await newTopic();
    await produce(topic, 3, [1, 2]);
    const splits = await new Reading({ topic, follow: false }).splits(Infinity);
    await produce(topic, 3, [3]);
    const restarted = new Reading({ topic, follow: false }, splits);
    expect(await restarted.splits(Infinity)).toEqual([]);
    expect(await restarted.values(...splits)).toEqual([1, 2]);
    await expect(new Reading({ topic }, splits).splits()).rejects.toThrow('`follow` has changed');
    await expect(new Reading({ topic: 'other' }, splits).splits()).rejects.toThrow('is not in `topic`');
  });

  test("commits offsets to a group, and starts from a group's", async () => {
    const [topic, group] = [await newTopic(), unique()];
    await Promise.all([produce(topic, 0, [1, 2]), produce(topic, 1, [10])]);
    const reading = new Reading({ topic, group });
    await reading.source.committed!(`${topic}/0`, (await reading.reads(`${topic}/0`)).at(-1)!.position);
    await produce(topic, 0, [3]);
    await vi.waitFor(async () => {
      const later = new Reading({ topic, from: { group } });
      expect(await later.values(...(await later.splits()))).toEqual([3, 10]);
    }, 30_000);
  });

  test('fails at an offset that has been deleted, or that the partition has not reached', async () => {
    const topic = await newTopic();
    // The mock keeps 5 MB of a partition.
    await produce(
      topic,
      0,
      range(0, 7).map(() => `"${'x'.repeat(900_000)}"`),
    );
    const partitions = [{ partition: 0, offset: 2n }];
    if (IS_REAL) await asAdmin((admin) => admin.deleteRecords({ topics: [{ name: topic, partitions }] }));
    const reading = new Reading({ topic });
    const from = (offset: number) => reading.reads(`${topic}/0`, { version: 1, offset }).catch((error) => error);
    const error = await from(0);
    expect(error.message).toMatch(/Offsets 0 to 1 of partition 0 of \S+ were deleted.*'earliest'/);
    expect(error.cause).toBeUndefined();
    expect((await from(99)).message).toContain('ends before offset 99');
    expect((await reading.records(`${topic}/0`)).map(({ offset }) => offset)).toEqual(range(2, 7));
  });

  test('passes over a broker that is down, and fails so that the job restarts when all are', async () => {
    const [topic, down] = [await newTopic(), `${HOST}:${(await freePorts(1))[0]}`];
    expect(await new Reading({ topic, brokers: `${down},${brokers}`, retryFor: '0s' }).splits()).toHaveLength(4);
    const error = await new Reading({ topic, brokers: down, retryFor: '100ms' }).splits().catch((thrown) => thrown);
    expect(error.message).toMatch(/has been failing for 100 ms \(ECONNREFUSED/);
    expect(error.cause).toBeDefined();
  });

  test('stops waiting, and closes its sockets, when the job ends', async () => {
    const sockets = () => process.getActiveResourcesInfo().filter((kind) => kind === 'TCPSocketWrap').length;
    const [topic, ended] = [await newTopic(), new AbortController()];
    const reading = new Reading({ topic, group: unique() }, [], jobContext({ signal: ended.signal }));
    const reads = reading.open(`${topic}/0`);
    await reading.source.committed!(`${topic}/0`, (await reads.next()).value.position);
    const waiting = reads.next();
    expect(sockets()).toBeGreaterThan(0);
    ended.abort(new Error('ended'));
    await expect(waiting).rejects.toThrow('ended');
    await vi.waitFor(() => expect(sockets()).toBe(0), 10_000);
  });
});
