import { type Cell, type Integer, splitTicks } from '../../../formats/parquet/cells.js';
import { deserializeRow } from '../format/binary-row.js';
import type { Tuple } from '../format/cells.js';
import type { FileEntry } from '../format/manifest-records.js';
import type { Column } from '../format/schema.js';
import { wallClockAt } from '../format/wall-clock.js';
import type { Table } from '../table.js';
import { timeColumnOf } from './settings.js';

/** From here up, a whole number is milliseconds and not seconds. */
const LEAST_MS = 1e12;

/** Which records have expired, as of the moment when it is made. */
export class RecordExpiry {
  private readonly cutOffMs: number;

  private constructor(
    private readonly table: Table,
    private readonly column: Column,
  ) {
    const cutOffMs = Date.now() - table.schema.options.durationMs('record-level.expire-time')!;
    // A timestamp without a zone may be in UTC, as Paimon takes it, or in the local zone. It must have expired in both.
    const hasNoZone = column.type.kind === 'timestamp' && !column.type.isZoned;
    this.cutOffMs = hasNoZone ? Math.min(cutOffMs, wallClockAt(cutOffMs)) : cutOffMs;
  }

  static of(table: Table): RecordExpiry | undefined {
    const column = timeColumnOf(table.schema);
    return column && new RecordExpiry(table, column);
  }

  /** One that removes a row is live whatever its time, or a row with a later time would come back. */
  readonly isLive = (tuple: Tuple): boolean =>
    this.table.engine.removes(tuple) || !this.hasPassed(this.column, tuple[this.column.place]!);

  /** A file that has no bounds of the column may hold anything. The one that replaces it has them. */
  async mayConcern({ _FILE }: FileEntry): Promise<boolean> {
    const stored = await this.table.columnsOf(_FILE._SCHEMA_ID);
    const column = stored.find(({ id }) => id === this.column.id);
    if (column === undefined) return false;
    const measured = _FILE._VALUE_STATS_COLS?.map((name) => stored.find((each) => each.name === name)!) ?? stored;
    const at = measured.indexOf(column);
    if (at < 0) return true;
    const least = deserializeRow(measured, _FILE._VALUE_STATS._MIN_VALUES)[column.place]!;
    return least === null ? _FILE._VALUE_STATS._NULL_COUNTS?.[at] !== _FILE._ROW_COUNT : this.hasPassed(column, least);
  }

  private hasPassed({ type }: Column, cell: Cell): boolean {
    if (cell === null) return false;
    if (type.kind !== 'timestamp') return Number(cell) * (Number(cell) < LEAST_MS ? 1000 : 1) < this.cutOffMs;
    return (type.precision <= 3 ? Number(cell) : splitTicks(cell as Integer, type.precision)[0]) < this.cutOffMs;
  }
}
