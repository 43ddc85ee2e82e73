/** The answers of the wide workloads that use `process`, and of `pattern`, from plain loops. */
import { Answer } from '../answer.js';
import { type Bid, type BidAt, bidsOf, countDigest, hash, textHash, type View } from '../events.js';
import { histories } from '../histories.js';
import { keysOf, type Shape, spanMs } from '../shape.js';
import {
  afterBid,
  CLOSING_PRICE,
  climbDigest,
  HOLD_MS,
  NO_SPENDING,
  OPENING_PRICE,
  PATTERN_MS,
  partitionedBid,
  passingBidsOf,
  passingViewsOf,
  QUIET_MS,
  RECENT_BIDS,
  spendingDigest,
  withChannel,
} from './events.js';

/** Each bidder's bids, in order of time. */
export function* timelines(events: number, bidAt: BidAt): Generator<Bid[]> {
  for (const bids of histories(events, bidAt, ({ bidder }) => bidder)) yield bids.sort((a, b) => a.ts - b.ts);
}

/** Each bidder's bids, in the order of their partition. */
export function partitionedHistories(events: number, bidders: number): Generator<Bid[]> {
  return histories(
    events,
    (i) => partitionedBid(i, bidders),
    ({ bidder }) => bidder,
  );
}

function listState(events: number, shape: Shape): Answer {
  const answer = new Answer();
  for (const bids of partitionedHistories(events, keysOf(shape, 100_000))) {
    const recent: Bid[] = [];
    for (const event of bids) {
      if (recent.push(event) > RECENT_BIDS) recent.shift();
      answer.add(recent.reduce((digest, { auction, price }) => hash(digest, auction, price, 0), event.bidder));
    }
  }
  return answer;
}

function mapTimers(events: number, shape: Shape): Answer {
  const answer = new Answer();
  const holdMs = spanMs(shape, HOLD_MS);
  for (const bids of timelines(events, bidsOf(shape, 100_000))) {
    const holds = new Map<number, number>();
    for (const { ts, price } of bids) holds.set(ts + holdMs, (holds.get(ts + holdMs) ?? 0) + price);
    for (const [until, held] of holds) answer.add(hash(bids[0]!.bidder, until, held, 0));
  }
  return answer;
}

function timers(events: number, shape: Shape): Answer {
  const answer = new Answer();
  for (const bids of timelines(events, passingBidsOf(shape))) {
    const { bidder, ts } = bids.at(-1)!;
    answer.add(hash(bidder, ts + spanMs(shape, QUIET_MS), bids.length, 0));
  }
  return answer;
}

function ttl(events: number, shape: Shape): Answer {
  const answer = new Answer();
  const numberOf = ({ user }: View): number => Number(user.slice('user-'.length));
  for (const [{ user }] of histories(events, passingViewsOf(shape), numberOf))
    answer.add(hash(textHash(user), 0, 0, 0));
  return answer;
}

function eventOrder(events: number, shape: Shape): Answer {
  const answer = new Answer();
  for (const bids of timelines(events, bidsOf(shape, 100_000))) {
    for (const [n, event] of bids.entries()) {
      answer.add(countDigest(event, n + 1) + hash(event.bidder, n + 1, event.ts - (bids[n - 1] ?? event).ts, 0));
    }
  }
  return answer;
}

function twoKeys(events: number, shape: Shape): Answer {
  const answer = new Answer();
  for (const bids of histories(events, bidsOf(shape, 10_000), ({ bidder, channel }) => withChannel(bidder, channel))) {
    let before = NO_SPENDING;
    for (const event of bids) {
      const after = afterBid(before, event.price);
      answer.add(spendingDigest(event, before, after));
      before = after;
    }
  }
  return answer;
}

function pattern(events: number, shape: Shape): Answer {
  const answer = new Answer();
  for (const bids of partitionedHistories(events, keysOf(shape, 10_000))) {
    bids.sort((a, b) => a.ts - b.ts);
    for (const [n, opening] of bids.entries()) {
      if (opening.price > OPENING_PRICE) continue;
      const deadline = opening.ts + spanMs(shape, PATTERN_MS);
      const raises: Bid[] = [];
      let closing: Bid | undefined;
      for (let i = n + 1; i < bids.length && bids[i]!.ts < deadline && closing === undefined; i++) {
        const event = bids[i]!;
        if (raises.length < 2 && event.price > (raises.at(-1) ?? opening).price) raises.push(event);
        else if (raises.length === 2 && event.price > CLOSING_PRICE) closing = event;
      }
      answer.add(climbDigest(opening, raises, closing));
    }
  }
  return answer;
}

export const STATE_ANSWERS = {
  'list-state': listState,
  'map-timers': mapTimers,
  timers,
  ttl,
  'event-order': eventOrder,
  'two-keys': twoKeys,
  pattern,
};
