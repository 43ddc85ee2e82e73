/** Times are written in UTC, so that no setting of the server or of this machine changes what they mean. */
import { parseIsoText } from '../../formats/cells/iso-text.js';
import { midnightMs } from '../../formats/cells/time-text.js';
import { instantSpeller } from '../../formats/parquet/spelling.js';
import type { Kind } from './kinds.js';

const FIRST_MS = midnightMs(1, 1, 1);
const LAST_MS = Date.UTC(10_000, 0) - 1;
const MIDNIGHT = 'T00:00:00.000Z';

const spellInstant = instantSpeller();

function ofMs(ms: number): string | undefined {
  return ms >= FIRST_MS && ms <= LAST_MS ? spellInstant(ms) : undefined;
}

function ofText(text: string): string | undefined {
  const { secondMs = Number.NaN, fraction = '' } = parseIsoText(text) ?? {};
  const whole = ofMs(secondMs);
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
