import { expect, it } from 'vitest';
import { Batch } from '../../src/mailbox/batch.js';
import { LocalChannel } from '../../src/mailbox/channel.js';
import { OrderedReceiver } from '../../src/mailbox/ordered-receiver.js';
import { seeded } from '../state/support.js';

const batchOf = (records: unknown[], marks: Partial<Batch> = {}): Batch =>
  Object.assign(Batch.acquire(records, records.length), marks);

function receiveAll(receiver: OrderedReceiver): unknown[] {
  const seen = [];
  for (let batch = receiver.receive(); batch !== undefined; batch = receiver.receive()) {
    seen.push(...batch.records, ...(batch.barrier === 0 ? [] : [`barrier ${batch.barrier}`]));
  }
  return seen;
}

it.each([1, 2, 5])('restores the order of the turns of %i senders, with each barrier once', (senders) => {
  const random = seeded(senders);
  const unsent = Array.from({ length: senders }, (): Batch[] => []);
  const expected: unknown[] = [];
  for (let turn = 0, barrier = 0; turn < 200; turn++) {
    for (let left = random(3); left >= 0; left--) {
      unsent[turn % senders]!.push(batchOf([expected.length], { endsTurn: left === 0 }));
      expected.push(expected.length);
    }
    while (random(4) === 0) {
      expected.push(`barrier ${++barrier}`);
      for (const batches of unsent) batches.push(batchOf([], { barrier }));
    }
  }

  const channels = unsent.map(() => new LocalChannel());
  const receiver = new OrderedReceiver(channels);
  const seen = [];
  while (unsent.some((batches) => batches.length > 0)) {
    const sender = random(senders);
    for (const batch of unsent[sender]!.splice(0, 1 + random(4))) channels[sender]!.send(batch);
    seen.push(...receiveAll(receiver));
  }
  expect(seen).toEqual(expected);
});

it('passes a barrier that follows the watermark which each sender flushes on resuming', () => {
  const channels = [new LocalChannel(), new LocalChannel()];
  for (const channel of channels) {
    channel.send(batchOf([], { watermark: 1000 }));
    channel.send(batchOf([], { watermark: 1000, barrier: 2 }));
  }
  expect(receiveAll(new OrderedReceiver(channels))).toEqual(['barrier 2']);
});

it('stops the job if records lie between two copies of a barrier', () => {
  const channels = [new LocalChannel(), new LocalChannel()];
  channels[0]!.send(batchOf([], { barrier: 1 }));
  channels[1]!.send(batchOf(['record']));
  expect(() => new OrderedReceiver(channels).receive()).toThrow(/a barrier falls between turns/);
});
