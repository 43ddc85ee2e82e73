/** Dates and timestamps as text, in CSV and JSON alike, by the rules of `csv()`. */

import { ms } from '../../../base/duration.js';
import type { CsvOptions } from '../../../connectors/files/csv.js';
import type { Column } from '../../../connectors/paimon/format/schema.js';
import { BadCell } from '../../../formats/cells/bad-cell.js';
import { parseTimeText, parseWallTime, type TimeStyle } from '../../../formats/cells/time-text.js';
import { zoneNamed } from '../../../formats/cells/zone.js';
import { dateText } from '../../../formats/parquet/spelling.js';
import { baseTypeOf } from '../values.js';

const DAY_MS = ms('1d');

/** For a column of dates or timestamps. The reader throws `BadCell`. */
export function timeReaderOf(column: Column, { zone, dateOrder }: CsvOptions): (text: string) => string | number {
  const { type } = column;
  const isInstant = type.kind === 'timestamp' && (type.isZoned || baseTypeOf(column) === 'time');
  // A column without a zone holds what the clock on the wall showed.
  const style = { zone: zoneNamed(isInstant ? zone : undefined), dateOrder };
  const read = type.kind === 'date' ? dateIn : baseTypeOf(column) === 'time' ? parseTimeText : timestampIn;
  return (text) => read(text, style);
}

/** The day that is written, whatever its offset: in UTC it may be another. */
function dateIn(text: string, style: TimeStyle): string {
  if (/^\d{4}-\d\d-\d\d$/.test(text)) return text;
  const day = parseWallTime(text, style.dateOrder).wallMs / DAY_MS;
  if (!Number.isInteger(day)) throw new BadCell('has a time of day, and the column holds dates.');
  return dateText(day);
}

function timestampIn(text: string, style: TimeStyle): string {
  const belowMs = /(?::\d\d|t\d{6})[.,]\d{3}(\d+)/i.exec(text)?.[1] ?? '';
  return new Date(parseTimeText(text, style)).toISOString().slice(0, -1) + belowMs;
}
