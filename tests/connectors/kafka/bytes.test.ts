import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BATCH_BYTES } from '../../../src/connectors/kafka/batch-layout.js';
import type { Client } from '../../../src/connectors/kafka/client.js';
import { type Message, sizeOf } from '../../../src/connectors/kafka/sink/message.js';
import { recordBatchOf } from '../../../src/connectors/kafka/sink/record-batch.js';
import { LogWriter, messagesIn } from '../../../src/connectors/kafka/stored/log.js';

const SEED = 1;

/** At 64 a length takes another byte. */
const bytes = fc.constantFrom(0, 1, 63, 64).map((length) => Buffer.alloc(length, length));
const message = fc.record(
  {
    key: fc.option(bytes),
    value: fc.option(bytes),
    headers: fc.array(fc.tuple(bytes, fc.option(bytes)), { maxLength: 2 }),
    time: fc.oneof(fc.nat(200), fc.maxSafeNat()),
  },
  { noNullPrototype: true },
);
const lists = fc.array(message, { minLength: 1, maxLength: 6 });

/** Reads a batch of format 2 in bigints, which no difference of times overflows. */
function messagesOf(batch: Buffer): Message[] {
  let at = BATCH_BYTES;
  const integer = (): number => {
    let zigzag = 0n;
    for (let shift = 0n; shift === 0n || batch[at - 1]! >= 128; shift += 7n)
      zigzag |= BigInt(batch[at++]! & 127) << shift;
    return Number((zigzag >> 1n) ^ -(zigzag & 1n));
  };
  const sized = (): Buffer | null => {
    const length = integer();
    at += Math.max(length, 0);
    return length < 0 ? null : batch.subarray(at - length, at);
  };
  return Array.from({ length: batch.readInt32BE(57) }, (_, index) => {
    const end = integer() + at++;
    const time = Number(batch.readBigInt64BE(27)) + integer();
    expect(integer()).toBe(index);
    const [key, value] = [sized(), sized()];
    const headers = Array.from({ length: integer() }, () => [sized()!, sized()] as const);
    expect(at).toBe(end);
    return { key, value, headers, time };
  });
}

test('a record batch holds its messages, however far apart their times, in no more bytes than were counted', () => {
  const none = { bitmask: 0, compressSync: (plain: Buffer) => plain };
  const client = { compressionsAlgorithms: { none }, crc32c: () => 0 } as unknown as Client;
  const producer = { transactionalId: null, producerId: 1n, producerEpoch: 0 };
  const property = fc.property(lists, (messages) => {
    const batch = recordBatchOf(client, { partition: 0, sequence: 0, messages }, producer, 'none');
    expect(messagesOf(batch)).toEqual(messages);
    expect(batch.length).toBeLessThanOrEqual(messages.reduce((sum, each) => sum + sizeOf(each), BATCH_BYTES));
  });
  fc.assert(property, { seed: SEED, numRuns: 50 });
});

test('prepared messages come back equal, from a writer that is used again', () => {
  const writer = new LogWriter();
  const property = fc.property(lists, (messages) => {
    for (const each of messages) writer.add(each);
    expect([...messagesIn(writer.take())]).toEqual(messages);
  });
  fc.assert(property, { seed: SEED, numRuns: 50 });
});
