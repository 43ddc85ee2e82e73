/** Reads a time by one of Java's patterns. */
import { DAY_MS, daysInMonth, monthStartMs } from './calendar.js';
import { type Dialect, type Field, MONTHS, partsOf, refuseLetter, WEEKDAYS } from './date-patterns.js';
import { escapedPoint } from './java-regex.js';

export interface ParsedTime {
  readonly wallMs: number;
  /** Set if the text has an offset from UTC. */
  readonly offsetMs: number | undefined;
}

/** The letters that are read as numbers, with the range that DateTimeFormatter allows. */
const RANGES: Readonly<Record<string, readonly [number, number]>> = {
  y: [0, 9999],
  u: [0, 9999],
  M: [1, 12],
  L: [1, 12],
  d: [1, 31],
  D: [1, 366],
  H: [0, 24],
  k: [1, 24],
  K: [0, 11],
  h: [1, 12],
  m: [0, 59],
  s: [0, 59],
  S: [0, Infinity],
};

const isMonthName = ({ letter, width }: Field): boolean => 'ML'.includes(letter) && width >= 3;
const isNumber = (part: Field | string | undefined): boolean =>
  typeof part === 'object' && part.letter in RANGES && !isMonthName(part);

function sourceOf(field: Field, isStrict: boolean, isBeforeNumber: boolean): string | undefined {
  const { letter, width } = field;
  if (letter === 'a') return 'AM|PM';
  if ('XxZ'.includes(letter)) return 'Z|[+-]\\d\\d(?::?\\d\\d)?';
  if (letter === 'E' || isMonthName(field)) {
    const names = letter === 'E' ? WEEKDAYS : MONTHS;
    return [
      ...(isStrict && width < 4 ? [] : names),
      ...(isStrict && width >= 4 ? [] : names.map((name) => name.slice(0, 3))),
    ].join('|');
  }
  if (!(letter in RANGES)) return undefined;
  if (isStrict) return width === 1 && letter !== 'S' ? '\\d{1,4}' : `\\d{${width}}`;
  return isBeforeNumber ? `\\d{${width}}` : ' *\\d{1,9}';
}

function numberOf(field: Field, text: string, isStrict: boolean): number {
  const { letter, width } = field;
  if (letter === 'a') return text.toUpperCase() === 'PM' ? 12 : 0;
  if (isMonthName(field)) return MONTHS.findIndex((name) => name.toLowerCase().startsWith(text.toLowerCase())) + 1;
  if ('XxZ'.includes(letter)) {
    const digits = text.slice(1).replace(':', '');
    return (text[0] === '-' ? -60_000 : 60_000) * (Number(digits.slice(0, 2)) * 60 + Number(digits.slice(2)));
  }
  if (letter === 'S' && isStrict) return Number(text.padEnd(3, '0').slice(0, 3));
  if (!'yu'.includes(letter) || width > 2 || text.length !== 2) return Number(text);
  // SimpleDateFormat takes the century that began 80 years ago.
  return 2000 + Number(text) - (!isStrict && 2000 + Number(text) > new Date().getUTCFullYear() + 20 ? 100 : 0);
}

const SAME_AS: Readonly<Record<string, string>> = { u: 'y', L: 'M', x: 'X', Z: 'X' };

/**
 * DateTimeFormatter wants the whole text and each field in range, and moves a 31st back to a shorter month's last day.
 * SimpleDateFormat ignores what follows the pattern, and carries a field that is too large into the next.
 */
export function parserOf(pattern: string, dialect: Dialect): (text: string) => ParsedTime | undefined {
  const isStrict = dialect === 'DateTimeFormatter';
  const parts = partsOf(pattern, dialect);
  const fields: Field[] = [];
  let depth = 0;
  const sources = parts.map((part, i) => {
    if (typeof part === 'string') return [...part].map((character) => escapedPoint(character.codePointAt(0)!)).join('');
    if ('[]'.includes(part.letter)) {
      depth += part.letter === '[' ? 1 : -1;
      return depth < 0 ? refuseLetter(']', pattern) : part.letter === '[' ? '(?:' : ')?';
    }
    fields.push(part);
    return `(${sourceOf(part, isStrict, isNumber(parts[i + 1])) ?? refuseLetter(part.letter, pattern)})`;
  });
  const regex = new RegExp(`^${sources.join('')}${')?'.repeat(depth)}${isStrict ? '$' : ''}`, isStrict ? 'u' : 'iu');
  return (text) => {
    const match = regex.exec(text);
    if (match === null) return undefined;
    const read: Record<string, number> = {};
    for (const [i, field] of fields.entries()) {
      if (match[i + 1] === undefined) continue;
      const value = numberOf(field, match[i + 1]!, isStrict);
      const range = RANGES[field.letter];
      if (isStrict && range !== undefined && (value < range[0] || value > range[1])) return undefined;
      read[SAME_AS[field.letter] ?? field.letter] = value;
    }
    const { y = 1970, M = 1, d = 1, D, H, k, K, h, a = 0, m = 0, s = 0, S = 0, X } = read;
    const month = y * 12 + M - 1;
    const day = D ?? (isStrict ? Math.min(d, daysInMonth(month)) : d);
    const hour = H ?? (k === undefined ? (K ?? (h === 12 ? 0 : (h ?? 0))) + a : k % 24);
    return { wallMs: monthStartMs(month) + (day - 1) * DAY_MS + ((hour * 60 + m) * 60 + s) * 1000 + S, offsetMs: X };
  };
}
