import type { Emit } from 'millrace';
import { mix } from '../dice.js';
import { duration, type Event } from '../event.js';
import { SHUFFLED, type StepKind } from '../step.js';

/** Moves each record's time back by no more than the disorder, so that it stays ahead of the watermark. */
export const retime: StepKind = ({ dice, input }) => {
  if (input.traits.time !== 'punctual') return undefined;
  const disorderMs = dice.pick([0, 40, 600]);
  return {
    kind: 'withTime',
    inputs: [input],
    options: { disorderMs },
    features: [],
    traits: { ...input.traits, ...SHUFFLED, order: 'none' },
    build: (id, { streamOf }) =>
      streamOf(input)
        .process(id, {
          onRecord(event, { time }, emit: Emit<Event>) {
            emit({ ...event, at: time - 2 * (mix(event.value) % (disorderMs / 2 + 1)) });
          },
        })
        .withTime({ time: 'at', disorder: duration(disorderMs) }),
  };
};
