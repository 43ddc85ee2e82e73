import { copyChanges } from '../../data/rows/copy.js';
import { Key } from '../../data/stored/key.js';
import { PAGE_END, rowsWhere } from '../cache/ordered-scan.js';
import type { PartitionState } from '../cache/partition-state.js';
import type { StateMigration } from '../cache/restoration.js';
import type { StateTable } from '../cache/state-table.js';
import { conversionOf, Expiry, type Ttl } from '../timers/expiry.js';

/** One value for the current key. */
export interface ValueState<V> {
  get(): V | undefined;
  /** It stores a copy. */
  set(value: V): void;
  clear(): void;
}

const NOT_LOOKED_UP = -2;
/** Marks the counts that a restore has found expired. They are removed once what they count has been restored too. */
const TO_EXPIRE = -1;

/** A number is kept in the row's column, at no cost to the garbage collector. Any other value is the row's object. */
export class TableValueState implements ValueState<unknown> {
  private row = NOT_LOOKED_UP;
  private readonly expiry: Expiry | undefined;

  /** The table must have one column, followed by those of `Expiry` if there is a TTL. With `expired`, it holds counts. */
  constructor(
    readonly table: StateTable,
    private readonly key: Key,
    ttl?: Ttl,
    private readonly expired?: (key: Key) => void,
  ) {
    const remove = (expiring: Key, row: number): void => {
      table.delete(row);
      expired?.(expiring);
    };
    this.expiry = ttl && new Expiry(table, ttl, remove);
  }

  convert(state: PartitionState, change: StateMigration): void {
    const { table, expired } = this;
    const conversion = conversionOf(
      change,
      this.expiry,
      (row) => (expired === undefined ? table.delete(row) : table.setColumn(row, 0, TO_EXPIRE)),
      (row, upgrade) => {
        const value = upgrade(table.hasObject(row) ? table.objectOf(row) : table.column(row, 0));
        table.clearObject(row);
        if (typeof value === 'number') table.setColumn(row, 0, value);
        else table.setObject(row, value);
      },
    );
    function* finish(): Generator<void> {
      if (expired === undefined || change.ttl?.before === undefined) return;
      const [key, view] = [new Key(), new Key()];
      for (const row of rowsWhere(table, 0, (count) => count === TO_EXPIRE)) {
        if (row === PAGE_END) continue;
        key.copyOf(table.rows.keyOf(row, view));
        table.delete(row);
        yield expired(key);
      }
    }
    state.convert(table.slot, { ...conversion, finish });
  }

  /** Forgets the cached row. Call it whenever the current key changes. */
  reset(): void {
    this.row = NOT_LOOKED_UP;
  }

  get(): unknown {
    const { table } = this;
    const row = this.lookUp();
    if (row < 0 || this.expiry?.read(this.key, row) === false) return undefined;
    if (table.hasObject(row)) return lend(table, row);
    return table.rows.numbers[table.rows.columnsOf(row)];
  }

  set(value: unknown): void {
    const { table } = this;
    const isNew = this.lookUp() < 0;
    if (isNew) this.row = table.create(this.key);
    const { row } = this;
    if (typeof value === 'number') {
      table.clearObject(row);
      table.rows.numbers[table.rows.columnsOf(row)] = value;
    } else {
      this.setObject(value, isNew);
    }
    table.changed(row);
    this.expiry?.written(this.key, row, isNew);
  }

  clear(): void {
    const row = this.lookUp();
    if (row >= 0) this.table.delete(row);
    this.row = -1;
  }

  private lookUp(): number {
    if (this.row === NOT_LOOKED_UP) this.row = this.table.find(this.key);
    return this.row;
  }

  /** User code may catch the error for an unsupported value and carry on, so no empty row may be left behind. */
  private setObject(value: unknown, isNew: boolean): void {
    try {
      this.table.setObject(this.row, value, copyChanges);
    } catch (error) {
      if (isNew) this.clear();
      throw error;
    }
  }
}

/** A live object may be changed by whoever gets it, so the next checkpoint has to take it again. */
export function lend(table: StateTable, row: number): unknown {
  if (table.isLive(row)) table.changed(row);
  return table.objectOf(row);
}
