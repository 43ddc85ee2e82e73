import { expect, test } from 'vitest';
import { count, first, max, percentile, sliding, sum, top, tumbling } from '../../../src/index.js';
import { simulate } from '../../../src/testing/index.js';
import { Dice, feed, groupBy, inline, NAME, NOW, optionsOf, SCENARIOS, scripted } from '../../harness/simulated.js';
import { aligned, all, expected, type Sale, sales } from './model.js';

type Edit = Sale & { row: number; _kind: '+I' | '-D' };

/** Returns a change log, and the rows that it leaves. */
function editsOf(dice: Dice, records: Sale[], rows: number, deletesOneIn: number): [Edit[], Edit[]] {
  const edits = records.map(
    (sale): Edit => ({ ...sale, row: dice.below(rows), _kind: dice.below(deletesOneIn) === 0 ? '-D' : '+I' }),
  );
  return [edits, [...new Map(edits.map((edit) => [edit.row, edit])).values()].filter(({ _kind }) => _kind !== '-D')];
}

const NAMES = Object.keys(all());

test.each(SCENARIOS)(`running aggregates equal a naive model: ${NAME}`, async (scenario) => {
  const records = sales(new Dice(scenario.seed), { count: 300 });
  const job = inline((flow) => {
    const source = flow.from('in', scripted<Sale>(), { time: 'at' });
    return { source, rows: source.keyBy('key').aggregate('totals', all()).finalRows() };
  });
  const simulation = simulate(job, optionsOf(scenario));
  await feed(simulation, scenario, [[simulation.ports.source, records]]);
  const wanted = [...groupBy(records, (sale) => sale.key)].map(([key, some]) => ({ key, ...expected(some, NAMES) }));
  const [found, model] = aligned(simulation.ports.rows.take(), wanted, ['key']);
  expect(found).toEqual(model);
});

test('a running percentile of many values is right after each record', async () => {
  const dice = new Dice(1);
  const values = Array.from({ length: 401 }, () => dice.below(300) - 100);
  const job = inline((flow) => {
    const source = flow.from('in', scripted<{ key: number; value: number }>());
    const table = source.keyBy('key').aggregate('spread', { at: percentile('value', [0, 0.5, 1]) });
    return { source, changes: table.changes() };
  });
  const simulation = simulate(job, { now: NOW });
  simulation.ports.source.push(...values.map((value) => ({ key: 1, value })));
  await simulation.advanceTo(NOW);
  const wanted = values.map((_, i) => {
    const sorted = values.slice(0, i + 1).sort((a, b) => a - b);
    return [sorted[0], (sorted[i >> 1]! + sorted[(i + 1) >> 1]!) / 2, sorted[i]];
  });
  expect(simulation.ports.changes.take().map(({ after }) => after!.at)).toEqual(wanted);
});

test.each(SCENARIOS)(`groups and windows take back the rows of a change log: ${NAME}`, async (scenario) => {
  const dice = new Dice(scenario.seed);
  const [edits, rows] = editsOf(dice, sales(dice, { count: 400, keys: 30 }), 80, 4);
  const job = inline((flow) => {
    const source = flow.from('in', scripted<Edit>());
    const table = source.keyBy('row').latest('rows');
    const windows = table
      .groupBy({ isHot: (row) => row.key === 'hot' })
      .window(sliding('100ms', { every: '50ms' }), { time: 'at' });
    return {
      source,
      groups: table.groupBy('key').aggregate('groups', all('at')).finalRows(),
      windows: windows.aggregate('windows', all('at')).finalRows(),
    };
  });
  const simulation = simulate(job, optionsOf(scenario));
  await feed(simulation, scenario, [[simulation.ports.source, edits]]);
  const groups = [...groupBy(rows, (row) => row.key)].map(([key, some]) => ({ key, ...expected(some, NAMES) }));
  const placed = rows.flatMap((row) =>
    [0, 50].map((back) => ({ isHot: row.key === 'hot', start: Math.floor(row.at / 50) * 50 - back, row })),
  );
  const windows = [...groupBy(placed, ({ isHot, start }) => `${isHot} ${start}`).values()].map((some) => ({
    ...{ isHot: some[0]!.isHot, start: some[0]!.start, end: some[0]!.start + 100 },
    ...expected(
      some.map(({ row }) => row),
      NAMES,
    ),
  }));
  for (const [found, model] of [
    aligned(simulation.ports.groups.take(), groups, ['key']),
    aligned(simulation.ports.windows.take(), windows, ['isHot', 'start']),
  ])
    expect(found).toEqual(model);
});

test.each([undefined, '0.3MB'] as const)(
  'a large group stays in order as it grows and empties, with memory %s',
  async (memory) => {
    type Row = { id: number; score: number; _kind?: '-D' };
    const job = inline((flow) => {
      const source = flow.from('in', scripted<Row>());
      const columns = { best: top<Row>(5, 'score'), at: percentile<Row, number[]>('score', [0, 0.1, 0.5, 0.77, 1]) };
      return {
        source,
        group: source
          .keyBy('id')
          .latest('rows')
          .groupBy({ all: () => true })
          .aggregate('group', columns),
      };
    });
    const simulation = simulate(job, { now: NOW, memory });
    const [dice, rows] = [new Dice(1), new Map<number, Row>()];
    const rounds = [
      Array.from({ length: 6000 }, (_, id): Row => ({ id, score: dice.below(4) === 0 ? 500 : dice.below(1000) })),
      Array.from({ length: 2000 }, (): Row => ({ id: dice.below(6000), score: dice.below(1001) })),
      ...[2, 3, 50, 6000].map((step) =>
        Array.from({ length: 6000 }, (_, id): Row => ({ id, score: 0, _kind: '-D' })).filter(({ id }) => id % step > 0),
      ),
    ];
    for (const round of rounds) {
      for (const row of round) row._kind ? rows.delete(row.id) : rows.set(row.id, row);
      simulation.ports.source.push(...round);
      await simulation.advanceTo(NOW);
      const sorted = [...rows.values()].sort((a, b) => b.score - a.score || a.id - b.id);
      const scoreAt = (place: number): number => sorted.at(-1 - place)!.score;
      const at = [0, 0.1, 0.5, 0.77, 1].map((fraction) => fraction * (sorted.length - 1));
      expect(simulation.ports.group.get({ all: true })).toEqual({
        all: true,
        best: sorted.slice(0, 5),
        at: at.map((place) =>
          expect.closeTo(scoreAt(Math.floor(place)) * (1 - (place % 1)) + scoreAt(Math.ceil(place)) * (place % 1), 6),
        ),
      });
    }
    // The row, its group, and one node for each aggregate.
    expect(simulation.stateSize().entries).toBe(4);
  },
);

test('a row whose computed key or time is bad is rejected, and its former self leaves its group', async () => {
  type Row = { id: number; at: number | null; address?: { city: string } };
  const job = inline((flow) => {
    const source = flow.from('in', scripted<Row>());
    const cities = source
      .keyBy('id')
      .latest('rows')
      .groupBy({ city: (row) => row.address!.city });
    return {
      source,
      rejects: flow.rejects,
      rows: cities
        .window(tumbling('1s'), { time: (row) => row.at! })
        .aggregate('n', { n: count() })
        .finalRows(),
    };
  });
  const simulation = simulate(job, { now: NOW, workers: 1 });
  const rows = [1, 2, 3].map((id) => ({ id, at: 5, address: { city: 'Oslo' } }));
  simulation.ports.source.push(...rows, { id: 1, at: 5 }, { ...rows[1]!, at: null });
  await simulation.finish();
  expect(simulation.ports.rows.take()).toEqual([{ city: 'Oslo', start: 0, end: 1000, n: 1 }]);
  expect(simulation.ports.rejects.take()).toMatchObject([
    { reason: 'key', record: { id: 1 }, message: expect.stringMatching(/'city' could not be computed. TypeError/) },
    { reason: 'key', record: { id: 2 }, message: expect.stringMatching(/time of its window is null/) },
  ]);
});

test('a bigint sequence orders records that a number could not, also past a deletion', async () => {
  type Row = { id: number; version: bigint; name: string; _kind?: '-D' };
  const job = inline((flow) => {
    const source = flow.from('in', scripted<Row>());
    return {
      source,
      rows: source
        .keyBy('id')
        .latest('rows', { sequence: 'version' })
        .finalRows()
        .map(({ name }) => name),
    };
  });
  const simulation = simulate(job, { now: NOW });
  const row = (id: number, add: number, name: string): Row => ({
    id,
    version: 1773133205000000000n + BigInt(add),
    name,
  });
  simulation.ports.source.push(row(1, 2, 'newer'), { ...row(2, 2, 'gone'), _kind: '-D' }, row(3, -1, 'old'));
  await simulation.advanceTo(NOW);
  await simulation.crash({ workers: 3 });
  simulation.ports.source.push(row(1, 1, 'older'), row(2, 1, 'revived'), row(3, 0, 'round'), row(3, -1, 'old'));
  await simulation.finish();
  expect(simulation.ports.rows.take().sort()).toEqual(['newer', 'round']);
});

test('numbers, bigints and decimals of any scale mix exactly, and other text is rejected', async () => {
  const job = inline((flow) => {
    const source = flow.from('in', scripted<{ key: string; value: number }>());
    return {
      source,
      rejects: flow.rejects,
      rows: source
        .keyBy('key')
        .aggregate('t', { sum: sum('value'), max: max('value') })
        .finalRows(),
    };
  });
  const simulation = simulate(job, { now: NOW, workers: 1 });
  const values = {
    big: [1, 2n ** 70n],
    money: ['9.5', '10.25', 1, '-0.005'],
    none: [null, undefined],
    zero: [-0],
    bad: ['1e3'],
  };
  simulation.ports.source.push(
    ...Object.entries(values).flatMap(([key, some]) => some.map((value) => ({ key, value: value as number }))),
  );
  await simulation.finish();
  expect(simulation.ports.rows.take().sort((a, b) => a.key.localeCompare(b.key))).toEqual([
    { key: 'big', sum: 2n ** 70n + 1n, max: 2n ** 70n },
    { key: 'money', sum: '20.745', max: '10.25' },
    { key: 'none', sum: null, max: null },
    { key: 'zero', sum: 0, max: -0 },
  ]);
  expect(simulation.ports.rejects.take()).toMatchObject([
    { message: expect.stringMatching(/'sum' needs a number, a bigint or a decimal.*'1e3'/) },
  ]);
});

test('a group refuses to go by event time', () => {
  const job = inline(
    (flow) =>
      void flow
        .from('in', scripted<Sale>())
        .keyBy('id')
        .latest('t')
        .groupBy('key')
        .aggregate('g', { open: first('bid') }),
  );
  expect(() => simulate(job, { now: NOW })).toThrow(/'open' goes by event time.*\{ by: 'at' \}/);
});
