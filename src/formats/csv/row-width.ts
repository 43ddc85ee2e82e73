/** Some programs end each row with a separator and not the header, and others do the opposite. */
import type { CsvLayout } from './header.js';
import { CsvScanner } from './scanner.js';

/** One row alone may as well hold a separator that lacks its quotes. */
const AGREEING_ROWS = 2;

export interface FirstRows {
  /** Whole lines. */
  readonly bytes: Buffer;
  readonly hasMore: boolean;
  /** Whether the header's last cell has no name. */
  readonly endsUnnamed: boolean;
}

/** Undefined asks for more bytes. */
export function fittedToRows(layout: CsvLayout, { bytes, hasMore, endsUnnamed }: FirstRows): CsvLayout | undefined {
  const scanner = new CsvScanner(bytes, layout);
  let areWider = true;
  let areNarrower = endsUnnamed;
  let count = 0;
  while (count < AGREEING_ROWS && (areWider || areNarrower)) {
    scanner.scanRecord();
    const isWhole = scanner.recordEnd < bytes.length;
    if (!isWhole && hasMore) return undefined;
    if (!scanner.isBlankRecord()) {
      count++;
      areWider &&= scanner.cellCount === layout.cellCount + 1 && scanner.endsInSeparator();
      areNarrower &&= scanner.cellCount === layout.cellCount - 1;
    }
    if (!isWhole) break;
  }
  if (count === 0) return layout;
  return areNarrower ? { ...layout, cellCount: layout.cellCount - 1 } : { ...layout, hasTrailingSeparator: areWider };
}
