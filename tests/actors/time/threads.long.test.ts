/** What a virtual clock cannot show: that real workers wake up, and tell waiting from silence. */
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectSameRows, Scene, settled, until } from '../../harness/scene.js';
import { at, jsonLines, minute } from '../../runtime/jobs-on-threads/minutes.js';
import blocked, { type Params as BlockedParams } from './jobs/blocked.js';
import clocked, { type Params as ClockedParams, type Firing, PERIOD_MS } from './jobs/clocked.js';
import minutes, { type Params } from './jobs/minutes.js';
import ruled from './jobs/ruled.js';
import { late } from './scripted.js';

const KEYS = [...'abcdefgh'];

test('a silent split goes idle, and what it says later is late', async () => {
  const scene = new Scene<Params>(minutes, { source: 'feed', idle: '300ms' });
  scene.feed.push(at(1, 61, 121), 'a').push([], 'b');
  const app = await scene.start({ workers: 4 });
  await until(() => scene.rows().length >= 2);
  scene.feed.push(at(5), 'b').end('b').end('a');
  await app.done;
  expectSameRows(scene.rows(), [minute(0, 1), minute(60, 1), minute(120, 1)]);
  expect(scene.rejects()).toMatchObject(late(...at(5)));
});

test('a followed file gives its last window only if it follows the clock', async () => {
  const scene = new Scene<Params>(minutes, { source: 'followed file' }, { 'in.jsonl': jsonLines(at(1, 2, 3)) });
  const holding = await scene.start({ workers: 1 });
  await settled(holding, 3);
  await holding.stop();
  expect(scene.rows()).toEqual([]);

  await scene.start({ workers: 3 }, { whenQuiet: 'advance' });
  await until(() => scene.rows().length > 0);
  appendFileSync(join(scene.root, 'in.jsonl'), jsonLines(at(61)));
  await until(() => scene.rejects().length > 0);
  expect(scene.rows()).toEqual([minute(0, 3)]);
  expect(scene.rejects()).toMatchObject(late(...at(61)));
});

test.each([
  { workers: 1, follow: false },
  { workers: 3, follow: true },
])('a blocked sink makes no file idle, on $workers workers with follow $follow', async ({ workers, follow }) => {
  // Enough to fill the mailboxes, so that the second file is still unread while the sink blocks.
  const backlog = 100_000;
  const scene = new Scene<BlockedParams>(
    blocked,
    { follow },
    { 'a.jsonl': jsonLines(at(1, 600)), 'b.jsonl': jsonLines(at(...new Array(backlog).fill(2), 3)) },
  );
  const app = await scene.start({ workers, memory: '16MB' });
  await settled(app, backlog + 3);
  await until(() => scene.rows().length > 0);
  expect(scene.rows()).toContainEqual(minute(0, backlog + 2));
  expect(app.status().rejects).toEqual([]);
});

test.each(['ingestion', 'wall'] as const)('on %s time, windows and timers fire with no more input', async (time) => {
  const scene = new Scene<ClockedParams>(clocked, { time });
  scene.feed.push(KEYS.map((key) => ({ key })));
  const before = Date.now();
  const app = await scene.start({ workers: 3 });
  await until(() => scene.rows().length >= KEYS.length && scene.rows('firings').length >= KEYS.length);
  const after = Date.now();

  const windows = scene.rows<{ key: string; start: number; end: number; count: number }>();
  expectSameRows(
    windows.map(({ key, start, end, count }) => ({ key, offset: start % PERIOD_MS, size: end - start, count })),
    KEYS.map((key) => ({ key, offset: 0, size: PERIOD_MS, count: 1 })),
  );
  expect(windows.filter(({ end }) => end <= before || end - 1 > after)).toEqual([]);
  const firings = scene.rows<Firing>('firings');
  expectSameRows(
    firings.map(({ key, setAt, at }) => ({ key, delay: at - setAt })),
    KEYS.map((key) => ({ key, delay: PERIOD_MS })),
  );
  expect(firings.filter(({ setAt, at, now }) => setAt < before || now < at)).toEqual([]);
  expect(app.status().rejects).toEqual([]);
});

test('events wait for the last bootstrap rule, at the first start and after a stop', async () => {
  const rules = (from: number, to: number) => Array.from({ length: to - from }, (_, i) => ({ id: from + i, limit: 1 }));
  const asking = (rule: number) => KEYS.map((key) => ({ key, rule }));
  const seen = (count: number, limit?: number) => KEYS.map((key) => ({ key, rules: count, limit }));
  const scene = new Scene<object>(ruled, {}, { 'rules.jsonl': jsonLines(rules(0, 10_000)) });
  scene.feed.push(asking(9999));
  const first = await scene.start({ workers: 3 });
  await until(() => scene.rows().length >= KEYS.length);
  await first.stop();
  expectSameRows(scene.rows(), seen(10_000, 1));

  const edits = [...rules(10_000, 20_000), { id: 0, retired: true }, { id: 1, limit: 7 }];
  appendFileSync(join(scene.root, 'rules.jsonl'), jsonLines(edits));
  scene.feed.push([...asking(0), ...asking(1), ...asking(2)]);
  await scene.start({ workers: 2 });
  await until(() => scene.rows().length >= 4 * KEYS.length);
  expectSameRows(scene.rows(), [...seen(10_000, 1), ...seen(19_999), ...seen(19_999, 7), ...seen(19_999, 1)]);
});
