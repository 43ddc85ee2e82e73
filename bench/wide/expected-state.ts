/** The answers of the wide workloads that use `process`, from plain loops. */
import { Answer } from '../answer.js';
import { type Bid, bid, countDigest, hash, textHash } from '../events.js';
import {
  afterBid,
  HOLD_MS,
  NO_SPENDING,
  partitionedBid,
  passingBid,
  passingView,
  QUIET_MS,
  RECENT_BIDS,
  type Spending,
  spendingDigest,
} from './events.js';

/** Each bidder's bids, in order of time. Only their numbers are kept meanwhile, to save memory. */
function* histories(events: number, bidAt: (i: number) => Bid): Generator<Bid[]> {
  const numbers = new Map<number, number[]>();
  for (let i = 0; i < events; i++) {
    const { bidder } = bidAt(i);
    if (numbers.has(bidder)) numbers.get(bidder)!.push(i);
    else numbers.set(bidder, [i]);
  }
  for (const own of numbers.values()) yield own.map((i) => bidAt(i)).sort((a, b) => a.ts - b.ts);
}

function listState(events: number): Answer {
  const answer = new Answer();
  const recent = Array.from({ length: 100_000 }, (): Bid[] => []);
  for (let i = 0; i < events; i++) {
    const event = partitionedBid(i, recent.length);
    const bids = recent[event.bidder]!;
    if (bids.push(event) > RECENT_BIDS) bids.shift();
    answer.add(bids.reduce((digest, { auction, price }) => hash(digest, auction, price, 0), event.bidder));
  }
  return answer;
}

function mapTimers(events: number): Answer {
  const answer = new Answer();
  for (const bids of histories(events, (i) => bid(i, 100_000))) {
    const holds = new Map<number, number>();
    for (const { ts, price } of bids) holds.set(ts + HOLD_MS, (holds.get(ts + HOLD_MS) ?? 0) + price);
    for (const [until, held] of holds) answer.add(hash(bids[0]!.bidder, until, held, 0));
  }
  return answer;
}

function timers(events: number): Answer {
  const answer = new Answer();
  for (const bids of histories(events, passingBid)) {
    const { bidder, ts } = bids.at(-1)!;
    answer.add(hash(bidder, ts + QUIET_MS, bids.length, 0));
  }
  return answer;
}

function ttl(events: number): Answer {
  const answer = new Answer();
  const seen = new Uint8Array((events >> 1) + 50_000);
  for (let i = 0; i < events; i++) {
    const { user } = passingView(i);
    const number = Number(user.slice('user-'.length));
    if (seen[number] === 0) answer.add(hash(textHash(user), 0, 0, 0));
    seen[number] = 1;
  }
  return answer;
}

function eventOrder(events: number): Answer {
  const answer = new Answer();
  for (const bids of histories(events, (i) => bid(i, 100_000))) {
    for (const [n, event] of bids.entries()) {
      answer.add(countDigest(event, n + 1) + hash(event.bidder, n + 1, event.ts - (bids[n - 1] ?? event).ts, 0));
    }
  }
  return answer;
}

function twoKeys(events: number): Answer {
  const answer = new Answer();
  const spending = new Map<string, Spending>();
  for (let i = 0; i < events; i++) {
    const event = bid(i, 10_000);
    const key = `${event.bidder} ${event.channel}`;
    const before = spending.get(key) ?? NO_SPENDING;
    const after = afterBid(before, event.price);
    spending.set(key, after);
    answer.add(spendingDigest(event, before, after));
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
};
