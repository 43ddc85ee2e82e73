import { ms } from 'millrace';
import { simulate } from 'millrace/testing';
import { describe, expect, test } from 'vitest';
import uvJob from '../../examples/monthly-uv.js';
import { expectSameRows } from '../harness/scene.js';
import { seeded } from '../runtime/jobs-on-threads/model.js';
import { range } from '../runtime/recovery/runs.js';
import { CONDITIONS } from './conditions.js';

const shanghai = (time: string): number => Date.parse(`${time}+08:00`);
const FEBRUARY = shanghai('2026-02-01T00:00:00');
const NOW = shanghai('2026-06-01T00:00:00');

describe.each(CONDITIONS)('with %j', (conditions) => {
  test('a month is live before it ends, takes a late view for a day, and is final once', async () => {
    const sim = simulate(uvJob, { now: NOW, ...conditions });
    const { views, uv, live } = sim.ports;
    const view = async (at: number, ...users: number[]): Promise<void> => {
      views.push(...users.map((user) => ({ site: 'shop', user, at })));
      await sim.crash();
      await sim.advanceTo(NOW);
    };
    const january = () => live.get({ site: 'shop', month: '2026-01' });

    await view(FEBRUARY - ms('1h'), 1, 2, 1);
    await view(FEBRUARY - ms('30m'), 2);
    expect(january()).toMatchObject({ exact: 2, compact: 2, estimate: 2, final: false });
    await view(FEBRUARY - 1, 3);
    await view(FEBRUARY, 4);
    await view(FEBRUARY + ms('23h'), 1);
    expect(january()).toMatchObject({ exact: 3, final: false });
    await view(FEBRUARY - 1, 5);
    await view(FEBRUARY + ms('25h'), 1);
    await view(FEBRUARY - 1, 6);
    await sim.finish();

    expect(january()).toMatchObject({ exact: 4, final: true });
    const finals = uv.take().filter((row) => row.final);
    expect(finals.sort((a, b) => a.start - b.start)).toMatchObject([
      { month: '2026-01', end: FEBRUARY, exact: 4, compact: 4, estimate: 4 },
      { month: '2026-02', start: FEBRUARY, exact: 2, compact: 2, estimate: 2 },
    ]);
  });

  test('three months through rescales equal a plain loop, and in the end leave no state', async () => {
    const random = seeded(5);
    const sim = simulate(uvJob, { now: NOW, ...conditions });
    // Views come in daily bursts, since each minute that has any gives an early row.
    const views = range(1800).map((n) => ({
      site: `site ${random(2)}`,
      user: random(400) * 1000,
      at: shanghai('2026-01-01T00:00:00') + Math.floor(n / 20) * ms('1d') + random(1000),
    }));
    for (const round of range(3)) {
      sim.ports.views.push(...views.slice(round * 600, (round + 1) * 600));
      await sim.crash({ workers: 3 - round });
    }
    sim.ports.views.watermark(NOW);
    await sim.advanceTo(NOW);

    const users = new Map<string, Set<number>>();
    for (const { site, user, at } of views) {
      const name = `${site} ${new Date(at + ms('8h')).toISOString().slice(0, 7)}`;
      users.set(name, (users.get(name) ?? new Set<number>()).add(user));
    }
    const finals = sim.ports.uv.take().filter((row) => row.final);
    expectSameRows(
      finals.map(({ site, month, exact, compact }) => [`${site} ${month}`, exact, compact]),
      [...users].map(([name, { size }]) => [name, size, size]),
    );
    for (const row of finals) {
      expect(Math.abs(row.estimate / row.exact - 1)).toBeLessThan(0.03);
      expect(sim.ports.live.get({ site: row.site, month: row.month })).toEqual(row);
    }
    sim.ports.views.watermark(NOW + ms('400d'));
    await sim.advanceTo(NOW);
    expect(sim.stateSize()).toEqual({ entries: 0, timers: 0 });
  });
});
