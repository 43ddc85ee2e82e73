/** What plain loops make of the input. Nothing here uses Millrace. */
import { CSV_FILE, type Event, eventOf, isMalformed, LANE_EVENTS, LANES } from './input.js';
import {
  closesAccount,
  digestIn,
  digestOf,
  MARKS,
  type Output,
  RECENT_IDS,
  REGIONS,
  SHOPS,
  SLIDE_MS,
  trailOf,
  VISIT_GAP_MS,
  WINDOW_MS,
} from './rules.js';

interface Entry {
  readonly id: number;
  readonly at: number;
  readonly digest: number;
}

export function modelOf(seed: number): Record<Output, object[]> {
  const ids = Array.from({ length: LANES * LANE_EVENTS }, (_, id) => id);
  const entries = entriesOf(ids.filter((id) => !isMalformed(id)).map((id) => eventOf(seed, id)));
  return {
    entries: entries.map(({ id, digest }) => ({ id, digest })),
    visits: visitsOf(entries),
    windows: windowsOf(entries),
    rejects: ids.filter(isMalformed).map((id) => ({ reason: 'decode', position: `${CSV_FILE}:${id / LANES + 2}` })),
  };
}

function entriesOf(events: readonly Event[]): Entry[] {
  const accounts = new Map<string, { trail?: string; recent: number[]; marks: Map<number, number> }>();
  return events.map(({ id, account, value, at }) => {
    const { trail, recent, marks } = accounts.get(account) ?? { recent: [], marks: new Map<number, number>() };
    const digest = digestOf([digestIn(trail), ...recent, ...marks.values(), value]);
    if (!marks.delete(value % MARKS)) marks.set(value % MARKS, id);
    if (closesAccount(value)) accounts.delete(account);
    else accounts.set(account, { trail: trailOf(digest), recent: [...recent, id].slice(-RECENT_IDS), marks });
    return { id, at, digest };
  });
}

function visitsOf(entries: readonly Entry[]): object[] {
  const visits: object[] = [];
  const open = new Map<number, { shop: number; end: number; digest: number }>();
  for (const { at, digest } of entries) {
    const shop = digest % SHOPS;
    const last = open.get(shop);
    const hasEnded = last !== undefined && last.end < at;
    if (hasEnded) visits.push(last);
    open.set(shop, { shop, end: at + VISIT_GAP_MS, digest: digestOf([hasEnded ? 0 : (last?.digest ?? 0), digest]) });
  }
  return [...visits, ...open.values()];
}

function windowsOf(entries: readonly Entry[]): object[] {
  const windows = new Map<string, { region: number; start: number; entries: number; total: number }>();
  for (const { at, digest } of entries) {
    const region = digest % REGIONS;
    for (let start = at - (at % SLIDE_MS); start > at - WINDOW_MS; start -= SLIDE_MS) {
      const window = windows.get(`${region} ${start}`) ?? { region, start, entries: 0, total: 0 };
      window.entries++;
      window.total += digest;
      windows.set(`${region} ${start}`, window);
    }
  }
  return [...windows.values()];
}
