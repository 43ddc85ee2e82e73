/** Faults that other engines' users met with tables. */
import { describe, expect, it } from 'vitest';
import { approxDistinct, bitmapDistinct, fold, max, sum } from '../../../src/index.js';
import { simulate } from '../../../src/testing/index.js';
import { inline, NOW, scripted } from '../../harness/simulated.js';

describe.each([1, 3])('on %i workers', (workers) => {
  it('a missing time does not poison expiry', async () => {
    const job = inline((flow) => {
      const source = flow.from('in', scripted<{ id: number; at: number }>(), { time: 'at' });
      return { source, table: source.keyBy('id').latest('t', { ttl: '10s' }), rejects: flow.rejects };
    });
    const simulation = simulate(job, { now: NOW, workers });
    const { source, table, rejects } = simulation.ports;
    source.push(...[1000, null, Number.NaN, 2000].map((at, id) => ({ id, at: at as number })));
    await simulation.advanceTo(NOW);
    expect([0, 1, 2, 3].map((id) => table.get({ id })?.at)).toEqual([1000, undefined, undefined, 2000]);
    expect(rejects.take().map(({ step, reason }) => [step, reason])).toEqual([
      ['in', 'time'],
      ['in', 'time'],
    ]);
    await simulation.crash();
    source.watermark(11_000);
    await simulation.advanceTo(NOW);
    expect(simulation.stateSize().entries).toBe(1);
    source.watermark(12_000);
    await simulation.advanceTo(NOW);
    expect(simulation.stateSize().entries).toBe(0);
  });

  it('a lookup misses, and then sees the highest sequence', async () => {
    const job = inline((flow) => {
      const prices = flow.from('prices', scripted<{ item: string; price: number; sequence: number }>());
      const asks = flow.from('asks', scripted<{ item: string }>());
      const table = prices.keyBy('item').latest('t', { sequence: 'sequence' });
      return { prices, asks, found: asks.keyBy('item').lookup('l', table, (_, [row]) => row?.price ?? 'miss') };
    });
    const simulation = simulate(job, { now: NOW, workers });
    const { prices, asks, found } = simulation.ports;
    asks.push({ item: 'p' });
    await simulation.advanceTo(NOW);
    prices.push({ item: 'p', price: 10, sequence: 2 }, { item: 'p', price: 99, sequence: 1 });
    await simulation.advanceTo(NOW);
    asks.push({ item: 'p' });
    await simulation.advanceTo(NOW);
    expect(found.take()).toEqual(['miss', 10]);
  });

  it('a payment that waits behind 10,000 bootstrap rules sees the last', async () => {
    const job = inline((flow) => {
      const payments = flow.from('payments', scripted<{ rule: number }>());
      const rules = flow.from('rules', scripted<{ rule: number }>(), { bootstrap: true });
      const table = rules.keyBy('rule').latest('t');
      return { payments, rules, found: payments.keyBy('rule').lookup('l', table, (_, rows) => [...rows]) };
    });
    const simulation = simulate(job, { now: NOW, workers });
    simulation.ports.payments.push({ rule: 9999 });
    for (let rule = 0; rule < 10_000; rule++) simulation.ports.rules.push({ rule });
    await simulation.advanceTo(NOW);
    expect(simulation.ports.found.take()).toEqual([[{ rule: 9999 }]]);
  });

  it('a sum and a max follow updates and deletions, down to no row', async () => {
    const job = inline((flow) => {
      const orders = flow.from('orders', scripted<{ order: string; shop: string; cents: number }>());
      const table = orders.keyBy('order').latest('t', { deleteIf: ({ cents }) => cents < 0 });
      const shops = table.groupBy('shop').aggregate('shops', { total: sum('cents'), high: max('cents') });
      return { orders, shops: shops.changes().map(({ after }) => after && [after.total, after.high]) };
    });
    const simulation = simulate(job, { now: NOW, workers });
    for (const [order, cents] of [
      ['o1', 30],
      ['o2', 50],
      ['o2', 20],
      ['o1', -1],
      ['o2', -1],
    ] as const) {
      simulation.ports.orders.push({ order, shop: 's', cents });
      await simulation.advanceTo(NOW);
    }
    expect(simulation.ports.shops.take()).toEqual([[30, 30], [80, 50], [50, 30], [20, 20], undefined]);
  });
});

type Order = { order: number; shop: string };

it.each([
  ['bitmapDistinct', bitmapDistinct<Order>('order')],
  ['approxDistinct', approxDistinct<Order>('order')],
  ['a fold without retract', fold({ init: () => 0, add: (n) => n + 1, merge: (a, b) => a + b, result: (n) => n })],
])('%s cannot retract, and is refused when the job is built', (_, mine) => {
  const job = inline((flow) => {
    flow.from('orders', scripted<Order>()).keyBy('order').latest('t').groupBy('shop').aggregate('shops', { mine });
  });
  expect(() => simulate(job, { now: NOW })).toThrow(/'mine' cannot take a row back.*step: shops/s);
});
