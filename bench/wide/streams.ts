/** The inputs that several jobs share. */
import type { Flow, Source, Stream } from 'millrace';
import { type Bid, bid, type Transfer, transfer } from '../events.js';
import { generated, type Params, timing } from '../harness.js';
import { PARTITIONS, partitionedBid, type Sale } from './events.js';

const READ_EVENTS = 10 * PARTITIONS;

export function bids(flow: Flow, params: Params, bidders: number): Stream<Bid> {
  const source = generated(params, (i) => bid(i, bidders));
  return flow.from('bids', source, timing(params));
}

/** As from a topic that is partitioned by bidder: the partitions are dealt to one split for each worker. */
export function partitionedBids(flow: Flow, params: Params, bidders: number): Stream<Bid> {
  const { events, parallelism } = params;
  const source: Source<Bid, number> = {
    splits: () => Array.from({ length: Math.min(parallelism, PARTITIONS) }, (_, split) => String(split)),
    *read(split, from = 0) {
      const own = Number(split);
      for (let first = from; first < events; first += READ_EVENTS) {
        const records: Bid[] = [];
        for (let i = first; i < Math.min(events, first + READ_EVENTS); i++) {
          if ((i % PARTITIONS) % parallelism === own) records.push(partitionedBid(i, bidders));
        }
        yield { records, position: first + READ_EVENTS };
      }
    },
  };
  return flow.from('bids', source, timing(params));
}

export function sales(flow: Flow, params: Params): Stream<Sale> {
  return bids(flow, params, 10_000)
    .filter(({ price }) => price > 500)
    .map(({ bidder, channel, price }) => ({ bidder, region: bidder % 200, channel, cents: price * 100 }))
    .filter(({ channel }) => channel !== 'channel-0')
    .map(({ bidder, region, channel, cents }) => ({ bidder, region, channel, cents: cents + 30 * region }))
    .filter(({ cents }) => cents < 950_000);
}

/** The even events are the orders, and the odd ones the payments. */
export function transfers(flow: Flow, params: Params, id: 'orders' | 'payments'): Stream<Transfer> {
  const first = id === 'orders' ? 0 : 1;
  const events = Math.ceil((params.events - first) / 2);
  const source = generated({ ...params, events }, (i) => transfer(i * 2 + first));
  return flow.from(id, source, timing(params));
}
