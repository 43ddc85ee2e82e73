/** Random patterns, with every feature beside every other, against a naive model that is itself held to Flink. */
import { expect, test } from 'vitest';
import { simulate } from '../../../src/testing/index.js';
import type { Case, CasePattern, Condition, Event, Outputs, Step } from '../../conformance/patterns/case.js';
import { resultsOf } from '../../conformance/patterns/pattern.js';
import { PATTERNS } from '../../conformance/patterns/recorded.js';
import { casesOf } from '../../conformance/recorded.js';
import { Dice, feed, inline, NAME, optionsOf, SCENARIOS, scripted } from '../../harness/simulated.js';
import { modelOutputs } from './model.js';

const KINDS = ['a', 'b', 'c'];
const ROUNDS = 6;
const PATTERNS_PER_JOB = 10;

/** `names` are those of the steps that it may refer to. */
function drawCondition(dice: Dice, names: readonly string[]): Condition {
  const kind = { kind: dice.pick(KINDS) };
  const [step, op] = [dice.pick(names), dice.pick(['<', '>=', '!='] as const)];
  return dice.pick<Condition>([
    ...[kind, kind, kind, { not: kind }, { op, value: 5 }],
    { all: [{ not: kind }, { op, of: dice.pick(['first', 'last', 'max'] as const), step }] },
    { step, sumAtMost: 9 },
  ]);
}

function drawStep(dice: Dice, name: string, names: readonly string[]): Step {
  const oneIn = (n: number) => dice.below(n) === 0;
  const repeats = {
    ...dice.pick([{ type: 'times', count: 2 }, { type: 'range', min: 1, max: 3 }, { type: 'oneOrMore' }] as const),
    ...dice.pick([{}, {}, { consecutive: true }, { consecutive: true }, { combinations: true }]),
    ...(oneIn(4) && { until: drawCondition(dice, names) }),
  };
  return {
    name,
    contiguity: dice.pick(['next', 'followedBy', 'followedBy', 'followedByAny']),
    where: drawCondition(dice, names),
    quantifier: { optional: oneIn(4), greedy: oneIn(4), ...(oneIn(2) && repeats) },
  };
}

function drawPattern(dice: Dice): CasePattern {
  const names = ['p', 'q', 'r', 's'].slice(0, 1 + dice.below(4));
  const steps = names.flatMap((name, i) => {
    const step = drawStep(dice, name, names.slice(0, i + 1));
    const negations = Array.from({ length: step.quantifier!.optional ? 0 : dice.pick([0, 0, 0, 0, 1, 1, 2]) }, () => ({
      name: 'not',
      contiguity: dice.pick(['notNext', 'notFollowedBy'] as const),
      where: { all: [{ kind: dice.pick(KINDS) }, drawCondition(dice, [name])] },
    }));
    return [step, ...negations];
  });
  const needsWithin = steps.some(({ contiguity }) => contiguity === 'notFollowedBy');
  const skip = { type: dice.pick(['toFirst', 'toLast'] as const), step: dice.pick(names) };
  return {
    steps,
    ...((needsWithin || dice.below(2) === 0) && { within: dice.pick([4, 9, 20]) }),
    ...dice.pick<Partial<CasePattern>>([
      {},
      {},
      { skip: { type: 'toNext' } },
      { skip: { type: 'pastLastEvent' } },
      { skip },
    ]),
  };
}

/** Ten for each key, since combinations grow so fast. Many share a time, and they are up to 5 ms out of order. */
function drawEvents(dice: Dice): Event[] {
  return Array.from({ length: 50 }, (_, id) => {
    return { key: `k${id % 5}`, time: (id >> 1) + dice.below(6), id, kind: dice.pick(KINDS), value: dice.below(10) };
  });
}

test('the model gives what Flink gave in every recorded case', () => {
  for (const { id, expected, ...scenario } of casesOf<Case & { expected: Outputs }>(PATTERNS))
    expect(PATTERNS.canonical(modelOutputs(scenario)), id).toEqual(PATTERNS.canonical(expected));
});

test.each(SCENARIOS)(`random patterns give what the model gives: ${NAME}`, async (scenario) => {
  const dice = new Dice(scenario.seed);
  const seen = { matches: 0, timeouts: 0 };
  for (let round = 0; round < ROUNDS; round++) {
    const patterns = Array.from({ length: PATTERNS_PER_JOB }, () => drawPattern(dice));
    const events = drawEvents(dice);
    const job = inline((flow) => {
      const input = flow.from('events', scripted<Event>(), { time: 'time', disorder: '5ms' });
      const each = patterns.map((pattern, i) =>
        resultsOf(`pattern ${i}`, input.keyBy('key'), pattern).map((result) => ({ i, result })),
      );
      return { input, results: each.reduce((all, results) => all.union(results)) };
    });
    const simulation = simulate(job, optionsOf(scenario));
    await feed(simulation, scenario, [[simulation.ports.input, events]]);
    const all = simulation.ports.results.take();
    for (const [i, pattern] of patterns.entries()) {
      const results = all.filter((each) => each.i === i).map(({ result }) => result);
      const matches = results.filter((result) => !('time' in result));
      const timeouts = results.filter((result) => 'time' in result);
      expect(PATTERNS.canonical({ matches, timeouts }), JSON.stringify(pattern)).toEqual(
        PATTERNS.canonical(modelOutputs({ pattern, events })),
      );
      seen.matches += matches.length;
      seen.timeouts += timeouts.length;
    }
  }
  expect(Math.min(seen.matches, seen.timeouts)).toBeGreaterThan(100);
});
