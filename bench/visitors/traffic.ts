/** Three months of visits, each a function of its number, and what a plain loop counts in them. */
import { MONTH, type Visit, type Visitors } from '../../examples/monthly-visitors/visits.js';
import { draw } from '../events.js';

/** Which of the users, in a shuffled order, come in each month. All come in some month, and a fifth in two. */
const SHARES = [
  { day: '2024-01-15', from: 0, to: 0.35 },
  { day: '2024-02-15', from: 0.25, to: 0.65 },
  { day: '2024-03-15', from: 0.55, to: 1 },
];
/** The first takes what the others leave of `SITE_DRAWS`: four fifths. */
const SITES = ['big', 'blog', 'docs', 'forum', 'shop'];
const SITE_DRAWS = 20;
const JITTER_MS = 30_000;
/** A prime above any number of users, so that multiplying by it shuffles them. */
const SHUFFLE = 123_456_791;

/** With fewer, one visitor that a Bloom filter misses is too large a share of a small site's. */
export const MIN_USERS = 20_000;
export const MAX_USERS = Math.floor(Number.MAX_SAFE_INTEGER / SHUFFLE);

export interface Month {
  readonly start: number;
  readonly end: number;
  readonly visitors: number;
  readonly events: number;
  visit(i: number): Visit;
}

/** Ids are dense: those below `users`. A month's are scattered among them, so a bitmap has no runs to shorten. */
export function monthsOf(users: number): Month[] {
  return SHARES.map(({ day, from, to }, number) => {
    const start = MONTH.start(Date.parse(day));
    const end = MONTH.end(start);
    const first = Math.floor(from * users);
    const visitors = Math.floor(to * users) - first;
    const events = visitors + Math.floor(visitors / 3);
    const stepMs = (end - start - JITTER_MS) / events;
    const visit = (i: number): Visit => {
      // Every fourth visit is by any one of those who have come before it in the month.
      const comeBefore = i - (i >> 2);
      const rank = first + ((i & 3) === 3 ? draw(i, 1, comeBefore) : comeBefore);
      const product = rank * SHUFFLE;
      return {
        site: SITES[draw(rank, 2 + number, SITE_DRAWS)] ?? SITES[0]!,
        user: product - Math.floor(product / users) * users,
        at: start + Math.floor(i * stepMs) + draw(i, 0, JITTER_MS),
      };
    };
    return { start, end, visitors, events, visit };
  });
}

export function visitsBy(users: number): number {
  return monthsOf(users).reduce((sum, month) => sum + month.events, 0);
}

export function expectedRows(users: number): Visitors[] {
  return monthsOf(users).flatMap(({ start, events, visit }) => {
    const sites = new Map(SITES.map((site) => [site, { seen: new Uint8Array(users), visitors: 0 }]));
    for (let i = 0; i < events; i++) {
      const { site, user } = visit(i);
      const tally = sites.get(site)!;
      if (tally.seen[user] === 0) tally.visitors++;
      tally.seen[user] = 1;
    }
    return [...sites].map(([site, { visitors }]) => ({ site, month: MONTH.label(start), visitors }));
  });
}
