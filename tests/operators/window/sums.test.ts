import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import {
  aggregatingState,
  countWindow,
  mean,
  type SourceStream,
  type Stream,
  session,
  sliding,
  sum,
  tumbling,
} from '../../../src/index.js';
import { simulate } from '../../../src/testing/index.js';
import { type Event, feed, inline, NOW, optionsOf, SCENARIOS, scripted } from '../../harness/simulated.js';

const MAX = Number.MAX_SAFE_INTEGER;
const units = { units: sum<Event>('value') };
const of = (values: readonly number[]): Event[] => values.map((value, id) => ({ id, key: 'a', at: id * 10, value }));

const SUMS: Record<string, (input: SourceStream<Event>) => Stream<unknown>> = {
  'a tumbling window': (input) => input.keyBy('key').window(tumbling('1s')).aggregate('sum', units),
  "a sliding window's panes": (input) => input.window(sliding('1s', { every: '10ms' })).aggregate('sum', units),
  'a session': (input) => input.keyBy('key').window(session('1s')).aggregate('sum', units),
  'an early window': (input) => input.window(tumbling('1s'), { early: '5ms' }).aggregate('sum', units),
  'a count window': (input) => input.keyBy('key').window(countWindow(3)).aggregate('sum', units),
  'a table': (input) => input.keyBy('key').aggregate('sum', units).changes(),
  'a group': (input) => input.keyBy('id').latest('rows').groupBy('key').aggregate('sum', units).changes(),
  'a state': (input) =>
    input.keyBy('key').process('sum', {
      state: { units: aggregatingState(units.units) },
      onRecord(record, { state }, emit) {
        state.units.add(record);
        emit({ units: state.units.get() });
      },
    }),
};

async function resultsOf(build: (input: SourceStream<Event>) => Stream<unknown>, values: readonly number[]) {
  const job = inline((flow) => {
    const input = flow.from('in', scripted<Event>(), { time: 'at' });
    return { input, out: build(input) };
  });
  const simulation = simulate(job, { now: NOW });
  simulation.ports.input.push(...of(values));
  await simulation.finish();
  return JSON.stringify(simulation.ports.out.take());
}

describe.each(Object.entries(SUMS))('the sum of %s', (_, build) => {
  it.each([1, -1])('stops the job where whole numbers would be rounded, with the sign %i', async (sign) => {
    const values = [MAX, 2, 2].map((value) => value * sign);
    await expect(resultsOf(build, values)).rejects.toThrow(/The sum 'units.*has passed -?9007199254740991.*step: sum/s);
  });

  it('reaches the last exact number, and takes floats beyond it', async () => {
    expect(await resultsOf(build, [MAX - 4, 2, 2])).toContain(`"units":${MAX}`);
    expect(await resultsOf(build, [1e18, 1e18, 2e18])).toContain('"units":4000000000000000000');
  });
});

it('a mean of large whole numbers is no error', async () => {
  const build = (input: SourceStream<Event>) => input.window(tumbling('1s')).aggregate('mean', { of: mean('value') });
  expect(await resultsOf(build, [2 ** 52, 2 ** 52, 2 ** 52])).toContain(`"of":${2 ** 52}`);
});

const grouped = inline((flow) => {
  const input = flow.from('in', scripted<Event>());
  const rows = input.keyBy('id').latest('rows');
  return { input, groups: rows.groupBy('key').aggregate('groups', { total: sum('value'), average: mean('value') }) };
});

const SCALE = 2 ** 200;

/** Exact for the numbers below, which are whole once scaled. A bigint converts to the nearest number. */
function exactSum(values: readonly number[]): number {
  const infinite = values.filter((value) => !Number.isFinite(value));
  if (infinite.length > 0) return infinite.reduce((a, b) => a + b);
  return Number(values.reduce((all, value) => all + BigInt(value * SCALE), 0n)) / SCALE;
}

it.each([
  [[0.1, 0.2], [0, 0], 0],
  [[5.25, 1e18], [5.25, 100], 105.25],
  [[1, Infinity], [1, 2], 3],
  [[Infinity, -Infinity], [Infinity, 2], Infinity],
])("a group's sum of %j that become %j is %d", async (first, then, total) => {
  const simulation = simulate(grouped, { now: NOW });
  simulation.ports.input.push(...of(first), ...of(then));
  await simulation.finish();
  expect(simulation.ports.groups.get({ key: 'a' })).toEqual({ key: 'a', total, average: total / 2 });
});

it.each(SCENARIOS)(
  "a group's sum is the nearest number to that of its present rows, with seed $seed",
  async (scenario) => {
    const value = fc.oneof(
      { weight: 10, arbitrary: fc.integer({ min: -1e6, max: 1e6 }).map((cents) => cents / 100) },
      {
        weight: 6,
        arbitrary: fc
          .tuple(fc.integer({ min: -3, max: 3 }), fc.constantFrom(-120, -54, -53, -52, 0, 60, 110))
          .map(([m, e]) => m * 2 ** e),
      },
      { weight: 1, arbitrary: fc.constantFrom(Infinity, -Infinity) },
    );
    const write = fc.record({ id: fc.nat(400), key: fc.nat(60).map(String), at: fc.constant(0), value });
    const writes = fc.sample(write, { seed: scenario.seed, numRuns: 3000 }).map((row) => ({ ...row }));
    const simulation = simulate(grouped, optionsOf(scenario));
    await feed(simulation, scenario, [[simulation.ports.input, writes]]);
    const rows = [...new Map(writes.map((row) => [row.id, row])).values()];
    for (const key of new Set(rows.map((row) => row.key))) {
      const values = rows.filter((row) => row.key === key).map((row) => row.value);
      expect(simulation.ports.groups.get({ key })?.total).toBe(exactSum(values));
    }
  },
);
