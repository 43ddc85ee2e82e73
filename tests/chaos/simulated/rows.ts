import type { Stream } from 'millrace';
import type { Event } from './event.js';
import { type AnyTable, hashOf } from './steps/table-form.js';

/** A change of the row with this key. Rows are given by their hashes. */
export interface RowChange {
  readonly key: string;
  readonly before: number;
  readonly after: number;
}

const NO_ROW = hashOf(undefined);

export function rowChangesOf(table: AnyTable): Stream<RowChange> {
  return table.changes().map(({ at: _at, before, after, ...key }) => ({
    key: Object.values(key).join(),
    before: hashOf(before),
    after: hashOf(after),
  }));
}

/** A table's rows, as its committed changes tell them. */
export class Rows {
  private readonly hashes = new Map<string, number>();

  constructor(private readonly name: string) {}

  /** Each change must start from the row that the one before it left. */
  after(changes: readonly RowChange[]): Event[] {
    const { hashes } = this;
    for (const { key, before, after } of changes) {
      if (before !== (hashes.get(key) ?? NO_ROW))
        throw new Error(`In ${this.name}, a change of ${key} does not follow from the one before it.`);
      if (after === NO_ROW) hashes.delete(key);
      else hashes.set(key, after);
    }
    return Array.from(hashes, ([key, value]) => ({ key, at: 0, value }));
  }
}
