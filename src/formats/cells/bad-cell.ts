import { show } from '../../base/errors.js';
import { grouped } from '../../base/figures.js';
import { MAX_VALUE_CHARACTERS } from '../text/limits.js';

/** Thrown when a cell is not of its column's type. It is no Error, as a stack trace costs more than many rows. */
export class BadCell {
  /** @param problem Continues "The column 'x' holds 'y', which …", and ends with the fix. */
  constructor(readonly problem: string) {}

  messageFor(column: string | undefined, text: unknown): string {
    return `The column ${show(column)} holds ${show(text)}, which ${this.problem}`;
  }
}

/** For the text of a number or a time, before any pattern is tried on it. */
export function checkShort(text: string): void {
  if (text.length <= MAX_VALUE_CHARACTERS) return;
  const limit = `the limit of ${grouped(MAX_VALUE_CHARACTERS)} characters for a number or a time`;
  throw new BadCell(`is longer than ${limit}. Mend the cell, or read the column as 'string'.`);
}
