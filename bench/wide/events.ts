/** The records and constants of the wide workloads. `flink/src/Wide.java` makes the same. */

import { type Bid, type BidAt, bid, draw, hash, type Transfer, tag, textHash, type View, view } from '../events.js';
import { keysOf, type Shape, spanMs } from '../shape.js';

export const PARTITIONS = 100;
export const RECENT_BIDS = 5;
export const HOLD_MS = 30_000;
export const QUIET_MS = 30_000;
export const PATTERN_MS = 10_000;
export const OPENING_PRICE = 1000;
export const CLOSING_PRICE = 8000;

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
export function delayedBid(i: number, bidders: number): Bid {
  const event = bid(i, bidders);
  if (draw(i, 5, 50) === 0) event.ts -= draw(i, 6, 3000);
  return event;
}

/** A bidder's bids are all in one partition, so they arrive in one order however the splits interleave. */
export function partitionedBid(i: number, bidders: number): Bid {
  const event = bid(i, bidders / PARTITIONS);
  event.bidder = event.bidder * PARTITIONS + (i % PARTITIONS);
  return event;
}

/** A bidder bids for at most 21 s, stretched as the timer is, and never returns. Usually that makes ten bids. */
export function passingBidsOf(shape: Shape): BidAt {
  const active = keysOf(shape, 20_000);
  const stayEvents = spanMs(shape, 20_000) * 10;
  return (i) => {
    const event = bid(i, active);
    event.bidder += ((i * active) / stayEvents) | 0;
    return event;
  };
}

/** A user stays for at most 11 s, stretched as the TTL is, and never returns. Usually that makes two views. */
export function passingViewsOf(shape: Shape): (i: number) => View {
  const active = keysOf(shape, 50_000);
  const stayEvents = spanMs(shape, 10_000) * 10;
  return (i) => {
    const event = view(i, 1);
    event.user = `user-${(((i * active) / stayEvents) | 0) + draw(i, 2, active)}`;
    return event;
  };
}

/** How many of the events of `lookup` are its table's rows: at most a tenth, or half if it has more keys. */
export function accountsAmong(events: number, shape: Shape): number {
  const accounts = keysOf(shape, 100_000);
  return Math.min(accounts, Math.ceil(events / (accounts > 100_000 ? 2 : 10)));
}

export function account(bidder: number): Account {
  return { bidder, name: `user-${bidder}`, level: draw(bidder, 5, 10) };
}

/** One number for a key of two fields. */
export function withChannel(key: number, channel: string): number {
  return key * 64 + Number(channel.slice('channel-'.length));
}

export function bidDigest({ bidder, auction, price, channel }: Bid): number {
  return hash(bidder, auction, price, tag(channel));
}

/** Reads only the prices, since a tie between two bids goes by their arrival. */
export function topDigest(key: number, start: number, bids: readonly Bid[]): number {
  return bids.reduce((digest, { price }) => hash(digest, price, 0, 0), hash(key, start, 0, 0));
}

/** An attempt that has timed out has no closing bid. */
export function climbDigest(opening: Bid, raises: readonly Bid[], closing: Bid | undefined): number {
  const raised = raises.reduce((digest, raise) => hash(digest, bidDigest(raise), 0, 0), bidDigest(opening));
  return hash(raised, closing === undefined ? 0 : bidDigest(closing), 0, 0);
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
