/** Dates and times as text. `Date.parse` is of no use: it guesses, rolls 30 February over and reads the host's zone. */
import { MAX_TIME_MS } from '../../base/duration.js';
import { BadCell, checkShort } from './bad-cell.js';
import type { Zone } from './zone.js';

export type DateOrder = 'dmy' | 'mdy';

export interface TimeStyle {
  readonly zone: Zone;
  readonly dateOrder: DateOrder | undefined;
}

const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const DAYS_IN_MONTH = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
const DAYS_BEFORE_MONTH = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334];
const DAYS_BEFORE_1970 = 719_162;

/** Room for nanoseconds and an offset. */
const isoBytes = new Uint8Array(40);

const WEEKDAY = /^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? /;
const COMPACT = /^(\d{4})(\d\d)(\d\d)t(\d\d)(\d\d)(\d\d)/;
/** As `date` and `asctime` print it, with the year after the clock. */
const YEAR_LAST = /^([a-z]{3} \d\d?) (\d\d:\d\d:\d\d(?: [ap]m)?)( [a-z]{2,5}| [+-]\d{4})? (\d{4})$/;
const CJK_DATE = /^(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일] ?/;
const DATES = [
  /^(?<expandedYear>0000|[+-]\d{6})-(?<month>\d\d)-(?<day>\d\d)(?!\d)/,
  /^(?<year>\d{4})[-/.](?<month>\d\d?|[a-z]{3,9})[-/.](?<day>\d\d?)(?!\d)/,
  /^(?<first>\d\d?)[-/.](?<second>\d\d?)[-/.](?<year>\d{4}|\d\d)(?![\d:])/,
  /^(?<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?<month>[a-z]{3,9})\.?,?[-/ ]?(?<year>\d{4}|\d\d(?!:))(?!\d)/,
  /^(?<month>[a-z]{3,9})\.?[-/ ](?<day>\d\d?)(?:st|nd|rd|th)?,?[-/ ](?<year>\d{4})(?!\d)/,
];
const CLOCK = /^(?:t|:|,? (?:at )?)(\d\d?)(?::(\d\d)(?::(\d\d)(?:[.,](\d+))?)?|(?= ?[ap]))(?: ?([ap])\.?m\.?)?/;
const OFFSET = /^ ?(?:z|utc|gmt|(?:utc|gmt)?([+-])(\d\d?)(?::?(\d\d))?(?: utc|\[[\w/+-]+\]| \([a-z ]+\))?)$/;

/** Any spelling, in epoch milliseconds. Digits finer than a millisecond are dropped. */
export function parseTimeText(cellText: string, { zone, dateOrder }: TimeStyle): number {
  const { wallMs, offsetMs } = parseWallTime(cellText, dateOrder);
  return checkedTime(offsetMs === undefined ? zone(wallMs) : wallMs - offsetMs);
}

/** The date and clock as they are written, taken as UTC, and the offset if one follows them. */
export function parseWallTime(
  cellText: string,
  dateOrder: DateOrder | undefined,
): { wallMs: number; offsetMs: number | undefined } {
  checkShort(cellText);
  if (/^[+-]?\d+([.,]\d+)?(e[+-]?\d+)?$/i.test(cellText)) {
    const otherwise = "If it is a spreadsheet's count of days, or a date without dashes, write it as 2026-01-31.";
    throw new BadCell(
      `is a bare number. If it counts from 1970, read it as 'time:s', 'time:ms', 'time:us' or 'time:ns'. ${otherwise}`,
    );
  }
  const text = cellText
    .toLowerCase()
    .replace(/\s+/g, ' ')
    .replace(WEEKDAY, '')
    .replace(COMPACT, '$1-$2-$3t$4:$5:$6')
    .replace(YEAR_LAST, '$1 $4 $2$3')
    .replace(CJK_DATE, '$1-$2-$3 ')
    .trimEnd();
  const date = DATES.map((pattern) => pattern.exec(text)).find((match) => match !== null);
  if (!date) throw notTime();
  const dateMs = readDateMs(date.groups!, dateOrder);
  const clock = CLOCK.exec(text.slice(date[0].length));
  const wallMs = checkedTime(dateMs + (clock ? readClockMs(clock) : 0));

  const rest = text.slice(date[0].length + (clock?.[0].length ?? 0));
  if (rest === '') return { wallMs, offsetMs: undefined };
  const offset = clock && OFFSET.exec(rest);
  if (clock && !offset && /^ [a-z]{2,5}$/.test(rest)) {
    throw new BadCell('names its zone by an abbreviation, and those are ambiguous. Write an offset such as +01:00.');
  }
  const offsetMs = offset ? timeOfDayMs(Number(offset[2] ?? 0), Number(offset[3] ?? 0), 0) : Number.NaN;
  if (Number.isNaN(offsetMs)) throw notTime();
  return { wallMs, offsetMs: offset?.[1] === '-' ? -offsetMs : offsetMs };
}

/** A time of day by itself, in milliseconds since midnight. */
export function parseClockText(cellText: string): number {
  checkShort(cellText);
  const text = `t${cellText.toLowerCase()}`;
  const clock = CLOCK.exec(text);
  const timeMs = clock?.[0] === text ? readClockMs(clock) : Number.NaN;
  if (Number.isNaN(timeMs)) throw new BadCell('is not a time of day. Write it as 08:30:00.');
  return timeMs;
}

function checkedTime(timeMs: number): number {
  if (Math.abs(timeMs) <= MAX_TIME_MS) return timeMs;
  throw new BadCell('is a date or a time that does not exist. Mend the cell.');
}

function readDateMs(parts: Record<string, string | undefined>, dateOrder: DateOrder | undefined): number {
  let { day, month } = parts;
  if (parts.expandedYear !== undefined) return dayNumberOf(+parts.expandedYear, +month!, +day!) * 86_400_000;
  if (parts.first !== undefined) {
    // 25/12 could be read without the option, but then a job would run until the first of the next month.
    if (dateOrder === undefined) {
      throw new BadCell("may start with the day or the month. Set the option dateOrder: 'dmy' or dateOrder: 'mdy'.");
    }
    [day, month] = dateOrder === 'dmy' ? [parts.first, parts.second] : [parts.second, parts.first];
  }
  const monthNumber = /^\d/.test(month!) ? Number(month) : MONTHS.findIndex((name) => name.startsWith(month!)) + 1;
  if (monthNumber === 0 && !/^\d/.test(month!)) throw notTime();
  const year = Number(parts.year);
  // Two digits are read as POSIX reads them.
  const century = parts.year!.length === 4 ? 0 : year < 69 ? 2000 : 1900;
  return midnightMs(century + year, monthNumber, Number(day));
}

function readClockMs([, hourText, minute = '0', second = '0', fraction = '', half]: RegExpExecArray): number {
  let hour = Number(hourText);
  if (half !== undefined) hour = hour > 12 ? Number.NaN : (hour % 12) + (half === 'p' ? 12 : 0);
  return timeOfDayMs(hour, Number(minute), Number(second)) + Number(fraction.padEnd(3, '0').slice(0, 3));
}

function notTime(): BadCell {
  const fix = "Write it as 2026-01-31T08:30:00Z, or read the column as 'string' and convert it in a map().";
  return new BadCell(`is not a date and time. ${fix}`);
}

/**
 * Reads the usual spelling, `2026-01-31T08:30:00` with an optional fraction and `Z` or `+01:00`, from bytes without
 * making a string. NaN leaves everything else, and every fault, to `parseTimeText`.
 */
export class IsoTimes {
  /** Where the time that was last read ends. */
  end = 0;
  private readonly view: DataView;
  /** The last time's first sixteen bytes, and the minute that they spell. Most times share it with the one before. */
  private readonly minuteWords = new Int32Array(4);
  private minuteMs = Number.NaN;

  /** Without `bytes`, it is for `ofText` alone. */
  constructor(
    private readonly zone: Zone,
    private readonly bytes: Uint8Array = isoBytes,
  ) {
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  /** The time that starts at `start`, and may be followed by other text. It reads no byte from `limit` on. */
  read(start: number, limit: number): number {
    const { bytes, view, minuteWords: words } = this;
    if (limit - start < 19 || bytes[start + 16] !== 0x3a) return Number.NaN;
    const isSameMinute =
      view.getInt32(start + 12, true) === words[3] &&
      view.getInt32(start + 8, true) === words[2] &&
      view.getInt32(start + 4, true) === words[1] &&
      view.getInt32(start, true) === words[0];
    if (!isSameMinute) this.readMinute(start);
    const second = twoDigits(bytes, start + 17);
    if (second < 0 || second > 59) return Number.NaN;
    let at = start + 19;
    let fractionMs = 0;
    if (at + 1 < limit && bytes[at] === 0x2e && isDigit(bytes[at + 1]!)) {
      at++;
      for (let unitMs = 100; at < limit && isDigit(bytes[at]!); at++, unitMs = (unitMs / 10) | 0) {
        fractionMs += (bytes[at]! - 0x30) * unitMs;
      }
    }
    const wallMs = this.minuteMs + (second * 1000 + fractionMs);
    const next = at < limit ? bytes[at]! : 0;
    this.end = next === 0x5a ? at + 1 : at;
    if (next === 0x5a || Number.isNaN(wallMs)) return wallMs;
    return next === 0x2b || next === 0x2d ? wallMs - this.offsetMs(at, limit) : this.zone(wallMs);
  }

  /** As `read`, for a time that ends at `end`. */
  whole(start: number, end: number): number {
    const timeMs = this.read(start, end);
    return this.end === end ? timeMs : Number.NaN;
  }

  ofText(text: string): number {
    if (text.length > isoBytes.length) return Number.NaN;
    for (let at = 0; at < text.length; at++) isoBytes[at] = Math.min(text.charCodeAt(at), 0xff);
    return this.whole(0, text.length);
  }

  private readMinute(start: number): void {
    const { bytes } = this;
    for (let word = 0; word < 4; word++) this.minuteWords[word] = this.view.getInt32(start + 4 * word, true);
    const century = twoDigits(bytes, start);
    const year = twoDigits(bytes, start + 2);
    const hour = twoDigits(bytes, start + 11);
    const minute = twoDigits(bytes, start + 14);
    const isSound =
      (century | year | hour | minute) >= 0 &&
      bytes[start + 4] === 0x2d &&
      bytes[start + 7] === 0x2d &&
      (bytes[start + 10] === 0x54 || bytes[start + 10] === 0x20) &&
      bytes[start + 13] === 0x3a;
    const dateMs = midnightMs(century * 100 + year, twoDigits(bytes, start + 5), twoDigits(bytes, start + 8));
    this.minuteMs = isSound ? dateMs + timeOfDayMs(hour, minute, 0) : Number.NaN;
  }

  private offsetMs(at: number, limit: number): number {
    const { bytes } = this;
    if (at + 6 > limit || bytes[at + 3] !== 0x3a) return Number.NaN;
    const hours = twoDigits(bytes, at + 1);
    const minutes = twoDigits(bytes, at + 4);
    this.end = at + 6;
    return (hours | minutes) < 0 ? Number.NaN : timeOfDayMs(hours, minutes, 0) * (bytes[at] === 0x2b ? 1 : -1);
  }
}

function isDigit(byte: number): boolean {
  return byte >= 0x30 && byte <= 0x39;
}

/** Negative for other bytes, so that the arithmetic stays in integers. */
function twoDigits(bytes: Uint8Array, at: number): number {
  const tens = bytes[at]! ^ 0x30;
  const ones = bytes[at + 1]! ^ 0x30;
  return (tens * 10 + ones) | (((9 - tens) | (9 - ones)) >> 31);
}

/** NaN if there is no such day in the years 1 to 9999. */
export function midnightMs(year: number, month: number, day: number): number {
  return year >= 1 && year <= 9999 ? dayNumberOf(year, month, day) * 86_400_000 : Number.NaN;
}

/** Days since 1970 in the Gregorian calendar, or NaN if there is no such day. */
export function dayNumberOf(year: number, month: number, day: number): number {
  if (!(month >= 1 && month <= 12)) return Number.NaN;
  const leapDays = year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0) ? 1 : 0;
  if (!(day >= 1 && day <= DAYS_IN_MONTH[month - 1]! + (month === 2 ? leapDays : 0))) return Number.NaN;
  const years = year - 1;
  const daysBeforeYear = years * 365 + (years >> 2) - Math.floor(years / 100) + Math.floor(years / 400);
  const dayOfYear = DAYS_BEFORE_MONTH[month - 1]! + (month > 2 ? leapDays : 0) + day - 1;
  return daysBeforeYear + dayOfYear - DAYS_BEFORE_1970;
}

/** NaN if no clock shows this. */
export function timeOfDayMs(hour: number, minute: number, second: number): number {
  return hour < 24 && minute < 60 && second < 60 ? ((hour * 60 + minute) * 60 + second) * 1000 : Number.NaN;
}
