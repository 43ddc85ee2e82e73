import { setImmediate } from 'node:timers/promises';
import { expect, it, vi } from 'vitest';
import { Doorbell } from '../../src/mailbox/doorbell.js';
import { allocateNetwork, Network } from '../../src/mailbox/network.js';
import { WatermarkAlignment } from '../../src/mailbox/watermark-alignment.js';

it('the slowest reader is sought among peers, on every worker', () => {
  const network = new Network(allocateNetwork({ workers: 2, sources: 3, channels: [] }, 0));
  const [own, peer, stranger] = [
    network.alignment(0, 0, [0, 2]),
    network.alignment(2, 1, [0, 2]),
    network.alignment(1, 1, [1]),
  ];
  expect(own.slowest()).toBe(Infinity);
  own.publish(30);
  peer.publish(20);
  stranger.publish(10);
  expect([own.slowest(), peer.slowest(), stranger.slowest()]).toEqual([20, 20, 10]);
  peer.publish(Infinity);
  expect(own.slowest()).toBe(30);
});

it('a reader that waits is rung once, at the next change', () => {
  const doorbell = new Doorbell(Doorbell.allocate(1), 0);
  const ring = vi.spyOn(doorbell, 'ring');
  const memory = WatermarkAlignment.allocate(2);
  const [fast, slow] = [0, 1].map((slot) => new WatermarkAlignment(memory, slot, [0, 1], [doorbell]));
  slow!.publish(1);
  fast!.wait();
  slow!.publish(1);
  expect(ring).toHaveBeenCalledTimes(0);
  slow!.publish(2);
  slow!.publish(3);
  expect(ring).toHaveBeenCalledTimes(1);
});

it('a doorbell wakes its own worker only, even if rung before the worker sleeps', async () => {
  const memory = Doorbell.allocate(2);
  const [early, late] = [new Doorbell(memory, 0), new Doorbell(memory, 1)];
  early.arm();
  late.arm();
  const woken = vi.fn();
  const sleeping = late.rung().then(woken);
  new Doorbell(memory, 0).ring();
  await early.rung();
  await setImmediate();
  expect(woken).not.toHaveBeenCalled();
  new Doorbell(memory, 1).ring();
  await sleeping;
  expect(woken).toHaveBeenCalled();
});
