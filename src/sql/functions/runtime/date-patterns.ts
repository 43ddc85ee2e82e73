/** Java's patterns for dates and times, such as `yyyy-MM-dd HH:mm:ss`, with the names and weeks of the United States. */
import { MillraceError, show } from '../../../base/errors.js';
import { generate, quote } from '../../../base/generate.js';
import {
  DAY_MS,
  dayOf,
  dayOfWeek,
  dayOfYear,
  floorMod,
  hourOf,
  isoDayOfWeek,
  minuteOf,
  monthOf,
  quarterOf,
  secondOf,
  yearOf,
} from './calendar.js';
import { fractionText, padded } from './time-text.js';

/** Flink gives some functions' patterns to DateTimeFormatter, and others' to the older SimpleDateFormat. */
export type Dialect = 'DateTimeFormatter' | 'SimpleDateFormat';

/** A run of one letter. */
export interface Field {
  readonly letter: string;
  readonly width: number;
}

export const MONTHS = 'January February March April May June July August September October November December'.split(
  ' ',
);
export const WEEKDAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');

/** The brackets of an optional section are fields too. */
export function partsOf(pattern: string, dialect: Dialect): (Field | string)[] {
  return Array.from(pattern.matchAll(/([a-zA-Z])\1*|'((?:[^']|'')*)'|./gs), ([whole, letter, quoted]) => {
    if (whole === "'") throw new MillraceError(`The pattern ${show(pattern)} has a quote that is not closed.`);
    if (letter !== undefined || (dialect === 'DateTimeFormatter' && '[]'.includes(whole)))
      return { letter: whole[0]!, width: whole.length };
    return quoted === undefined ? whole : quoted === '' ? "'" : quoted.replaceAll("''", "'");
  });
}

export function refuseLetter(letter: string, pattern: string): never {
  throw new MillraceError(
    `The letter ${letter} in the pattern ${show(pattern)} is not supported. Put plain text in quotes, as in 'yyyy-MM-dd''T''HH:mm'.`,
  );
}

export type Formatter = (wallMs: number, offsetMs: number) => string;

/** A week begins on Sunday, and belongs to the year of its Saturday. */
const saturdayOf = (timeMs: number): number => timeMs + (7 - dayOfWeek(timeMs)) * DAY_MS;

const NUMBERS: Readonly<Record<string, (timeMs: number) => number>> = {
  y: yearOf,
  u: yearOf,
  Y: (timeMs) => yearOf(saturdayOf(timeMs)),
  Q: quarterOf,
  q: quarterOf,
  M: monthOf,
  L: monthOf,
  w: (timeMs) => Math.ceil(dayOfYear(saturdayOf(timeMs)) / 7),
  W: (timeMs) => Math.ceil((dayOf(timeMs) + 7 - dayOfWeek(timeMs)) / 7),
  F: (timeMs) => Math.ceil(dayOf(timeMs) / 7),
  d: dayOf,
  D: dayOfYear,
  e: dayOfWeek,
  c: dayOfWeek,
  H: hourOf,
  k: (timeMs) => hourOf(timeMs) || 24,
  K: (timeMs) => hourOf(timeMs) % 12,
  h: (timeMs) => hourOf(timeMs) % 12 || 12,
  m: minuteOf,
  s: secondOf,
  A: (timeMs) => floorMod(timeMs, DAY_MS),
  n: (timeMs) => floorMod(timeMs, 1000) * 1e6,
};

function offsetWriter({ letter, width }: Field, dialect: Dialect): Formatter {
  const isModern = dialect === 'DateTimeFormatter';
  const hasColon = letter === 'Z' ? isModern && width === 5 : width === 3 || width === 5;
  return (_, offsetMs) => {
    if (offsetMs === 0 && (letter === 'X' || (letter === 'Z' && hasColon))) return 'Z';
    const [hours, minutes] = [hourOf, minuteOf].map((part) => padded(part(Math.abs(offsetMs)), 2));
    const isShort = letter !== 'Z' && width === 1 && (minutes === '00' || !isModern);
    return `${offsetMs < 0 ? '-' : '+'}${hours}${isShort ? '' : `${hasColon ? ':' : ''}${minutes}`}`;
  };
}

function writerOf(field: Field, dialect: Dialect): Formatter | undefined {
  const { letter, width } = field;
  const isModern = dialect === 'DateTimeFormatter';
  const named = (names: readonly string[], numberOf: (timeMs: number) => number): Formatter => {
    const shown = names.map((name) => (width <= 3 ? name.slice(0, 3) : width === 5 && isModern ? name[0]! : name));
    return (timeMs) => shown[numberOf(timeMs) - 1]!;
  };
  if ('[]'.includes(letter)) return () => '';
  if ('XxZ'.includes(letter)) return offsetWriter(field, dialect);
  if (letter === 'a') return (timeMs) => (hourOf(timeMs) < 12 ? 'AM' : 'PM');
  if (letter === 'G') return () => (width === 4 && isModern ? 'Anno Domini' : 'AD');
  if (letter === 'S')
    return (timeMs) => (isModern ? fractionText(timeMs, width) : padded(floorMod(timeMs, 1000), width));
  if (letter === 'E' || ('ec'.includes(letter) && width >= 3)) return named(WEEKDAYS, dayOfWeek);
  if ('ML'.includes(letter) && width >= 3) return named(MONTHS, monthOf);
  if ('Qq'.includes(letter) && width >= 3)
    return named(
      width === 4
        ? ['1st', '2nd', '3rd', '4th'].map((nth) => `${nth} quarter`)
        : width === 3
          ? ['Q1', 'Q2', 'Q3', 'Q4']
          : [...'1234'],
      quarterOf,
    );
  const numberOf = letter === 'u' && !isModern ? isoDayOfWeek : NUMBERS[letter];
  if (numberOf === undefined) return undefined;
  return 'yuY'.includes(letter) && width === 2
    ? (timeMs) => padded(floorMod(numberOf(timeMs), 100), 2)
    : (timeMs) => padded(numberOf(timeMs), width);
}

/** The fields that stay the same for a minute or longer. */
const COARSE = /^[^sSAn]$/;

export function formatterOf(pattern: string, dialect: Dialect): Formatter {
  const parts = partsOf(pattern, dialect);
  const writers: Record<string, Formatter> = {};
  const terms = parts.map((part, i) => {
    if (typeof part === 'string') return quote(part);
    writers[`write${i}`] = writerOf(part, dialect) ?? refuseLetter(part.letter, pattern);
    return `write${i}(wallMs, offsetMs)`;
  });
  const format = generate<Formatter>(writers, `return (wallMs, offsetMs) => ${['""', ...terms].join(' + ')};`);
  // Rows come roughly in the order of time, so the next one usually has the same text.
  const letters = parts.flatMap((part) => (typeof part === 'string' ? [] : [part.letter]));
  const stepMs = letters.every((letter) => COARSE.test(letter))
    ? 60_000
    : letters.some((letter) => 'SAn'.includes(letter))
      ? 1
      : 1000;
  let [lastStep, lastOffsetMs, text] = [Number.NaN, 0, ''];
  return (wallMs, offsetMs) => {
    const step = Math.floor(wallMs / stepMs);
    if (step !== lastStep || offsetMs !== lastOffsetMs) {
      text = format(wallMs, offsetMs);
      lastStep = step;
      lastOffsetMs = offsetMs;
    }
    return text;
  };
}
