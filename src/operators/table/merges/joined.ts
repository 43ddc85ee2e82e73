import { copyValue } from '../../../data/rows/copy.js';
import type { Key } from '../../../data/stored/key.js';
import type { OperatorContext } from '../../../plan/operator.js';
import type { Peeked } from '../../../state/cache/peeked.js';
import type { StateTable } from '../../../state/cache/state-table.js';
import { type JoinResult, type JoinSpec, NO_JOIN_KEY, resultMakerOf } from '../../table-join/step.js';
import type { Merge, Rebuildable } from '../merge.js';

const IS_STALE = 0;
const NO_RESULTS: readonly unknown[] = [];

/**
 * Keeps the results of a join of two tables. A row whose join key changes leaves one partition of the join and enters
 * another, and their results may come in either order. So an entry has a result for each origin, and shows the latest.
 * Its object is origin, result, origin, result.
 */
export class Joined implements Rebuildable {
  readonly width = 1;
  takenRow: unknown = undefined;
  readonly lastChange: Merge['lastChange'] = { isChanged: true, rowBefore: () => this.shownBefore };
  private shownBefore: unknown = undefined;
  private readonly tryResult: (unpaired: unknown) => unknown;

  constructor(spec: JoinSpec, { throws }: OperatorContext) {
    const resultOf = resultMakerOf(spec);
    this.tryResult = throws.attempted((unpaired) => {
      const { left, right } = copyValue(unpaired) as NonNullable<JoinResult['#unpaired']>;
      return resultOf(NO_JOIN_KEY, left, right, true)['#row'];
    });
  }

  accepts(): boolean {
    return true;
  }

  reset(table: StateTable, entry: number): void {
    table.setColumn(entry, IS_STALE, 0);
    table.clearObject(entry);
  }

  apply(table: StateTable, entry: number, _key: Key, record: unknown): boolean {
    const { '#origin': origin, '#row': paired, '#unpaired': unpaired } = record as JoinResult;
    const row = unpaired === undefined ? paired : this.tryResult(unpaired);
    const wasStale = table.column(entry, IS_STALE) === 1;
    const stored = (table.objectOf(entry) as unknown[] | undefined) ?? NO_RESULTS;
    this.shownBefore = stored.length > 0 ? stored[stored.length - 1] : undefined;
    if (wasStale) this.reset(table, entry);
    const held = wasStale ? NO_RESULTS : stored;
    const wasShown = held.length > 0 && held[held.length - 2] === origin;
    const results: unknown[] = [];
    for (let at = 0; at < held.length; at += 2) if (held[at] !== origin) results.push(held[at], held[at + 1]);
    if (row !== undefined) results.push(origin, row);
    this.takenRow = row;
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
