import type { Cell } from '../../../formats/parquet/cells.js';
import { type Projection, serializeRow } from './binary-row.js';
import { comparisonOf } from './cells.js';
import type { Stats } from './manifest-records.js';

/** The bounds of some columns. Readers skip files by them, so wrong ones would lose rows. */
export class StatsCollector {
  private readonly least: Cell[] = [];
  private readonly most: Cell[] = [];
  private readonly nulls: (number | null)[];

  /** The columns that are not `measured` get nulls, which say that nothing is known of them. */
  constructor(
    private readonly columns: Projection,
    measured: Projection = columns,
  ) {
    for (const { place } of columns) this.least[place] = this.most[place] = null;
    this.nulls = columns.map((column) => (measured.includes(column) ? 0 : null));
  }

  add(rows: readonly (readonly Cell[])[]): this {
    for (const [i, { type, place }] of this.columns.entries()) {
      if (this.nulls[i] === null) continue;
      const compare = comparisonOf(type);
      let least = this.least[place]!;
      let most = this.most[place]!;
      for (const row of rows) {
        const cell = row[place]!;
        if (cell === null) this.nulls[i]!++;
        else if (least === null) least = most = cell;
        else if (compare(cell, most) > 0) most = cell;
        else if (compare(cell, least) < 0) least = cell;
      }
      this.least[place] = least;
      this.most[place] = most;
    }
    return this;
  }

  get stats(): Stats {
    const { columns, least, most, nulls } = this;
    return { _MIN_VALUES: serializeRow(columns, least), _MAX_VALUES: serializeRow(columns, most), _NULL_COUNTS: nulls };
  }
}
