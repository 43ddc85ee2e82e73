/** The records and constants of the wide workloads. `flink/src/Wide.java` makes the same. */
import { type Bid, bid, draw, hash, type Transfer, tag, textHash, type View, view } from '../events.js';

export const PARTITIONS = 100;
export const RECENT_BIDS = 5;
export const HOLD_MS = 30_000;
export const QUIET_MS = 30_000;

export interface Sale {
  bidder: number;
  region: number;
  channel: string;
  cents: number;
}

export interface Account {
  bidder: number;
  name: string;
  level: number;
}

export interface Spending {
  readonly count: number;
  readonly spent: number;
  readonly highest: number;
}

export const NO_SPENDING: Spending = { count: 0, spent: 0, highest: 0 };

/** One bid in fifty is up to 3 s older, and so may be behind the watermark. */
export function delayedBid(i: number): Bid {
  const event = bid(i, 10_000);
  if (draw(i, 5, 50) === 0) event.ts -= draw(i, 6, 3000);
  return event;
}

/** A bidder's bids are all in one partition, so they arrive in one order however the splits interleave. */
export function partitionedBid(i: number, bidders: number): Bid {
  const event = bid(i, bidders / PARTITIONS);
  event.bidder = event.bidder * PARTITIONS + (i % PARTITIONS);
  return event;
}

/** A bidder makes about ten bids within 21 s, and never returns. */
export function passingBid(i: number): Bid {
  const event = bid(i, 20_000);
  event.bidder += (i / 10) | 0;
  return event;
}

/** A user makes about two views within 11 s, and never returns. */
export function passingView(i: number): View {
  const event = view(i, 1);
  event.user = `user-${(i >> 1) + draw(i, 2, 50_000)}`;
  return event;
}

/** How many of the events of `lookup` are its table's rows. */
export function accountsAmong(events: number): number {
  return Math.min(100_000, Math.ceil(events / 10));
}

export function account(bidder: number): Account {
  return { bidder, name: `user-${bidder}`, level: draw(bidder, 5, 10) };
}

export function bidDigest({ bidder, auction, price, channel }: Bid): number {
  return hash(bidder, auction, price, tag(channel));
}

/** Reads only the prices, since a tie between two bids goes by their arrival. */
export function topDigest(key: number, start: number, bids: readonly Bid[]): number {
  return bids.reduce((digest, { price }) => hash(digest, price, 0, 0), hash(key, start, 0, 0));
}

export function changeDigest(before: Bid | undefined, after: Bid): number {
  return hash(before === undefined ? 0 : bidDigest(before), bidDigest(after), 0, 0);
}

export function accountDigest(event: Bid, { name, level }: Account): number {
  return hash(bidDigest(event), textHash(name), level, 0);
}

export function pairDigest(order: Transfer, payment: Transfer | undefined): number {
  const paid = payment === undefined ? 0 : hash(payment.amount, payment.ts, tag(payment.channel), 0);
  return hash(order.order, order.amount, tag(order.channel), paid);
}

export function afterBid({ count, spent, highest }: Spending, price: number): Spending {
  return { count: count + 1, spent: spent + price, highest: Math.max(highest, price) };
}

/** In a key's sum every state cancels but the first and the last, which are the same in any order. */
export function spendingDigest({ bidder, channel }: Bid, before: Spending, after: Spending): number {
  const key = hash(bidder, textHash(channel), 0, 0);
  return (
    (hash(key, after.count, after.spent, after.highest) - hash(key, before.count, before.spent, before.highest)) | 0
  );
}
