import type { CacheBudget } from './cache-budget.js';
import type { StateTable } from './state-table.js';

/** Beyond the budget, free rows may take this share of it, and so may the copy of one table. */
const SPARE_SHARE = 1 / 6;
const COPY_SHARE = 1 / 6;
/** At a checkpoint, a table with no more than this share of its rows in use shrinks, though its memory is not needed. */
const SPARSE = 1 / 3;
/** The tables are looked at after this many steps, or after one step for each of them if that is more. */
const REVIEW_STEPS = 32;

/**
 * Gives back the memory of one partition's free rows. The budget does not count those, since new rows take their place,
 * but a table keeps them until it is copied. One that is too large to copy must be evicted until it is not. Shrinking
 * renumbers rows, so no capture may be running.
 */
export class Shrinker {
  /** The table that has to be evicted before it can shrink. */
  tooLarge: StateTable | undefined = undefined;
  private steps = 0;

  constructor(
    private readonly tables: ReadonlySet<StateTable>,
    private readonly budget: CacheBudget,
  ) {}

  step(): void {
    const { budget, tooLarge } = this;
    if (tooLarge === undefined && ++this.steps < Math.max(REVIEW_STEPS, this.tables.size)) return;
    this.steps = 0;
    this.tooLarge = undefined;
    let spareBytes = this.spareBytes;
    const limitBytes = budget.fairShareBytes * (SPARE_SHARE + budget.freeBytes / budget.limitBytes);
    if (!(spareBytes > limitBytes)) return;
    const tables = [...this.tables].filter((table) => table.mayShrink);
    for (const table of tables.sort((a, b) => b.rows.spareBytes - a.rows.spareBytes)) {
      if (spareBytes <= limitBytes / 2) return;
      if (table.rows.sizeBytes > this.roomBytes(spareBytes)) {
        this.tooLarge = table;
        return;
      }
      spareBytes -= table.rows.spareBytes;
      table.shrink();
    }
  }

  shrinkSparse(): void {
    const roomBytes = this.roomBytes(this.spareBytes);
    for (const table of this.tables) {
      const { size, end, sizeBytes } = table.rows;
      if (size < end * SPARSE && table.mayShrink && sizeBytes <= roomBytes) table.shrink();
    }
  }

  private get spareBytes(): number {
    let spareBytes = 0;
    for (const { rows } of this.tables) spareBytes += rows.spareBytes;
    return spareBytes;
  }

  /** The memory that a copy may take. */
  private roomBytes(spareBytes: number): number {
    return this.budget.limitBytes * COPY_SHARE + Math.max(this.budget.freeBytes - spareBytes, 0);
  }
}
