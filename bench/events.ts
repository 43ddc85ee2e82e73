/** The events and digests of the benchmark. The Flink jobs compute the same, so checksums can be compared. */
import { keysOf, type Shape } from './shape.js';

export const BASE = 1_700_352_000_000;

export const MONTH_MS = 2_592_000_000;

const CHANNELS = Array.from({ length: 64 }, (_, n) => `channel-${n}`);

export interface Bid {
  auction: number;
  bidder: number;
  price: number;
  channel: string;
  ts: number;
}

export interface View {
  user: string;
  url: string;
  status: number;
  bytes: number;
  ts: number;
}

export interface Transfer {
  order: number;
  amount: number;
  channel: string;
  ts: number;
}

export function mix(value: number): number {
  const a = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  const b = Math.imul(a ^ (a >>> 13), 0xc2b2ae35);
  return b ^ (b >>> 16);
}

/** A number below `n`, fixed by the event's index and a lane for each field. */
export function draw(i: number, lane: number, n: number): number {
  return (mix((Math.imul(i, 0x9e3779b1) + Math.imul(lane, 0x7f4a7c15)) | 0) >>> 1) % n;
}

export function pick<T>(choices: readonly T[], i: number, lane: number): T {
  return choices[draw(i, lane, choices.length)]!;
}

export function hash(a: number, b: number, c: number, d: number): number {
  return mix((mix((mix((mix((a + 1) | 0) + b) | 0) + c) | 0) + d) | 0);
}

export function tag(text: string): number {
  return text.length * 256 + text.charCodeAt(text.length - 1);
}

export function textHash(text: string): number {
  let sum = 0;
  for (let i = 0; i < text.length; i++) sum = (Math.imul(sum, 31) + text.charCodeAt(i)) | 0;
  return sum;
}

/** 10,000 events a second, up to 999 ms out of order. */
export function time(i: number): number {
  return BASE + ((i / 10) | 0) + draw(i, 0, 1000);
}

export function bid(i: number, bidders: number, auctions: number = 1000): Bid {
  return {
    auction: ((i / 100) | 0) + draw(i, 1, auctions),
    bidder: draw(i, 2, bidders),
    price: 1 + draw(i, 3, 10_000),
    channel: CHANNELS[draw(i, 4, 64)]!,
    ts: time(i),
  };
}

export type BidAt = (i: number) => Bid;

/** For a job that is keyed by bidder. */
export function bidsOf(shape: Shape, usualBidders: number): BidAt {
  const bidders = keysOf(shape, usualBidders);
  return (i) => bid(i, bidders);
}

/** For a job that is keyed by auction. */
export function auctionBidsOf(shape: Shape): BidAt {
  const auctions = keysOf(shape, 1000);
  return (i) => bid(i, 10_000, auctions);
}

/** Two events a second, so that 24 million span five months. */
export function monthlyBid(i: number, bidders: number): Bid {
  const event = bid(i, bidders);
  event.ts = BASE + i * 500 + draw(i, 0, 1000);
  return event;
}

export const PROFILES = 10_000_000;

/** The first events load every bidder in turn, and the rest pick one at random. */
export function bigStateBid(i: number, profiles: number): Bid {
  const event = bid(i, profiles);
  if (i < profiles) event.bidder = i;
  return event;
}

/** Zipf's law with exponent 1 over 2^20 - 1 ranks, by rejection: integers alone give the same in every language. */
function zipfRank(i: number): number {
  for (let lane = 5; ; lane += 3) {
    const lowest = 1 << draw(i, lane, 20);
    const rank = lowest + draw(i, lane + 1, lowest);
    if (draw(i, lane + 2, rank) < lowest) return rank;
  }
}

/** The bidders are scattered over 31 bits, so that the frequent ones are not the small numbers. */
export function zipfBid(i: number): Bid {
  const event = bid(i, 1);
  event.bidder = mix(zipfRank(i)) >>> 1;
  return event;
}

/** Of a bidder's `count`th bid. The sum over a bidder's bids is the same in any order. */
export function countDigest({ bidder, auction, price, channel }: Bid, count: number): number {
  return (hash(bidder, count, 0, 0) + hash(bidder, auction, price, tag(channel))) | 0;
}

export const BLOB_BYTES = 88;

export function blobByte(bidder: number, k: number): number {
  return 48 + (((mix(bidder) >>> (k & 15)) + k) & 63);
}

/** An order when `i` is even, and otherwise a payment for a recent one. A longer reach grows with the orders so far. */
export function transfer(i: number, { timeFactor = 1 }: Shape): Transfer {
  const reach = Math.min(20_000 * timeFactor, Math.max(20_000, i >> 1));
  return {
    order: (i & 1) === 0 ? i >> 1 : Math.max(0, (i >> 1) - draw(i, 1, reach)),
    amount: 1 + draw(i, 3, 10_000),
    channel: CHANNELS[draw(i, 4, 64)]!,
    ts: time(i),
  };
}

export function view(i: number, users: number = 10_000): View {
  return {
    user: `user-${draw(i, 2, users)}`,
    url: `/item/${draw(i, 1, 100_000)}`,
    status: draw(i, 4, 20) === 0 ? 404 : 200,
    bytes: 1 + draw(i, 3, 10_000),
    ts: time(i),
  };
}
