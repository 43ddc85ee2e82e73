import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BATCH_BYTES } from '../../../src/connectors/kafka/batch-layout.js';
import { messageAt } from '../../../src/connectors/kafka/source/batches.js';
import { LogWriter } from '../../../src/connectors/kafka/stored/log.js';
import { batchBytesOf, batchOf, logOf, messagesInBatch, plainOf, recordsOf } from './messages.js';

const SEED = 1;

/** At 64 a length takes another byte. */
const bytes = fc.constantFrom(0, 1, 63, 64, 300).map((length) => Buffer.alloc(length, `${length}abcde`));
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

test('a record batch holds its messages, however far apart their times, in no more bytes than were counted', () => {
  const writer = new LogWriter();
  const property = fc.property(lists, (messages) => {
    const records = recordsOf(logOf(messages, writer));
    const batch = batchBytesOf(records);
    expect(messagesInBatch(batch)).toEqual(messages);
    expect(batch.length).toBeLessThanOrEqual(BATCH_BYTES + records.boundBytes);
  });
  fc.assert(property, { seed: SEED, numRuns: 50 });
});

test('the source finds each message of a batch by its offset, also after compaction', () => {
  const property = fc.property(lists, fc.nat(), (messages, pick) => {
    const batch = batchOf(messages, 2 ** 40);
    const read = (from: typeof batch) =>
      messages.map((_, i) => messageAt(from, 2 ** 40 + i)).map((it) => it && plainOf(it));
    expect(read(batch)).toEqual(messages);
    const gone = pick % messages.length;
    const compacted = { ...batch, starts: batch.starts.toSpliced(gone, 1) };
    expect(read(compacted)).toEqual(messages.map((each, i) => (i === gone ? undefined : each)));
  });
  fc.assert(property, { seed: SEED, numRuns: 50 });
});
