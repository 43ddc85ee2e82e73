import { synchronous } from '../core/callback.js';
import type { Key } from '../core/key.js';
import type { TableStep } from '../core/plan.js';
import { ROWS, upgradeOf } from '../core/versions.js';
import type { StateTable } from '../state/state-table.js';
import type { Operator, OperatorContext } from './operator.js';

/** What a table emits. A deletion carries the record that asked for it, which has the key. */
export interface TableChange {
  readonly row: unknown;
  readonly isDeleted: boolean;
}

/** Keeps the latest record of each key. */
export class TableOperator implements Operator {
  readonly dueAt: number = Number.NaN;
  private readonly table: StateTable;
  private replaying: Iterator<unknown> | undefined;

  constructor(
    private readonly step: TableStep,
    private readonly context: OperatorContext,
  ) {
    this.table = context.state.declareTable('#rows', 0);
    const upgrade = upgradeOf(step, ROWS, context.storedVersions);
    if (upgrade === undefined) return;
    context.state.convert(this.table.slot, {
      adjust: (table, row) => table.setObject(row, upgrade(table.objectOf(row))),
    });
  }

  onRecord(record: unknown, key: Key): void {
    const { table } = this;
    const isDeleted = Boolean(synchronous(this.step.deleteIf?.(record)));
    if (isDeleted) {
      table.erase(key);
    } else {
      const row = table.findOrCreate(key);
      table.setObject(row, record);
      table.changed(row);
    }
    this.context.emit({ row: record, isDeleted } satisfies TableChange);
  }

  /** Broadcast copies are not checkpointed, but rebuilt from here. */
  replay(): boolean {
    const { cursor, emit } = this.context;
    this.replaying ??= this.rows();
    while (!cursor.blocked) {
      const next = this.replaying.next();
      if (next.done) return true;
      emit({ row: next.value, isDeleted: false } satisfies TableChange);
    }
    return false;
  }

  get(key: Key): unknown {
    return this.table.peek(key)?.object;
  }

  private *rows(): Generator<unknown> {
    for (const page of this.context.state.scan(this.table)) {
      for (let row = 0; row < page.rows.end; row++) if (page.holdsValue(row)) yield page.objectOf(row);
    }
  }
}
