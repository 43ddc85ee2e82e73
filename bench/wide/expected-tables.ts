/** The answers of the wide workloads that have a table or a join, from plain loops. */

import { Answer } from '../answer.js';
import { type Bid, bid, hash, type Transfer, transfer } from '../events.js';
import { keysOf, type Shape, spanMs } from '../shape.js';
import { account, accountDigest, accountsAmong, changeDigest, pairDigest } from './events.js';
import { partitionedHistories } from './expected-state.js';

function* changes(events: number, bidders: number): Generator<[before: Bid | undefined, after: Bid]> {
  for (const bids of partitionedHistories(events, bidders)) {
    for (const [n, after] of bids.entries()) yield [bids[n - 1], after];
  }
}

function table(events: number, shape: Shape): Answer {
  const answer = new Answer();
  for (const [before, after] of changes(events, keysOf(shape, 1_000_000))) answer.add(changeDigest(before, after));
  return answer;
}

function groups(events: number, shape: Shape): Answer {
  const answer = new Answer();
  const auctions = new Map<number, { bids: number; total: number }>();
  const adjust = (auction: number, bids: number, total: number): void => {
    const before = auctions.get(auction) ?? { bids: 0, total: 0 };
    const after = { bids: before.bids + bids, total: before.total + total };
    auctions.set(auction, after);
    answer.add(hash(auction, after.bids, after.total, 0) - hash(auction, before.bids, before.total, 0));
  };
  for (const [before, after] of changes(events, keysOf(shape, 100_000))) {
    if (before?.auction === after.auction) {
      adjust(after.auction, 0, after.price - before.price);
      continue;
    }
    if (before !== undefined) adjust(before.auction, -1, -before.price);
    adjust(after.auction, 1, after.price);
  }
  return answer;
}

function lookup(events: number, shape: Shape): Answer {
  const answer = new Answer();
  const accounts = accountsAmong(events, shape);
  for (let i = 0; i < events - accounts; i++) {
    const event = bid(i, accounts);
    answer.add(accountDigest(event, account(event.bidder)));
  }
  return answer;
}

/** Each order has one event, which can be made again from its number. */
export function* payments(events: number, shape: Shape): Generator<[order: Transfer, payment: Transfer]> {
  for (let i = 1; i < events; i += 2) {
    const payment = transfer(i, shape);
    yield [transfer(payment.order * 2, shape), payment];
  }
}

function leftJoin(events: number, shape: Shape): Answer {
  const answer = new Answer();
  const paid = new Uint8Array(Math.ceil(events / 2));
  for (const [order, payment] of payments(events, shape)) {
    if (Math.abs(payment.ts - order.ts) >= spanMs(shape, 3000)) continue;
    paid[order.order] = 1;
    answer.add(pairDigest(order, payment));
  }
  for (const [order, flag] of paid.entries())
    if (flag === 0) answer.add(pairDigest(transfer(order * 2, shape), undefined));
  return answer;
}

function windowJoin(events: number, shape: Shape): Answer {
  const sizeMs = spanMs(shape, 10_000);
  const answer = new Answer();
  for (const [order, payment] of payments(events, shape)) {
    if (Math.floor(order.ts / sizeMs) === Math.floor(payment.ts / sizeMs)) answer.add(pairDigest(order, payment));
  }
  return answer;
}

export const TABLE_ANSWERS = { table, groups, lookup, 'left-join': leftJoin, 'window-join': windowJoin };
