import { describe, expect, it } from 'vitest';
import {
  aggregatingState,
  approxDistinct,
  bitmapDistinct,
  count,
  countWindow,
  distinct,
  type Emit,
  evictors,
  fold,
  mean,
  session,
  sliding,
  sum,
  triggers,
  tumbling,
} from '../../../src/index.js';
import { simulate } from '../../../src/testing/index.js';
import {
  ascending,
  bag,
  Dice,
  type Event,
  events,
  feed,
  idsOf,
  inline,
  NAME,
  NOW,
  optionsOf,
  SCENARIOS,
  scripted,
  withWatermarks,
} from '../../harness/simulated.js';

/** Counts as a user would without `distinct`, in one step. */
const bySet = (of: (event: Event) => unknown) =>
  fold({
    init: () => new Set<unknown>(),
    add: (set, event: Event) => set.add(of(event)),
    merge: (a, b) => new Set([...a, ...b]),
    result: (set) => set.size,
  });

const WINDOWS = [
  ['tumbling', tumbling('100ms'), {}],
  ['early and late', tumbling('100ms'), { early: '10ms', lateness: '30ms' }],
  ['sliding', sliding('100ms', { every: '30ms', offset: '7ms' }), {}],
  ['sliding with gaps', sliding('20ms', { every: '50ms' }), {}],
  ['sliding and late', sliding('100ms', { every: '50ms' }), { lateness: '30ms' }],
  ['purging', tumbling('100ms'), { trigger: triggers.purging(triggers.count(7)) }],
  ['evicting', tumbling('100ms'), { evict: evictors.count(5) }],
  ['session', session<Event>('20ms'), {}],
  ['count', countWindow(10, { every: 4 }), {}],
] as const;

describe.each(SCENARIOS)(NAME, (scenario) => {
  const input = events(new Dice(scenario.seed), { keys: 5 });

  it.each(WINDOWS)(
    'in a %s window, each distinct count equals that of a fold over a Set',
    async (_, window, options) => {
      const parity = ({ id }: Event) => (id % 2 === 0 ? 7 : '7');
      const job = inline((flow) => {
        const source = flow.from('in', scripted<Event>(), { time: 'at', disorder: '20ms' });
        const windowed = source.keyBy('key').window(window, options);
        const values = bySet(({ value }) => value);
        const plain = { n: count(), total: sum<Event>('value'), average: mean<Event>('at') };
        return {
          source,
          rejects: flow.rejects,
          alone: windowed.aggregate('alone', { values: distinct('value'), parities: distinct(parity) }),
          mixed: windowed.aggregate('mixed', {
            values: distinct('value'),
            ...plain,
            parities: distinct(parity),
            compact: bitmapDistinct(({ value }) => value + 100),
            wide: bitmapDistinct(({ value }) => BigInt(value + 100) << 40n, { bits: 64 }),
            about: approxDistinct('value'),
          }),
          model: windowed.aggregate('model', {
            values,
            ...plain,
            parities: bySet(parity),
            compact: values,
            wide: values,
            about: values,
          }),
        };
      });
      const simulation = simulate(job, optionsOf(scenario));
      const { source, rejects, alone, mixed, model } = simulation.ports;
      await feed(simulation, scenario, [[source, input]]);
      const finalOf = <Row extends { final: boolean }>(rows: Row[]) =>
        rows.filter(({ final }) => final || 'trigger' in options);
      const expected = finalOf(model.take());
      expect(expected.length).toBeGreaterThan(20);
      expect(bag(finalOf(mixed.take()))).toEqual(bag(expected));
      expect(bag(finalOf(alone.take()))).toEqual(
        bag(
          expected.map(({ key, start, end, final, values, parities }) => ({
            key,
            start,
            end,
            final,
            values,
            parities,
          })),
        ),
      );
      const rejected = rejects.take();
      const lateIn = (step: string) =>
        ascending(idsOf(rejected.filter((each) => each.step === step).map(({ record }) => record as Event)));
      expect([lateIn('alone'), lateIn('mixed')]).toEqual([lateIn('model'), lateIn('model')]);
    },
  );

  it('as a state it counts until it is cleared or expires, and then leaves no member behind', async () => {
    const job = inline((flow) => {
      const source = flow.from('in', scripted<Event>(), { time: 'at', disorder: '120ms' });
      const of = (event: Event) => event.value % 7;
      const counts = source.keyBy('key').process('p', {
        order: 'event',
        state: {
          exact: aggregatingState(distinct(of), { ttl: '15ms' }),
          model: aggregatingState(bySet(of), { ttl: '15ms' }),
        },
        onRecord(event, { state }, emit: Emit<number[]>) {
          for (const each of [state.exact, state.model]) event.id % 29 === 0 ? each.clear() : each.add(event);
          emit([state.exact.get(), state.model.get()]);
        },
      });
      return { source, counts };
    });
    const simulation = simulate(job, optionsOf(scenario));
    simulation.ports.source.push(...input);
    simulation.ports.source.watermark(1e6);
    await feed(simulation, scenario, []);
    const counts = simulation.ports.counts.take();
    expect(counts.map(([exact]) => exact)).toEqual(counts.map(([, model]) => model));
    expect(new Set(counts.flat()).size).toBeGreaterThan(8);
    expect(simulation.stateSize().entries).toBe(0);
  });

  it.each([
    ['exactly', 100, {}],
    ['in sliding windows', 25, {}],
    ['by a roomy Bloom filter', 100, { bloom: { expected: 10_000, error: 1e-6 } }],
  ])(
    'first passes on the first record of each key and window %s, and then forgets them',
    async (_, everyMs, options) => {
      const job = inline((flow) => {
        const source = flow.from('in', scripted<Event>(), { time: 'at' });
        const window = everyMs === 100 ? tumbling('100ms') : sliding('100ms', { every: '25ms' });
        return {
          source,
          firsts: source.keyBy('key', 'value').window(window, { lateness: '10ms' }).first('first', options),
        };
      });
      const simulation = simulate(job, optionsOf(scenario));
      await feed(simulation, scenario, [[simulation.ports.source, input]]);
      const seen = new Set<string>();
      const expected = [...withWatermarks(input, 0)].filter(([{ key, value, at }, watermark]) => {
        const { size } = seen;
        for (let start = Math.floor(at / everyMs) * everyMs; start + 100 > at; start -= everyMs) {
          if (start + 99 + 10 > watermark) seen.add(`${key} ${value} ${start}`);
        }
        return seen.size > size;
      });
      expect(ascending(idsOf(simulation.ports.firsts.take()))).toEqual(expected.map(([{ id }]) => id));
      expect(simulation.stateSize().entries).toBe(0);
    },
  );
});

it('a Bloom filter at its expected size takes about its error of new keys for seen ones, and repeats none', async () => {
  const job = inline((flow) => {
    const source = flow.from('in', scripted<{ user: number; at: number }>(), { time: 'at' });
    const bloom = { expected: 30_000, error: 0.05 };
    return { source, firsts: source.keyBy('user').window(tumbling('1d')).first('first', { bloom }) };
  });
  const simulation = simulate(job, { now: NOW });
  for (let n = 0; n < 60_000; n++) simulation.ports.source.push({ user: n % 30_000, at: 0 });
  await simulation.advanceTo(NOW);
  const users = simulation.ports.firsts.take().map(({ user }) => user);
  expect(new Set(users).size).toBe(users.length);
  expect(users.length).toBeGreaterThan(30_000 * 0.95);
  expect(users.length).toBeLessThan(30_000);
  expect(simulation.stateSize().entries).toBe(256);
});

it('a record that an aggregate cannot use is rejected as it came, and its member does not count as seen', async () => {
  type Sale = { shop: string; user: number; cents: number; at: number };
  const job = inline((flow) => {
    const source = flow.from('in', scripted<Sale>(), { time: 'at' });
    const columns = { users: distinct<Sale>('user'), ids: bitmapDistinct<Sale>('user'), cents: sum<Sale>('cents') };
    return {
      source,
      rejects: flow.rejects,
      rows: source.keyBy('shop').window(tumbling('1s')).aggregate('uv', columns),
    };
  });
  const simulation = simulate(job, { now: NOW });
  const sale = { shop: 's', user: 1, cents: 5, at: 0 };
  const bad = [{ cents: 'five' }, { user: [1] }, { user: -1 }, { shop: null }].map((fields) => ({
    ...sale,
    ...fields,
  }));
  simulation.ports.source.push(...(bad as unknown as Sale[]), sale);
  await simulation.finish();
  expect(simulation.ports.rows.take()).toMatchObject([{ users: 1, ids: 1, cents: 5 }]);
  expect(simulation.ports.rejects.take()).toMatchObject([
    { step: 'uv', reason: 'decode', record: bad[0], message: expect.stringContaining("'cents' needs a number") },
    {
      step: 'uv',
      reason: 'decode',
      record: bad[1],
      message: expect.stringContaining("'users' needs a number, bigint"),
    },
    { step: 'uv', reason: 'decode', record: bad[2], message: expect.stringContaining("'ids' needs a whole number") },
    { step: 'uv', reason: 'key', record: bad[3] },
  ]);
});
