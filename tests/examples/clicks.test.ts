import { ms } from 'millrace';
import { simulate } from 'millrace/testing';
import { describe, expect, test } from 'vitest';
import clickJob from '../../examples/clicks.js';
import { expectSameRows } from '../harness/scene.js';
import { seeded, windowRows } from '../runtime/jobs-on-threads/model.js';
import { range } from '../runtime/recovery/runs.js';
import { CONDITIONS } from './conditions.js';

const NOON = Date.parse('2026-05-04T12:00:00Z');

describe.each(CONDITIONS)('with %j', (conditions) => {
  test('a total shows at once, its minute when the clock has passed it, and after 90 days neither is kept', async () => {
    const sim = simulate(clickJob, { now: NOON, ...conditions });
    const { clicks, totals, minutes } = sim.ports;
    clicks.push({ page: '/', at: NOON }, { page: '/', at: NOON });
    await sim.advanceTo(NOON);
    expect(totals.get({ page: '/' })).toEqual({ page: '/', clicks: 2 });

    await sim.crash({ workers: 4 });
    await sim.advanceTo(NOON + ms('65s') - 1);
    expect(minutes.take()).toEqual([]);
    await sim.advanceTo(NOON + ms('66s'));
    expect(minutes.take()).toEqual([{ page: '/', start: NOON, end: NOON + ms('1m'), final: true, clicks: 2 }]);

    await sim.advanceTo(NOON + ms('90d'));
    expect(totals.get({ page: '/' })).toEqual({ page: '/', clicks: 2 });
    await sim.advanceTo(NOON + ms('90d') + ms('1m'));
    expect(totals.get({ page: '/' })).toBeUndefined();
    expect(sim.stateSize()).toEqual({ entries: 0, timers: 0 });
  });

  test('clicks out of order, through rescales, are each counted once in the totals and in the minutes', async () => {
    const random = seeded(3);
    const sim = simulate(clickJob, { now: NOON + ms('1h'), ...conditions });
    const pages = range(30).map((n) => `/${n}`);
    const clicks = range(1500).map((n) => ({ page: pages[random(pages.length)]!, at: NOON + n * 400 + random(5000) }));
    for (const round of range(3)) {
      sim.ports.clicks.push(...clicks.slice(round * 500, (round + 1) * 500));
      await sim.crash({ workers: 1 + round });
    }
    await sim.finish();
    expect(pages.map((page) => sim.ports.totals.get({ page })?.clicks)).toEqual(
      pages.map((page) => clicks.filter((click) => click.page === page).length),
    );
    expectSameRows(
      sim.ports.minutes.take(),
      windowRows(clicks, 'page', { sizeMs: ms('1m') }, (group) => ({ clicks: group.length })),
    );
  });
});
