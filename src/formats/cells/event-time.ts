/** Reads a record's event time, which a job may give as milliseconds, as a `Date` or as text. */
import { synchronous } from '../../base/callback.js';
import { placed, show } from '../../base/errors.js';
import { BadCell } from './bad-cell.js';
import { IsoTimes, parseTimeText, type TimeStyle } from './time-text.js';
import { zoneNamed } from './zone.js';

type TimeOf = (record: unknown) => unknown;

/** Text without an offset is UTC, so that every host gives one result. */
const IN_UTC: TimeStyle = { zone: zoneNamed(undefined), dateOrder: undefined };
const isoTimes = new IsoTimes(IN_UTC.zone);

/** Milliseconds since 1970, or NaN. A function that throws is called once more, since its fault may pass. */
export function eventTimeIn(record: unknown, timeOf: TimeOf): number {
  let value: unknown;
  try {
    value = timeOf(record);
  } catch {
    try {
      value = timeOf(record);
    } catch {
      return Number.NaN;
    }
  }
  return typeof value === 'number' ? value : timeOfOther(value);
}

/** `of` is the option `time`. */
export function timeSubject(of: unknown): string {
  return typeof of === 'string' ? `The time field ${show(of)}` : "The record's time";
}

/** Says why the record has no time. `subject` starts the sentence. */
export function timeProblemIn(record: unknown, timeOf: TimeOf, subject: string): string {
  let value: unknown;
  try {
    value = timeOf(record);
  } catch (error) {
    return `The \`time\` function threw: ${placed(error, {}).problem}`;
  }
  const parsed = typeof value === 'string' ? parseAnySpelling(value) : undefined;
  if (parsed instanceof BadCell) {
    const where = "Such types and options apply to a source's declared columns.";
    return `${subject} is ${show(value)}, which ${parsed.problem} ${where}`;
  }
  const fix =
    typeof value === 'bigint'
      ? "Declare its column as 'time:ms', 'time:us' or 'time:ns', or give `time` a function that converts it."
      : 'Check the `time` option, or mend the record.';
  return `${subject} is ${show(value)}, not a number of milliseconds since 1970, nor a date as text. ${fix}`;
}

function timeOfOther(value: unknown): number {
  synchronous(value);
  if (typeof value !== 'string') return value instanceof Date ? value.getTime() : Number.NaN;
  const isoMs = isoTimes.ofText(value);
  if (!Number.isNaN(isoMs)) return isoMs;
  const parsed = parseAnySpelling(value);
  return parsed instanceof BadCell ? Number.NaN : parsed;
}

function parseAnySpelling(text: string): number | BadCell {
  try {
    return parseTimeText(text.trim(), IN_UTC);
  } catch (error) {
    if (error instanceof BadCell) return error;
    throw error;
  }
}
