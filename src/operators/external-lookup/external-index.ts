/** One partition's copy of a table outside the job. It is state like any other, so it spills and outlives restarts. */

import { MillraceError } from '../../base/errors.js';
import type { ExternalLookup, IndexPosition, IndexUpdate } from '../../contracts/internal/external-table.js';
import { arrayKeyReader, Key, type KeyReader, keyGroupOf, type Scalar } from '../../data/stored/key.js';
import { scanPage } from '../../state/cache/ordered-scan.js';
import type { PartitionState } from '../../state/cache/partition-state.js';
import type { StateTable } from '../../state/cache/state-table.js';
import { PrefixIndex } from '../../state/collections/prefix-index.js';
import { ObjectFormat } from '../../state/rows/object-format.js';
import { END_OF_ORDER } from '../../state/spill/store-order.js';

// An entry's columns.
const STAMP = 0;
const PLACE = 1;

export class ExternalIndex {
  private readonly entries: StateTable;
  /** Each key group has its own position in the table, since a rescale can join groups at different positions. */
  private readonly positions: StateTable;
  private readonly prefixes: PrefixIndex | undefined;
  private readonly keys: KeyReader;
  private readonly values: Scalar[] = [];

  /** A lookup gives the first `given` fields of the key. */
  constructor(
    private readonly state: PartitionState,
    private readonly table: ExternalLookup,
    private readonly given: number,
  ) {
    const { fields } = table;
    this.entries = state.declareTable('#rows', 2, 'entries', new ObjectFormat('records'));
    this.positions = state.declareTable('#positions', 0, 'index');
    this.keys = arrayKeyReader(fields);
    if (given === fields) return;
    this.prefixes = new PrefixIndex(state, { rows: this.entries, column: PLACE, fields, spreadBy: given });
  }

  positionOf(keyGroup: number): IndexPosition | undefined {
    return this.positions.peek(Key.ofGroup(keyGroup))?.object as IndexPosition | undefined;
  }

  warm(hashes: Int32Array, count: number): void {
    if (this.prefixes === undefined) this.entries.warm(hashes, count);
  }

  *rowsUnder(prefix: Key): Generator<unknown> {
    for (const key of this.prefixes?.keysUnder(prefix, this.given) ?? [prefix]) {
      const entry = this.state.read(this.entries, key);
      const row = entry && this.table.rowOf(entry.object);
      if (row !== undefined) yield row;
    }
  }

  /** Applies an update to the index, and yields between slices of the work. */
  *apply(update: IndexUpdate, keyGroups: ReadonlySet<number>): Generator<void> {
    if (update.kind === 'entries') {
      for (const entry of update.entries) this.put(entry, update.stamp);
    } else if (update.kind === 'sweep') {
      yield* this.sweep(update, keyGroups);
    } else {
      for (const keyGroup of keyGroups) this.setPosition(Key.ofGroup(keyGroup), update.position);
    }
  }

  private put(entry: unknown, stamp: number): void {
    const { entries, keys, table, values } = this;
    const { key } = keys;
    const keyGroup = table.entryKey(entry, values);
    if (!keys.read(values))
      throw new MillraceError(`The table has a row that cannot be indexed. ${keys.explain(values)}`);
    key.pointAt(key.words, 0, key.length, keyGroup);
    let row = entries.find(key);
    if (row >= 0 && stamp > 0 && entries.column(row, STAMP) >= stamp) return;
    const merged = table.merge(row >= 0 && stamp > 0 ? entries.objectOf(row) : undefined, entry);
    if (merged === undefined) {
      this.remove(key, row);
      return;
    }
    const isNew = row < 0;
    if (isNew) row = entries.create(key);
    entries.setColumn(row, STAMP, stamp);
    entries.setColumn(row, PLACE, isNew ? 0 : entries.column(row, PLACE));
    entries.setObject(row, merged);
    entries.changed(row);
    if (isNew) this.prefixes?.add(key, row);
  }

  private remove(key: Key, row: number): void {
    if (row < 0) return;
    this.prefixes?.remove(key, row);
    this.entries.delete(row);
  }

  private *sweep(update: Extract<IndexUpdate, { kind: 'sweep' }>, keyGroups: ReadonlySet<number>): Generator<void> {
    const { entries } = this;
    for (let from = 0; from < END_OF_ORDER; yield) {
      const stale: Key[] = [];
      from = scanPage(entries, from, (key, entry) => {
        const keyGroup = keyGroupOf(key.hash);
        if (entry.column(STAMP) === update.stamp || !keyGroups.has(keyGroup) || !update.covers(entry.object)) return;
        stale.push(new Key().copyOf(key));
      });
      for (const key of stale) this.remove(key, entries.find(key));
    }
  }

  private setPosition(key: Key, position: IndexPosition | undefined): void {
    const { positions } = this;
    if (position === undefined) {
      positions.erase(key);
      return;
    }
    const row = positions.findOrCreate(key);
    positions.setObject(row, position);
    positions.changed(row);
  }
}
