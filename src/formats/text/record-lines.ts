/** The line on which each record of a block starts. Most follow the record before, so it keeps only the others. */
export class RecordLines {
  /** From each of these records on, a record's line is its index plus the shift at the same place. */
  private readonly firsts: number[] = [];
  private readonly shifts: number[] = [];
  private shift = -1;

  constructor(private readonly file: string) {}

  /** Says that this record starts on that line, and each later one on the next. Indexes never go back. */
  add(index: number, line: number): void {
    if (line - index === this.shift && index > 0) return;
    this.shift = line - index;
    this.firsts.push(index);
    this.shifts.push(this.shift);
  }

  /** It does not keep the block alive. */
  readonly locate = (index: number): string => {
    const { firsts } = this;
    let low = 0;
    for (let high = firsts.length; high - low > 1; ) {
      const middle = (low + high) >> 1;
      if (firsts[middle]! <= index) low = middle;
      else high = middle;
    }
    return `${this.file}:${index + this.shifts[low]!}`;
  };
}
