/** Reads the values of flags. What only a table can judge is left to it. */
import { InvalidArgumentError } from 'commander';
import { type Duration, durationMs, MAX_TIME_MS } from '../base/duration.js';
import type { MillraceError } from '../base/errors.js';
import { parseTimeText } from '../formats/cells/time-text.js';

export type Pair = readonly [name: string, text: string];

/** Adds the value of a flag that may be repeated to those before it. */
export function collect(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, text];
}

export function collectPair(example: string): (argument: string, earlier?: readonly Pair[]) => Pair[] {
  return (argument, earlier = []) => {
    const equals = argument.indexOf('=');
    if (equals < 1) throw new InvalidArgumentError(`Write a name, = and a value, such as ${example}.`);
    return [...earlier, [argument.slice(0, equals), argument.slice(equals + 1)]];
  };
}

export function parseCount(text: string): number {
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give it a whole number, 0 or more.');
}

export function parseNames(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, ...text.split(',').map((name) => name.trim())];
}

/** In milliseconds since 1970. A shorter number is more likely a year, a date or a count of seconds. */
export function parseTime(text: string): number {
  try {
    const timeMs = /^\d{12,}$/.test(text)
      ? Number(text)
      : parseTimeText(text, { zone: (wallMs) => wallMs, dateOrder: undefined });
    if (timeMs >= 0 && timeMs <= MAX_TIME_MS) return timeMs;
  } catch {} // its advice is about the cells of a file
  throw new InvalidArgumentError('Write a time such as 2026-01-31T08:30:00Z, or milliseconds since 1970.');
}

export function parseDuration(sign: 'positive' | 'not negative'): (text: string) => Duration {
  return (text) => {
    try {
      durationMs('It', text, sign);
      return text as Duration;
    } catch (error) {
      throw new InvalidArgumentError(adviceIn(error as MillraceError));
    }
  };
}

/** Commander names the flag and its value, so only the engine's advice is wanted. */
export function adviceIn({ problem }: MillraceError): string {
  return problem.replace(/^(?:It|`\w+`) is .*?\. (?=[A-Z])/, '');
}
