/** Dates and timestamps as text, in CSV and JSON alike, by the rules of `csv()`. */

import type { CsvOptions } from '../../../connectors/files/csv.js';
import { baseTypeOf } from '../../../connectors/paimon/columns.js';
import { parseDateText, parseTimestampText } from '../../../formats/cells/date-text.js';
import { parseTimeText } from '../../../formats/cells/time-text.js';
import { zoneNamed } from '../../../formats/cells/zone.js';
import type { Member } from '../../../formats/parquet/nesting.js';

/** For a column of dates or timestamps. The reader throws `BadCell`. */
export function timeReaderOf(column: Member, { zone, dateOrder }: CsvOptions): (text: string) => string | number {
  const { type } = column;
  const isInstant = type.kind === 'timestamp' && (type.isZoned || baseTypeOf(column) === 'time');
  // A column without a zone holds what the clock on the wall showed.
  const style = { zone: zoneNamed(isInstant ? zone : undefined), dateOrder };
  const read =
    type.kind === 'date' ? parseDateText : baseTypeOf(column) === 'time' ? parseTimeText : parseTimestampText;
  return (text) => read(text, style);
}
