import { describe, expect, test } from 'vitest';
import { count } from '../../../src/index.js';
import { simulate } from '../../../src/testing/index.js';
import { END, record, rightRecord, testOperator } from '../../harness/operator.js';
import { bag, Dice, feed, inline, NAME, NOW, optionsOf, SCENARIOS, scripted } from '../../harness/simulated.js';

interface Row {
  id: number;
  ref: number | null;
  text: string;
  _kind: '+I' | '-D';
}

function logOf(dice: Dice, name: string, ids: number): Row[] {
  return Array.from({ length: 400 }, (_, i) => ({
    id: dice.below(ids),
    ref: dice.below(6) === 0 ? null : dice.below(3) === 0 ? 0 : dice.below(25),
    text: name + i,
    _kind: dice.below(4) === 0 ? '-D' : '+I',
  }));
}

const rowsOf = (log: Row[]): Row[] =>
  [...new Map(log.map((row) => [row.id, row])).values()].filter(({ _kind }) => _kind !== '-D');

const JOINS = (['id', 'ref'] as const).flatMap((on) =>
  ([undefined, 'left', 'right', 'full'] as const).map((outer) => ({ on, outer, name: `${outer} on ${on}` })),
);

describe('joins of tables equal a nested loop over their last rows', () => {
  test.each([...SCENARIOS.map((scenario) => ({ ...scenario, chaos: false })), { ...SCENARIOS[1]!, chaos: true }])(
    `${NAME}, chaos $chaos`,
    async (scenario) => {
      const dice = new Dice(scenario.seed);
      const logs = [logOf(dice, 'l', 200), logOf(dice, 'r', 20)] as const;
      const job = inline((flow) => {
        // Only one side has event time, and the results must wait for the end of both.
        const [left, right] = [
          flow.from('left', scripted<Row>(), { time: () => 0 }),
          flow.from('right', scripted<Row>()),
        ];
        const tables = [left.keyBy('id').latest('lefts'), right.keyBy('id').latest('rights')] as const;
        const results = JOINS.map(({ on, outer, name }) =>
          tables[0].join(name, tables[1], { on: { ref: on }, outer }, (a, b) => ({ name, a: a?.text, b: b?.text })),
        );
        return {
          left,
          right,
          rows: results
            .map((table) => table.finalRows().map(({ name, a, b }) => [name, a, b]))
            .reduce((a, b) => a.union(b)),
          counts: (results[7] as (typeof tables)[0])
            .groupBy({ all: () => 1 })
            .aggregate('counts', { n: count() })
            .finalRows(),
        };
      });
      const simulation = simulate(job, { ...optionsOf(scenario), chaos: scenario.chaos });
      await feed(simulation, scenario, [
        [simulation.ports.left, logs[0]],
        [simulation.ports.right, logs[1]],
      ]);
      const [lefts, rights] = logs.map(rowsOf) as [Row[], Row[]];
      const wanted = JOINS.flatMap(({ on, outer, name }) => {
        const pairs = (a: Row, b: Row): boolean => a.ref !== null && a.ref === b[on];
        return [
          ...lefts.flatMap((a) => rights.filter((b) => pairs(a, b)).map((b) => [name, a.text, b.text])),
          ...lefts
            .filter((a) => (outer === 'left' || outer === 'full') && !rights.some((b) => pairs(a, b)))
            .map((a) => [name, a.text, undefined]),
          ...rights
            .filter((b) => (outer === 'right' || outer === 'full') && !lefts.some((a) => pairs(a, b)))
            .map((b) => [name, undefined, b.text]),
        ];
      });
      expect(bag(simulation.ports.rows.take())).toEqual(bag(wanted));
      expect(simulation.ports.counts.take()).toEqual([
        { all: 1, n: wanted.filter(([name]) => name === JOINS[7]!.name).length },
      ]);
    },
  );
});

testOperator([
  {
    name: "a left row's result is updated, and not deleted, as its partner comes and goes",
    build: (left, right) =>
      left
        .keyBy('key')
        .latest('orders')
        .join(
          'joined',
          right.keyBy('value').latest('users', { deleteIf: ({ key }) => key === '' }),
          { on: { value: 'value' }, outer: 'left' },
          (_, user) => ({ name: user?.key ?? 'nobody' }),
        )
        .changes()
        .map(({ key, before, after }) => `${key}: ${before?.name} to ${after?.name}`),
    script: [
      [record('a', 0, 1), 'a: undefined to nobody'],
      [rightRecord('ada', 0, 1), 'a: nobody to ada'],
      [record('b', 0, 1), 'b: undefined to ada'],
      [rightRecord('eve', 0, 1), 'a: ada to eve', 'b: ada to eve'],
      [rightRecord('', 0, 1), 'a: eve to nobody', 'b: eve to nobody'],
      [END],
    ],
  },
]);

test('a row without a join key whose function throws is rejected, and loses its former result', async () => {
  const job = inline((flow) => {
    const source = flow.from('in', scripted<{ id: number; ref: number | null; text?: string }>());
    const table = source.keyBy('id').latest('t');
    const joined = table.join('j', table, { on: { ref: 'id' }, outer: 'left' }, (row) => ({ size: row.text!.length }));
    return { source, rejects: flow.rejects, rows: joined.finalRows() };
  });
  const simulation = simulate(job, { now: NOW, onThrow: 'reject' });
  simulation.ports.source.push({ id: 1, ref: null, text: 'a' }, { id: 2, ref: null, text: 'bb' }, { id: 1, ref: null });
  await simulation.finish();
  expect(simulation.ports.rows.take()).toEqual([{ id: 2, size: 2 }]);
  expect(simulation.ports.rejects.take()).toMatchObject([{ step: 'j', reason: 'threw', record: { left: { id: 1 } } }]);
});

test('a pair whose function throws is rejected, and loses its former result', async () => {
  const job = inline((flow) => {
    const source = flow.from('in', scripted<{ id: number; text?: string }>());
    const table = source.keyBy('id').latest('t');
    return {
      source,
      rejects: flow.rejects,
      rows: table.join('j', table, { on: { id: 'id' } }, (row) => ({ size: row.text!.length })).finalRows(),
    };
  });
  const simulation = simulate(job, { now: NOW, onThrow: 'reject' });
  simulation.ports.source.push({ id: 1, text: 'a' }, { id: 2, text: 'bb' }, { id: 1 });
  await simulation.finish();
  expect(simulation.ports.rows.take()).toEqual([{ id: 2, size: 2 }]);
  expect(simulation.ports.rejects.take()[0]).toMatchObject({ reason: 'threw', record: { left: { id: 1 } } });
});
