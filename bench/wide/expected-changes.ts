/** The answers of the workloads of `compare changes`, from plain loops. */

import { Answer } from '../answer.js';
import { type Bid, bidsOf, hash, tag, transfer } from '../events.js';
import { histories } from '../histories.js';
import { keysOf, type Shape, spanMs } from '../shape.js';
import {
  FRACTIONS,
  leadersDigest,
  type Offer,
  offerOf,
  outerPairDigest,
  percentilesDigest,
  purchasesOf,
  sellerEventsAmong,
  sellersOf,
  statisticsDigest,
} from './changes.js';
import { partitionedBid } from './events.js';
import { partitionedHistories } from './expected-state.js';
import { payments } from './expected-tables.js';
import { BY_BIDDER, dearestFirst, spent, sumOf, windowed } from './expected-windows.js';

/** The ratio between the bounds of a sketch's bucket, for an error of 1%. */
const BUCKET_RATIO = 1.01 / 0.99;

const statistics = windowed<Offer>(
  { recordsOf: (shape) => (i) => offerOf(partitionedBid(i, keysOf(shape, 10_000))), keyOf: ({ bidder }) => bidder },
  (offers, start) => {
    const inTime = (some: Offer[]): Offer[] => [...some].sort((a, b) => a.ts - b.ts);
    const priced = offers.filter(({ price }) => price !== null);
    const even = priced.filter(({ auction }) => auction % 2 === 0);
    const mean = sumOf(priced, ({ price }) => price!) / priced.length;
    const squares = sumOf(priced, ({ price }) => (price! - mean) ** 2);
    return statisticsDigest(offers[0].bidder, start, {
      spread: priced.length < 2 ? null : Math.sqrt(squares / (priced.length - 1)),
      opening: inTime(priced)[0]?.price ?? null,
      closing: inTime(offers.filter(({ channel }) => channel !== null)).at(-1)?.channel ?? null,
      best: priced.sort((a, b) => b.price! - a.price!)[0] ?? null,
      even: even.length === 0 ? null : sumOf(even, ({ price }) => price!),
    });
  },
);

function percentiles(usualBidders: number, valueFor: (price: number) => number) {
  return windowed<Bid>({ ...BY_BIDDER, recordsOf: (shape) => bidsOf(shape, usualBidders) }, (bids, start) => {
    const values = bids.map(({ price }) => valueFor(price)).sort((a, b) => a - b);
    const results = FRACTIONS.map((fraction) => {
      const place = fraction * (values.length - 1);
      const [below, above] = [values[Math.floor(place)]!, values[Math.ceil(place)]!];
      return below + (place % 1) * (above - below);
    });
    return percentilesDigest(bids[0].bidder, start, results);
  });
}

function middleOfBucket(price: number): number {
  return 0.99 * BUCKET_RATIO ** Math.ceil(Math.log(price) / Math.log(BUCKET_RATIO));
}

function cumulative(events: number, shape: Shape): Answer {
  const answer = new Answer();
  const [periodMs, stepMs] = [spanMs(shape, 60_000), spanMs(shape, 10_000)];
  for (const history of histories(events, bidsOf(shape, 10_000), ({ bidder }) => bidder)) {
    for (const [start, bids] of groupsOf(history, ({ ts }) => ts - (ts % periodMs))) {
      for (let end = start + stepMs; end <= start + periodMs; end += stepMs) {
        const soFar = bids.filter(({ ts }) => ts < end);
        if (soFar.length > 0) answer.add(hash(history[0].bidder, start, end, hash(soFar.length, spent(soFar), 0, 0)));
      }
    }
  }
  return answer;
}

function groupsOf<K>(bids: Iterable<Bid>, keyOf: (bid: Bid) => K): Map<K, Bid[]> {
  const groups = new Map<K, Bid[]>();
  for (const bid of bids) {
    if (groups.has(keyOf(bid))) groups.get(keyOf(bid))!.push(bid);
    else groups.set(keyOf(bid), [bid]);
  }
  return groups;
}

function* lastBids(events: number, shape: Shape): Generator<Bid> {
  for (const bids of partitionedHistories(events, keysOf(shape, 100_000))) yield bids.at(-1)!;
}

function groupTop(events: number, shape: Shape): Answer {
  const answer = new Answer();
  for (const [auction, bids] of groupsOf(lastBids(events, shape), (bid) => bid.auction)) {
    for (const leader of dearestFirst(bids).slice(0, 3)) answer.add(leadersDigest(auction, [leader]));
  }
  return answer;
}

function tableWindows(events: number, shape: Shape): Answer {
  const answer = new Answer();
  const sizeMs = spanMs(shape, 10_000);
  for (const [channel, all] of groupsOf(lastBids(events, shape), (bid) => bid.channel)) {
    for (const [start, bids] of groupsOf(all, ({ ts }) => ts - (ts % sizeMs)))
      answer.add(hash(tag(channel), start, bids.length, spent(bids)));
  }
  return answer;
}

function tableJoin(events: number, shape: Shape): Answer {
  const answer = new Answer();
  const sellerEvents = sellerEventsAmong(events);
  const levels = new Int32Array(keysOf(shape, 50_000));
  for (const rows of histories(sellerEvents, sellersOf(shape), ({ seller }) => seller))
    levels[rows[0].seller] = rows.at(-1)!.level;
  for (const rows of histories(events - sellerEvents, purchasesOf(shape), ({ bidder }) => bidder)) {
    const { bidder, seller, price } = rows.at(-1)!;
    answer.add(hash(bidder, seller, price, levels[seller]!));
  }
  return answer;
}

function outerIntervalJoin(events: number, shape: Shape): Answer {
  const answer = new Answer();
  const paid = new Uint8Array(Math.ceil(events / 2));
  for (const [order, payment] of payments(events, shape)) {
    const isPair = payment.ts >= order.ts && payment.ts <= order.ts + spanMs(shape, 3000);
    if (isPair) paid[order.order] = 1;
    answer.add(outerPairDigest(isPair ? order : undefined, payment));
  }
  for (const [order, flag] of paid.entries())
    if (flag === 0) answer.add(outerPairDigest(transfer(order * 2, shape), undefined));
  return answer;
}

export const CHANGE_ANSWERS = {
  statistics,
  percentiles: percentiles(1000, (price) => price),
  'approx-percentiles': percentiles(100, middleOfBucket),
  money: windowed(BY_BIDDER, (bids, start) => hash(bids[0].bidder, start, bids.length, spent(bids))),
  cumulative,
  'group-top': groupTop,
  'table-windows': tableWindows,
  'table-join': tableJoin,
  'outer-interval-join': outerIntervalJoin,
};
