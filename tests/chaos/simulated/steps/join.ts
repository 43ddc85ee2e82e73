import type { Keyed, Stream } from 'millrace';
import { mix } from '../dice.js';
import { duration, type Event, unorderedHash } from '../event.js';
import { SHUFFLED, type StepKind } from '../step.js';
import { ROUND_SPAN_MS, ROUNDS } from '../timeline.js';
import { drawShape, type Shape, windowOf } from './window-shape.js';

type Side = Keyed<Event, readonly ['key']>;

function pair(left: Event | undefined, right: Event | undefined): Event {
  return { ...(left ?? right)!, value: mix(left?.value ?? -1, right?.value ?? -1) };
}

/** Even bounds keep the time of a record without a partner odd. */
const outerJoin =
  (outer: 'left' | 'right' | 'full') =>
  (id: string, left: Side, right: Side, { sizeMs }: Shape) =>
    left.intervalJoin(id, right, { from: duration(-sizeMs), to: duration(2 * Math.floor(sizeMs / 4)), outer }, pair);

const JOINS = {
  'interval join': (id, left, right, { sizeMs }) =>
    left.intervalJoin(id, right, { from: duration(-sizeMs / 2), to: duration(sizeMs) }, pair),
  'left interval join': outerJoin('left'),
  'right interval join': outerJoin('right'),
  'full interval join': outerJoin('full'),
  'join with a TTL': (id, left, right, { sizeMs }) => left.join(id, right, { ttl: duration(sizeMs + 1) }, pair),
  'left join': (id, left, right, { sizeMs }) => left.leftJoin(id, right, { ttl: duration(sizeMs + 1) }, pair),
  'window join': (id, left, right, shape) => left.windowJoin(id, right, windowOf(shape), pair),
  coGroup: (id, left, right, shape) =>
    left.coGroup(id, right, windowOf(shape), (lefts, rights, { key, start, end }) => [
      { key, at: end - 1, value: mix(start, unorderedHash(lefts), unorderedHash(rights)) },
    ]),
} satisfies Record<string, (id: string, left: Side, right: Side, shape: Shape) => Stream<Event>>;

export const join: StepKind = ({ dice, keys, input, other }) => {
  const [left, right] = [input.traits, other.traits];
  if (left.time !== 'punctual' || right.time !== 'punctual') return undefined;
  // Their pairs would take longer than hundreds of other seeds.
  if (left.hasBursts || right.hasBursts) return undefined;
  const kind = dice.pick(Object.keys(JOINS) as (keyof typeof JOINS)[]);
  const size = Math.max(left.size, right.size);
  // About one partner for each record, so that some have none and the output is about as large as the input.
  const reachMs = 2 * Math.ceil((keys * ROUNDS * ROUND_SPAN_MS) / size / 4);
  const shape = drawShape(dice, reachMs);
  return {
    kind,
    inputs: [input, other],
    options: shape,
    features: [],
    traits: { ...left, ...SHUFFLED, order: 'none', time: 'punctual', isPrompt: false, size: size * 1.5 },
    build: (id, { streamOf }) => JOINS[kind](id, streamOf(input).keyBy('key'), streamOf(other).keyBy('key'), shape),
  };
};
