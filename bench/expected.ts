/** Each workload's answer from a plain loop, with no engine. */

import { appendFileSync, createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { Answer } from './answer.js';
import {
  BASE,
  BLOB_BYTES,
  bidsOf,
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
  type View,
  view,
  zipfBid,
} from './events.js';
import { CUSTOMERS, order, orderDigest } from './orders.js';
import { keysOf, type Shape, spanMs } from './shape.js';
import { afterView, NEW_VISITOR, VISITORS, type Visitor, visitDigest } from './visits.js';
import { CHANGE_ANSWERS } from './wide/expected-changes.js';
import { STATE_ANSWERS, timelines } from './wide/expected-state.js';
import { payments, TABLE_ANSWERS } from './wide/expected-tables.js';
import { WINDOW_ANSWERS } from './wide/expected-windows.js';

const WINDOW_MS = 10_000;

interface Totals {
  count: number;
  sum: number;
  max: number;
  tags: number;
}

/** Disorder is under a second, so a window is complete once the one after the next has opened. */
class Windows {
  private readonly open = new Map<number, Map<string, Totals>>();
  private readonly answer = new Answer();

  add(key: string, time: number, value: number, text: string): void {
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
        this.answer.add(hash(textHash(key), number * WINDOW_MS, count, hash(sum, max, tags, 0)));
      }
      this.open.delete(number);
    }
    return this.answer;
  }
}

function keyedCount(events: number, shape: Shape): Answer {
  const answer = new Answer();
  const bidAt = bidsOf(shape, 1_000_000);
  const counts = new Int32Array(keysOf(shape, 1_000_000));
  for (let i = 0; i < events; i++) {
    const event = bidAt(i);
    answer.add(countDigest(event, ++counts[event.bidder]!));
  }
  return answer;
}

/** Its bidders are too scattered for an array. */
function zipf(events: number): Answer {
  const answer = new Answer();
  const counts = new Map<number, number>();
  for (let i = 0; i < events; i++) {
    const event = zipfBid(i);
    const count = (counts.get(event.bidder) ?? 0) + 1;
    counts.set(event.bidder, count);
    answer.add(countDigest(event, count));
  }
  return answer;
}

function session(events: number, shape: Shape): Answer {
  const answer = new Answer();
  const gapMs = spanMs(shape, 10_000);
  for (const bids of timelines(events, bidsOf(shape, 50_000))) {
    let first = 0;
    for (const [last, { bidder, ts }] of bids.entries()) {
      if ((bids[last + 1]?.ts ?? Infinity) <= ts + gapMs) continue;
      answer.add(hash(bidder, bids[first]!.ts, ts + gapMs, last - first + 1));
      first = last + 1;
    }
  }
  return answer;
}

function monthlyUv(events: number, shape: Shape): Answer {
  const bidders = keysOf(shape, 1_000_000);
  const answer = new Answer();
  const visited: Uint8Array[] = [];
  for (let i = 0; i < events; i++) {
    const { bidder, ts } = monthlyBid(i, bidders);
    const month = Math.floor((ts - BASE) / MONTH_MS);
    visited[month] ??= new Uint8Array(bidders);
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

function intervalJoin(events: number, shape: Shape): Answer {
  const answer = new Answer();
  for (const [order, payment] of payments(events, shape)) {
    const delayMs = payment.ts - order.ts;
    if (delayMs < 0 || delayMs > spanMs(shape, 3000)) continue;
    answer.add(hash(order.order, order.amount - payment.amount, delayMs, tag(order.channel) - tag(payment.channel)));
  }
  return answer;
}

function bigState(events: number, shape: Shape): Answer {
  const profiles = keysOf(shape, PROFILES);
  const answer = new Answer();
  const counts = new Int32Array(profiles);
  const spent = new Int32Array(profiles);
  for (let i = 0; i < events; i++) {
    const { bidder, price, channel } = bigStateBid(i, profiles);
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

function addView(windows: Windows, { user, ts, status, bytes, url }: View): void {
  windows.add(user, ts, status === 200 ? bytes : 0, url);
}

/** For the file that `writeViews` makes. */
function views(events: number): Answer {
  const windows = new Windows();
  for (let i = 0; i < events; i++) addView(windows, view(i));
  return windows.closeBefore(Infinity);
}

const GENERATED: Record<string, (events: number, shape: Shape) => Answer> = {
  'keyed-count': keyedCount,
  session,
  'monthly-uv': monthlyUv,
  'interval-join': intervalJoin,
  jsonl: views,
  'big-state': bigState,
  'string-keys': stringKeys,
  zipf,
  nested,
  latency: keyedCount,
  ...WINDOW_ANSWERS,
  ...STATE_ANSWERS,
  ...TABLE_ANSWERS,
  ...CHANGE_ANSWERS,
};

async function jsonl(file: string): Promise<Answer> {
  const windows = new Windows();
  for await (const line of createInterface({ input: createReadStream(file) })) addView(windows, JSON.parse(line));
  return windows.closeBefore(Infinity);
}

/** `input` is a number of events, or a file of views. */
export async function expectedOf(workload: string, input: number | string, shape: Shape = {}): Promise<Answer> {
  return typeof input === 'string' ? jsonl(input) : GENERATED[workload]!(input, shape);
}

export function writeViews(file: string, events: number): void {
  for (let first = 0; first < events; first += 10_000) {
    const lines = Array.from({ length: Math.min(10_000, events - first) }, (_, i) => JSON.stringify(view(first + i)));
    appendFileSync(file, `${lines.join('\n')}\n`);
  }
}
