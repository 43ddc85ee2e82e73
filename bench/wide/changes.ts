/** The records and digests of the workloads of `compare changes`. `flink/src/{Statistics,Changes}.java` make the same. */

import type { Decimal } from 'millrace';
import { type Bid, bid, draw, hash, type Transfer, tag, time } from '../events.js';
import { keysOf, type Shape } from '../shape.js';
import { PARTITIONS, pairDigest, partitionedBid } from './events.js';

export const FRACTIONS = [0.5, 0.95, 0.99] as const;

const AMOUNTS = Array.from({ length: 10_001 }, (_, cents) => (cents / 100).toFixed(2));

export interface Offer {
  bidder: number;
  auction: number;
  price: number | null;
  channel: string | null;
  ts: number;
}

export interface Charge {
  bidder: number;
  amount: Decimal;
  ts: number;
}

export interface Purchase {
  bidder: number;
  seller: number;
  price: number;
  ts: number;
}

export interface Seller {
  seller: number;
  level: number;
  ts: number;
}

export interface Statistics {
  spread: number | null;
  opening: number | null;
  closing: string | null;
  best: Offer | null;
  even: number | null;
}

/** A tenth of the prices and an eighth of the channels are null. */
export function offerOf({ bidder, auction, price, channel, ts }: Bid): Offer {
  return { bidder, auction, price: price % 10 === 0 ? null : price, channel: auction % 8 === 0 ? null : channel, ts };
}

export function charge(i: number, bidders: number): Charge {
  const { bidder, price, ts } = bid(i, bidders);
  return { bidder, amount: AMOUNTS[price]!, ts };
}

/** How many of the events of `table-join` change a seller. The rest are purchases. */
export function sellerEventsAmong(events: number): number {
  return Math.floor(events / 5);
}

export function purchasesOf(shape: Shape): (i: number) => Purchase {
  const [bidders, sellers] = [keysOf(shape, 100_000), keysOf(shape, 50_000)];
  return (i) => {
    const { bidder, price, ts } = partitionedBid(i, bidders);
    return { bidder, seller: draw(i, 5, sellers), price, ts };
  };
}

/** A fifth of the sellers that purchases name never get a row. */
export function sellersOf(shape: Shape): (i: number) => Seller {
  const perPartition = keysOf(shape, 40_000) / PARTITIONS;
  return (i) => ({
    seller: draw(i, 6, perPartition) * PARTITIONS + (i % PARTITIONS),
    level: 1 + draw(i, 7, 1000),
    ts: time(i * 4),
  });
}

/** Engines round differently, so a fraction is cut off where no exact result can lie. */
function coarse(value: number): number {
  return Math.floor(value * Math.PI);
}

export function statisticsDigest(bidder: number, start: number, row: Statistics): number {
  const { spread, opening, closing, best, even } = row;
  const picks = hash(opening ?? -1, closing === null ? -1 : tag(closing), best?.auction ?? -1, even ?? -1);
  return hash(bidder, start, spread === null ? -1 : coarse(spread), picks);
}

export function percentilesDigest(bidder: number, start: number, values: readonly number[]): number {
  return hash(bidder, start, 0, hash(coarse(values[0]!), coarse(values[1]!), coarse(values[2]!), 0));
}

/** Reads only the prices, since engines break a tie between two bids differently. */
export function leadersDigest(auction: number, bids: readonly Bid[]): number {
  return bids.reduce((sum, { price }) => (sum + hash(auction, price, 0, 0)) | 0, 0);
}

export function outerPairDigest(order: Transfer | undefined, payment: Transfer | undefined): number {
  return order === undefined ? ~pairDigest(payment!, undefined) : pairDigest(order, payment);
}
