import type { ClockName } from '../../plan/logical.js';
import type { PartitionState } from '../../state/cache/partition-state.js';
import type { Conversion } from '../../state/cache/restoration.js';
import type { StateTable } from '../../state/cache/state-table.js';
import type { ObjectKind } from '../../state/rows/object-format.js';
import { ObjectFormat } from '../../state/rows/object-format.js';
import { EXPIRY_COLUMNS, type Expiry } from '../../state/timers/expiry.js';
import type { Merge } from './merge.js';

const TTLS = [undefined, 'event', 'wall'] as const;

export function rowsSlotOf(ttl: ClockName | undefined): string {
  return ttl === undefined ? '#rows' : `#rows (${ttl} ttl)`;
}

/** Declares a table's entries, and takes over those of the checkpoint, whatever TTL they had. */
export class StoredRows {
  readonly table: StateTable;
  private readonly storedName: string | undefined;

  /** `width` leaves out the columns of the TTL. */
  constructor(
    private readonly state: PartitionState,
    private readonly width: number,
    private readonly ttl: ClockName | undefined,
    kind: ObjectKind,
  ) {
    const { slotNames } = state;
    this.storedName = TTLS.map(rowsSlotOf).find((name) => slotNames.includes(name));
    if (this.storedName !== undefined) slotNames[slotNames.indexOf(this.storedName)] = rowsSlotOf(ttl);
    this.table = state.declareTable(
      rowsSlotOf(ttl),
      width + (ttl ? EXPIRY_COLUMNS : 0),
      'entries',
      new ObjectFormat(kind),
    );
  }

  /** Makes the restore migrate the rows, start a newly added TTL, and call `also` on each row. */
  convert({ upgrade, change }: Merge, expiry: Expiry | undefined, also: Conversion['adjust'] | undefined): void {
    const { storedName } = this;
    const hasOtherTtl = storedName !== undefined && storedName !== rowsSlotOf(this.ttl);
    if (upgrade === undefined && change === undefined && !hasOtherTtl && also === undefined) return;
    const others = this.width - (change?.width ?? 0);
    const expiryColumns = storedName === rowsSlotOf(undefined) ? 0 : EXPIRY_COLUMNS;
    this.state.convert(this.table.slot, {
      width: (change?.storedWidth ?? 0) + others + expiryColumns,
      adjust(table, entry, key, storedColumn) {
        change?.convertRow(table, entry, storedColumn, others + (hasOtherTtl ? 0 : expiryColumns));
        if (upgrade !== undefined && table.hasObject(entry)) table.setObject(entry, upgrade(table.objectOf(entry)));
        if (hasOtherTtl) expiry?.written(key, entry, true);
        also?.(table, entry, key, storedColumn);
      },
    });
  }
}
