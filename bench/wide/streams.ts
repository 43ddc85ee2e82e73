/** The inputs that several jobs share. */
import type { Flow, Source, Stream } from 'millrace';
import { auctionBidsOf, type Bid, bidsOf, type Transfer, transfer } from '../events.js';
import { generated, numbered, type Params, timing } from '../harness.js';
import { keysOf } from '../shape.js';
import { PARTITIONS, partitionedBid, type Sale } from './events.js';

const READ_EVENTS = 10 * PARTITIONS;

export function bids(flow: Flow, params: Params, usualBidders: number): Stream<Bid> {
  return flow.from('bids', generated(params, bidsOf(params, usualBidders)), timing(params));
}

export function auctionBids(flow: Flow, params: Params): Stream<Bid> {
  return flow.from('bids', generated(params, auctionBidsOf(params)), timing(params));
}

/** As from a topic that is partitioned by key: the partitions are dealt to one split for each worker. */
export function partitioned<T>(params: Params, event: (i: number) => T): Source<T, number> {
  const { events, parallelism } = params;
  return numbered(params, Math.min(parallelism, PARTITIONS), function* (own, from = 0) {
    for (let first = from; first < events; first += READ_EVENTS) {
      const records: T[] = [];
      for (let i = first; i < Math.min(events, first + READ_EVENTS); i++) {
        if ((i % PARTITIONS) % parallelism === own) records.push(event(i));
      }
      yield { records, position: first + READ_EVENTS };
    }
  });
}

export function partitionedBids(flow: Flow, params: Params, usualBidders: number): Stream<Bid> {
  const bidders = keysOf(params, usualBidders);
  const source = partitioned(params, (i) => partitionedBid(i, bidders));
  return flow.from('bids', source, timing(params));
}

export function sales(flow: Flow, params: Params): Stream<Sale> {
  const regions = keysOf(params, 200);
  return bids(flow, params, 10_000)
    .filter(({ price }) => price > 500)
    .map(({ bidder, channel, price }) => ({ bidder, region: bidder % regions, channel, cents: price * 100 }))
    .filter(({ channel }) => channel !== 'channel-0')
    .map(({ bidder, region, channel, cents }) => ({ bidder, region, channel, cents: cents + 30 * (region % 200) }))
    .filter(({ cents }) => cents < 950_000);
}

/** The even events are the orders, and the odd ones the payments. */
export function transfers(flow: Flow, params: Params, id: 'orders' | 'payments'): Stream<Transfer> {
  const first = id === 'orders' ? 0 : 1;
  const events = Math.ceil((params.events - first) / 2);
  const source = generated({ ...params, events }, (i) => transfer(i * 2 + first, params));
  return flow.from(id, source, timing(params));
}
