import { expect, test } from 'vitest';
import { planOf } from '../../../src/api/job.js';
import { count, percentile, stdout, sum, top } from '../../../src/index.js';
import { simulate } from '../../../src/testing/index.js';
import { Dice, feed, groupBy, inline, NAME, optionsOf, SCENARIOS, scripted } from '../../harness/simulated.js';
import { aligned, all, expected, NUMERIC, type Sale, sales } from '../aggregates/model.js';

const COLUMNS = { ...NUMERIC, median: all().median, rough: all().rough };

test.each(SCENARIOS)(`final rows from partial aggregates equal a naive model: ${NAME}`, async (scenario) => {
  const records = sales(new Dice(scenario.seed), { count: 600, keys: 40 });
  const job = inline((flow) => {
    const source = flow.from('in', scripted<Sale>());
    return { source, rows: source.keyBy('key').aggregate('totals', COLUMNS).finalRows() };
  });
  const simulation = simulate(job, { ...optionsOf(scenario), chaos: true, alignment: 'unaligned' });
  await feed(simulation, scenario, [[simulation.ports.source, records]]);
  const wanted = [...groupBy(records, ({ key }) => key)].map(([key, own]) => ({
    key,
    ...expected(own, Object.keys(COLUMNS)),
  }));
  const [found, model] = aligned(simulation.ports.rows.take(), wanted, ['key']);
  expect(found).toEqual(model);
});

test.each([
  ['only its final rows are read', 'combined', {}],
  ['its changes are read too', 'shuffle', { readsChanges: true }],
  ['the host pushes to it', 'shuffle', { isPushed: true }],
  ['an aggregate takes records', 'shuffle', { best: { best: top<Sale>(2, 'value') } }],
])('the edge to a table of aggregates, when %s, is %s', (_, kind, { readsChanges, isPushed, best }) => {
  const job = inline((flow) => {
    const source = isPushed ? flow.input<Sale>('in') : flow.from('in', scripted<Sale>());
    const table = source
      .keyBy('key')
      .aggregate('totals', { n: count(), total: sum('value'), median: percentile('value', 0.5), ...best });
    table.finalRows().to('final', stdout());
    if (readsChanges) table.changes().to('changes', stdout());
    return isPushed ? { source } : undefined;
  });
  expect(planOf(job, undefined).edges.find(({ to }) => to.id === 'totals')!.kind).toBe(kind);
});
