/** Decimals, dates and timestamps as text. A parser returns undefined for what its type cannot hold exactly. */
import { type Integer, integerOf, joinTicks, splitTicks } from './cells.js';

const DAY_MS = 86_400_000;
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

export function parseDate(text: string): number | undefined {
  const day = Date.parse(`${text}T00:00:00Z`) / DAY_MS;
  return Number.isInteger(day) && dateText(day) === text ? day : undefined;
}

/** ISO 8601 without a zone, with no fraction or one of 3, 6 or 9 digits. */
export function timestampText(ticks: Integer, precision: number): string {
  const [ms, nanos] = splitTicks(ticks, precision);
  const text = new Date(ms).toISOString().slice(0, -1) + String(nanos).padStart(6, '0');
  return text.replace(/(?:000){1,3}$/, '').replace(/\.$/, '');
}

export function parseTimestamp(text: string, precision: number): Integer | undefined {
  const [, date = '', hour = 0, minute = 0, second = 0, fraction = '', sign, zoneHours = 0, zoneMinutes = 0] =
    /^([+-]?\d{4,6}-\d\d-\d\d)(?:[T ]([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.(\d{1,9}))?)?(?:Z|([+-])(\d\d):?(\d\d)?)?)?$/.exec(
      text,
    ) ?? [];
  const day = parseDate(date);
  if (day === undefined || /[1-9]/.test(fraction.slice(precision))) return undefined;
  const zone = (sign === '-' ? -1 : 1) * (Number(zoneHours) * 60 + Number(zoneMinutes));
  const nanos = Number(fraction.padEnd(9, '0'));
  const seconds = (Number(hour) * 60 + Number(minute) - zone) * 60 + Number(second);
  return joinTicks(day * DAY_MS + seconds * 1000 + Math.floor(nanos / 1e6), nanos % 1e6, precision);
}

/** The shortest number that rounds to the same 32 bits: 0.1, and not 0.10000000149011612. */
export function shortestFloat(value: number): number {
  for (let digits = 1; digits < 9; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return value === 0 ? value : short;
  }
  return Number(value.toPrecision(9));
}
