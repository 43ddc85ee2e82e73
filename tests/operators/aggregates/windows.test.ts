import { describe, expect, test } from 'vitest';
import {
  calendar,
  count,
  cumulative,
  session,
  sliding,
  sum,
  triggers,
  tumbling,
  type Window,
} from '../../../src/index.js';
import { simulate } from '../../../src/testing/index.js';
import { END, record, testOperator, watermark } from '../../harness/operator.js';
import { Dice, feed, groupBy, inline, NAME, optionsOf, SCENARIOS, scripted } from '../../harness/simulated.js';
import { aligned, all, expected, NUMERIC, orderless, type Sale, sales } from './model.js';

type Bounds = (sale: Sale, ofKey: Sale[]) => [start: number, end: number][];

const floor = (time: number, step: number): number => Math.floor(time / step) * step;
const inHundreds: Bounds = ({ at }) => [[floor(at, 100), floor(at, 100) + 100]];
const inSteps: Bounds = ({ at }) =>
  [30, 60, 90, 100]
    .map((end): [number, number] => [floor(at, 100), floor(at, 100) + end])
    .filter(([, end]) => end > at);
const inSessions: Bounds = ({ at }, ofKey) => {
  const times = ofKey.map((sale) => sale.at).sort((a, b) => a - b);
  let [from, to] = [times.indexOf(at), times.indexOf(at)];
  while (times[from]! - times[from - 1]! <= 5) from--;
  while (times[to + 1]! - times[to]! <= 5) to++;
  return [[times[from]!, times[to]! + 5]];
};

const WINDOWS: [string, Window<Sale>, object, Bounds][] = [
  ['tumbling', tumbling('100ms'), {}, inHundreds],
  ['early', tumbling('100ms'), { early: '40ms' }, inHundreds],
  ['triggered', tumbling('100ms'), { trigger: triggers.eventTime() }, inHundreds],
  [
    'sliding',
    sliding('200ms', { every: '100ms' }),
    {},
    ({ at }) => [0, 100].map((back) => [floor(at, 100) - back, floor(at, 100) - back + 200]),
  ],
  ['session', session('5ms'), {}, inSessions],
  ['cumulative', cumulative('100ms', { every: '30ms' }), {}, inSteps],
  ['cumulative with lateness', cumulative('100ms', { every: '30ms' }), { lateness: '5ms' }, inSteps],
];

const only = (...names: (keyof ReturnType<typeof all>)[]) =>
  Object.fromEntries(names.map((name) => [name, all()[name]]));

describe.each([
  ['numeric', NUMERIC],
  ['orderless', orderless()],
  ['all', all()],
  ['gathered', only('n', 'money', 'median', 'ends', 'rough')],
  ['packed', only('bids', 'money', 'open', 'close', 'lowest', 'highest', 'best')],
] as const)('%s aggregates equal a naive model', (_, columns) => {
  test.each([SCENARIOS[1]!, SCENARIOS[3]!])(NAME, async (scenario) => {
    const records = sales(new Dice(scenario.seed), { count: 300, keys: 12 });
    const job = inline((flow) => {
      const source = flow.from('in', scripted<Sale>(), { time: 'at', disorder: '130ms' });
      const rows = WINDOWS.map(([name, window, options]) =>
        source
          .keyBy('key')
          .window(window, options)
          .aggregate(name, columns)
          .filter((row) => row.final)
          .map((row) => ({ ...row, name })),
      );
      return { source, rows: rows.reduce((a, b) => a.union(b)) };
    });
    const simulation = simulate(job, optionsOf(scenario));
    await feed(simulation, scenario, [[simulation.ports.source, records]]);
    const wanted = WINDOWS.flatMap(([name, , , boundsOf]) =>
      [...groupBy(records, (sale) => sale.key)].flatMap(([key, ofKey]) => {
        const placed = ofKey.flatMap((sale) => boundsOf(sale, ofKey).map(([start, end]) => ({ start, end, sale })));
        return [...groupBy(placed, ({ start, end }) => `${start} ${end}`).values()].map((some) => ({
          ...{ name, key, start: some[0]!.start, end: some[0]!.end, final: true },
          ...expected(
            some.map(({ sale }) => sale),
            Object.keys(columns),
          ),
        }));
      }),
    );
    const [found, model] = aligned(simulation.ports.rows.take(), wanted, ['name', 'key', 'start', 'end']);
    expect(found).toEqual(model);
  });
});

testOperator([
  {
    name: 'a cumulative row has exactly the records up to its step, and a late one counts from the next',
    build: (left) =>
      left
        .keyBy('key')
        .window(cumulative('40ms', { every: '10ms' }))
        .aggregate('so far', { total: sum('value') })
        .map(({ key, start, end, total }) => `${key} ${start}-${end}: ${total}`),
    script: [
      [record('a', 1, 1)],
      [record('a', 21, 10)],
      [record('b', 12, 100)],
      [watermark(9), 'a 0-10: 1'],
      [record('a', 2, 1000)],
      [watermark(29), 'a 0-20: 1001', 'a 0-30: 1011', 'b 0-20: 100', 'b 0-30: 100'],
      [record('b', 75, 5)],
      [watermark(39), 'a 0-40: 1011', 'b 0-40: 100'],
      [record('a', 3, 1), 'rejected (late)'],
      [END, 'b 40-80: 5'],
    ],
  },
]);

test("the steps of a month are its zone's days, also where one is 23 hours long", async () => {
  const job = inline((flow) => {
    const source = flow.from('in', scripted<{ at: number }>(), { time: 'at' });
    const month = cumulative(calendar('month', 'Europe/Berlin'), { every: '1d' });
    return { source, rows: source.window(month).aggregate('so far', { n: count() }) };
  });
  const simulation = simulate(job, { now: Date.UTC(2026, 5) });
  simulation.ports.source.push(
    { at: Date.parse('2026-03-28T23:30+01:00') },
    { at: Date.parse('2026-03-30T00:30+02:00') },
  );
  await simulation.finish();
  const start = Date.parse('2026-03-01T00:00+01:00');
  const ends = ['03-29T00:00+01:00', '03-30T00:00+02:00', '03-31T00:00+02:00', '04-01T00:00+02:00'];
  expect(simulation.ports.rows.take()).toEqual(
    ends.map((end, i) => ({ start, end: Date.parse(`2026-${end}`), final: true, n: i < 2 ? 1 : 2 })),
  );
});
