/** Turns sorted tuples into one Parquet file in memory, and the description that a manifest gives of it. */

import { isNested } from '../../../formats/parquet/nesting.js';
import type { ColumnBuffer } from '../../../formats/parquet/write/column-buffer.js';
import { type AddNested, elementsOf, nestedAdder } from '../../../formats/parquet/write/nested.js';
import {
  MAGIC,
  type RowGroup,
  type RowGroupEncoder,
  rowGroupEncoder,
} from '../../../formats/parquet/write/row-groups.js';
import { serializeRow } from './binary-row.js';
import { isRetraction, sequenceOf, type Tuple } from './cells.js';
import type { DataFile } from './manifest-records.js';
import type { Column, Schema } from './schema.js';
import { StatsCollector } from './stats.js';
import { wallClockAt } from './wall-clock.js';

const KEY_FIELD_IDS = 1_073_741_823;
const SEQUENCE_FIELD_ID = 2_147_483_646;
const KIND_FIELD_ID = 2_147_483_645;

export class ParquetFile {
  sizeBytes: number = MAGIC.length;
  private readonly groups: RowGroup[] = [];
  private readonly buffers: ColumnBuffer[];
  /** The buffers of the columns that are not nested, and the place of each in a tuple. */
  private readonly flat: ColumnBuffer[] = [];
  private readonly places: number[] = [];
  private readonly nested: { readonly place: number; readonly add: AddNested }[] = [];
  private readonly keyStats: StatsCollector;
  private readonly valueStats: StatsCollector;
  private readonly counts = { _ROW_COUNT: 0, _MIN_SEQUENCE_NUMBER: Infinity, _MAX_SEQUENCE_NUMBER: -Infinity };
  private retractions = 0;
  private first: Tuple | undefined;
  private last: Tuple | undefined;

  private constructor(
    private readonly schema: Schema,
    measured: readonly Column[],
    private readonly encoder: RowGroupEncoder,
    stored: readonly Omit<Column, 'typeName'>[],
  ) {
    this.buffers = encoder.buffers();
    const unused = this.buffers.slice();
    for (const column of stored) {
      if (isNested(column.type)) {
        this.nested.push({ place: column.place, add: nestedAdder(column, unused) });
        continue;
      }
      const buffer = unused.shift()!;
      // A file has each column of the key twice, and one buffer serves both.
      const twin = this.flat[this.places.indexOf(column.place)];
      if (twin !== undefined) {
        this.buffers[this.buffers.indexOf(buffer)] = twin;
        continue;
      }
      this.flat.push(buffer);
      this.places.push(column.place);
    }
    this.keyStats = new StatsCollector(schema.key);
    // Before 1.0, Paimon takes the statistics to be of all columns, whatever the manifest says.
    this.valueStats = new StatsCollector(schema.columns, measured);
  }

  /** `measured` are the columns whose bounds go into the manifest. */
  static async begin(schema: Schema, measured: readonly Column[]): Promise<ParquetFile> {
    const { key, columns } = schema;
    const always = (bits: 8 | 64) => ({ isNullable: false, type: { kind: 'integer', bits } }) as const;
    const keyed = [
      ...key.map((column) => ({ ...column, name: `_KEY_${column.name}`, id: KEY_FIELD_IDS + column.id })),
      { name: '_SEQUENCE_NUMBER', id: SEQUENCE_FIELD_ID, place: columns.length + 1, ...always(64) },
      { name: '_VALUE_KIND', id: KIND_FIELD_ID, place: columns.length, ...always(8) },
    ];
    const all = schema.isAppendOnly ? columns : [...keyed, ...columns];
    return new ParquetFile(schema, measured, await rowGroupEncoder(all.flatMap(elementsOf), 'zstd', 'table'), all);
  }

  /** Adds at least one tuple to the open row group. */
  add(tuples: readonly Tuple[]): void {
    const { counts, flat, places } = this;
    for (const [i, place] of places.entries()) flat[i]!.addAll(tuples, place);
    for (const { place, add } of this.nested) for (const tuple of tuples) add(tuple[place]!, 0, 0);
    // They are sorted, so a key of one column has its bounds at their ends.
    this.keyStats.add(this.schema.key.length === 1 ? [tuples[0]!, tuples.at(-1)!] : tuples);
    this.valueStats.add(tuples);
    this.first ??= tuples[0];
    this.last = tuples.at(-1);
    counts._ROW_COUNT += tuples.length;
    for (const tuple of tuples) {
      counts._MIN_SEQUENCE_NUMBER = Math.min(counts._MIN_SEQUENCE_NUMBER, sequenceOf(tuple));
      counts._MAX_SEQUENCE_NUMBER = Math.max(counts._MAX_SEQUENCE_NUMBER, sequenceOf(tuple));
      if (isRetraction(tuple)) this.retractions++;
    }
  }

  endRowGroup(): void {
    const group = this.encoder.encode(this.buffers);
    this.groups.push(group);
    this.sizeBytes += group.bytes.length;
  }

  finish(name: string, level: number, isCompacted: boolean): { bytes: Uint8Array; file: DataFile } {
    const { schema, groups } = this;
    const footer = this.encoder.footer(groups.map(({ description }) => description));
    const bytes = Buffer.concat([MAGIC, ...groups.map((group) => group.bytes), footer]);
    const file = {
      ...{ _FILE_NAME: name, _FILE_SIZE: bytes.length, ...this.counts, _SCHEMA_ID: schema.id, _LEVEL: level },
      ...{ _MIN_KEY: serializeRow(schema.key, this.first!), _MAX_KEY: serializeRow(schema.key, this.last!) },
      ...{ _KEY_STATS: this.keyStats.stats, _VALUE_STATS: this.valueStats.stats },
      ...{ _EXTRA_FILES: [], _CREATION_TIME: wallClockAt(Date.now()), _DELETE_ROW_COUNT: this.retractions },
      _FILE_SOURCE: Number(isCompacted),
    };
    return { bytes, file };
  }
}
