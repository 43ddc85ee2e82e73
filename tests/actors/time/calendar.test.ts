import { calendar } from 'millrace';
import { describe, expect, test } from 'vitest';
import { Child, ROOT } from '../../harness/child.js';
import { counting } from './scripted.js';

type Period = [
  unit: Parameters<typeof calendar>[0],
  zone: string,
  label: string,
  index: number,
  start: string,
  end: string,
];

const PERIODS: Period[] = [
  ['month', 'Asia/Shanghai', '2026-01', 672, '2025-12-31T16:00Z', '2026-01-31T16:00Z'],
  ['month', 'Asia/Shanghai', '2026-02', 673, '2026-01-31T16:00Z', '2026-02-28T16:00Z'],
  ['month', 'UTC', '2024-02', 649, '2024-02-01T00:00Z', '2024-03-01T00:00Z'],
  ['month', 'UTC', '1969-12', -1, '1969-12-01T00:00Z', '1970-01-01T00:00Z'],
  // Days of 23 and 25 hours, and one that has no midnight.
  ['day', 'Europe/Berlin', '2026-03-29', 20_541, '2026-03-28T23:00Z', '2026-03-29T22:00Z'],
  ['day', 'Europe/Berlin', '2026-10-25', 20_751, '2026-10-24T22:00Z', '2026-10-25T23:00Z'],
  ['day', 'America/Santiago', '2026-09-06', 20_702, '2026-09-06T04:00Z', '2026-09-07T03:00Z'],
  ['day', '+05:45', '1970-01-01', 0, '1969-12-31T18:15Z', '1970-01-01T18:15Z'],
  ['week', 'UTC', '1970-W01', 0, '1969-12-29T00:00Z', '1970-01-05T00:00Z'],
  ['week', 'UTC', '2026-W01', 2922, '2025-12-29T00:00Z', '2026-01-05T00:00Z'],
  ['week', 'Europe/Berlin', '2026-W13', 2934, '2026-03-22T23:00Z', '2026-03-29T22:00Z'],
  ['week', 'UTC', '2026-W53', 2974, '2026-12-28T00:00Z', '2027-01-04T00:00Z'],
  ['year', 'America/New_York', '2026', 56, '2026-01-01T05:00Z', '2027-01-01T05:00Z'],
];

const NOW = Date.parse('2028-01-01T00:00Z');

describe.each(PERIODS)('in %ss of %s, %s', (unit, zone, label, index, from, to) => {
  const [start, end] = [Date.parse(from), Date.parse(to)];

  test('holds its first and last millisecond, and no more', () => {
    for (const time of [start, end - 1]) {
      const periods = calendar(unit, zone);
      const answers = [periods.label(time), periods.index(time), periods.start(time), periods.end(time)];
      expect(answers).toEqual([label, index, start, end]);
      expect([periods.index(start - 1), periods.index(end)]).toEqual([index - 1, index + 1]);
    }
  });

  test.each([1, 3])('is one window on %i workers', async (workers) => {
    const simulation = counting({ workers, now: NOW, window: calendar(unit, zone) });
    simulation.ports.events.push(...[start - 1, start, end - 1, end].map((at) => ({ key: 'a', at })));
    await simulation.finish();
    expect(simulation.ports.counts.take()).toMatchObject([
      { end: start, count: 1 },
      { start, end, count: 2 },
      { start: end, count: 1 },
    ]);
  });
});

test.each([
  ['Pacific/Kiritimati', -840],
  ['America/Los_Angeles', 480],
])("the host's zone %s changes nothing", async (TZ, offsetMinutes) => {
  const program = `
    import { calendar } from 'millrace';
    const answers = ${JSON.stringify(PERIODS)}.map(([unit, zone, , , from]) =>
      ['label', 'index', 'start', 'end'].map((question) => calendar(unit, zone)[question](Date.parse(from))));
    console.log(JSON.stringify({ offsetMinutes: new Date('2026-01-01').getTimezoneOffset(), answers }));`;
  const { stdout } = await new Child(ROOT, [process.execPath, '--input-type=module', '-e', program], { TZ }).ended;
  expect(JSON.parse(stdout)).toEqual({
    offsetMinutes,
    answers: PERIODS.map(([, , label, index, from, to]) => [label, index, Date.parse(from), Date.parse(to)]),
  });
});
