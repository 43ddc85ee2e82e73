import { mix } from '../dice.js';
import { keyOf } from '../event.js';
import type { StepKind } from '../step.js';

/** Gives each record another key, so that the next shuffle moves it. */
export const rekey: StepKind = ({ dice, keys, input }) => {
  const salt = dice.below(1000);
  return {
    kind: 'map',
    inputs: [input],
    options: { salt },
    features: [],
    traits: { ...input.traits, order: input.traits.order === 'all' ? 'all' : 'none' },
    build: (_id, { streamOf }) =>
      streamOf(input).map((event) => ({ ...event, key: keyOf(mix(event.value, salt) % keys) })),
  };
};

export const filter: StepKind = ({ dice, input }) => {
  const dropsOneIn = dice.pick([2, 3, 10]);
  const salt = dice.below(1000);
  return {
    kind: 'filter',
    inputs: [input],
    options: { dropsOneIn, salt },
    features: [],
    traits: { ...input.traits, size: input.traits.size * (1 - 1 / dropsOneIn) },
    build: (_id, { streamOf }) => streamOf(input).filter(({ value }) => mix(value, salt) % dropsOneIn !== 0),
  };
};

/** A large burst is more than a mailbox holds. */
export const flatMap: StepKind = ({ dice, input }) => {
  const burst = dice.pick([2, 3, 200]);
  return {
    kind: 'flatMap',
    inputs: [input],
    options: { burst },
    features: [burst > 100 && 'flatMap: more than a mailbox holds'],
    traits: { ...input.traits, hasBursts: input.traits.hasBursts || burst > 100 },
    build: (_id, { streamOf }) =>
      streamOf(input).flatMap((event) =>
        Array.from({ length: mix(event.value, burst) % burst === 0 ? burst : 0 }, (_, copy) => ({
          ...event,
          value: mix(event.value, copy),
        })),
      ),
  };
};

export const union: StepKind = ({ input, other }) => {
  const [a, b] = [input.traits, other.traits];
  const directFrom = a.directFrom === b.directFrom ? a.directFrom : undefined;
  const isPunctual = a.time === 'punctual' && b.time === 'punctual';
  return {
    kind: 'union',
    inputs: [input, other],
    options: {},
    features: [],
    traits: {
      order: 'none',
      time: isPunctual ? 'punctual' : directFrom === undefined ? 'loose' : 'tardy',
      hasExactWatermark: false,
      directFrom,
      isPrompt: a.isPrompt && b.isPrompt,
      hasBursts: a.hasBursts || b.hasBursts,
      size: a.size + b.size,
    },
    build: (_id, { streamOf }) => streamOf(input).union(streamOf(other)),
  };
};
