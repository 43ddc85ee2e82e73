import { expect, it } from 'vitest';
import { Inbox } from '../../src/actors/input/inbox.js';
import { Batch } from '../../src/mailbox/batch.js';

const empty = (watermark: number) => Object.assign(Batch.acquire([], 0), { watermark });

it.each([
  ['a replayed watermark that the channels are behind', [900], [-Infinity, 100, 200], [900, 200]],
  ['the replayed end of the input', [900, Infinity], [100], [900, Infinity, 100]],
  ['the last watermark before the end', [], [100, 900, Infinity], [900, Infinity]],
])('reading ahead keeps %s', (_, replayed, live, expected) => {
  const arriving = live.map(empty);
  const inbox = new Inbox({
    replay: { start: 0, batches: replayed.map(empty), end: replayed.at(-1) ?? 0 },
    channels: { receive: () => arriving.shift(), hold() {} },
    context: { meter: { counters: [], takeBatch() {} } },
  } as never);
  inbox.readAhead();
  const taken = [];
  for (let batch = inbox.take(); batch !== undefined; batch = inbox.take()) {
    taken.push(batch.watermark);
    inbox.finish();
  }
  expect(taken).toEqual(expected);
});
