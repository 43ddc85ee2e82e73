import { duration, unorderedHash } from '../event.js';
import { SHUFFLED, type StepKind } from '../step.js';

/** Records of one time are matched in their order of arrival, so each key's must be fixed. */
export const pattern: StepKind = ({ dice, input }) => {
  const { order, time, hasExactWatermark, hasBursts } = input.traits;
  if (order === 'none' || hasBursts || (time !== 'punctual' && !hasExactWatermark)) return undefined;
  // An even length keeps the deadlines odd, like every event time.
  const options = { within: duration(dice.pick([20, 150, 1200])), skip: dice.pick(['toNext', 'pastLast'] as const) };
  return {
    kind: 'pattern',
    inputs: [input],
    options,
    features: [],
    traits: { ...input.traits, ...SHUFFLED, order: 'none', time: 'punctual', isPrompt: false },
    build: (id, { streamOf }) =>
      streamOf(input)
        .keyBy('key')
        .match(
          id,
          (start) =>
            start
              .begin('first', ({ value }) => value % 2 === 0)
              .followedBy('alike', ({ value }, { first }) => (value - first.value) % 3 === 0, { times: 2 }),
          { ...options, timeouts: true },
        )
        .map(({ key, records: { first, alike }, end }) => ({
          ...key,
          at: end,
          value: unorderedHash([first!, ...alike]),
        })),
  };
};
