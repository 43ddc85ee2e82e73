import * as client from '@platformatic/kafka';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { BATCH_BYTES } from '../../../../src/connectors/kafka/batch-layout.js';
import { recordBatchOf } from '../../../../src/connectors/kafka/sink/record-batch.js';
import { logOf, recordsOf } from '../messages.js';
import { type Consumed, consume, kcat, newTopic, range } from './broker.js';
import { GUARANTEES, writeAll } from './writing.js';

describe.each(GUARANTEES)('the %s sink', (guarantee) => {
  test('lowers a time that is beyond `maxTimeAhead`, and no other', async () => {
    const [topic, now] = [await newTopic(), Date.now()];
    const options = { topic, guarantee, key: () => 'k', time: (time: number) => time, maxTimeAhead: '0s' } as const;
    await writeAll(options, [now - 5, now + 86_400_000]);
    const [past, lowered] = (await consume(topic)).map(({ ts }) => ts);
    expect([past, lowered! >= now, lowered! <= Date.now()]).toEqual([now - 5, true, true]);
  });

  test('writes keys, values, headers, times and tombstones', async () => {
    const [topic, time] = [await newTopic(), Date.now() - 60_000];
    await writeAll<number>(
      {
        ...{ topic, guarantee, key: () => 'é', time: (n) => time - n },
        value: (n) => [{ big: 2n ** 60n }, null, ''][n],
        headers: (n) =>
          n === 0
            ? { a: 'x', b: Buffer.from('y') }
            : [
                ['a', '1'],
                ['a', null],
              ],
      },
      [0, 1, 2],
    );
    expect(await consume(topic)).toMatchObject([
      { key: 'é', ts: time, payload: '{"big":1152921504606846976}', headers: ['a', 'x', 'b', 'y'] },
      { key: 'é', ts: time - 1, payload: null, headers: ['a', '1', 'a', null] },
      { key: 'é', ts: time - 2, payload: '""' },
    ]);
  });

  test("splits what it sends below the topic's limit, and keeps the order of each key", async () => {
    const topic = await newTopic({ 'max.message.bytes': '3000' });
    const encode = (n: unknown) => String(n).padStart(100, '0');
    await writeAll({ topic, guarantee, maxMessageBytes: 3000, key: (n) => `${n % 7}`, encode }, range(0, 700));
    const written = (await consume(topic)).toSorted((a, b) => Number(a.key) - Number(b.key));
    expect(written.map(({ payload }) => Number(payload))).toEqual(range(0, 700).sort((a, b) => (a % 7) - (b % 7)));
  });
});

test("a key's partition is the one that librdkafka's copy of Java's partitioner picks", async () => {
  const [ours, theirs] = [await newTopic(), await newTopic()];
  const keys = range(0, 300).map((n) => `${'kü'.repeat(n % 9)}${n}${n % 2 ? 'é' : ''}`);
  await writeAll({ topic: ours, key: (key) => key }, keys);
  await kcat(['-P', '-t', theirs, '-K:', '-X', 'partitioner=murmur2'], keys.map((key) => `${key}:1\n`).join(''));
  const places = (messages: Consumed[]) => messages.map(({ partition, key }) => `${partition} ${key}`);
  const expected = places(await consume(theirs));
  expect(expected).toHaveLength(300);
  expect(places(await consume(ours))).toEqual(expected);
});

test('messages without a key reach every partition', async () => {
  const topic = await newTopic();
  await writeAll({ topic }, range(0, 2000));
  const written = await consume(topic);
  expect(written).toHaveLength(2000);
  expect(new Set(written.map(({ partition, key }) => `${partition} ${key}`)).size).toBe(4);
});

test.each(['gzip', 'snappy', 'lz4', 'zstd'] as const)(
  '%s batches, with an empty value, can be read',
  async (compression) => {
    const topic = await newTopic();
    const texts = range(0, 100).map((n) => 'x'.repeat(n));
    await writeAll({ topic, compression, guarantee: 'at-least-once', key: () => '', encode: String }, texts);
    expect((await consume(topic)).map(({ payload }) => payload)).toEqual(texts);
  },
);

test("a batch has the bytes that the client's encoder gives it, and no more than were counted", () => {
  const bytes = fc.constantFrom(0, 1, 63, 64, 8191, 8192).map((length) => Buffer.alloc(length, length));
  const time = fc.oneof(fc.nat(200), fc.nat(2 ** 31 - 1));
  const headers = fc.array(fc.tuple(bytes, fc.option(bytes)), { maxLength: 2 });
  const message = fc.record({ key: fc.option(bytes), value: fc.option(bytes), headers, time });
  const lists = fc.array(message, { minLength: 1, maxLength: 70, size: 'max' });
  const agrees = fc.property(lists, fc.constantFrom('id', null), (messages, transactionalId) => {
    const producer = { transactionalId, producerId: 2n ** 40n, producerEpoch: 3 };
    const laidOut = recordsOf(logOf(messages));
    const ours = recordBatchOf(client, { partition: 0, sequence: 9, records: laidOut }, producer, 'none');
    const records = messages.map((each) => ({
      ...each,
      topic: 't',
      partition: 0,
      timestamp: BigInt(each.time),
      headers: new Map(each.headers),
    }));
    const options = { ...producer, partitionLeaderEpoch: -1, sequences: new client.NumericMap([['t:0', 9]]) };
    expect(ours.equals(client.createRecordsBatch(records as client.MessageRecord[], options).buffer)).toBe(true);
    expect(ours.length).toBeLessThanOrEqual(BATCH_BYTES + laidOut.boundBytes);
  });
  fc.assert(agrees, { seed: 1, numRuns: 40 });
});

test('times that are years apart share a batch', async () => {
  const [topic, times] = [await newTopic({ 'retention.ms': '-1' }), [2 ** 40, 0, 2 ** 40 + 2 ** 31, 1]];
  await writeAll({ topic, key: () => 'a', time: (time) => time }, times);
  expect((await consume(topic)).map(({ ts }) => ts)).toEqual(times);
});
