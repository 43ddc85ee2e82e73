import { join } from 'node:path';
import { simulate } from 'millrace/testing';
import { describe, expect, test } from 'vitest';
import bitmap from '../../examples/monthly-visitors/bitmap.js';
import bloom from '../../examples/monthly-visitors/bloom.js';
import clearedMap from '../../examples/monthly-visitors/cleared-map.js';
import exact from '../../examples/monthly-visitors/exact.js';
import hyperLogLog from '../../examples/monthly-visitors/hyperloglog.js';
import lastMonth from '../../examples/monthly-visitors/last-month.js';
import rolling, { type Actives } from '../../examples/monthly-visitors/rolling.js';
import type { Visit, Visitors } from '../../examples/monthly-visitors/visits.js';
import wrongTtl from '../../examples/monthly-visitors/wrong-ttl.js';
import { folderWith, ROOT, rows, run } from '../harness/child.js';
import { bag, Dice, feed, groupBy, NAME, NOW, optionsOf, SCENARIOS } from '../harness/simulated.js';

const DAY_MS = 86_400_000;
const DISORDER_MS = 60_000;
const NO_STATE = { entries: 0, timers: 0 };

/** Where the months of a leap year start in Berlin, whose clocks go forward on 29 March. */
const STARTS = [
  '01-01T00:00+01:00',
  '02-01T00:00+01:00',
  '03-01T00:00+01:00',
  '04-01T00:00+02:00',
  '05-01T00:00+02:00',
].map((text) => Date.parse(`2020-${text}`));

/** With a few hundred visitors the two sketches are exact too. */
const FREED_AT_ONCE = Object.entries({ exact, clearedMap, bitmap, hyperLogLog, bloom });
const METHODS = [...FREED_AT_ONCE, ['lastMonth', lastMonth] as const];

const monthOf = (at: number): string => `2020-0${STARTS.findLastIndex((start) => start <= at) + 1}`;
const visit = (user: number, time: string): Visit => ({ site: 'shop', user, at: Date.parse(time) });
const shop = (month: string, visitors: number): Visitors => ({ site: 'shop', month, visitors });
const usersIn = (visits: readonly Visit[]): number => new Set(visits.map(({ user }) => user)).size;

/** Four months in order of arrival. A third of the visits are within a minute of a month's end, and out of order. */
function traffic(seed: number): Visit[] {
  const dice = new Dice(seed);
  const time = (): number =>
    dice.below(3) === 0
      ? dice.pick(STARTS.slice(1, -1)) - DISORDER_MS / 2 + dice.below(DISORDER_MS)
      : STARTS[0]! + dice.below(STARTS[4]! - STARTS[0]!);
  return Array.from({ length: 600 }, () => ({
    site: dice.pick(['shop', 'shop', 'blog']),
    user: dice.below(70),
    at: time(),
  }))
    .map((each) => ({ each, arrival: each.at + dice.below(DISORDER_MS) }))
    .sort((a, b) => a.arrival - b.arrival)
    .map(({ each }) => each);
}

function monthly(visits: readonly Visit[]): Visitors[] {
  return [...groupBy(visits, ({ site, at }) => `${site} ${monthOf(at)}`).values()].map((group) => ({
    site: group[0]!.site,
    month: monthOf(group[0]!.at),
    visitors: usersIn(group),
  }));
}

async function rowsOf(method: typeof exact, visits: readonly Visit[]): Promise<string[]> {
  const sim = simulate(method, { now: NOW });
  sim.ports.visits.push(...visits);
  await sim.finish();
  return bag(sim.ports.rows.take());
}

describe.each(METHODS)('%s', (_, method) => {
  test.each(SCENARIOS)(`counts as a plain loop does: ${NAME}`, async (scenario) => {
    const visits = traffic(scenario.seed);
    const sim = simulate(method, { ...optionsOf(scenario), chaos: scenario.crashes });
    await feed(sim, scenario, [[sim.ports.visits, visits]]);
    expect(bag(sim.ports.rows.take())).toEqual(bag(monthly(visits)));
  });

  test('a month runs from its first to its last millisecond in Berlin, whatever its length', async () => {
    const visits = [
      visit(1, '2020-01-01T00:00:00.000+01:00'),
      visit(1, '2020-01-31T23:59:59.999+01:00'),
      visit(2, '2020-02-01T00:00:00.000+01:00'),
      visit(3, '2020-02-29T23:59:59.999+01:00'),
      visit(3, '2020-03-01T00:00:00.000+01:00'),
      visit(3, '2020-03-31T23:59:59.999+02:00'),
      visit(4, '2020-04-01T00:00:00.000+02:00'),
      visit(5, '2021-02-28T23:59:59.999+01:00'),
      visit(5, '2021-03-01T00:00:00.000+01:00'),
    ];
    const counts = { '2020-01': 1, '2020-02': 2, '2020-03': 1, '2020-04': 1, '2021-02': 1, '2021-03': 1 };
    expect(await rowsOf(method, visits)).toEqual(bag(Object.entries(counts).map((row) => shop(...row))));
  });

  test("visits that are out of order across a month's end count once in each month", async () => {
    const visits = [
      visit(1, '2020-01-10T12:00:00+01:00'),
      ...[1, 2].flatMap((user) => [
        visit(user, '2020-02-01T00:00:10+01:00'),
        visit(user, '2020-01-31T23:59:50+01:00'),
        visit(user, '2020-02-01T00:00:20+01:00'),
        visit(user, '2020-01-31T23:59:55+01:00'),
      ]),
    ];
    expect(await rowsOf(method, visits)).toEqual(bag([shop('2020-01', 2), shop('2020-02', 2)]));
  });

  test('a visit that comes after its month has closed changes no row', async () => {
    const sim = simulate(method, { now: NOW });
    sim.ports.visits.push(visit(1, '2020-01-10T12:00Z'), visit(2, '2020-03-10T12:00Z'));
    await sim.advanceTo(NOW);
    sim.ports.visits.push(visit(2, '2020-01-11T12:00Z'), visit(2, '2020-03-11T12:00Z'));
    await sim.finish();
    expect(bag(sim.ports.rows.take())).toEqual(bag([shop('2020-01', 1), shop('2020-03', 1)]));
  });
});

describe('state after each month', () => {
  const months = [...groupBy(traffic(5), ({ at }) => monthOf(at)).values()];

  test.each(FREED_AT_ONCE)('%s has none, also after a rescale', async (_, method) => {
    const sim = simulate(method, { now: NOW });
    for (const [i, visits] of months.entries()) {
      sim.ports.visits.push(...visits);
      await sim.advanceTo(NOW);
      await sim.crash({ workers: 1 + (i % 3) });
      expect(sim.stateSize().entries).toBeGreaterThan(0);
      sim.ports.visits.watermark(STARTS[i + 1]! - 1);
      await sim.advanceTo(NOW);
      expect(bag(sim.ports.rows.take())).toEqual(bag(monthly(visits)));
      expect(sim.stateSize()).toEqual(NO_STATE);
    }
  });

  test('lastMonth has an entry for each visitor counted in the last 40 days, and in the end none', async () => {
    const sim = simulate(lastMonth, { now: NOW });
    const countedAt: number[] = [];
    for (const [i, visits] of months.entries()) {
      for (const own of groupBy(visits, ({ site, user }) => `${site} ${user}`).values()) countedAt.push(own[0]!.at);
      const watermark = STARTS[i + 1]! - 1;
      sim.ports.visits.push(...visits);
      sim.ports.visits.watermark(watermark);
      await sim.advanceTo(NOW);
      const entries = countedAt.filter((at) => at + 40 * DAY_MS > watermark).length;
      expect(sim.stateSize()).toEqual({ entries, timers: 0 });
    }
    sim.ports.visits.watermark(STARTS[4]! + 40 * DAY_MS);
    await sim.advanceTo(NOW);
    expect(sim.stateSize()).toEqual(NO_STATE);
  });
});

describe('a TTL of 30 days', () => {
  const acrossMonths = [visit(1, '2020-01-20T12:00Z'), visit(1, '2020-02-05T12:00Z')];
  const withinMonth = [visit(1, '2020-01-01T08:00Z'), visit(1, '2020-01-31T20:00Z')];

  test('misses a user who returns in the next month', async () => {
    expect(await rowsOf(exact, acrossMonths)).toEqual(bag([shop('2020-01', 1), shop('2020-02', 1)]));
    expect(await rowsOf(wrongTtl, acrossMonths)).toEqual(bag([shop('2020-01', 1)]));
  });

  test('counts a user twice in a month of 31 days', async () => {
    expect(await rowsOf(exact, withinMonth)).toEqual(bag([shop('2020-01', 1)]));
    expect(await rowsOf(wrongTtl, withinMonth)).toEqual(bag([shop('2020-01', 2)]));
  });

  test.each([
    { visits: acrossMonths, changes: ['2020-01-20T12:00 1', '2020-03-06T12:00 0'] },
    {
      visits: withinMonth,
      changes: ['2020-01-01T08:00 1', '2020-01-31T08:00 0', '2020-01-31T20:00 1', '2020-03-01T20:00 0'],
    },
  ])('keeps the same user active until 30 days after their last visit: $changes.length changes', async (given) => {
    const sim = simulate(rolling, { now: NOW });
    sim.ports.visits.push(...given.visits);
    sim.ports.visits.watermark(STARTS[4]!);
    await sim.finish();
    expect(sim.ports.rows.take().map((row) => `${row.since.slice(0, 16)} ${row.visitors}`)).toEqual(given.changes);
  });

  test.each(SCENARIOS)(`gives the rolling actives of every instant, and then frees all: ${NAME}`, async (scenario) => {
    const visits = traffic(scenario.seed);
    const sim = simulate(rolling, { ...optionsOf(scenario), chaos: scenario.crashes });
    sim.ports.visits.push(...visits);
    if (scenario.crashes) await sim.crash({ workers: 1 });
    sim.ports.visits.watermark(STARTS[4]! + 30 * DAY_MS);
    await sim.advanceTo(NOW);
    const changes = groupBy<Actives>(sim.ports.rows.take(), ({ site }) => site);
    for (const [site, own] of groupBy(visits, (each) => each.site)) {
      const times = own.flatMap(({ at }) => [at - 1, at, at + 30 * DAY_MS - 1, at + 30 * DAY_MS]);
      const reported = changes.get(site)!.map(({ since, visitors }) => ({ at: Date.parse(since), visitors }));
      expect(times.map((time) => reported.findLast(({ at }) => at <= time)?.visitors ?? 0)).toEqual(
        times.map((time) => usersIn(own.filter(({ at }) => at <= time && time < at + 30 * DAY_MS))),
      );
    }
    expect(sim.stateSize()).toEqual(NO_STATE);
  });
});

test.each([
  ['exact', [3, 3, 2]],
  ['wrong-ttl', [4, 1, 1]],
])('millrace run %s.ts reads the visits beside it, from any folder', async (name, counts) => {
  const { code, stdout } = await run(folderWith(), join(ROOT, `examples/monthly-visitors/${name}.ts`)).ended;
  const expected = counts.map((visitors, i) => shop(`2024-0${i + 1}`, visitors));
  expect(rows<Visitors>(stdout).filter(({ site }) => site === 'shop')).toEqual(expected);
  expect(code).toBe(0);
});
