import { describe, expect, test } from 'vitest';
import { count, type Keyed, type MatchOptions, type Stream, tumbling } from '../../../src/index.js';
import { type SimulationOptions, simulate } from '../../../src/testing/index.js';
import { type Event, idsOf, inline, NOW, scripted } from '../../harness/simulated.js';

type Events = Keyed<Event, readonly ['key']>;

const is = (value: number) => (event: Event) => event.value === value;
const any = (): boolean => true;

/** Pushes one event of one key for each value, a millisecond apart, and lets the step handle them all. */
async function run<U>(build: (events: Events) => Stream<U>, values: number[], options: SimulationOptions = {}) {
  const job = inline((flow) => {
    const events = flow.from('events', scripted<Event>(), { time: 'at', disorder: 'any' });
    return { events, results: build(events.keyBy('key')), rejects: flow.rejects };
  });
  const simulation = simulate(job, { now: NOW, workers: 1, ...options });
  simulation.ports.events.push(...values.map((value, id) => ({ id, key: 'k', at: id, value })));
  simulation.ports.events.watermark(values.length - 1);
  await simulation.advanceTo(NOW);
  return simulation;
}

const repeated = (length: number, ...values: number[]): number[] => Array.from({ length }, () => values).flat();

describe('state', () => {
  test('300 attempts store the records that they share once, and nothing is left when they expire', async () => {
    const simulation = await run(
      (events) =>
        events.match('run', (p) => p.begin('run', is(1), { times: { min: 1 }, consecutive: true }).next('end', is(2)), {
          within: '1h',
        }),
      repeated(300, 1),
    );
    // One row of attempts, and five chunks of up to 64 records.
    expect(simulation.stateSize().entries).toBe(6);
    simulation.ports.events.watermark(NOW);
    await simulation.advanceTo(NOW);
    expect(simulation.stateSize().entries).toBe(0);
  });

  test('an attempt that waits for ever does not keep the records of those that have ended', async () => {
    const simulation = await run(
      (events) =>
        events.match('pair', (p) =>
          p.begin('open', (event) => event.value > 0).followedBy('close', (e, { open }) => e.value === -open.value),
        ),
      [7, ...repeated(1000, 1, -1)],
    );
    expect(simulation.ports.results.take()).toHaveLength(1000);
    expect(simulation.stateSize().entries).toBe(2);
    simulation.ports.events.push({ id: -1, key: 'k', at: 5000, value: -7 });
    await simulation.finish();
    expect(simulation.ports.results.take().map(({ records }) => records.open.id)).toEqual([0]);
  });

  test('a long match is whole after its records have spilled, and after a rescale', async () => {
    const simulation = await run(
      (events) =>
        events.match('long', (p) =>
          p
            .begin('first', is(0))
            .followedBy('run', is(1), { times: { min: 1 }, greedy: true })
            .followedBy('end', is(2)),
        ),
      [0, ...repeated(2000, 1, 3)],
      { memory: '0.02MB' },
    );
    await simulation.crash({ workers: 3 });
    simulation.ports.events.push({ id: -1, key: 'k', at: 5000, value: 2 });
    await simulation.finish();
    expect(simulation.ports.results.take().map(({ records }) => idsOf(records.run))).toEqual([
      Array.from({ length: 2000 }, (_, i) => i * 2 + 1),
    ]);
  });
});

describe('the bound', () => {
  const waiting = (options: Pick<MatchOptions, 'maxAttempts'>) => (events: Events) =>
    events.match('waits', (p) => p.begin('a', any).followedBy('b', is(2)), options);

  test('a key may have maxAttempts attempts, and one more stops the job with the step and the key', async () => {
    await run(waiting({ maxAttempts: 5 }), repeated(5, 1));
    await expect(run(waiting({ maxAttempts: 5 }), repeated(6, 1))).rejects.toThrow(
      /more than 5 attempts.*Raise `maxAttempts`.*a `within`.*step: waits.*key: \{ key: 'k' \}/s,
    );
  });

  test('combinations meet the default bound at once', async () => {
    const all = (events: Events) =>
      events.match('all', (p) => p.begin('a', any, { times: { min: 1 }, combinations: true }).followedBy('b', is(2)));
    await expect(run(all, repeated(100, 1))).rejects.toThrow(/more than 10000 attempts/);
  });

  test('a few attempts that take records in turn cannot grow without end either', async () => {
    const inTurn = (events: Events) =>
      events.match(
        'in turn',
        (p) =>
          p
            .begin('first', (event) => event.id < 2)
            .followedBy('run', (event, { first }) => event.value === first.value, { times: { min: 1000 } }),
        { maxAttempts: 2 },
      );
    await expect(run(inTurn, repeated(100, 1, 2))).rejects.toThrow(/too long for a `maxAttempts` of 2/);
  });
});

test('each match has its own copies of the records that it shares with others', async () => {
  const simulation = await run(
    (events) =>
      events
        .match('pairs', (p) => p.begin('a', is(1)).followedByAny('b', is(2)))
        .map(({ records: { a, b } }) => `${a.value++} ${b.value++}`),
    [1, 1, 2, 2],
  );
  expect(simulation.ports.results.take()).toEqual(repeated(4, 0).map(() => '1 2'));
});

test('a match that was held back is not late for the window after it', async () => {
  const simulation = await run(
    (events) =>
      events
        .match(
          'pair',
          (p) => p.begin('open', (e) => e.value > 0).followedBy('close', (e, { open }) => e.value === -open.value),
          { skip: 'toNext' },
        )
        .window(tumbling('2ms'))
        .aggregate('counts', { matches: count() }),
    [1, 2, -2, 0, 0, 0],
  );
  await simulation.finish();
  expect(simulation.ports.rejects.take()).toEqual([]);
  expect(simulation.ports.results.take()).toMatchObject([{ start: 6, matches: 1 }]);
});

test('a record on which a condition throws can be rejected, and leaves the attempts as they were', async () => {
  const throwing = (event: Event): boolean => {
    if (event.value === 9) throw new Error('nine');
    return event.value === 1;
  };
  const simulation = await run(
    (events) => events.match('pair', (p) => p.begin('a', throwing).next('b', is(2))),
    [1, 9, 2],
    { onThrow: 'reject' },
  );
  expect(simulation.ports.rejects.take()).toMatchObject([{ reason: 'threw', record: { id: 1 } }]);
  expect(simulation.ports.results.take()).toMatchObject([{ records: { a: { id: 0 }, b: { id: 2 } } }]);
});

test("a stage's name is only text", async () => {
  const name = '"}; throw 1; //';
  const simulation = await run(
    (events) => events.match('odd', (p) => p.begin('__proto__', is(1)).next(name, is(2))),
    [1, 2],
  );
  expect(simulation.ports.results.take().map(({ records }) => Object.keys(records))).toEqual([['__proto__', name]]);
});

/** Takes any call, as a program does that no type checker has seen. */
type Untyped = Record<'begin' | 'next' | 'notNext' | 'notFollowedBy', (...args: unknown[]) => Untyped>;

const many = (p: Untyped) => repeated(28, 0).reduce((all, _, i) => all.next(`s${i}`, any), p.begin('a', any));

test.each<[RegExp, (p: Untyped) => unknown, object?]>([
  [/returned no pattern with a stage/, (p) => p],
  [/first stage of a pattern is added by begin/, (p) => p.next('a', any)],
  [/begins once/, (p) => p.begin('a', any).begin('b', any)],
  [/stage's name is \[Function/, (p) => p.begin(any)],
  [/condition of the stage 'a' is undefined/, (p) => p.begin('a')],
  [/condition of the stage 'a' returns nothing/, (p) => p.begin('a', () => {})],
  [/returned a promise/, (p) => p.begin('a', async () => true)],
  [/Two stages of the pattern are named 'a'/, (p) => p.begin('a', any).next('a', any)],
  [/has no option 'time'/, (p) => p.begin('a', any, { time: 2 })],
  [/starts at 0.*optional: true/, (p) => p.begin('a', any, { times: { min: 0 } })],
  [/`max` in `times` of the stage 'a' is 1.*2 or more/, (p) => p.begin('a', any, { times: { min: 2, max: 1 } })],
  [/`until` of the stage 'a' is about repeats/, (p) => p.begin('a', any, { until: any })],
  [/exclude each other/, (p) => p.begin('a', any, { times: 2, consecutive: true, combinations: true })],
  [/give it only a condition/, (p) => p.begin('a', any).notNext('b', any)],
  [/'a' is optional, so notNext/, (p) => p.begin('a', any, { optional: true }).notNext(any)],
  [/may end with the notFollowedBy after 'a'/, (p) => p.begin('a', any).notFollowedBy(any)],
  [/29 stages, and the limit is 28/, many],
  [/No attempt can time out/, (p) => p.begin('a', any), { timeouts: true }],
  [/`skip` is 'next'/, (p) => p.begin('a', any), { skip: 'next' }],
  [/stage of `skip` is 'b'. Give it 'a'/, (p) => p.begin('a', any), { skip: { toLast: 'b' } }],
])('a mistake is refused with %s', async (message, pattern, options) => {
  await expect(run((events) => events.match('mistaken', pattern as never, options), [1])).rejects.toThrow(message);
});
