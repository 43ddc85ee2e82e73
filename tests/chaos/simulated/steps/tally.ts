/** Keyed steps whose results are the same in any order of arrival. */
import { aggregatingState, count, type Emit, mapState, reducingState, timer, valueState } from 'millrace';
import { mix } from '../dice.js';
import type { Event } from '../event.js';
import { SHUFFLED, type StepKind } from '../step.js';
import { clockAt, ROUNDS } from '../timeline.js';

/** Passes records on, and sums them by stretches of time. Timing moves its watermark, but only within bounds. */
export const buckets: StepKind = ({ dice, input }) => {
  if (input.traits.time !== 'punctual') return undefined;
  const widthMs = dice.pick([10, 100, 700]);
  return {
    kind: 'process in any order',
    inputs: [input],
    options: { widthMs },
    features: ['bounds of the watermark'],
    traits: { ...input.traits, ...SHUFFLED, order: 'none', isPrompt: false, size: input.traits.size * 1.5 },
    build: (id, { streamOf }) =>
      streamOf(input)
        .keyBy('key')
        .process(id, {
          state: { sums: mapState<number, number>(), ends: timer<number>(), watermark: valueState<number>() },
          onRecord(event, { state, time, watermark }, emit: Emit<Event>) {
            const before = state.watermark.get() ?? -Infinity;
            if (watermark < before) throw new Error(`The watermark fell from ${before} to ${watermark}.`);
            if (watermark >= time) throw new Error(`The watermark ${watermark} overtook a record at ${time}.`);
            state.watermark.set(watermark);
            const last = time - (time % widthMs) + widthMs - 1;
            state.sums.set(last, (state.sums.get(last) ?? 0) + event.value);
            state.ends.set(last, last);
            emit({ ...event, value: mix(event.value, time) });
          },
          onTimer({ at }, { key, state }, emit) {
            emit({ key: key.key, at, value: mix(state.sums.get(at) ?? -1) });
            state.sums.delete(at);
          },
        }),
  };
};

/** Numbers each key's records. Which record gets which number varies, so it emits the two apart. */
export const numbering: StepKind = ({ input }) => ({
  kind: 'process that counts',
  inputs: [input],
  options: {},
  features: [],
  traits: { ...input.traits, ...SHUFFLED, order: 'none', time: 'loose', size: input.traits.size * 2 },
  build: (id, { streamOf }) =>
    streamOf(input)
      .keyBy('key')
      .process(id, {
        state: { seen: aggregatingState(count()) },
        onRecord(event, { state }, emit: Emit<Event>) {
          state.seen.add(event);
          emit(event);
          emit({ key: event.key, at: 0, value: mix(state.seen.get()!) });
        },
      }),
});

export const WALL_TIMERS = 'process with wall timers';

/**
 * A record that is read again after a crash sees a later clock, so no timer is set relative to that. The end of the
 * input drops wall timers, so it takes only records that come before then.
 */
export const wallTimers: StepKind = ({ input }) => {
  if (!input.traits.isPrompt) return undefined;
  return {
    kind: WALL_TIMERS,
    inputs: [input],
    options: {},
    features: [],
    traits: { ...input.traits, ...SHUFFLED, order: 'none', time: 'loose', isPrompt: false },
    build: (id, { streamOf }) =>
      streamOf(input)
        .keyBy('key')
        .process(id, {
          state: {
            seen: valueState<number>(),
            sum: reducingState<number>((a, b) => a + b),
            each: timer<number>({ clock: 'wall' }),
            closing: timer({ clock: 'wall' }),
          },
          onRecord({ value }, { state }, _emit: Emit<Event>) {
            const seen = (state.seen.get() ?? 0) + 1;
            state.seen.set(seen);
            state.sum.add(value);
            state.each.set(clockAt(mix(seen) % ROUNDS) + 30_000, seen);
            if (seen % 5 === 0) state.closing.clear();
            else state.closing.set(clockAt(ROUNDS) + 30_000 + (seen % 3));
          },
          onTimer(fired, { key, state }, emit) {
            emit({ key: key.key, at: fired.at, value: mix(fired.name === 'each' ? fired.tag : state.sum.get()!) });
          },
        }),
  };
};
