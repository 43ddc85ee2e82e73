import { expect, test } from 'vitest';
import { count, decimal, type Flow, present, stdout, tumbling } from '../../src/index.js';
import { simulate } from '../../src/testing/index.js';
import { END, record, testOperator, watermark } from '../harness/operator.js';
import { inline, NOW, scripted } from '../harness/simulated.js';

test('a stream is parsed, narrowed, timed and keyed by a nested field, with a watermark for each split', async () => {
  type Visit = { at: number; user: number | null; place: { city: string } };
  const job = inline((flow) => {
    const source = flow.from('lines', scripted<string>());
    const visits = source
      .map((line) => JSON.parse(line) as Visit)
      .filter(present('user'))
      .withTime({ time: 'at' });
    const rows = visits
      .keyBy({ city: (visit) => visit.place.city })
      .window(tumbling('10ms'))
      .aggregate('n', { n: count() });
    return { source, rows, rejects: flow.rejects };
  });
  const simulation = simulate(job, { now: NOW });
  const [ahead, behind] = [simulation.ports.source.split('ahead'), simulation.ports.source.split('behind')];
  const line = (at: number, user: number | null = 1): string => JSON.stringify({ at, user, place: { city: 'Oslo' } });
  ahead.push(line(1), line(2, null), '{', line(50));
  await simulation.advanceTo(NOW);
  expect(simulation.ports.rows.take()).toEqual([]);
  behind.push(line(3), line(10));
  await simulation.advanceTo(NOW);
  expect(simulation.ports.rows.take()).toEqual([{ city: 'Oslo', start: 0, end: 10, final: true, n: 2 }]);
  expect(simulation.ports.rejects.take()).toMatchObject([
    { reason: 'decode', record: '{', message: expect.stringContaining('JSON') },
  ]);
});

testOperator([
  {
    name: 'a new time has a watermark that is `disorder` behind the old, and a generator emits what it yields',
    build: (left) =>
      left
        .keyBy('key')
        .process('twice', {
          *onRecord({ value }) {
            yield* [{ began: value }, { began: value }];
          },
        })
        .withTime({ time: 'began', disorder: '50ms' })
        .window(tumbling('10ms'))
        .aggregate('n', { n: count() })
        .map(({ start, n }) => `${start}: ${n}`),
    script: [
      [record('a', 40, 5)],
      [watermark(58)],
      [record('b', 59, 9)],
      [watermark(59), '0: 4'],
      [record('a', 90, 70)],
      [END, '70: 2'],
    ],
  },
]);

test.each<[string, (flow: Flow) => void, RegExp]>([
  [
    'a branch from before withTime',
    (flow) => {
      const source = flow.from('in', scripted<number>());
      source.to('raw', stdout());
      source
        .map((at) => ({ at }))
        .withTime({ time: 'at' })
        .to('timed', stdout());
    },
    /reads 'in' from before its withTime.*step: raw/s,
  ],
  [
    'withTime after a keyed step without time',
    (flow) =>
      void flow.from('in', scripted<{ id: number }>()).keyBy('id').latest('t').changes().withTime({ time: 'id' }),
    /no watermark to go by.*ingestion/,
  ],
  [
    'thinning by event time without one',
    (flow) =>
      void flow.from('in', scripted<{ id: number }>()).keyBy('id').latest('t').thin('few', '1s', { clock: 'event' }),
    /`clock: 'event'` needs event time.*step: few/s,
  ],
  [
    'a rename in the wrong order',
    (flow) => {
      flow.from('in', scripted<number>()).to('out', stdout());
      flow.rename('in', 'former');
    },
    /no step of that id.*former id first/,
  ],
])('%s is refused', (_, build, message) => {
  expect(() => simulate(inline(build), { now: NOW })).toThrow(message);
});

test('decimals are exact, and round halves away from zero', () => {
  expect([
    decimal.add('0.10', 0.2),
    decimal.subtract('0.10', '0.125'),
    decimal.multiply('19.99', -3),
    decimal.add(1e21, 1e-7),
  ]).toEqual(['0.30', '-0.025', '-59.97', '1000000000000000000000.0000001']);
  expect([
    decimal.round('2.345', 2),
    decimal.round('-2.345', 2),
    decimal.round('-0.004', 2),
    decimal.round(7n, 1),
  ]).toEqual(['2.35', '-2.35', '0.00', '7.0']);
  expect([decimal.divide('1', '-8', 2), decimal.divide('-2.0', '-0.3', 3)]).toEqual(['-0.13', '6.667']);
  expect([decimal.compare('9.50', '10'), decimal.compare('1.0', 1)]).toEqual([-1, 0]);
  expect(() => decimal.add('1,5', 1)).toThrow(/'1,5' is not a decimal/);
  expect(() => decimal.divide(1, '0.0', 2)).toThrow(/divided by zero/);
});

test('a time may be text or a Date, and a record for which `time` throws is a reject', async () => {
  const job = inline((flow) => {
    const source = flow.from('in', scripted(), { time: (event) => event.meta.at });
    return { source, rows: source.window(tumbling('1d')).aggregate('n', { n: count() }), rejects: flow.rejects };
  });
  const simulation = simulate(job, { now: NOW });
  const times = [
    '2020-03-10 00:30:00',
    '10/Mar/2020:04:00:05 -0500',
    new Date('2020-03-10T22:00Z'),
    '2020-03-11T00:30:00+01:00',
  ];
  simulation.ports.source.push(null, ...[...times, 'soon', '2020-03-12'].map((at) => ({ meta: { at } })));
  await simulation.advanceTo(NOW);
  expect(simulation.ports.rows.take()).toMatchObject([{ start: Date.UTC(2020, 2, 10), n: 4 }]);
  expect(simulation.ports.rejects.take()).toMatchObject([
    { reason: 'time', record: null, message: expect.stringMatching(/`time` function threw.*meta/) },
    { reason: 'time', message: expect.stringContaining("'soon', which is not a date") },
  ]);
});

test('patch removes a row for a deletion, and keeps it through an update', async () => {
  const job = inline((flow) => {
    const source = flow.from('in', scripted());
    return { source, changes: source.keyBy('id').patch('rows').changes() };
  });
  const simulation = simulate(job, { now: NOW });
  const log = [{ a: 1 }, { b: 1, _kind: '-U' }, { b: 2, _kind: '+U' }, { _kind: '-D' }, { _kind: '-D' }, { b: 3 }];
  simulation.ports.source.push(...log.map((fields) => ({ id: 1, ...fields })));
  await simulation.advanceTo(NOW);
  const rows = simulation.ports.changes.take().map(({ after }) => after && [after.a, after.b]);
  expect(rows).toEqual([[1, undefined], [1, 2], undefined, [undefined, 3]]);
});
