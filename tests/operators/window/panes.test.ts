/** Sliding windows of many panes are merged from blocks of panes. A plain loop over each window is the model. */
import { count, distinct, job, sliding, top } from 'millrace';
import { simulate } from 'millrace/testing';
import { test } from 'vitest';
import { Random } from '../../../src/testing/random.js';
import { expectSameRows } from '../../harness/scene.js';

type Event = { key: number; at: number; n: number; member: number };

test.each([
  { sizeMs: 80, everyMs: 10, options: { seed: 1 } },
  { sizeMs: 335, everyMs: 10, options: { seed: 2, chaos: true, workers: 2 } },
  { sizeMs: 130, everyMs: 1, options: { seed: 3, chaos: true, memory: '0.05MB' as const } },
])('windows of $sizeMs ms every $everyMs ms hold their own records', async ({ sizeMs, everyMs, options }) => {
  const random = new Random(options.seed);
  // The gap in the middle leaves whole blocks empty.
  const events = Array.from({ length: 200 }, (_, i): Event => {
    return {
      key: random.below(2),
      at: i * 2 + (i < 150 ? 0 : 200) - 100,
      n: random.below(1000) * 1000 + i,
      member: random.below(20),
    };
  });
  const slide = job(import.meta.url, (flow) => {
    const input = flow.input<Event>('events', { time: 'at' });
    const rows = input
      .keyBy('key')
      .window(sliding(`${sizeMs}ms`, { every: `${everyMs}ms` }))
      .aggregate('slide', { count: count(), best: top(3, 'n'), members: distinct('member') })
      .map((row) => [row.key, row.start, row.count, row.best.map(({ n }) => n), row.members]);
    return { input, rows };
  });
  const simulation = simulate(slide, { now: 0, ...options });
  simulation.ports.input.push(...events);
  await simulation.finish();

  const expected = [];
  for (let start = -500; start < 600; start += everyMs) {
    for (const key of [0, 1]) {
      const held = events.filter((event) => event.key === key && event.at >= start && event.at < start + sizeMs);
      const best = held.map(({ n }) => n).sort((a, b) => b - a);
      const members = new Set(held.map(({ member }) => member)).size;
      if (held.length > 0) expected.push([key, start + 0, held.length, best.slice(0, 3), members]);
    }
  }
  expectSameRows(simulation.ports.rows.take(), expected);
});
