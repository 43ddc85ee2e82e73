/** Decimals, dates and timestamps as text. A parser returns undefined for what its type cannot hold exactly. */
import { parseIsoText } from '../cells/iso-text.js';
import { type Integer, integerOf, joinTicks, splitTicks } from './cells.js';

const DAY_MS = 86_400_000;
const MINUTE_MS = 60_000;
const MAX_DECIMAL_CHARACTERS = 200;

export function decimalText(unscaled: Integer, scale: number): string {
  const digits = String(unscaled < 0 ? -unscaled : unscaled).padStart(scale + 1, '0');
  return `${unscaled < 0 ? '-' : ''}${scale === 0 ? digits : `${digits.slice(0, -scale)}.${digits.slice(-scale)}`}`;
}

export function parseDecimal(text: string, scale: number): Integer | undefined {
  const [, sign, whole, fraction = ''] =
    (text.length < MAX_DECIMAL_CHARACTERS && /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?$/.exec(text)) || [];
  if (whole === undefined || /[1-9]/.test(fraction.slice(scale))) return undefined;
  return integerOf(BigInt(`${sign}0${whole}${fraction.slice(0, scale).padEnd(scale, '0')}`));
}

export function dateText(day: number): string {
  return new Date(day * DAY_MS).toISOString().split('T')[0]!;
}

/** ISO 8601 without a zone, with no fraction or one of 3, 6 or 9 digits. */
export function timestampText(ticks: Integer, precision: number): string {
  const [ms, nanos] = splitTicks(ticks, precision);
  const text = new Date(ms).toISOString().slice(0, -1) + String(nanos).padStart(6, '0');
  return text.replace(/(?:000){1,3}$/, '').replace(/\.$/, '');
}

export function parseTimestamp(text: string, precision: number): Integer | undefined {
  const parsed = parseIsoText(text);
  if (parsed === undefined || /[1-9]/.test(parsed.fraction.slice(precision))) return undefined;
  const nanos = Number(parsed.fraction.padEnd(9, '0'));
  return joinTicks(parsed.secondMs + Math.floor(nanos / 1e6), nanos % 1e6, precision);
}

/** `toISOString` costs more than the rest of a row, so the result asks it once for each run of times in one minute. */
export function instantSpeller(): (timeMs: number) => string {
  let minuteMs = Number.NaN;
  let start = '';
  return (timeMs) => {
    if (!(timeMs >= minuteMs && timeMs < minuteMs + MINUTE_MS)) {
      minuteMs = Math.floor(timeMs / MINUTE_MS) * MINUTE_MS;
      start = new Date(timeMs).toISOString().slice(0, -'00.000Z'.length);
    }
    const digits = String(100_000 + (timeMs - minuteMs));
    return `${start}${digits.slice(1, 3)}.${digits.slice(3)}Z`;
  };
}

/** The shortest number that rounds to the same 32 bits: 0.1, and not 0.10000000149011612. */
export function shortestFloat(value: number): number {
  for (let digits = 1; digits < 9; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return value === 0 ? value : short;
  }
  return Number(value.toPrecision(9));
}
