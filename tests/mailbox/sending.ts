import { Batch } from '../../src/mailbox/batch.js';
import type { Sender } from '../../src/mailbox/channel.js';
import { allocateNetwork, Network } from '../../src/mailbox/network.js';

/** Sends a batch that already has its records. */
export function sendWhole(sender: Sender, batch: Batch): void {
  const records = batch.records.slice(0, batch.count);
  batch.count = 0;
  for (const record of records) sender.add(batch, record, 0);
  sender.send(batch);
}

/** Both ends of one channel, between two threads or within one. */
export function channelOf(isLocal = false) {
  const address = { edge: 'edge', from: 0, to: isLocal ? 0 : 1 };
  const network = new Network(allocateNetwork({ workers: 2, sources: 0, channels: [address] }, 2 ** 16));
  const [sender, receiver] = [network.sender(address), network.receiver(address)];
  const receive = (): unknown[] => {
    let batch = receiver.receive();
    for (; batch === undefined; batch = receiver.receive()) sender.pump();
    return batch.records.slice(0, batch.count);
  };
  const carry = (records: readonly unknown[]): unknown[] => {
    sendWhole(sender, Batch.acquire([...records], records.length));
    return receive();
  };
  return { sender, receive, carry };
}
