import type { Emit } from 'millrace';
import { mix } from '../dice.js';
import { duration, type Event } from '../event.js';
import { SHUFFLED, type StepKind } from '../step.js';
import { OFFSET_MS, windowOf } from './window-shape.js';

/** Which keys a filter mistakes depends on their order, so this one is too large to mistake any. */
const BLOOM = { expected: 2000, error: 1e-9 };

/** Without a fixed order, which record is the first varies, so only its key and its window are passed on. */
export const first: StepKind = ({ dice, input }) => {
  const { order, time, hasExactWatermark, directFrom, size } = input.traits;
  if (time !== 'punctual' && !hasExactWatermark && !(time === 'tardy' && directFrom !== undefined)) return undefined;
  const isSerial = order !== 'none';
  const name = isSerial ? dice.pick(['tumbling', 'sliding']) : 'tumbling';
  const sizeMs = dice.pick([10, 50, 200, 1500]);
  const latenessMs = dice.pick([0, 0, 100, 400]);
  const isBloom = dice.oneIn(3);
  return {
    kind: 'first',
    inputs: [input],
    options: { name, sizeMs, latenessMs, isBloom },
    features: [`first: ${name}`, isBloom && 'first: Bloom filter', time === 'tardy' && 'first: late records'],
    traits: {
      ...input.traits,
      ...SHUFFLED,
      order: isSerial ? 'key' : 'none',
      time: isSerial ? time : 'loose',
      hasBursts: false,
      size: size * 0.6,
    },
    build(id, { streamOf }) {
      const firsts = streamOf(input)
        .keyBy('key')
        .window(windowOf({ name, sizeMs }), { lateness: duration(latenessMs) })
        .first(id, isBloom ? { bloom: BLOOM } : {});
      if (isSerial) return firsts;
      return firsts.process(`${id} window`, {
        onRecord({ key }, { time }, emit: Emit<Event>) {
          emit({ key, at: 0, value: mix(Math.floor((time - OFFSET_MS) / sizeMs)) });
        },
      });
    },
  };
};
