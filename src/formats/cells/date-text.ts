/** Dates and timestamps that stay text. Each is read in any spelling of a time, and given in that of ISO 8601. */
import { dateText } from '../parquet/spelling.js';
import { BadCell } from './bad-cell.js';
import { midnightMs, parseTimeText, parseWallTime, type TimeStyle } from './time-text.js';

const DAY_MS = 86_400_000;

/** The midnight in UTC of the day that is written, whatever its offset: in UTC it may be another. */
export function parseDateMs(text: string, { dateOrder }: TimeStyle): number {
  const isoMs = isoDateMs(text);
  const wallMs = Number.isNaN(isoMs) ? parseWallTime(text, dateOrder).wallMs : isoMs;
  if (wallMs % DAY_MS !== 0) throw new BadCell('has a time of day, and the column holds dates.');
  return wallMs;
}

export function parseDateText(text: string, style: TimeStyle): string {
  return Number.isNaN(isoDateMs(text)) ? dateText(parseDateMs(text, style) / DAY_MS) : text;
}

function isoDateMs(text: string): number {
  const [, year, month, day] = /^(\d{4})-(\d\d)-(\d\d)$/.exec(text) ?? [];
  return midnightMs(Number(year), Number(month), Number(day));
}

/** Keeps the digits that are finer than a millisecond. */
export function parseTimestampText(text: string, style: TimeStyle): string {
  const belowMs = /(?::\d\d|t\d{6})[.,]\d{3}(\d+)/i.exec(text)?.[1] ?? '';
  return new Date(parseTimeText(text, style)).toISOString().slice(0, -1) + belowMs;
}
