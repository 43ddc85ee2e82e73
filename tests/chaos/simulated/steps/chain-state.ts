/** Keyed state in which each input changes every later result, so that one lost, repeated or misplaced shows. */
import { type Context, listState, mapState, type SlotOptions, timer, valueState } from 'millrace';
import { mix } from '../dice.js';
import { unorderedHash } from '../event.js';

const TIMER_TAGS = 3;
const MAP_NAMES = 7;

export type Expiry = Pick<SlotOptions, 'ttl' | 'refreshOn'>;

export function chainState(expiry: Expiry) {
  return {
    hash: valueState<number>(),
    ties: valueState<{ time: number; sum: number }>(),
    last: valueState<{ value: number }>(expiry),
    recent: listState<{ value: number }>({ ...expiry, max: 6 }),
    named: mapState<number, number>(expiry),
    alarms: timer<number>(),
  };
}

type State = Context<unknown, ReturnType<typeof chainState>>['state'];

/** Folds a value into the hash alone, and returns that. */
export function extend(state: State, value: number): number {
  const hash = mix(state.hash.get() ?? 0, value);
  state.hash.set(hash);
  return hash;
}

/** Reads and writes the value, the list and the map, and returns a hash of what it found. */
export function churn({ last, recent, named }: State, value: number): number {
  const entries = value % 4 === 0 ? [...named].map(([name, stored]) => ({ value: mix(name, stored) })) : [];
  const found = mix(
    last.get()?.value ?? -1,
    named.get(value % MAP_NAMES) ?? -1,
    unorderedHash(entries),
    ...(value % 3 === 0 ? [...recent.items].map((item) => item.value) : [recent.size]),
  );
  const choice = mix(value) % 32;
  if (choice === 0) named.clear();
  else if (choice === 1) recent.clear();
  else if (choice === 2) last.clear();
  else if (choice < 8) named.delete(value % MAP_NAMES);
  else if (choice < 20) named.set(value % MAP_NAMES, value);
  else last.set({ value });
  if (choice % 2 === 0) recent.push({ value });
  return found;
}

/** Sets, moves or cancels a timer. Each tag has times of its own, since timers of one time fire in no set order. */
export function rearm({ alarms }: State, hash: number, after: number): void {
  const tag = hash % TIMER_TAGS;
  const period = 2 * TIMER_TAGS;
  if (alarms.has(tag) && hash % 5 === 0) alarms.clear(tag);
  else alarms.set((Math.floor(after / period) + 1 + (mix(hash) % 40)) * period + 2 * tag + 1, tag);
}
