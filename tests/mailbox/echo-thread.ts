/** Sends back every batch that it gets, sleeping whenever it can do nothing, until it has passed a barrier. */
import { Network, type NetworkMemory } from '../../src/mailbox/network.js';
import { sendWhole } from './sending.js';

export const THERE = { edge: 'there', from: 0, to: 1 };
export const BACK = { edge: 'back', from: 1, to: 0 };

/** Steps until `isDone`, and relies on the doorbell alone to wake: a missed ring hangs it. */
export async function drive(network: Network, worker: number, step: () => boolean, isDone: () => boolean) {
  const doorbell = network.doorbell(worker);
  while (!isDone()) {
    if (step()) continue;
    doorbell.arm();
    if (!step()) await doorbell.rung();
    doorbell.disarm();
  }
}

export function echo(memory: NetworkMemory): Promise<void> {
  const network = new Network(memory);
  const receiver = network.receiver(THERE);
  const sender = network.sender(BACK);
  let hasBarrier = false;
  const step = (): boolean => {
    const pumped = sender.pump();
    const batch = sender.full ? undefined : receiver.receive();
    if (batch === undefined) return pumped;
    hasBarrier = batch.barrier !== 0;
    sendWhole(sender, batch);
    return true;
  };
  return drive(network, 1, step, () => hasBarrier && !sender.full);
}
