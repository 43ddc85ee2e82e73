import { ms } from 'millrace';
import { simulate } from 'millrace/testing';
import { describe, expect, test } from 'vitest';
import lastOrderJob from '../../examples/last-order.js';
import { seeded } from '../runtime/jobs-on-threads/model.js';
import { range } from '../runtime/recovery/runs.js';
import { CONDITIONS } from './conditions.js';

const day = (n: number): number => Date.parse('2025-01-01T00:00:00Z') + n * ms('1d');
const PAIR = { buyer: 'ann', seller: 'bakery' };

describe.each(CONDITIONS)('with %j', (conditions) => {
  function shop() {
    const sim = simulate(lastOrderJob, { now: day(0), ...conditions });
    const { paid, refunds, lastOrder } = sim.ports;
    /** Each event is handled at its own time, with a crash on the way. */
    const happen = async (at: number, push: () => void): Promise<void> => {
      await sim.advanceTo(at);
      push();
      await sim.crash();
      await sim.advanceTo(at + ms('2m')); // by then the other source is idle
    };
    return {
      sim,
      pay: (order: string, paidAt: number, pair = PAIR) => happen(paidAt, () => paid.push({ ...pair, order, paidAt })),
      refund: (order: string, refundedAt: number) =>
        happen(refundedAt, () => refunds.push({ ...PAIR, order, refundedAt })),
      lastPaidAt: (pair = PAIR) => lastOrder.get(pair)?.lastPaidAt,
    };
  }

  test('a refund a year after its order brings back the order before', async () => {
    const { pay, refund, lastPaidAt } = shop();
    await pay('first', day(1));
    await pay('second', day(10));
    expect(lastPaidAt()).toBe(day(10));
    await refund('second', day(375));
    expect(lastPaidAt()).toBe(day(1));
    await refund('first', day(376));
    expect(lastPaidAt()).toBeNull();
  });

  test('an order that arrives after its refund never becomes the last', async () => {
    const { sim, pay, refund, lastPaidAt } = shop();
    await pay('first', day(1));
    await refund('second', day(3));
    expect(lastPaidAt()).toBe(day(1));
    sim.ports.paid.push({ ...PAIR, order: 'second', paidAt: day(2) });
    await sim.advanceTo(day(4));
    expect(lastPaidAt()).toBe(day(1));
    await pay('third', day(5));
    expect(lastPaidAt()).toBe(day(5));
  });

  test('a refund of an older order shows only once the newer is refunded too', async () => {
    const { pay, refund, lastPaidAt } = shop();
    const elsewhere = { ...PAIR, seller: 'florist' };
    for (const n of [1, 2, 3]) await pay(`order ${n}`, day(n));
    await pay('order 3', day(4), elsewhere);
    await refund('order 2', day(5));
    expect(lastPaidAt()).toBe(day(3));
    await refund('order 3', day(6));
    expect([lastPaidAt(), lastPaidAt(elsewhere)]).toEqual([day(1), day(4)]);
  });

  test('an order is forgotten after 400 days, and its pair keeps only a row that says so', async () => {
    const { sim, pay, lastPaidAt } = shop();
    const passer = { buyer: 'bob', seller: 'bakery' };
    await pay('first', day(1));
    const withOneOrder = sim.stateSize().entries;
    await pay('early', day(400), passer);
    expect(lastPaidAt()).toBe(day(1));
    await pay('late', day(402), passer);
    expect([lastPaidAt(), lastPaidAt(passer)]).toEqual([null, day(402)]);
    await pay('last', day(803), passer);
    expect(sim.stateSize().entries).toBe(withOneOrder + 1);
  });

  test('orders and refunds in any order, through rescales, equal a plain loop', async () => {
    const random = seeded(7);
    const sim = simulate(lastOrderJob, { now: day(390), ...conditions });
    const pairs = range(60).map((n) => ({ buyer: `buyer ${n % 20}`, seller: `seller ${n % 3}` }));
    const orders = range(300).map((n) => ({
      paid: { ...pairs[n % pairs.length]!, order: `order ${n}`, paidAt: day(random(365)) },
      paidRound: random(4),
      refundRound: random(3) === 0 ? undefined : random(4),
    }));
    for (const round of range(4)) {
      for (const { paid, paidRound, refundRound } of orders) {
        const { paidAt, ...key } = paid;
        if (paidRound === round) sim.ports.paid.push(paid);
        if (refundRound === round) sim.ports.refunds.push({ ...key, refundedAt: paidAt + ms('20d') });
      }
      await sim.crash({ workers: 1 + round });
    }
    await sim.finish();
    const expected = pairs.map(({ buyer, seller }) => {
      const times = orders
        .filter(({ paid, refundRound }) => paid.buyer === buyer && paid.seller === seller && refundRound === undefined)
        .map(({ paid }) => paid.paidAt);
      return { buyer, seller, lastPaidAt: times.length === 0 ? null : Math.max(...times) };
    });
    expect(pairs.map((pair) => sim.ports.lastOrder.get(pair))).toEqual(expected);
  });
});
