import { weighValue } from '../../data/codec/weigh.js';
import { decodeKey, type Key, type Scalar } from '../../data/stored/key.js';
import type { OperatorContext } from '../../plan/operator.js';
import type { Prefix } from '../../plan/prefixes.js';
import { scanPage } from '../../state/cache/ordered-scan.js';
import type { Peeked } from '../../state/cache/peeked.js';
import type { StateTable } from '../../state/cache/state-table.js';
import type { PrefixIndex } from '../../state/collections/prefix-index.js';
import { END_OF_ORDER } from '../../state/spill/store-order.js';
import type { Expiry } from '../../state/timers/expiry.js';
import type { History, HistoryReader } from './history.js';
import type { Merge } from './merge.js';
import type { TableStep } from './step.js';

export interface ReaderParts {
  readonly step: TableStep;
  readonly context: OperatorContext;
  readonly table: StateTable;
  readonly merge: Merge;
  readonly index: PrefixIndex | undefined;
  readonly expiry: Expiry | undefined;
  readonly history: History;
}

/** The time as of which a read sees the table. */
interface ReadTime {
  /** The event time of the record that reads, or NaN. */
  readonly time: number;
  /** Whether the read sees the table as it was at `time`, and not as it is now. */
  readonly looksBack: boolean;
}

export interface Page {
  readonly rows: unknown[];
  readonly next: number;
}

/** The index cannot be paged while the table changes. Above these limits, a query scans the whole partition. */
const MAX_INDEXED_ROWS = 16_384;
const MAX_INDEXED_BYTES = 16 * 1024 * 1024;
const NOW: ReadTime = { time: Number.NaN, looksBack: false };

/** One partition of a table, for lookups and the host. They read it on its thread, between two of its actor's steps. */
export class TableReader {
  private readonly keyFields: Scalar[] = [];
  constructor(private readonly parts: ReaderParts) {}

  /** Makes the table keep the history that the reader has not yet passed. */
  keepHistoryFor(reader: HistoryReader): void {
    this.parts.history.readers.push(reader);
  }

  /** Yields the rows whose key starts with `prefix`. Its `fields` must include those that pick the partition. */
  rowsUnder(prefix: Key, fields: number, moment: ReadTime): Iterable<unknown> {
    if (fields < this.parts.step.key.length) return this.indexedRows(prefix, fields, moment);
    const row = this.rowAt(prefix, moment);
    return row === undefined ? [] : [row];
  }

  warm(hashes: Int32Array, count: number): void {
    this.parts.table.warm(hashes, count);
  }

  /** Answers a host query with the page at `from` of the rows under a prefix. A small result is all one page. */
  answer({ key, values }: Prefix, from: number): Page {
    if (key === undefined || from > 0) return this.page(values, from);
    const rows = [];
    let sizeBytes = 0;
    for (const row of this.rowsUnder(key, values.length, NOW)) {
      if (rows.length === MAX_INDEXED_ROWS || sizeBytes > MAX_INDEXED_BYTES) return this.page(values, 0);
      rows.push(row);
      sizeBytes += weighValue(row);
    }
    return { rows, next: END_OF_ORDER };
  }

  /** Visits the rows of the page that starts at `from`, and returns the start of the next. */
  visitPage(from: number, visit: (key: Key, row: unknown) => void, isWanted?: (key: Key) => boolean): number {
    return scanPage(this.parts.table, from, (key, entry) => {
      const row = isWanted?.(key) === false ? undefined : this.liveRow(entry, key, NOW);
      if (row !== undefined) visit(key, row);
    });
  }

  private *indexedRows(prefix: Key, fields: number, moment: ReadTime): Generator<unknown> {
    for (const key of this.parts.index!.keysUnder(prefix, fields)) {
      const row = this.rowAt(key, moment);
      if (row !== undefined) yield row;
    }
  }

  private rowAt(key: Key, moment: ReadTime): unknown {
    const { context, table, history } = this.parts;
    const entry = context.state.read(table, key);
    const current = entry && this.liveRow(entry, key, moment);
    return entry && moment.looksBack ? history.rowAt(key, moment.time, current) : current;
  }

  private page(prefix: readonly Scalar[], from: number): Page {
    const rows: unknown[] = [];
    const fields: Scalar[] = [];
    const isUnder = (key: Key): boolean =>
      prefix.length === 0 || decodeKey(key, fields).every((value, i) => i >= prefix.length || value === prefix[i]);
    return { rows, next: this.visitPage(from, (_key, row) => rows.push(row), isUnder) };
  }

  /** Hides a row that has expired but is not yet removed. The end of the input does not expire rows. */
  private liveRow(entry: Peeked, key: Key, { time, looksBack }: ReadTime): unknown {
    const { step, context, merge, expiry } = this.parts;
    if (expiry !== undefined) {
      const expiresAt = expiry.expiresAt(entry);
      const { inputWatermark } = context.cursor;
      const hasExpired =
        step.ttl!.clock === 'wall'
          ? expiresAt <= context.clock.now()
          : expiresAt <= time || (!looksBack && expiresAt <= inputWatermark && inputWatermark < Infinity);
      if (hasExpired) return undefined;
    }
    // Only a row of aggregates is made from its key.
    return merge.rowOf(entry, 'columns' in step.merge ? decodeKey(key, this.keyFields) : this.keyFields);
  }
}
