import type { CacheBudget } from './cache-budget.js';
import type { StateTable } from './state-table.js';

/** Free rows do not count up to this share of the partition's memory. */
const SPARE_SHARE = 1 / 8;
/** The copy of a table may go beyond the worker's budget by this share of it. */
const COPY_SHARE = 1 / 8;
/** At a checkpoint, a table with less than this share of its rows in use shrinks, though its memory is not needed. */
const SPARSE = 1 / 3;
/** The tables are measured after this many steps, or after one step for each of them if that is more. */
const MEASURE_STEPS = 16;

/**
 * Gives back the memory of free pages, and of one partition's free rows. A table keeps its free rows until it is copied.
 * Some are expected, since new rows take the place of evicted ones, and the rest count against the budget.
 */
export class Shrinker {
  /** The memory of the free rows that count, when they were last measured. */
  countedBytes = 0;
  private steps = 0;

  constructor(
    private readonly tables: ReadonlySet<StateTable>,
    private readonly budget: CacheBudget,
  ) {}

  step(): void {
    if (++this.steps >= Math.max(MEASURE_STEPS, this.tables.size)) this.measure();
  }

  measure(): void {
    const { budget } = this;
    let spareBytes = 0;
    let cachedBytes = 0;
    for (const table of this.tables) {
      if (table.mayShrink) spareBytes += table.rows.spareBytes;
      cachedBytes += table.sizeBytes;
    }
    this.countedBytes = Math.max(spareBytes - Math.max(budget.fairShareBytes, cachedBytes) * SPARE_SHARE, 0);
    this.steps = 0;
    budget.pages.trim();
  }

  /** Returns the table that holds the most free rows, of those that may shrink. */
  sparsest(): StateTable | undefined {
    let sparsest: StateTable | undefined;
    for (const table of this.tables)
      if (table.mayShrink && table.rows.spareBytes > (sparsest?.rows.spareBytes ?? 0)) sparsest = table;
    return sparsest;
  }

  /** Returns false if there is no room for the table's copy, until more of it has been evicted. */
  shrink(table: StateTable): boolean {
    const { limitBytes, freeBytes } = this.budget;
    if (table.rows.sizeBytes > limitBytes * COPY_SHARE + freeBytes) return false;
    this.countedBytes = Math.max(this.countedBytes - table.rows.spareBytes, 0);
    table.shrink();
    return true;
  }

  shrinkSparse(): void {
    this.measure();
    for (const table of this.tables)
      if (table.rows.size < table.rows.end * SPARSE && table.mayShrink) this.shrink(table);
  }
}
