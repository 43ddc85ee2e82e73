import { describe, expect, it } from 'vitest';
import {
  count,
  countWindow,
  type Emit,
  type Flow,
  session,
  timer,
  triggers,
  tumbling,
  valueState,
} from '../../src/index.js';
import { simulate } from '../../src/testing/index.js';
import { ascending, Dice, type Event, events, inline, NOW, scripted } from '../harness/simulated.js';

const passing = inline((flow) => {
  const input = flow.from('in', scripted<Event>());
  const out = input.keyBy('key').process('pass', { onRecord: ({ id }, _context, emit: Emit<number>) => void emit(id) });
  return { input, out };
});

describe('the seed', () => {
  const records = events(new Dice(1), { count: 500 });
  async function orderOf(seed: number): Promise<number[]> {
    const simulation = simulate(passing, { now: NOW, workers: 3, seed });
    for (const record of records) simulation.ports.input.split(`s${record.id % 3}`).push(record);
    await simulation.crash({ workers: 2 });
    await simulation.finish();
    return simulation.ports.out.take();
  }

  it('replays the same order, which another seed changes', async () => {
    const first = await orderOf(7);
    expect(ascending(first)).toEqual(records.map(({ id }) => id));
    expect(await orderOf(7)).toEqual(first);
    expect(await orderOf(8)).not.toEqual(first);
  });
});

describe('misuse', () => {
  const make = () => simulate(passing, { now: NOW });

  it('of the arguments is explained', () => {
    expect(() => simulate({} as never, { now: NOW } as never)).toThrow(/what job\(\) returns/);
    expect(() => simulate(passing, {} as never)).toThrow(/`now` is undefined/);
    expect(() => simulate(passing, { now: NOW, worker: 1 } as never)).toThrow(/worker/);
    expect(() => simulate(passing, { now: NOW, workers: 0 })).toThrow(/workers/);
    const strange = inline((flow) => ({ input: flow.from('in', scripted()), other: 1 }));
    expect(() => simulate(strange, { now: NOW })).toThrow(/A port is a source, an input, a stream/);
  });

  it('of the seed is explained, since all that are not numbers would be one seed', () => {
    expect(() => simulate(passing, { now: NOW, seed: 'abc' as never })).toThrow(/seed/);
  });

  it('of a running or finished simulation is explained', async () => {
    const simulation = make();
    await expect(simulation.advanceTo(NOW - 1)).rejects.toThrow(/not before the clock/);
    const running = simulation.advanceTo(NOW);
    await expect(simulation.finish()).rejects.toThrow(/Await each call/);
    await running;
    expect(() => simulation.ports.input.split('new')).toThrow(/before the simulation first runs/);
    expect(() => simulation.ports.input.watermark(Number.NaN)).toThrow(/A watermark is a time/);
    await simulation.finish();
    await expect(simulation.advanceTo(NOW)).rejects.toThrow(/has finished/);
    expect(() => simulation.ports.input.push({} as Event)).toThrow(/has ended/);
  });
});

describe('building', () => {
  const timed = (flow: Flow) => flow.from('timed', scripted<Event>(), { time: 'at' });
  const untimed = (flow: Flow) => flow.from('untimed', scripted<Event>()).keyBy('key');
  const onRecord = (): undefined => {};
  const counted = (window: never, options: object) => (flow: Flow) =>
    timed(flow).window(window, options).aggregate('step', { n: count() });
  const mistakes: [name: string, build: (flow: Flow) => unknown, message: RegExp][] = [
    [
      'an event-time TTL without time',
      (flow) => untimed(flow).process('step', { state: { last: valueState({ ttl: '1s' }) }, onRecord }),
      /'last'.*clock: 'wall'/s,
    ],
    [
      'a timer without onTimer',
      (flow) => untimed(flow).process('step', { state: { alarm: timer({ clock: 'wall' }) }, onRecord }),
      /no onTimer/,
    ],
    ['event order without time', (flow) => untimed(flow).process('step', { order: 'event', onRecord }), /order/],
    [
      'a value without a key',
      (flow) => timed(flow).process('step', { state: { last: valueState() as never }, onRecord }),
      /needs a key/,
    ],
    ['refreshOn without a TTL', () => valueState({ refreshOn: 'read' }), /has none/],
    ['a negative lateness', counted(tumbling('1s') as never, { lateness: '-1s' }), /lateness/],
    [
      'lateness by the wall clock',
      counted(tumbling('1s') as never, { lateness: '1s', clock: 'wall' }),
      /no `lateness`/,
    ],
    ['early with a trigger', counted(tumbling('1s') as never, { early: '1s', trigger: triggers.count(1) }), /either/],
    ['a count window with options', counted(countWindow(2) as never, { early: '1s' }), /early/],
    [
      'a session trigger that cannot merge',
      counted(session('1s') as never, { trigger: { kind: 'a', onRecord } }),
      /onMerge/,
    ],
    [
      'a join with one side without time',
      (flow) => timed(flow).keyBy('key').join('step', untimed(flow), { ttl: '1s' }, onRecord),
      /clock: 'wall'/,
    ],
    [
      'a join on keys of different lengths',
      (flow) => timed(flow).keyBy('key', 'id').join('step', untimed(flow), { ttl: '1s', clock: 'wall' }, onRecord),
      /can never be equal/,
    ],
    [
      'bounds the wrong way round',
      (flow) => {
        const keyed = timed(flow).keyBy('key');
        keyed.intervalJoin('step', keyed, { from: '1s', to: '-1s' }, onRecord);
      },
      /Swap them/,
    ],
  ];

  it.each(mistakes)('refuses %s', (_name, build, message) => {
    const mistaken = inline((flow) => void build(flow));
    expect(() => simulate(mistaken, { now: NOW })).toThrow(message);
  });
});
