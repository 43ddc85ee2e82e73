/** Thrown when a cell is not of its column's type. It is no Error, as a stack trace costs more than many rows. */
export class BadCell {
  /** @param problem Continues "The column 'x' holds 'y', which …", and ends with the fix. */
  constructor(readonly problem: string) {}
}
