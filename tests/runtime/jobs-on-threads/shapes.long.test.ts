import { basename } from 'node:path';
import { describe, expect, test } from 'vitest';
import { expectSameRows, Scene } from '../../harness/scene.js';
import shapes, { type Params } from './jobs/shapes.js';
import { jsonLines } from './minutes.js';
import { chain, csvOf, type Event, events, judged, total, watermarksOf, windowRows } from './model.js';

const DISORDER_MS = 10_000;
const MINUTE = { sizeMs: 60_000 };
/** Both cross zero, so that half their times are negative. Only the second has late records. */
const TIDY = events(16_000, { seed: 1, fromMs: -800_000, jitterMs: DISORDER_MS });
const UNTIDY = events(16_000, { seed: 2, fromMs: -800_000, jitterMs: 3 * DISORDER_MS });

function sums(records: readonly Event[], window = MINUTE) {
  return windowRows(records, 'key', window, (group) => ({
    count: group.length,
    sum: total(group.map(({ value }) => value)),
  }));
}

/** Mailboxes are at their smallest and barriers frequent, so that senders park and inputs are held all the time. */
async function ran(shape: Params['shape'], workers: number, files: Record<string, string>): Promise<Scene<Params>> {
  const scene = new Scene<Params>(shapes, { shape }, files);
  await scene.finish({ workers, memory: '1MB', checkpoint: '10ms' });
  return scene;
}

describe.each([1, 2, 4])('on %i workers', (workers) => {
  test('each key keeps file order, and the watermark is that of one reader', async () => {
    const scene = await ran('order', workers, { 'a.csv': csvOf(UNTIDY) });
    const watermarks = watermarksOf(UNTIDY, DISORDER_MS);
    const last = new Map<string, number>();
    const expected = UNTIDY.map(({ id, key, at }) => {
      const previous = last.get(key) ?? null;
      last.set(key, id);
      return { id, key: { key }, time: at, watermark: watermarks[id], previous };
    });
    expectSameRows(scene.rows(), expected);
  });

  test('min, max, mean and fold, over offset windows and negative times, equal a naive loop', async () => {
    const scene = await ran('aggregates', workers, { 'a.csv': csvOf(UNTIDY) });
    const window = { ...MINUTE, offsetMs: -15_000 };
    const { onTime, late } = judged(UNTIDY, window, DISORDER_MS);
    const builtIn = (group: Event[]) => {
      const values = group.map(({ value }) => value);
      return { min: Math.min(...values), max: Math.max(...values), mean: total(values) / values.length };
    };
    const order = (group: Event[]) => `#${group.reduce((digest, { id }) => chain(digest, id), 0)}`;
    expectSameRows(scene.rows('built-in'), windowRows(onTime, 'key', window, builtIn));
    expectSameRows(
      scene.rows('with-fold'),
      windowRows(onTime, 'key', window, (group) => ({ ...builtIn(group), order: order(group) })),
    );
    expectSameRows(
      scene.rejects().map(({ step, reason, record }) => ({ step, reason, record })),
      ['combined', 'folded'].flatMap((step) => late.map((record) => ({ step, reason: 'late', record }))),
    );
  });
});

describe.each([1, 3])('on %i workers', (workers) => {
  test('a window over a union waits for the source that is behind', async () => {
    const earlier = events(8000, { seed: 3, fromMs: -1_200_000, jitterMs: DISORDER_MS });
    const scene = await ran('union', workers, { 'a.csv': csvOf(TIDY), 'b.csv': csvOf(earlier) });
    expectSameRows(scene.rows(), sums([...TIDY, ...earlier]));
  });

  test('branches that part and meet again deliver each record once for each branch', async () => {
    const scene = await ran('diamond', workers, { 'a.csv': csvOf(TIDY) });
    const ones = TIDY.map((event) => ({ ...event, value: 1 }));
    expectSameRows(scene.rows(), sums([...TIDY.filter(({ value }) => value > 0), ...TIDY, ...ones, ...TIDY]));
    expectSameRows(
      scene.rows('ids'),
      [...TIDY, ...TIDY].map(({ id }) => id),
    );
  });

  test('the rows of one window are on time for the next, and reach a sink of their own too', async () => {
    const scene = await ran('chained', workers, { 'a.csv': csvOf(UNTIDY) });
    const { onTime } = judged(UNTIDY, MINUTE, DISORDER_MS);
    expectSameRows(scene.rows('minutes'), sums(onTime));
    const everyKey = onTime.map((event) => ({ ...event, key: 'all' }));
    expectSameRows(scene.rows(), sums(everyKey, { sizeMs: 300_000 }));
  });

  test('what process emits keeps the time of its record, for a window under another key', async () => {
    const scene = await ran('window after process', workers, { 'a.csv': csvOf(TIDY) });
    const seen = new Map<string, number>();
    const rekeyed = TIDY.map((event) => {
      seen.set(event.key, (seen.get(event.key) ?? 0) + 1);
      return { ...event, key: `r${event.id % 7}`, value: seen.get(event.key)! };
    });
    expectSameRows(scene.rows(), sums(rekeyed));
  });

  test('among many files, some empty, a record is late only by its own file', async () => {
    const splits = Array.from({ length: 60 }, (_, n) =>
      events([0, 1, 200, 200, 200, 3500][n % 6]!, { seed: n, fromMs: (n % 7) * 200_000, jitterMs: 3 * DISORDER_MS }),
    );
    const scene = await ran('glob', workers, Object.fromEntries(splits.map((split, n) => [`${n}.csv`, csvOf(split)])));
    const verdicts = splits.map((split) => judged(split, MINUTE, DISORDER_MS));
    expectSameRows(scene.rows(), sums(verdicts.flatMap(({ onTime }) => onTime)));
    expectSameRows(
      scene.rejects().map(({ position }) => basename(position!)),
      verdicts.flatMap(({ late }, n) => late.map(({ id }) => `${n}.csv:${id + 2}`)),
    );
  });

  test('records larger than all the memory for mailboxes arrive whole', async () => {
    const records = Array.from({ length: 12 }, (_, key) => ({ key, text: `é${key}€`.repeat(key % 2 ? 100_000 : 1) }));
    const scene = await ran('echo', workers, { 'a.jsonl': jsonLines(records) });
    const rows = scene.rows<(typeof records)[number]>().sort((a, b) => a.key - b.key);
    expect(rows.map(({ key, text }) => [key, text === records[key]!.text])).toEqual(
      records.map(({ key }) => [key, true]),
    );
  });
});
