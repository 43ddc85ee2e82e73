import { expect, test } from 'vitest';
import { Batch } from '../../src/mailbox/batch.js';
import { Network } from '../../src/mailbox/network.js';
import { Relay } from '../../src/mailbox/relay.js';
import { sendWhole } from './sending.js';

const [FIRST, SECOND] = ['first', 'second'].map((edge) => ({ edge, from: 0, to: 1 }));

/** Two processes with a worker each. Messages cross only in `settle`, and a link is served only if its bell has rung. */
function twoProcesses(ringBytes: number) {
  const layout = { workers: 2, sources: 1, channels: [FIRST, SECOND], processes: [0, 1], ringBytes };
  const queue = [];
  const crossed = { bytes: 0 };
  const relays = [0, 1].map((from) => new Relay(layout, from, (to, bytes) => queue.push([from, to, bytes.slice()])));
  const [near, far] = relays.map(({ memory }) => new Network(memory));
  const settle = () => {
    for (;;) {
      for (const relay of relays) {
        const [link] = relay.links;
        if (link.doorbell.isArmed) continue;
        link.doorbell.arm();
        relay.pump(link);
      }
      if (queue.length === 0) return;
      const [from, to, bytes] = queue.shift();
      crossed.bytes += bytes.length;
      relays[to].receive(from, bytes);
    }
  };
  const channel = (address) => {
    const [sender, receiver] = [near.sender(address), far.receiver(address)];
    const send = (record) => sendWhole(sender, Batch.acquire([record], 1));
    const take = () => {
      for (let turns = 0; turns < 10_000; turns++) {
        sender.pump();
        settle();
        const batch = receiver.receive();
        if (batch !== undefined) return batch.records[0];
      }
    };
    return { sender, receiver, send, take };
  };
  return { near, far, relays, settle, crossed, first: channel(FIRST), second: channel(SECOND) };
}

test.each([256, 4096, 2 ** 21])('records of any size cross in order through rings of %i bytes', (ringBytes) => {
  const { first } = twoProcesses(ringBytes);
  const records = [0, 1, 100, 5000, 600_000, 7, 262_000].map((length, i) => String(i).repeat(length));
  for (const record of records) first.send(record);
  expect(records.map(() => first.take())).toEqual(records);
});

test('a channel that is not read takes one ring across, holds its sender back, and blocks no other', () => {
  const { first, second, settle, crossed } = twoProcesses(4096);
  for (let i = 0; i < 1000; i++) {
    first.send(i);
    first.sender.pump();
    settle();
  }
  expect(first.sender.full).toBe(true);
  expect(crossed.bytes).toBeLessThan(4096 * 1.5);
  second.send('passes');
  expect(second.take()).toBe('passes');
  expect(Array.from({ length: 1000 }, first.take)).toEqual(Array.from({ length: 1000 }, (_, i) => i));
});

test('a receiver that holds its channel is heard by the sender, and so is its release', () => {
  const { first, settle } = twoProcesses(4096);
  first.receiver.hold(true);
  first.send('on its way');
  settle();
  expect(first.sender.full).toBe(true);
  first.receiver.hold(false);
  settle();
  expect(first.sender.full).toBe(false);
});

test("a source's watermark reaches the other process, and wakes a reader that waits for it", () => {
  const { near, far, relays, settle } = twoProcesses(4096);
  const waiting = far.alignment(0, 1, [0]);
  near.alignment(0, 0, [0]).publish(1234.5);
  waiting.wait();
  far.doorbell(1).arm();
  relays[0].sendWatermarks(relays[0].links[0]);
  settle();
  expect([waiting.slowest(), far.doorbell(1).isArmed]).toEqual([1234.5, false]);
});
