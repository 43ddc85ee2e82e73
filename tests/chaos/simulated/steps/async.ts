import { mix } from '../dice.js';
import type { Event } from '../event.js';
import { SHUFFLED, type StepKind } from '../step.js';

/** The simulation delays the answers, and so reorders them. */
export const mapAsync: StepKind = ({ dice, input }) => {
  const options = { concurrency: dice.pick([1, 3, 50]), ordered: !dice.oneIn(3), timeout: '1m' } as const;
  const size = dice.pick([undefined, 4, 600]);
  const answer = (event: Event): Event => ({ ...event, value: mix(event.value, 1) });
  const { traits } = input;
  return {
    kind: 'mapAsync',
    inputs: [input],
    options: { ...options, size },
    features: [options.ordered ? 'mapAsync: ordered' : 'mapAsync: unordered', size !== undefined && 'mapAsyncBatch'],
    traits: {
      ...traits,
      ...SHUFFLED,
      order: options.ordered ? traits.order : 'none',
      time: traits.time === 'punctual' ? 'punctual' : 'loose',
    },
    build: (id, { streamOf }) =>
      size === undefined
        ? streamOf(input).mapAsync(id, async (event) => answer(event), options)
        : streamOf(input).mapAsyncBatch(id, async (events) => events.map(answer), { ...options, size }),
  };
};
