/** Aligned windows pack or gather what their aggregates take. The general window does neither, and must agree. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  approxPercentile,
  first,
  last,
  maxBy,
  minBy,
  percentile,
  sliding,
  sum,
  top,
  triggers,
  tumbling,
} from '../../../src/index.js';
import { simulate } from '../../../src/testing/index.js';
import { Dice, feed, inline, NAME, optionsOf, SCENARIOS, scripted } from '../../harness/simulated.js';

interface Row {
  key: number;
  at: number;
  id: number;
  rank: number | bigint | null;
  amount: string | number | null;
}

async function expectAgreement(
  columns: object,
  drawn: Omit<Row, 'id' | 'at'>[],
  scenario = SCENARIOS[0]!,
  window: ReturnType<typeof tumbling | typeof sliding> = tumbling('1s'),
) {
  const job = inline((flow) => {
    const source = flow.from('in', scripted<Row>(), { time: 'at' });
    const rowsOf = (id: string, options: object) =>
      source
        .keyBy('key')
        .window(window, options)
        .aggregate(id, columns as never)
        .map((row) => ({ ...(row as { key: number; start: number }), final: true }));
    return { source, aligned: rowsOf('aligned', {}), general: rowsOf('general', { trigger: triggers.eventTime() }) };
  });
  const simulation = simulate(job, optionsOf(scenario));
  await feed(simulation, scenario, [[simulation.ports.source, drawn.map((row, id) => ({ ...row, id, at: id >> 4 }))]]);
  const [aligned, general] = [simulation.ports.aligned, simulation.ports.general].map((port) =>
    port.take().sort((a, b) => a.key - b.key || a.start - b.start),
  );
  expect(aligned!.length).toBeGreaterThan(0);
  expect(aligned).toEqual(general);
}

const RANKED = {
  best: top<Row>(3, 'rank'),
  lowest: minBy<Row>('rank'),
  highest: maxBy<Row>('rank'),
  opening: first<Row, 'id'>('id'),
  closing: last<Row, 'id'>('id'),
  total: sum((row: Row) => row.amount),
};

const rarely = <A, B>(usual: fc.Arbitrary<A>, ...rare: B[]) =>
  fc.oneof({ arbitrary: usual, weight: 40 }, { arbitrary: fc.constantFrom(...rare), weight: 1 });

test('ties, exact ranks and decimals of any scale give the same in a list as in accumulators', async () => {
  const row = fc.record({
    key: fc.nat(5),
    rank: rarely(fc.nat(3), 2n, null, -Infinity),
    amount: rarely(fc.constantFrom('1.50', '-0.25', '-0.00', '0.25'), '3', '0.125', `${'9'.repeat(20)}.00`, 2, null),
  });
  const property = fc.asyncProperty(fc.array(row, { minLength: 20, maxLength: 60 }), (rows) =>
    expectAgreement(RANKED, rows),
  );
  await fc.assert(property, { seed: 5, numRuns: 25, endOnFailure: true });
});

test('a ranking that keeps changing, and a sum that outgrows a number, stay right', async () => {
  const rows = Array.from({ length: 300 }, (_, n) => ({ key: 0, rank: n >> 1, amount: '999999999999999' }));
  await expectAgreement(RANKED, rows);
});

test('percentiles of gathered values equal those of values added one by one', async () => {
  const fractions = Array.from({ length: 21 }, (_, n) => n / 20);
  const columns = { exact: percentile<Row>('rank', fractions), rough: approxPercentile<Row>('rank', fractions) };
  const rank = fc.oneof(fc.integer({ min: -50, max: 500 }), fc.constantFrom(0, 1e300, 1e-300, 7n, null));
  const rows = fc.array(fc.record({ key: fc.nat(1), rank, amount: fc.constant(0) }), {
    minLength: 500,
    maxLength: 600,
  });
  await fc.assert(
    fc.asyncProperty(rows, (some) => expectAgreement(columns, some)),
    { seed: 6, numRuns: 4, endOnFailure: true },
  );
});

test.each(SCENARIOS)(
  `packed and gathered panes give the same through spills and restarts: ${NAME}`,
  async (scenario) => {
    const dice = new Dice(scenario.seed);
    const rows = Array.from({ length: 800 }, () => ({
      key: dice.below(3) === 0 ? 0 : dice.below(150),
      rank: dice.below(40) === 0 ? dice.pick([null, 2n]) : dice.below(4),
      amount: dice.below(30) === 0 ? dice.pick(['3', null]) : dice.pick(['1.50', '-0.25', '+007.10']),
    }));
    const gathered = { exact: percentile<Row>('rank', [0.3, 0.5]), rough: approxPercentile<Row>('id', 0.9) };
    for (const columns of [RANKED, gathered])
      await expectAgreement(columns, rows, scenario, sliding('40ms', { every: '20ms' }));
  },
);
