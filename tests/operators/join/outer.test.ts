import { describe, expect, test } from 'vitest';
import { simulate } from '../../../src/testing/index.js';
import {
  bag,
  Dice,
  type Event,
  events,
  feed,
  inline,
  NAME,
  optionsOf,
  SCENARIOS,
  scripted,
} from '../../harness/simulated.js';

describe.each([
  ['left', -5, 20],
  ['right', 3, 30],
  ['full', -20, -4],
  ['full', -10, 10],
] as const)('a %s interval join from %i to %i', (outer, from, to) => {
  test.each(SCENARIOS)(NAME, async (scenario) => {
    const dice = new Dice(scenario.seed);
    const [lefts, rights] = [events(dice, { count: 300 }), events(dice, { count: 300, firstId: 1000 })];
    const job = inline((flow) => {
      const [left, right] = ['left', 'right'].map((id) =>
        flow.from(id, scripted<Event>(), { time: 'at', disorder: '130ms' }),
      );
      const bounds = { from: `${from}ms`, to: `${to}ms`, outer } as const;
      return {
        left: left!,
        right: right!,
        pairs: left!.keyBy('key').intervalJoin('j', right!.keyBy('key'), bounds, (a, b) => [a?.id, b?.id]),
      };
    });
    const simulation = simulate(job, optionsOf(scenario));
    await feed(simulation, scenario, [
      [simulation.ports.left, lefts],
      [simulation.ports.right, rights],
    ]);
    const pairs = (a: Event, b: Event): boolean => a.key === b.key && b.at - a.at >= from && b.at - a.at <= to;
    expect(bag(simulation.ports.pairs.take())).toEqual(
      bag([
        ...lefts.flatMap((a) => rights.filter((b) => pairs(a, b)).map((b) => [a.id, b.id])),
        ...lefts.filter((a) => outer !== 'right' && !rights.some((b) => pairs(a, b))).map((a) => [a.id, undefined]),
        ...rights.filter((b) => outer !== 'left' && !lefts.some((a) => pairs(a, b))).map((b) => [undefined, b.id]),
      ]),
    );
  });
});
