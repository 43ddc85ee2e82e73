/** A savepoint with groups, open windows and running totals. Like all of `stored/`, it is never rewritten. */
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { all, Host, recordsOf } from '../../ports/support.js';
import aggregatesJob, { ORDERS, type Order, SALES, type Sale, sale } from './aggregates-job.js';

const from = fileURLToPath(new URL('stored/version-2-aggregates', import.meta.url));
const sumOf = (numbers: number[]): number => numbers.reduce((sum, n) => sum + n, 0);

function groupsOf<T>(items: Iterable<T>, keyOf: (item: T) => string): [string, T[]][] {
  const groups = new Map<string, T[]>();
  for (const item of items) groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]);
  return [...groups];
}

/** In an order that depends only on which row each is. */
function sorted(rows: readonly object[]): object[] {
  const nameOf = ({ step, shop, user, start }: Record<string, unknown>): string => [step, shop, user, start].join();
  return rows.toSorted((a, b) => nameOf({ ...a }).localeCompare(nameOf({ ...b })));
}

/** Each is smaller than its user's largest in the savepoint, and Eve has none. */
const LATER_SALES: Sale[] = [
  // Its window of `late` has fired.
  sale('ada', 2, 70),
  sale('dee', 5, 8),
  // It starts a session, which the next joins to a stored one.
  sale('cy', 40, 9),
  sale('cy', 30, 100),
  sale('ada', 45, 2),
  sale('ada', 200, 30),
  sale('bob', 30 * 86_400, 11),
];

type Span = [start: number, end: number];

function alignedTo(sizeMs: number, everyMs: number) {
  return ({ at }: Sale): Span[] =>
    Array.from({ length: sizeMs / everyMs }, (_, i) => at - (at % everyMs) - i * everyMs).map((start) => [
      start,
      start + sizeMs,
    ]);
}

function sessionOf({ at }: Sale, sales: Sale[]): Span[] {
  const spans: Span[] = [];
  for (const time of sales.map(({ at }) => at).sort((a, b) => a - b)) {
    const last = spans.at(-1);
    if (last !== undefined && time <= last[1]) last[1] = time + 20_000;
    else spans.push([time, time + 20_000]);
  }
  return spans.filter(([start, end]) => start <= at && at < end);
}

function monthOf({ at }: Sale): Span[] {
  const month = new Date(at).getUTCMonth();
  return [[Date.UTC(2026, month), Date.UTC(2026, month + 1)]];
}

/** For each step, the windows that one of a user's sales is in. */
const WINDOWS: Record<string, (sale: Sale, sales: Sale[]) => Span[]> = {
  month: monthOf,
  sliding: alignedTo(60_000, 20_000),
  session: sessionOf,
  folded: sessionOf,
  late: alignedTo(10_000, 10_000),
};

function keptOf(sales: Sale[]) {
  const numbers = sales.map(({ n }) => n);
  return { count: numbers.length, total: sumOf(numbers), low: Math.min(...numbers) };
}

/** Resumes, adds `LATER_SALES`, and expects each row to have the aggregates that `columnsOf` gives for its sales. */
async function expectSales(isEdited: boolean, columnsOf: (sales: Sale[]) => object): Promise<void> {
  const app = await new Host(aggregatesJob).start({ from, workers: 1 }, { isEdited });
  const after = await app.ports.sales.push(LATER_SALES);
  const totals = await all(app.ports.totals.scan({}, { after }));
  await app.stop({ drain: true });
  const fired = recordsOf(await all(app.ports.windows));

  const users = groupsOf([...SALES, ...LATER_SALES], ({ user }) => user);
  expect(sorted(totals)).toEqual(sorted(users.map(([user, sales]) => ({ user, ...columnsOf(sales) }))));

  const windows = Object.entries(WINDOWS).flatMap(([step, spansOf]) =>
    users.flatMap(([user, sales]) => {
      const spans = new Map(sales.flatMap((sale) => spansOf(sale, sales)));
      return [...spans].map(([start, end]) => {
        const inside = sales.filter(({ at }) => start <= at && at < end);
        const folded = step === 'folded' ? { listed: inside.map(({ n }) => n).sort((a, b) => a - b) } : {};
        return { step, user, start, end, final: true, ...columnsOf(inside), ...folded };
      });
    }),
  );
  expect(sorted(fired.filter(({ final }) => final))).toEqual(sorted(windows));

  const [first, late] = [SALES[0]!, LATER_SALES[0]!];
  const [[start, end]] = WINDOWS.late!(late, []) as [Span];
  const window = { step: 'late', user: 'ada', start, end, final: false };
  expect(fired.filter((row) => row.step === 'late' && row.user === 'ada' && row.start === start && !row.final)).toEqual(
    [
      // This one is in the savepoint's log of the output.
      { ...window, ...keptOf([first]), average: first.n },
      { ...window, ...columnsOf([first, late]) },
    ],
  );
}

test('open windows and running totals go on as if the job had never stopped', () =>
  expectSales(false, (sales) => ({ ...keptOf(sales), average: keptOf(sales).total / sales.length })));

test('when aggregates are reordered, removed and added, the kept ones are whole and old rows name the new one', () =>
  expectSales(true, (sales) => {
    const seen = sales.filter((sale) => LATER_SALES.includes(sale)).map(({ n }) => n);
    const high = seen.length === 0 ? null : Math.max(...seen);
    return { ...keptOf(sales), high, ...(seen.length < sales.length ? { _partial: ['high'] } : {}) };
  }));

/** What SQL gives for `count(*)`, `sum(cents)`, `min(cents)` and `count(distinct buyer)`. */
function shopsOf(orders: Iterable<Order>): object[] {
  return groupsOf(orders, ({ shop }) => shop).map(([shop, rows]) => {
    const cents = rows.flatMap((row) => row.cents ?? []);
    const [total, low] = cents.length === 0 ? [null, null] : [sumOf(cents), Math.min(...cents)];
    return { shop, count: rows.length, total, low, buyers: new Set(rows.flatMap((row) => row.buyer ?? [])).size };
  });
}

const gone = (id: number): Order => ({ id, shop: '', cents: null, buyer: null, isGone: true });

const CHANGES: Order[] = [
  // It changes no stored group, so those are first seen as the start left them.
  { id: 12, shop: 'new', cents: 1, buyer: 'fay' },
  gone(4),
  { id: 2, shop: 'mixed', cents: 10, buyer: 'bob' },
  { id: 3, shop: 'no nulls', cents: 20, buyer: null },
  { id: 1, shop: 'mixed', cents: null, buyer: 'cy' },
  gone(2),
  gone(5),
  { id: 8, shop: 'no nulls', cents: 70, buyer: 'dee' },
  gone(6),
  gone(7),
  gone(3),
];

test('groups that left out the rows with a null are built again, and then follow every change as SQL would', async () => {
  const app = await new Host(aggregatesJob).start({ from, workers: 1 });
  const present = new Map(ORDERS.map((order) => [order.id, order]));
  for (const order of CHANGES) {
    if (order.isGone) present.delete(order.id);
    else present.set(order.id, order);
    const after = await app.ports.orders.push(order);
    const shops = await all(app.ports.shops.scan({}, { after }));
    expect(sorted(shops), `after ${JSON.stringify(order)}`).toEqual(sorted(shopsOf(present.values())));
  }
  await app.stop({ drain: true });

  // The savepoint's log of the output has these, and there are no new ones.
  const rejected = recordsOf(await all(app.ports.rejects)).map(({ record }) => record as Order);
  expect(rejected.sort((a, b) => a.id - b.id)).toEqual(
    ORDERS.filter((row) => row.cents === null || row.buyer === null),
  );
});
