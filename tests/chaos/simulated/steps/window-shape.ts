import { cumulative, session, sliding, tumbling, type Window } from 'millrace';
import type { Dice } from '../dice.js';
import { duration } from '../event.js';

/** Of tumbling windows. */
export const OFFSET_MS = 4;

export interface Shape {
  readonly name: 'tumbling' | 'sliding' | 'cumulative' | 'session';
  /** An even number. */
  readonly sizeMs: number;
}

export function drawShape(dice: Dice, sizeMs: number): Shape {
  return { name: dice.pick(['tumbling', 'sliding', 'cumulative', 'session']), sizeMs };
}

export function windowOf({ name, sizeMs }: Shape): Window {
  const period = tumbling(duration(sizeMs), { offset: duration(OFFSET_MS) });
  const every = duration(2 * Math.ceil(sizeMs / 5));
  if (name === 'tumbling') return period;
  if (name === 'sliding') return sliding(duration(sizeMs), { every });
  if (name === 'cumulative') return cumulative(period, { every });
  return session(duration(Math.ceil(sizeMs / 8) * 2 + 1));
}
