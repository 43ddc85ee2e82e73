import { deepStrictEqual } from 'node:assert';
import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';
import { buildSync } from 'esbuild';
import { describe, expect, it, onTestFinished } from 'vitest';
import { BATCH_RECORDS, Batch } from '../../src/mailbox/batch.js';
import { LocalChannel } from '../../src/mailbox/channel.js';
import { ControlChannel } from '../../src/mailbox/control-channel.js';
import { allocateNetwork, Network, type NetworkMemory } from '../../src/mailbox/network.js';
import { Ring } from '../../src/mailbox/ring.js';
import { type Random, seeded } from '../state/support.js';
import { BACK, drive, THERE } from './echo-thread.js';
import { sendWhole } from './sending.js';

const smallestRings = (): NetworkMemory => allocateNetwork({ workers: 2, sources: 0, channels: [THERE, BACK] }, 0);

function contentsOf(batch: Batch) {
  const { count, watermark, barrier, endsTurn } = batch;
  const [times, watermarks, hashes] = [batch.times, batch.watermarks, batch.hashes].map((each) => each.slice(0, count));
  return { records: batch.records.slice(0, count), times, watermarks, hashes, watermark, barrier, endsTurn };
}

/** From empty to larger than both the ring and the frame that a thread reuses. */
function randomBatch(random: Random): Batch {
  const count = [0, 1, 1, 3, 40, 101, BATCH_RECORDS][random(7)]!;
  const records = Array.from({ length: count }, (_, n): unknown => {
    const kind = random(10);
    return kind === 0 ? Int32Array.of(n, random(99)) : kind === 1 ? Buffer.of(n) : { n, text: 't'.repeat(kind) };
  });
  if (count > 0 && random(25) === 0) records[0] = 'large'.repeat(60_000);
  const batch = Batch.acquire(records, count);
  for (let i = 0; i < count; i++) {
    batch.times[i] = i === 2 ? Number.NaN : 1.7e12 + random(1000);
    batch.watermarks[i] = i === 0 ? -Infinity : random(1000);
    batch.hashes[i] = random(2 ** 32);
  }
  batch.watermark = random(2) === 0 ? Infinity : random(1000);
  batch.endsTurn = random(2) === 0;
  return batch;
}

describe('a ring channel', () => {
  it('delivers every batch whole and in order, however its ends and another channel interleave', () => {
    const random = seeded(1);
    const network = new Network(smallestRings());
    const channels = [THERE, BACK].map((address) => ({
      sender: network.sender(address),
      receiver: network.receiver(address),
      sent: [] as unknown[],
      received: [] as unknown[],
    }));
    while (channels.some(({ received }) => received.length < 150)) {
      const { sender, receiver, sent, received } = channels[random(2)]!;
      const move = random(8);
      if (move === 0 && sent.length < 150) {
        const batch = randomBatch(random);
        batch.barrier = random(3);
        sent.push(contentsOf(batch));
        sendWhole(sender, batch);
      } else if (move < 4) {
        sender.pump();
      } else {
        const batch = receiver.receive();
        if (batch !== undefined) received.push(contentsOf(batch));
        batch?.release();
      }
    }
    for (const { sent, received } of channels) deepStrictEqual(received, sent);
  });

  it('is full until its overflow has crossed', () => {
    const network = new Network(smallestRings());
    const control = new ControlChannel<string, string>(network.sender(THERE), network.receiver(THERE));
    const message = 'x'.repeat(6000);
    control.post(message);
    expect([control.full, control.pump(), control.take()]).toEqual([true, false, undefined]);
    expect([control.pump(), control.full, control.take()]).toEqual([true, false, message]);
  });

  it('crosses to another thread and back, with both ends sleeping', async () => {
    const { outputFiles } = buildSync({
      stdin: {
        contents: `import { echo } from './echo-thread.js';
          import { parentPort } from 'node:worker_threads';
          parentPort.on('message', echo);`,
        resolveDir: fileURLToPath(new URL('.', import.meta.url)),
      },
      bundle: true,
      packages: 'external',
      platform: 'node',
      write: false,
    });
    const thread = new Worker(outputFiles[0]!.text, { eval: true });
    onTestFinished(async () => void (await thread.terminate()));
    const failed = new Promise((_, reject) => thread.on('error', reject));
    const memory = smallestRings();
    thread.postMessage(memory);

    const random = seeded(2);
    const network = new Network(memory);
    const [sender, receiver] = [network.sender(THERE), network.receiver(BACK)];
    const total = 300;
    const sent: unknown[] = [];
    const received: unknown[] = [];
    const step = (): boolean => {
      const pumped = sender.pump();
      const echoed = receiver.receive();
      if (echoed !== undefined) received.push(contentsOf(echoed));
      if (sender.full || sent.length === total) return pumped || echoed !== undefined;
      const batch = randomBatch(random);
      batch.barrier = sent.length === total - 1 ? 1 : 0;
      sent.push(contentsOf(batch));
      sendWhole(sender, batch);
      return true;
    };
    await Promise.race([failed, drive(network, 0, step, () => received.length === total)]);
    deepStrictEqual(received, sent);
  });
});

it('a local channel passes its batches on, and says when it is full without refusing', () => {
  const channel = new LocalChannel();
  const batches = Array.from({ length: 6 }, () => Batch.acquire([], 0));
  const fullness = batches.map((batch) => {
    channel.send(batch);
    return channel.full;
  });
  expect(fullness).toEqual([false, false, false, true, true, true]);
  for (const batch of batches) expect(channel.receive()).toBe(batch);
  expect([channel.full, channel.receive()]).toEqual([false, undefined]);
});

it.each([2, 3, 8, 32])('the rings of %i workers stay inside the budget, and only cross threads', (workers) => {
  const everyone = [...Array(workers).keys()];
  const channels = everyone.flatMap((from) => everyone.map((to) => ({ edge: 'edge', from, to })));
  for (const budgetBytes of [5e6, 1e8]) {
    const { rings } = allocateNetwork({ workers, sources: 1, channels }, budgetBytes);
    const capacities = [...rings.values()].map((ring) => ring.byteLength - Ring.allocate(0).byteLength);
    expect(capacities).toHaveLength(workers * (workers - 1));
    expect(capacities.every((capacity) => Number.isInteger(Math.log2(capacity)))).toBe(true);
    expect(capacities.reduce((sum, capacity) => sum + capacity)).toBeLessThanOrEqual(budgetBytes);
  }
});
