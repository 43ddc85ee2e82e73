import type { Key } from '../../../data/stored/key.js';
import type { Peeked, StateTable } from '../../../state/cache/state-table.js';
import type { JoinResult } from '../../table-join/step.js';
import type { Rebuildable } from '../merge.js';

const IS_STALE = 0;

/**
 * Keeps the results of a join of two tables. A row whose join key changes leaves one partition of the join and enters
 * another, and their results may come in either order. So an entry has a result for each origin, and shows the latest.
 * Its object is origin, result, origin, result.
 */
export class Joined implements Rebuildable {
  readonly width = 1;

  accepts(): boolean {
    return true;
  }

  reset(table: StateTable, entry: number): void {
    table.setColumn(entry, IS_STALE, 0);
    table.clearObject(entry);
  }

  apply(table: StateTable, entry: number, _key: Key, record: unknown): boolean {
    const { '#origin': origin, '#row': row } = record as JoinResult;
    const wasStale = table.column(entry, IS_STALE) === 1;
    if (wasStale) this.reset(table, entry);
    const results = (table.objectOf(entry) as unknown[] | undefined) ?? [];
    let at = 0;
    while (at < results.length && results[at] !== origin) at += 2;
    const wasShown = at === results.length - 2;
    if (at < results.length) results.splice(at, 2);
    if (row !== undefined) results.push(origin, row);
    if (results.length > 0) table.setObject(entry, results);
    else table.clearObject(entry);
    table.changed(entry);
    return wasStale || wasShown || row !== undefined;
  }

  rowOf(entry: Peeked): unknown {
    return (entry.object as unknown[] | undefined)?.at(-1);
  }

  isNeeded(table: StateTable, entry: number): boolean {
    return table.hasObject(entry);
  }

  markStale(table: StateTable, entry: number): void {
    table.setColumn(entry, IS_STALE, 1);
  }

  isStale(entry: Peeked): boolean {
    return entry.column(IS_STALE) === 1;
  }
}
