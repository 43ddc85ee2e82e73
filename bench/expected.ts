/** Each workload's answer from a plain loop, with no engine. */

import { appendFileSync, createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { Answer } from './answer.js';
import {
  BASE,
  type Bid,
  BLOB_BYTES,
  bid,
  bigStateBid,
  blobByte,
  countDigest,
  hash,
  MONTH_MS,
  mix,
  monthlyBid,
  PROFILES,
  tag,
  textHash,
  transfer,
  type View,
  view,
  zipfBid,
} from './events.js';
import { CUSTOMERS, order, orderDigest } from './orders.js';
import { afterView, NEW_VISITOR, VISITORS, type Visitor, visitDigest } from './visits.js';
import { STATE_ANSWERS } from './wide/expected-state.js';
import { TABLE_ANSWERS } from './wide/expected-tables.js';
import { WINDOW_ANSWERS } from './wide/expected-windows.js';

const WINDOW_MS = 10_000;
const SLIDE_MS = 2000;

interface Totals {
  count: number;
  sum: number;
  max: number;
  tags: number;
}

/** Disorder is under a second, so a window is complete once the one after the next has opened. */
class Windows<Key> {
  private readonly open = new Map<number, Map<Key, Totals>>();
  private readonly answer = new Answer();

  constructor(private readonly keyHash: (key: Key) => number) {}

  add(key: Key, time: number, value: number, text: string): void {
    const number = Math.floor(time / WINDOW_MS);
    let keys = this.open.get(number);
    if (keys === undefined) {
      keys = new Map();
      this.open.set(number, keys);
      this.closeBefore(number - 1);
    }
    let totals = keys.get(key);
    if (totals === undefined) {
      totals = { count: 0, sum: 0, max: 0, tags: 0 };
      keys.set(key, totals);
    }
    totals.count++;
    totals.sum += value;
    totals.max = Math.max(totals.max, value);
    totals.tags += tag(text);
  }

  closeBefore(limit: number): Answer {
    for (const [number, keys] of this.open) {
      if (number >= limit) continue;
      for (const [key, { count, sum, max, tags }] of keys) {
        this.answer.add(hash(this.keyHash(key), number * WINDOW_MS, count, hash(sum, max, tags, 0)));
      }
      this.open.delete(number);
    }
    return this.answer;
  }
}

function runningCount(events: number, bidAt: (i: number) => Bid): Answer {
  const answer = new Answer();
  const counts = new Map<number, number>();
  for (let i = 0; i < events; i++) {
    const event = bidAt(i);
    const count = (counts.get(event.bidder) ?? 0) + 1;
    counts.set(event.bidder, count);
    answer.add(countDigest(event, count));
  }
  return answer;
}

function keyedCount(events: number): Answer {
  return runningCount(events, (i) => bid(i, 1_000_000));
}

function tumbling(events: number): Answer {
  const windows = new Windows<number>((bidder) => bidder);
  for (let i = 0; i < events; i++) {
    const { bidder, ts, price, channel } = bid(i, 10_000);
    windows.add(bidder, ts, price, channel);
  }
  return windows.closeBefore(Infinity);
}

function sliding(events: number): Answer {
  const answer = new Answer();
  const open = new Map<number, Map<number, number>>();
  const closeBefore = (limit: number): void => {
    for (const [number, counts] of open) {
      if (number >= limit) continue;
      const start = number * SLIDE_MS;
      for (const [auction, count] of counts) answer.add(hash(auction, start, start + WINDOW_MS, count));
      open.delete(number);
    }
  };
  for (let i = 0; i < events; i++) {
    const { auction, ts } = bid(i, 10_000);
    const newest = Math.floor(ts / SLIDE_MS);
    for (let number = newest; number > newest - WINDOW_MS / SLIDE_MS; number--) {
      if (!open.has(number)) {
        open.set(number, new Map());
        closeBefore(newest - WINDOW_MS / SLIDE_MS - 1);
      }
      const counts = open.get(number)!;
      counts.set(auction, (counts.get(auction) ?? 0) + 1);
    }
  }
  closeBefore(Infinity);
  return answer;
}

function session(events: number): Answer {
  const answer = new Answer();
  const timesByBidder = Array.from({ length: 50_000 }, (): number[] => []);
  for (let i = 0; i < events; i++) {
    const { bidder, ts } = bid(i, timesByBidder.length);
    timesByBidder[bidder]!.push(ts);
  }
  for (const [bidder, times] of timesByBidder.entries()) {
    times.sort((a, b) => a - b);
    for (let first = 0, last = 0; last < times.length; last++) {
      if (times[last + 1]! <= times[last]! + WINDOW_MS) continue;
      answer.add(hash(bidder, times[first]!, times[last]! + WINDOW_MS, last - first + 1));
      first = last + 1;
    }
  }
  return answer;
}

function monthlyUv(events: number): Answer {
  const answer = new Answer();
  const visited: Uint8Array[] = [];
  for (let i = 0; i < events; i++) {
    const { bidder, ts } = monthlyBid(i);
    const month = Math.floor((ts - BASE) / MONTH_MS);
    visited[month] ??= new Uint8Array(1_000_000);
    visited[month][bidder] = 1;
  }
  for (const [month, flags] of visited.entries()) {
    const start = BASE + month * MONTH_MS;
    answer.add(
      hash(
        month,
        start,
        start + MONTH_MS,
        flags.reduce((sum, flag) => sum + flag, 0),
      ),
    );
  }
  return answer;
}

/** Each order has one event, which can be made again from its number. */
function intervalJoin(events: number): Answer {
  const answer = new Answer();
  for (let i = 1; i < events; i += 2) {
    const payment = transfer(i);
    const order = transfer(payment.order * 2);
    const delayMs = payment.ts - order.ts;
    if (delayMs < 0 || delayMs > 3000) continue;
    answer.add(hash(order.order, order.amount - payment.amount, delayMs, tag(order.channel) - tag(payment.channel)));
  }
  return answer;
}

function bigState(events: number): Answer {
  const answer = new Answer();
  const counts = new Int32Array(PROFILES);
  const spent = new Int32Array(PROFILES);
  for (let i = 0; i < events; i++) {
    const { bidder, price, channel } = bigStateBid(i);
    const before = spent[bidder]!;
    spent[bidder] = before + price;
    const digest = hash(bidder, price, blobByte(bidder, price % BLOB_BYTES), tag(channel));
    answer.add(hash(bidder, ++counts[bidder]!, 0, 0) + digest + mix(before + price) - mix(before));
  }
  return answer;
}

function stringKeys(events: number): Answer {
  const answer = new Answer();
  const visitors = new Map<string, Visitor>();
  for (let i = 0; i < events; i++) {
    const event = view(i, VISITORS);
    const before = visitors.get(event.user) ?? NEW_VISITOR;
    const after = afterView(before, event);
    visitors.set(event.user, after);
    answer.add(visitDigest(event.user, before, after));
  }
  return answer;
}

function nested(events: number): Answer {
  const answer = new Answer();
  const counts = new Int32Array(CUSTOMERS);
  for (let i = 0; i < events; i++) {
    const event = order(i);
    answer.add(orderDigest(event, ++counts[event.customer]!));
  }
  return answer;
}

function addView(windows: Windows<string>, { user, ts, status, bytes, url }: View): void {
  windows.add(user, ts, status === 200 ? bytes : 0, url);
}

/** For the file that `writeViews` makes. */
function views(events: number): Answer {
  const windows = new Windows(textHash);
  for (let i = 0; i < events; i++) addView(windows, view(i));
  return windows.closeBefore(Infinity);
}

const GENERATED: Record<string, (events: number) => Answer> = {
  'keyed-count': keyedCount,
  tumbling,
  sliding,
  session,
  'monthly-uv': monthlyUv,
  'interval-join': intervalJoin,
  jsonl: views,
  'big-state': bigState,
  'string-keys': stringKeys,
  zipf: (events) => runningCount(events, zipfBid),
  nested,
  latency: keyedCount,
  ...WINDOW_ANSWERS,
  ...STATE_ANSWERS,
  ...TABLE_ANSWERS,
};

async function jsonl(file: string): Promise<Answer> {
  const windows = new Windows(textHash);
  for await (const line of createInterface({ input: createReadStream(file) })) addView(windows, JSON.parse(line));
  return windows.closeBefore(Infinity);
}

/** `input` is a number of events, or a file of views. */
export async function expectedOf(workload: string, input: number | string): Promise<Answer> {
  return typeof input === 'string' ? jsonl(input) : GENERATED[workload]!(input);
}

export function writeViews(file: string, events: number): void {
  for (let first = 0; first < events; first += 10_000) {
    const lines = Array.from({ length: Math.min(10_000, events - first) }, (_, i) => JSON.stringify(view(first + i)));
    appendFileSync(file, `${lines.join('\n')}\n`);
  }
}
