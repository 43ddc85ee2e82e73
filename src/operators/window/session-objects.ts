import type { Key } from '../../data/stored/key.js';
import type { PartitionState } from '../../state/cache/partition-state.js';
import type { StateTable } from '../../state/cache/state-table.js';
import { ObjectFormat } from '../../state/rows/object-format.js';
import type { AggregateChange } from '../shared/aggregate-change.js';
import { type Aggregation, addToFolds, initFolds, mergeFolds } from '../shared/aggregation.js';

/** The name of the slot. It is a stored format, and so are its rows' objects. */
export const SESSION_OBJECTS = '#objects of sessions';

/** A time within a session, and what a row of aggregates would have as its object. */
export type SessionObject = [time: number, folded: unknown[]];

/**
 * What the sessions of `sessions.ts` have beside their numbers: exact values, and folds that the job has gained. Few
 * have any. Sessions that merge keep their objects apart until they fire.
 */
export class SessionObjects {
  private readonly table: StateTable;

  constructor(
    private readonly aggregation: Aggregation,
    state: PartitionState,
    change: AggregateChange | undefined,
  ) {
    this.table = state.declareTable(SESSION_OBJECTS, 0, 'entries', new ObjectFormat('accumulators'));
    if (change === undefined) return;
    state.convert(this.table.slot, {
      adjust(table, row) {
        const converted = ([time, folded]: SessionObject): SessionObject => [time, change.convertObject(folded)];
        table.setObject(row, (table.objectOf(row) as SessionObject[]).map(converted));
      },
    });
  }

  /** Adds the record that was lifted last to the session with these bounds. */
  add(key: Key, start: number, end: number, record: unknown): void {
    this.edit(key, (all) => {
      const found = all.findLast(([time]) => time >= start && time < end);
      const own = found ?? [start, initFolds(this.aggregation)];
      if (found === undefined) all.push(own);
      addToFolds(this.aggregation, own[1], 0, record);
    });
  }

  /** Gives the session that begins at `start` one more object. */
  put(key: Key, start: number, folded: unknown[]): void {
    this.edit(key, (all) => all.push([start, folded]));
  }

  /** Removes and returns the object of the key's earliest session, which ends at `end`. */
  take(key: Key, end: number): unknown[] | undefined {
    const { table, aggregation } = this;
    const row = table.rows.size > 0 || table.spilled ? table.find(key) : -1;
    if (row < 0) return aggregation.folds.length > 0 ? initFolds(aggregation) : undefined;
    const all = table.objectOf(row) as SessionObject[];
    const [[, folded] = [end, initFolds(aggregation)], ...others] = all
      .filter(([time]) => time < end)
      .sort((a, b) => a[0] - b[0]);
    for (const [, other] of others) mergeFolds(aggregation, folded, 0, other);
    const left = all.filter(([time]) => time >= end);
    if (left.length === 0) {
      table.delete(row);
    } else {
      table.setObject(row, left);
      table.changed(row);
    }
    return folded;
  }

  private edit(key: Key, change: (all: SessionObject[]) => unknown): void {
    const { table } = this;
    const found = table.find(key);
    const all = found < 0 ? [] : (table.objectOf(found) as SessionObject[]);
    change(all);
    const row = found < 0 ? table.create(key) : found;
    table.setObject(row, all);
    table.changed(row);
  }
}
