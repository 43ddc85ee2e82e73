/** Decimal columns. A value is text with a point and exactly the column's number of decimals, such as `'12.50'`. */

import { type Integer, parseType, rangeCheckOf } from '../parquet/cells.js';
import { createdAs } from '../parquet/converters.js';
import { decimalText, parseDecimal } from '../parquet/spelling.js';
import { BadCell } from './bad-cell.js';
import { EXACT_DIGITS, POWERS_OF_TEN } from './exact-digits.js';

export class DecimalColumn {
  private readonly fits: (units: Integer) => boolean;
  /** NaN if a double cannot hold that power of ten for every cell. */
  private readonly unitsPerOne: number;
  private readonly plainLimit: number;

  private constructor(
    private readonly precision: number,
    readonly scale: number,
  ) {
    this.fits = rangeCheckOf({ kind: 'decimal', precision, scale });
    this.unitsPerOne = POWERS_OF_TEN[scale] ?? Number.NaN;
    this.plainLimit = POWERS_OF_TEN[Math.min(precision, EXACT_DIGITS)]!;
  }

  /** Returns undefined unless `declared`, which has no `?`, is a valid `decimal(precision,scale)`. */
  static of(declared: string): DecimalColumn | undefined {
    const typeName = createdAs(declared);
    const type = typeName === undefined ? undefined : parseType(typeName, '');
    return type?.kind === 'decimal' ? new DecimalColumn(type.precision, type.scale) : undefined;
  }

  /**
   * Counts a number of up to `EXACT_DIGITS` digits in units of the last decimal, or returns NaN if it does not plainly
   * fit. No two such numbers are the same double, so the comparison proves that nothing was rounded.
   */
  unitsOf(plain: number): number {
    const units = Math.round(plain * this.unitsPerOne);
    return Math.abs(units) < this.plainLimit && units / this.unitsPerOne === plain ? units : Number.NaN;
  }

  /** Takes what `parseExactText` gives, and throws `BadCell` if the column cannot hold it. */
  textOf(exact: string): string {
    const { precision, scale } = this;
    const units = parseDecimal(exact, scale);
    if (units !== undefined && this.fits(units)) return decimalText(units, scale);
    const type = `decimal(${precision},${scale})`;
    throw new BadCell(
      /[1-9]/.test(exact.split('.')[1]?.slice(scale) ?? '')
        ? `has more decimals than a ${type}, and is never rounded. Mend the cell, or declare a larger scale.`
        : `has more digits than a ${type}. Mend the cell, or declare a larger precision.`,
    );
  }
}
