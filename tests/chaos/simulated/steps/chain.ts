/** Keyed steps whose results depend on the order of each key's records and timers. */
import type { Context, Emit } from 'millrace';
import { type Dice, mix } from '../dice.js';
import { duration, type Event } from '../event.js';
import { SHUFFLED, type StepKind } from '../step.js';
import { chainState, churn, type Expiry, extend, rearm } from './chain-state.js';

function drawExpiry(dice: Dice): Expiry {
  if (dice.oneIn(2)) return {};
  return { ttl: duration(dice.pick([20, 150, 1200])), refreshOn: dice.pick(['write', 'read']) };
}

/** It leaves state with a TTL alone: at the end of the input, a timer sees that as of its partition's last record. */
function onTimer(
  { tag, at }: { tag: number; at: number },
  { key, state }: Context<{ key: string }, ReturnType<typeof chainState>>,
  emit: Emit<Event>,
): undefined {
  const hash = extend(state, mix(tag, at));
  emit({ key: key.key, at, value: hash });
  if (hash % 4 === 0) rearm(state, hash, at);
}

/** Where timers fall among the records, and what has expired for a tardy one, both depend on the watermark. */
export const arrivalChain: StepKind = ({ dice, input }) => {
  const { order, time, hasExactWatermark, isPrompt, size } = input.traits;
  if (order === 'none') return undefined;
  const expiry = hasExactWatermark || time === 'punctual' ? drawExpiry(dice) : {};
  return {
    kind: 'process in arrival order',
    inputs: [input],
    options: { ...expiry, hasExactWatermark },
    features: [
      'value, list and map state',
      'ttl' in expiry && 'TTL',
      hasExactWatermark && 'exact watermark at each record',
      hasExactWatermark && 'event timers moved and cancelled',
    ],
    traits: {
      ...input.traits,
      ...SHUFFLED,
      order: 'key',
      isPrompt: isPrompt && !hasExactWatermark,
      size: hasExactWatermark ? size * 2 : size,
    },
    build: (id, { streamOf }) =>
      streamOf(input)
        .keyBy('key')
        .process(id, {
          state: chainState(expiry),
          onRecord(event, { state, time, watermark }, emit: Emit<Event>) {
            const hash = extend(state, mix(churn(state, event.value), event.value, hasExactWatermark ? watermark : 0));
            if (hasExactWatermark) rearm(state, hash, Math.max(time, watermark));
            emit({ ...event, value: hash });
          },
          onTimer,
        }),
  };
};

/** Records of one time come in any order, so they are summed, and enter the chain when a later one comes. */
export const eventChain: StepKind = ({ dice, input }) => {
  const { time, hasExactWatermark, size } = input.traits;
  if (time !== 'punctual' && !hasExactWatermark) return undefined;
  const expiry = drawExpiry(dice);
  return {
    kind: 'process in event order',
    inputs: [input],
    options: expiry,
    features: ['value, list and map state', 'event timers moved and cancelled', 'ttl' in expiry && 'TTL'],
    traits: { ...input.traits, ...SHUFFLED, order: 'none', time: 'punctual', isPrompt: false, size: size * 2 },
    build: (id, { streamOf }) =>
      streamOf(input)
        .keyBy('key')
        .process(id, {
          order: 'event',
          state: chainState(expiry),
          onRecord(event, { state, time }, emit: Emit<Event>) {
            let ties = state.ties.get() ?? { time: 0, sum: 0 };
            if (ties.time !== time) {
              rearm(state, extend(state, mix(churn(state, ties.sum), ties.sum, time)), time);
              ties = { time, sum: 0 };
            }
            state.ties.set({ time, sum: (ties.sum + event.value) % 2 ** 30 });
            emit({ ...event, value: mix(state.hash.get()!, event.value) });
          },
          onTimer,
        }),
  };
};
