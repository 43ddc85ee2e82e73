/** The answers of the wide workloads that have a window, from plain loops. */
import { Answer } from '../answer.js';
import { type Bid, bid, hash, textHash, time } from '../events.js';
import { delayedBid, type Sale, topDigest } from './events.js';

/** More than any event is behind an earlier one. */
const CLOSE_AFTER_MS = 5000;

interface Windowing<T> {
  /** Gives nothing for an event that is filtered out. */
  readonly recordAt: (i: number) => (T & { ts: number }) | undefined;
  readonly keyOf: (record: T) => number | string;
  readonly sizeMs?: number;
  readonly everyMs?: number;
}

/** Keeps the records of each key and window, and takes one digest of them when no more can come. */
function windowed<T>(windowing: Windowing<T>, digest: (records: [T, ...T[]], start: number) => number) {
  const { recordAt, keyOf, sizeMs = 10_000, everyMs = sizeMs } = windowing;
  return (events: number): Answer => {
    const answer = new Answer();
    const open = new Map<number, Map<number | string, [T, ...T[]]>>();
    const closeBefore = (limit: number): void => {
      for (const [start, keys] of open) {
        if (start + sizeMs > limit) continue;
        for (const records of keys.values()) answer.add(digest(records, start));
        open.delete(start);
      }
    };
    for (let i = 0; i < events; i++) {
      if (i % 10_000 === 0) closeBefore(time(i) - CLOSE_AFTER_MS);
      const record = recordAt(i);
      if (record === undefined) continue;
      const key = keyOf(record);
      for (let start = record.ts - (record.ts % everyMs); start > record.ts - sizeMs; start -= everyMs) {
        const keys = open.get(start) ?? open.set(start, new Map()).get(start)!;
        if (keys.has(key)) keys.get(key)!.push(record);
        else keys.set(key, [record]);
      }
    }
    closeBefore(Infinity);
    return answer;
  };
}

function saleAt(i: number): (Sale & { ts: number }) | undefined {
  const { bidder, channel, price, ts } = bid(i, 10_000);
  const region = bidder % 200;
  const cents = price * 100 + 30 * region;
  return price > 500 && channel !== 'channel-0' && cents < 950_000 ? { bidder, region, channel, cents, ts } : undefined;
}

const BY_BIDDER: Windowing<Bid> = { recordAt: (i) => bid(i, 10_000), keyOf: ({ bidder }) => bidder };
const BY_AUCTION: Windowing<Bid> = { ...BY_BIDDER, keyOf: ({ auction }) => auction, everyMs: 2000 };

const sumOf = <T>(records: T[], of: (record: T) => number): number => records.reduce((sum, one) => sum + of(one), 0);
const spent = (bids: Bid[]): number => sumOf(bids, ({ price }) => price);
const dearestFirst = (bids: Bid[]): Bid[] => bids.sort((a, b) => b.price - a.price);
const totals = (bids: Bid[], start: number): number => hash(bids[0]!.bidder, start, bids.length, spent(bids));

export const WINDOW_ANSWERS = {
  chain: windowed<Sale>({ recordAt: saleAt, keyOf: ({ bidder }) => bidder }, (sales, start) =>
    hash(sales[0].bidder, start, start + 10_000, sales.length),
  ),
  'window-reduce': windowed<Sale>(
    { recordAt: saleAt, keyOf: (sale) => `${sale.region} ${sale.channel}` },
    (sales, start) => {
      const { region, channel } = sales[0];
      const bidder = Math.max(...sales.map((sale) => sale.bidder));
      const cents = sumOf(sales, (sale) => sale.cents);
      return hash(region, textHash(channel), start, hash(bidder, cents, 0, 0));
    },
  ),
  'window-process': windowed(BY_BIDDER, (bids, start) =>
    hash(bids[0].bidder, start, bids.length, dearestFirst(bids).reverse()[bids.length >> 1]!.price),
  ),
  'window-fold': windowed(BY_BIDDER, (bids, start) => {
    const spread = bids.length * sumOf(bids, ({ price }) => price * price) - spent(bids) ** 2;
    return hash(bids[0].bidder, start, spread, 0);
  }),
  'window-top': windowed(BY_BIDDER, (bids, start) => topDigest(bids[0].bidder, start, dearestFirst(bids).slice(0, 3))),
  'sliding-top': windowed(BY_AUCTION, (bids, start) =>
    topDigest(bids[0].auction, start, dearestFirst(bids).slice(0, 3)),
  ),
  early: windowed({ ...BY_BIDDER, sizeMs: 60_000 }, totals),
  lateness: windowed({ ...BY_BIDDER, recordAt: delayedBid }, totals),
  'sliding-distinct': windowed(BY_AUCTION, (bids, start) =>
    hash(bids[0].auction, start, start + 10_000, new Set(bids.map(({ bidder }) => bidder)).size),
  ),
};
