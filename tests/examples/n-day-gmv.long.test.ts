import { ms } from 'millrace';
import { simulate } from 'millrace/testing';
import { describe, expect, test } from 'vitest';
import gmvJob from '../../examples/n-day-gmv.js';
import { seeded, total } from '../runtime/jobs-on-threads/model.js';
import { range } from '../runtime/recovery/runs.js';
import { CONDITIONS } from './conditions.js';

type Order = { buyer: string; category: string; cents: number; at: number };

const DAYS = 3;
/** In a simulation, sinks connect to nothing. */
const PARAMS = { days: DAYS, redisUrl: 'redis://127.0.0.1' };
const midnight = (day: number): number => Date.parse('2026-03-01T00:00:00+08:00') + day * ms('1d');
const noon = (day: number): number => midnight(day) + ms('12h');
const dayOf = (at: number): number => Math.floor((at - midnight(0)) / ms('1d'));

function totalsAt(at: number, orders: readonly Order[]): object {
  const recent = orders.filter((order) => order.at <= at && dayOf(order.at) > dayOf(at) - DAYS);
  return Object.fromEntries(
    recent.map(({ category }) => {
      const cents = recent.filter((order) => order.category === category).map((order) => order.cents);
      return [category, { orders: cents.length, cents: total(cents) }];
    }),
  );
}

describe.each(CONDITIONS)('with %j', (conditions) => {
  function shop(now: number) {
    const sim = simulate(gmvJob, { now, params: PARAMS, ...conditions });
    const { orders, visits, gmv } = sim.ports;
    const taken = () => gmv.take().map(({ totals }) => Object.fromEntries(totals));
    /** What one event gives rise to, with a crash on the way. */
    const happen = async (at: number, push: () => void): Promise<object[]> => {
      await sim.advanceTo(at);
      gmv.take();
      push();
      await sim.crash();
      await sim.advanceTo(at + ms('11s'));
      return taken();
    };
    return {
      sim,
      taken,
      order: (category: string, cents: number, at: number) =>
        happen(at, () => orders.push({ buyer: 'ann', category, cents, at })),
      visit: (at: number) => happen(at, () => visits.push({ buyer: 'ann', at })),
    };
  }

  test('a buyer who only visits sees old days drop out, once a day', async () => {
    const { order, visit } = shop(midnight(0));
    const [books, tea] = [
      { orders: 1, cents: 500 },
      { orders: 1, cents: 70 },
    ];
    expect(await order('books', 500, noon(0))).toEqual([{ books }]);
    expect(await order('tea', 70, noon(1))).toEqual([{ books, tea }]);
    expect(await visit(noon(2))).toEqual([{ books, tea }]);
    expect(await visit(noon(3))).toEqual([{ tea }]);
    expect(await visit(noon(3) + ms('1h'))).toEqual([]);
    expect(await visit(noon(4) + ms('1h'))).toEqual([{}]);
  });

  test('a buyer who stays away is cleared by expiry, and leaves no state', async () => {
    const { sim, order, visit, taken } = shop(midnight(0));
    await visit(midnight(0));
    await order('books', 500, noon(0));
    await sim.advanceTo(noon(DAYS + 1));
    expect(taken()).toEqual([]);
    await sim.advanceTo(noon(DAYS + 1) + ms('1m'));
    expect(taken()).toEqual([{}]);
    expect(sim.stateSize()).toEqual({ entries: 0, timers: 0 });
  });

  test('days end at midnight in Shanghai, to the millisecond', async () => {
    const { sim, taken } = shop(noon(0));
    const { orders, visits } = sim.ports;
    await sim.advanceTo(midnight(1));
    orders.push(
      ...[-1, 0].map((offset) => ({ buyer: 'ann', category: 'tea', cents: 10 + offset, at: midnight(1) + offset })),
    );
    await sim.advanceTo(midnight(DAYS));
    taken();
    visits.push({ buyer: 'ann', at: midnight(DAYS) - 1 }, { buyer: 'ann', at: midnight(DAYS) });
    await sim.advanceTo(noon(DAYS));
    expect(taken()).toEqual([{ tea: { orders: 2, cents: 19 } }, { tea: { orders: 1, cents: 10 } }]);
  });

  test.each(['with the visits', 'a month ahead of the visits'])(
    'orders that come all at once, %s, give each answer as of its own time',
    async (pace) => {
      const random = seeded(11);
      const buyers = range(5).map((n) => `buyer ${n}`);
      const end = midnight(40);
      const orders = range(240).map((n) => ({
        buyer: buyers[random(buyers.length)]!,
        category: `category ${random(3)}`,
        cents: 1 + random(1000),
        at: midnight(0) + n * ms('3h') + 1,
      }));
      const visits = range(360).map((n) => ({ buyer: buyers[random(buyers.length)]!, at: midnight(0) + n * ms('2h') }));
      const sim = simulate(gmvJob, { now: end, params: PARAMS, ...conditions });
      sim.ports.orders.push(...orders);
      if (pace === 'with the visits') sim.ports.visits.push(...visits);
      else {
        // A split that has caught up follows the clock only after a while, and this clock stands still.
        sim.ports.visits.push(visits[0]!);
        await sim.advanceTo(end);
        sim.ports.visits.push(...visits.slice(1));
      }
      await sim.crash({ workers: 4 });
      await sim.advanceTo(end + ms('1m'));

      const answers = sim.ports.gmv.take();
      for (const buyer of buyers) {
        const own = orders.filter((order) => order.buyer === buyer);
        const lastWrites = new Map(own.map(({ category, at }) => [`${category} ${dayOf(at)}`, at]));
        const ownVisits = visits.filter((visit) => visit.buyer === buyer);
        const firstVisits = new Map(ownVisits.toReversed().map(({ at }) => [dayOf(at), at]));
        const expiries = [...lastWrites.values()].map((at) => at + ms(`${DAYS + 1}d`));
        const times = [...own.map(({ at }) => at), ...firstVisits.values(), ...expiries].sort((a, b) => a - b);
        expect(
          answers.filter((answer) => answer.buyer === buyer).map(({ totals }) => Object.fromEntries(totals)),
        ).toEqual(times.map((at) => totalsAt(at, own)));
      }
      expect(sim.stateSize()).toEqual({ entries: 0, timers: 0 });
    },
  );
});
