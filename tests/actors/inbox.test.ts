import { describe, expect, it } from 'vitest';
import type { ActorContext, Notice } from '../../src/actors/actor.js';
import { Inbox } from '../../src/actors/input/inbox.js';
import { MergedChannels } from '../../src/actors/input/merged-channels.js';
import { replayOf } from '../../src/checkpoint/stored/in-flight.js';
import type { InputPart, InputSnapshot } from '../../src/checkpoint/stored/snapshot.js';
import { Batch } from '../../src/mailbox/batch.js';
import { LocalChannel } from '../../src/mailbox/channel.js';

const groups = { from: 0, to: 256 };

/** Each record is sent with its own number as the watermark. */
function batchOf(records: unknown[], watermark: number, barrier = 0): Batch {
  const batch = Object.assign(Batch.acquire(records, records.length), { watermark, barrier });
  for (const [i, record] of records.entries()) batch.times[i] = batch.watermarks[i] = Number(record);
  return batch;
}

it('reads mostly the channel that holds time back, and starves none', () => {
  const reads = [0, 0, 0];
  const inputs = [900, 100, 500].map((watermark, channel) => {
    const receive = () => {
      reads[channel]!++;
      return batchOf([], watermark);
    };
    return { receiver: { receive, hold() {} }, side: 0, drivesTime: true };
  });
  const channels = new MergedChannels(inputs, 'exactly-once');
  for (let n = 0; n < 240; n++) channels.receive();
  expect(reads[1]).toBeGreaterThan(200);
  expect(Math.min(...reads)).toBeGreaterThanOrEqual(10);
});

describe('a hurried barrier', () => {
  const files = new Map<string, Uint8Array[]>();

  function hurriedInbox() {
    const channel = new LocalChannel();
    const parts: InputPart[] = [];
    const notices: Notice[] = [];
    const context = {
      connector: { step: 'step' },
      hurried: () => 1,
      clock: { now: () => 0 },
      meter: { counters: [], takeBatch() {} },
      notify: (notice: Notice) => notices.push(notice),
      saveInFlight: (batches: Uint8Array[]) => ({ file: String(files.set(String(files.size + 1), batches).size) }),
      tasks: { after: (value: unknown, next: (value: unknown) => void) => next(value) },
      report: (snapshot: InputSnapshot) => parts.push(...snapshot.parts),
    } as unknown as ActorContext;
    const channels = new MergedChannels([{ receiver: channel, side: 0, drivesTime: true }], 'exactly-once');
    const inbox = new Inbox({ channels, groups, context, replay: { start: 0, batches: [], end: 0 } });
    return { channel, inbox, parts, notices };
  }

  /** The records, and `barrier` where one comes out. */
  function drain(inbox: Inbox): unknown[] {
    const seen = [];
    for (let batch = inbox.take(); batch !== undefined; batch = inbox.take()) {
      seen.push(...batch.records.slice(inbox.handled, batch.count));
      if (inbox.finish() !== 0) seen.push('barrier');
    }
    return seen;
  }

  async function replayed(parts: InputPart[], end: number) {
    const replay = await replayOf({ parts, end, groups, owns: () => true, load: async (file) => files.get(file)! });
    const records = replay.batches.flatMap(({ records, watermarks }) =>
      records.map((each, i) => [each, watermarks[i]]),
    );
    return { start: replay.start, records, end: replay.batches.at(-1)!.watermark };
  }

  it('overtakes what is unhandled, stores just that, and holds the sender until it is handled', async () => {
    const { channel, inbox, parts } = hurriedInbox();
    for (const batch of [batchOf([1, 2], 2), batchOf([3], 4, 1), batchOf([5], 5)]) channel.send(batch);
    inbox.take();
    inbox.handled = 1;
    expect([inbox.overtake(), inbox.readAhead(), inbox.overtake(), inbox.isHurried]).toEqual([0, true, 1, false]);
    inbox.report(1);
    expect(channel.full).toBe(true);
    expect(drain(inbox)).toEqual([2, 3, 5]);
    expect(channel.full).toBe(false);
    expect(await replayed(parts, 4)).toEqual({
      start: 1,
      records: [
        [2, 2],
        [3, 3],
      ],
      end: 4,
    });
  });

  it('merges what it overtook at two actors by watermark, and never shows a record an earlier one', async () => {
    const parts = [
      { start: 2, records: [3, 7] },
      { start: 5, records: [1, 6] },
    ].flatMap(({ start, records }) => {
      const { channel, inbox, parts } = hurriedInbox();
      channel.send(batchOf(records, 8, 1));
      inbox.readAhead();
      inbox.overtake();
      inbox.report(start);
      return parts;
    });
    expect(await replayed(parts, 8)).toEqual({
      start: 2,
      records: [
        [3, 3],
        [1, 5],
        [6, 6],
        [7, 7],
      ],
      end: 8,
    });
  });

  it('waits its turn, with a warning, behind a record that cannot be stored', () => {
    const { channel, inbox, notices } = hurriedInbox();
    const record = new URL('file:///');
    channel.send(batchOf([record], 1, 1));
    inbox.readAhead();
    expect([inbox.overtake(), inbox.isHurried]).toEqual([0, false]);
    expect(drain(inbox)).toEqual([record, 'barrier']);
    expect(notices).toMatchObject([{ kind: 'warning', message: expect.stringContaining('URL') }]);
  });
});
