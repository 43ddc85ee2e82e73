import { deepStrictEqual } from 'node:assert';
import type { Bench } from 'tinybench';
import { Batch } from '../../src/mailbox/batch.js';
import { allocateNetwork, Network } from '../../src/mailbox/network.js';
import { addChecked, batchOf, bid } from './task.js';

/** Both ends run on one thread, so these are the costs of the codec and the copies, without those between cores. */
export function addRingTasks(bench: Bench): void {
  const bids = batchOf(bid);
  addCrossing(
    bench,
    'numbers',
    batchOf((index) => index / 2),
    2 ** 21,
  );
  addCrossing(bench, 'bids', bids, 2 ** 21);
  addCrossing(bench, 'bids, in pieces of 4 KiB', bids, 4096);
}

function addCrossing(bench: Bench, name: string, records: unknown[], ringBytes: number): void {
  const address = { edge: name, from: 0, to: 1 };
  const network = new Network(allocateNetwork({ workers: 2, sources: 0, channels: [address] }, ringBytes));
  const sender = network.sender(address);
  const receiver = network.receiver(address);
  const cross = (): unknown[] => {
    const sent = Batch.acquire();
    for (const record of records) sender.add(sent, record, 0);
    sender.send(sent);
    let batch = receiver.receive();
    for (; batch === undefined; batch = receiver.receive()) sender.pump();
    const received = batch.records;
    batch.release();
    return received;
  };
  addChecked(bench, `ring: send and receive ${name}`, cross, (received) => deepStrictEqual(received, records));
}
