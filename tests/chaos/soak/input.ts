/** The input: an endless line of users, each of whom has a few events, some seconds apart, and never comes back. */
import { mix } from '../../../bench/events.js';

const START_MS = Date.parse('2024-03-01T00:00:00Z');
/** From a user's first event to each of its events. So the live state has its full size within seconds, at any rate. */
const LAGS_MS = [0, 400, 800, 1200, 1600, 2400, 3200, 4800];
const TURNS = LAGS_MS.length;
const KINDS = ['view', 'order', 'payment', 'other'] as const;

export interface Input {
  readonly seed: number;
  readonly events: number;
  /** Events a second, by their own time and by the clock. */
  readonly rate: number;
}

export interface Event {
  readonly user: number;
  readonly kind: (typeof KINDS)[number];
  readonly amount: number;
  /** Never falls, so no event is late. */
  readonly at: number;
}

/** How many users arrive between a user's first event and that of this turn. */
const lagOf = (turn: number, rate: number): number => Math.floor((LAGS_MS[turn]! * rate) / (1000 * TURNS));

export function eventOf({ seed, rate }: Input, id: number): Event {
  const draw = mix(mix(id) ^ seed) >>> 0;
  return {
    user: Math.floor(id / TURNS) - lagOf(id % TURNS, rate),
    kind: KINDS[draw % KINDS.length]!,
    amount: draw >>> 20,
    at: START_MS + Math.floor((id * 1000) / rate),
  };
}

/** The same events as `eventOf` gives, but those of one user at a time, in order. */
export function* eventsByUser(input: Input): Generator<Event[]> {
  const { events, rate } = input;
  const lags = LAGS_MS.map((_, turn) => lagOf(turn, rate));
  for (let user = -Math.max(...lags); user * TURNS < events; user++) {
    const ids = lags.map((lag, turn) => (user + lag) * TURNS + turn);
    yield ids.filter((id) => id >= 0 && id < events).map((id) => eventOf(input, id));
  }
}
