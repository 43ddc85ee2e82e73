/** A tumbling window over keys that are even or skewed, and the digest that a plain loop gives for it. */
import { count, distinct, job, sum, tumbling } from 'millrace';
import { BASE, draw, hash } from '../events.js';
import { digests, generated, type Params, timing } from '../harness.js';

export interface Load {
  readonly aggregate: 'sum' | 'early sum' | 'distinct';
  /** How many of every two users have key 0. The others are spread evenly over the keys. */
  readonly hotHalves: 0 | 1 | 2;
}

interface Click {
  key: number;
  user: number;
  cents: number;
  ts: number;
}

const KEYS = 10_000;
const USERS = 200_000;
const WINDOW_MS = 60_000;

/** 10,000 a second, up to 999 ms out of order. A user has one key, so skew leaves the number of members as it is. */
function click(i: number, hotHalves: number): Click {
  const user = draw(i, 1, USERS);
  return {
    key: (user & 1) < hotHalves ? 0 : (user >> 1) % KEYS,
    user,
    cents: 1 + draw(i, 2, 10_000),
    ts: BASE + ((i / 10) | 0) + draw(i, 0, 1000),
  };
}

export function expectedChecksum({ aggregate, hotHalves }: Load, events: number): number {
  const windows = new Map<number, { counts: Int32Array; cents: Float64Array; seen: Uint8Array }>();
  for (let i = 0; i < events; i++) {
    const { key, user, cents, ts } = click(i, hotHalves);
    const start = ts - (ts % WINDOW_MS);
    if (!windows.has(start)) {
      windows.set(start, { counts: new Int32Array(KEYS), cents: new Float64Array(KEYS), seen: new Uint8Array(USERS) });
    }
    const window = windows.get(start)!;
    if (aggregate !== 'distinct') window.cents[key]! += cents;
    else if (window.seen[user] === 1) continue;
    window.seen[user] = 1;
    window.counts[key]!++;
  }
  let checksum = 0;
  for (const [start, { counts, cents }] of windows) {
    for (const [key, n] of counts.entries()) if (n > 0) checksum = (checksum + hash(key, start, n, cents[key]!)) >>> 0;
  }
  return checksum;
}

export default job(import.meta.url, (flow, params: Params & Load) => {
  const { aggregate, hotHalves } = params;
  const clicks = generated(params, (i) => click(i, hotHalves));
  const windows = flow
    .from('clicks', clicks, timing(params))
    .keyBy('key')
    .window(tumbling(`${WINDOW_MS}ms`), aggregate === 'early sum' ? { early: '10s' } : {});
  const results =
    aggregate === 'distinct'
      ? windows.aggregate('users', { n: distinct('user') }).map((row) => hash(row.key, row.start, row.n, 0))
      : windows
          .aggregate('totals', { n: count(), cents: sum('cents') })
          .filter((row) => row.final)
          .map((row) => hash(row.key, row.start, row.n, row.cents));
  results.to('digests', digests(params));
});
