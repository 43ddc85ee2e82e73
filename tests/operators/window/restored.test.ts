/** Each kind of window and of window function, restored after every input. */
import {
  type Aggregator,
  approxDistinct,
  bitmapDistinct,
  calendar,
  count,
  countWindow,
  distinct,
  evictors,
  fold,
  max,
  mean,
  min,
  type Stream,
  session,
  sliding,
  sum,
  top,
  triggers,
  tumbling,
  type Window,
  type WindowOptions,
} from '../../../src/index.js';
import { clock, END, type Item, type OperatorCase, record, testOperator, watermark } from '../../harness/operator.js';

const TEN = tumbling('10ms');
const SLIDING = sliding('20ms', { every: '10ms' });
const DAY_MS = 86_400_000;

/** The same result as `sum`, by the path that a user's own aggregate takes. */
const FOLDED_SUM = fold<Item, number, number>({
  init: () => 0,
  add: (total, { value }) => total + value,
  merge: (a, b) => a + b,
  result: (total) => total,
});

function sums(
  window: Window<Item>,
  options?: WindowOptions<Item>,
  total: Aggregator<Item, number> = sum('value'),
): (items: Stream<Item>) => Stream<string> {
  return (items) =>
    items
      .keyBy('key')
      .window(window, options)
      .aggregate('sums', { total })
      .map(({ key, start, end, total }) => `${key} ${start}..${end}: ${total}`);
}

/** Built-in aggregates, a fold and a trigger each make the engine choose another operator, or another path in one. */
function onEachPath(name: string, window: Window<Item>, script: OperatorCase['script']): OperatorCase[] {
  return [
    { name, build: sums(window), script },
    { name: `${name} with a fold`, build: sums(window, {}, FOLDED_SUM), script },
    { name: `${name} with a trigger`, build: sums(window, { trigger: triggers.eventTime() }), script },
  ];
}

testOperator([
  ...onEachPath('a tumbling window', TEN, [
    [record('a', 1, 1)],
    [record('b', 2, 2)],
    [record('a', 12, 4)],
    [watermark(8)],
    [record('a', 9, 8)],
    [watermark(9), 'a 0..10: 9', 'b 0..10: 2'],
    [record('a', 3, 16), 'rejected (late)'],
    [END, 'a 10..20: 4'],
  ]),
  ...onEachPath('a sliding window', SLIDING, [
    [record('a', 1, 1)],
    [record('a', 11, 2)],
    [watermark(9), 'a -10..10: 1'],
    [record('a', 5, 4)],
    [watermark(19), 'a 0..20: 7'],
    [record('a', 5, 8), 'rejected (late)'],
    [END, 'a 10..30: 2'],
  ]),
  ...onEachPath('a session window', session('10ms'), [
    [record('a', 0, 1)],
    [record('a', 16, 2)],
    [record('b', 1, 4)],
    [record('a', 8, 8)],
    [watermark(12), 'b 1..11: 4'],
    [record('b', 0, 16), 'rejected (late)'],
    [record('a', 40, 32)],
    [watermark(25), 'a 0..26: 11'],
    [END, 'a 40..50: 32'],
  ]),
  ...onEachPath('a calendar window', calendar('day', 'UTC'), [
    [record('a', -1, 1)],
    [record('a', 0, 2)],
    [record('a', -DAY_MS, 4)],
    [watermark(-1), `a ${-DAY_MS}..0: 5`],
    [END, `a 0..${DAY_MS}: 2`],
  ]),
  {
    name: 'a session whose gap each record gives',
    build: sums(session(({ value }: Item) => value)),
    script: [[record('a', 0, 20)], [record('a', 5, 2)], [watermark(10)], [watermark(19), 'a 0..20: 22'], [END]],
  },
  {
    name: 'a count window',
    build: sums(countWindow(2)),
    script: [
      [record('a', 0, 1)],
      [record('b', 0, 2)],
      [record('a', 0, 4), 'a 0..2: 5'],
      [record('a', 0, 8)],
      [record('a', 0, 16), 'a 2..4: 24'],
      [END],
    ],
  },
  {
    name: 'a sliding count window',
    build: sums(countWindow(3, { every: 2 })),
    script: [
      [record('a', 0, 1)],
      [record('a', 0, 2), 'a 0..2: 3'],
      [record('a', 0, 4)],
      [record('a', 0, 8), 'a 1..4: 14'],
      [END],
    ],
  },
  {
    name: 'a window on the wall clock',
    build: sums(SLIDING, { clock: 'wall' }),
    script: [
      [record('a', 500, 1)],
      [clock(12), 'a -10..10: 1'],
      [record('a', 0, 2)],
      [clock(22), 'a 0..20: 3'],
      [END, 'a 10..30: 2'],
    ],
  },
  {
    name: 'a window without a key',
    build: (items) =>
      items
        .window(TEN)
        .aggregate('counts', { n: count() })
        .map(({ start, n }) => `${start}: ${n}`),
    script: [[record('a', 1)], [record('b', 2)], [record('c', 11)], [watermark(9), '0: 2'], [END, '10: 1']],
  },
  {
    name: 'a window with lateness',
    build: sums(TEN, { lateness: '5ms' }),
    script: [
      [record('a', 1, 1)],
      [watermark(9), 'a 0..10: 1'],
      [record('a', 2, 2), 'a 0..10: 3'],
      [watermark(14), 'a 0..10: 3'],
      [record('a', 3, 4), 'rejected (late)'],
      [END],
    ],
  },
  {
    name: 'a window with early results',
    build: (items) =>
      items
        .keyBy('key')
        .window(tumbling('40ms'), { early: '10ms' })
        .aggregate('counts', { n: count() })
        .map(({ n, final }) => `${n} ${final ? 'final' : 'early'}`),
    script: [
      [record('a', 1)],
      [watermark(10), '1 early'],
      [watermark(20)],
      [record('a', 22)],
      [watermark(30), '2 early'],
      [END, '2 final'],
    ],
  },
  {
    name: 'a purging count trigger',
    build: sums(TEN, { trigger: triggers.purging(triggers.count(2)) }),
    script: [
      [record('a', 1, 1)],
      [record('a', 2, 2), 'a 0..10: 3'],
      [record('a', 3, 4)],
      [record('a', 4, 8), 'a 0..10: 12'],
      [END],
    ],
  },
  {
    name: 'a continuous trigger',
    build: sums(tumbling('30ms'), { trigger: triggers.continuous('10ms') }),
    script: [
      [record('a', 1, 1)],
      [watermark(10), 'a 0..30: 1'],
      [record('a', 12, 2)],
      [watermark(20), 'a 0..30: 3'],
      [END, 'a 0..30: 3'],
    ],
  },
  {
    name: 'a count evictor',
    build: sums(TEN, { evict: evictors.count(2) }),
    script: [[record('a', 3, 1)], [record('a', 2, 2)], [record('a', 1, 4)], [END, 'a 0..10: 6']],
  },
  {
    name: 'a time evictor',
    build: sums(TEN, { evict: evictors.time('3ms') }),
    script: [[record('a', 8, 1)], [record('a', 2, 2)], [record('a', 6, 4)], [END, 'a 0..10: 5']],
  },
  ...Object.entries({ tumbling: TEN, session: session('10ms') }).map(
    ([kind, window]): OperatorCase => ({
      name: `every aggregate in a ${kind} window`,
      build: (items) =>
        items
          .keyBy('key')
          .window(window)
          .aggregate('all', {
            n: count(),
            low: min('value'),
            high: max('value'),
            average: mean('value'),
            best: top(2, 'value'),
            exact: distinct('value'),
            bitmap: bitmapDistinct('value'),
            approximate: approxDistinct('value'),
          })
          .flatMap(({ n, low, high, average, best, exact, bitmap, approximate }) => [
            `${n} from ${low} to ${high}, mean ${average}`,
            `top ${best.map(({ value }) => value)}`,
            `distinct ${exact} ${bitmap} ${approximate}`,
          ]),
      script: [
        [record('a', 1, 2)],
        [record('a', 2, 7)],
        [record('a', 3, 2)],
        [record('a', 4, 5)],
        [END, '4 from 2 to 7, mean 4', 'top 7,5', 'distinct 3 3 3'],
      ],
    }),
  ),
  {
    name: 'distinct in a sliding window',
    build: sums(SLIDING, {}, distinct('value')),
    script: [
      [record('a', 1, 7)],
      [record('a', 11, 7)],
      [watermark(9), 'a -10..10: 1'],
      [record('a', 12, 8)],
      [END, 'a 0..20: 2', 'a 10..30: 2'],
    ],
  },
  {
    name: 'reduce',
    build: (items) =>
      items
        .keyBy('key')
        .window(TEN)
        .reduce('digits', (a, b) => ({ key: a.key, at: a.at, value: a.value * 10 + b.value }))
        .map(({ key, value }) => `${key}: ${value}`),
    script: [[record('a', 3, 1)], [record('b', 2, 2)], [record('a', 1, 3)], [watermark(9), 'a: 13', 'b: 2'], [END]],
  },
  {
    name: 'process',
    build: (items) =>
      items
        .keyBy('key')
        .window(SLIDING)
        .process('lists', (records, { start }) => [`${start}: ${[...records].map(({ value }) => value).sort()}`]),
    script: [
      [record('a', 1, 1)],
      [record('a', 11, 2)],
      [watermark(9), '-10: 1'],
      [record('a', 12, 3)],
      [END, '0: 1,2,3', '10: 2,3'],
    ],
  },
  ...Object.entries({ first: {}, 'first with a Bloom filter': { bloom: { expected: 100, error: 0.001 } } }).map(
    ([name, options]): OperatorCase => ({
      name,
      build: (items) =>
        items
          .keyBy('key')
          .window(TEN)
          .first('first', options)
          .map(({ key, at }) => `${key} at ${at}`),
      script: [
        [record('a', 1), 'a at 1'],
        [record('a', 2)],
        [record('b', 3), 'b at 3'],
        [record('a', 11), 'a at 11'],
        [watermark(9)],
        [record('c', 4), 'rejected (late)'],
        [record('a', 12)],
        [END],
      ],
    }),
  ),
]);
