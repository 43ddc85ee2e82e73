/** Times are written in UTC, so that no setting of the server or of this machine changes what they mean. */
import type { Kind } from './kinds.js';

const FIRST_MS = Date.parse('0001-01-01T00:00:00Z');
const LAST_MS = Date.parse('9999-12-31T23:59:59.999Z');
const ISO = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?:(:\d\d)(?:\.(\d{1,9}))?)?(Z|[+-]\d\d:\d\d)?)?$/;
const MIDNIGHT = 'T00:00:00.000Z';
const MINUTE_MS = 60_000;

/** `toISOString` costs more than the rest of a row, and neighbouring records are mostly of one minute. */
const latest = { minute: Number.NaN, text: '' };

function ofMs(ms: number): string | undefined {
  if (!(ms >= FIRST_MS && ms <= LAST_MS)) return undefined;
  const minute = Math.floor(ms / MINUTE_MS);
  if (minute !== latest.minute) {
    latest.minute = minute;
    latest.text = new Date(ms).toISOString().slice(0, -'00.000Z'.length);
  }
  const digits = String(100_000 + ms - minute * MINUTE_MS);
  return `${latest.text}${digits.slice(1, 3)}.${digits.slice(3)}Z`;
}

function ofText(text: string): string | undefined {
  const [, day, minute = '00:00', second = ':00', fraction = '', zone = 'Z'] = ISO.exec(text) ?? [];
  // `Date` takes the 30th of February for a day in March.
  if (day === undefined || ofMs(Date.parse(day)) !== day + MIDNIGHT) return undefined;
  const whole = ofMs(Date.parse(`${day}T${minute}${second}${zone}`));
  return whole && `${whole.slice(0, -4)}${fraction.replace(/0+$/, '').padEnd(3, '0')}Z`;
}

export const TIMESTAMP: Kind = {
  takes: 'whole epoch milliseconds, a Date or ISO 8601 text, in the years 1 to 9999',
  spell(value) {
    if (typeof value === 'string') return ofText(value);
    const ms = value instanceof Date ? value.getTime() : value;
    return Number.isInteger(ms) ? ofMs(ms as number) : undefined;
  },
};

/** Whether a cell of `TIMESTAMP` has more digits after the second than a column keeps. */
export function hasMoreDigitsThan(precision: number): (cell: string) => boolean {
  const start = '0000-00-00T00:00:00.'.length + precision;
  return (cell) => /[1-9]/.test(cell.slice(start));
}

/** The day of any other instant depends on a zone, which only the job knows. */
export const DATE: Kind = {
  takes: "text such as '2026-01-31', or a midnight in UTC as epoch milliseconds or a Date",
  spell(value) {
    const instant = TIMESTAMP.spell(value);
    return instant?.endsWith(MIDNIGHT) ? instant.slice(0, -MIDNIGHT.length) : undefined;
  },
};
