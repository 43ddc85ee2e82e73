/** The answers of the workloads that have a tumbling or sliding window of bids, from plain loops. */
import { Answer } from '../answer.js';
import { auctionBidsOf, type Bid, bidsOf, hash, tag, textHash } from '../events.js';
import { histories } from '../histories.js';
import { keysOf, type Shape, spanMs } from '../shape.js';
import { delayedBid, type Sale, topDigest, withChannel } from './events.js';

interface Windowing<T> {
  /** The function gives nothing for an event that is filtered out. */
  readonly recordsOf: (shape: Shape) => (i: number) => (T & { ts: number }) | undefined;
  readonly keyOf: (record: T) => number;
  readonly sizeMs?: number;
  readonly everyMs?: number;
}

/** Takes one digest of the records of each key and window. */
export function windowed<T>(
  windowing: Windowing<T>,
  digest: (records: [T, ...T[]], start: number, end: number) => number,
) {
  return (events: number, shape: Shape): Answer => {
    const answer = new Answer();
    const sizeMs = spanMs(shape, windowing.sizeMs ?? 10_000);
    const everyMs = windowing.everyMs === undefined ? sizeMs : spanMs(shape, windowing.everyMs);
    for (const history of histories(events, windowing.recordsOf(shape), windowing.keyOf)) {
      const windows = new Map<number, [T, ...T[]]>();
      for (const record of history) {
        for (let start = record.ts - (record.ts % everyMs); start > record.ts - sizeMs; start -= everyMs) {
          if (windows.has(start)) windows.get(start)!.push(record);
          else windows.set(start, [record]);
        }
      }
      for (const [start, records] of windows) answer.add(digest(records, start, start + sizeMs));
    }
    return answer;
  };
}

function salesOf(shape: Shape): (i: number) => (Sale & { ts: number }) | undefined {
  const bidAt = bidsOf(shape, 10_000);
  const regions = keysOf(shape, 200);
  return (i) => {
    const { bidder, channel, price, ts } = bidAt(i);
    const region = bidder % regions;
    const cents = price * 100 + 30 * (region % 200);
    const isKept = price > 500 && channel !== 'channel-0' && cents < 950_000;
    return isKept ? { bidder, region, channel, cents, ts } : undefined;
  };
}

export const BY_BIDDER: Windowing<Bid> = { recordsOf: (shape) => bidsOf(shape, 10_000), keyOf: ({ bidder }) => bidder };
const BY_AUCTION: Windowing<Bid> = { recordsOf: auctionBidsOf, keyOf: ({ auction }) => auction, everyMs: 2000 };

export const sumOf = <T>(records: T[], of: (record: T) => number): number =>
  records.reduce((sum, one) => sum + of(one), 0);
export const spent = (bids: Bid[]): number => sumOf(bids, ({ price }) => price);
export const dearestFirst = (bids: Bid[]): Bid[] => bids.sort((a, b) => b.price - a.price);
const totals = (bids: Bid[], start: number): number => hash(bids[0]!.bidder, start, bids.length, spent(bids));

export const WINDOW_ANSWERS = {
  tumbling: windowed(BY_BIDDER, (bids, start) => {
    const tags = sumOf(bids, ({ channel }) => tag(channel));
    return hash(bids[0].bidder, start, bids.length, hash(spent(bids), dearestFirst(bids)[0]!.price, tags, 0));
  }),
  sliding: windowed(BY_AUCTION, (bids, start, end) => hash(bids[0].auction, start, end, bids.length)),
  chain: windowed<Sale>({ recordsOf: salesOf, keyOf: ({ bidder }) => bidder }, (sales, start, end) =>
    hash(sales[0].bidder, start, end, sales.length),
  ),
  'window-reduce': windowed<Sale>(
    { recordsOf: salesOf, keyOf: (sale) => withChannel(sale.region, sale.channel) },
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
  lateness: windowed({ ...BY_BIDDER, recordsOf: (shape) => (i) => delayedBid(i, keysOf(shape, 10_000)) }, totals),
  'sliding-distinct': windowed(BY_AUCTION, (bids, start, end) =>
    hash(bids[0].auction, start, end, new Set(bids.map(({ bidder }) => bidder)).size),
  ),
};
