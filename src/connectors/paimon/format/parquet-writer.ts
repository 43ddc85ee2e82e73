/** Turns sorted tuples into one Parquet file in memory, and the description that a manifest gives of it. */
import { ByteWriter, ParquetWriter, type SchemaElement } from 'hyparquet-writer';
import type { Cell } from '../../../formats/parquet/cells.js';
import { elementOf, toStored } from '../../../formats/parquet/elements.js';
import type { Zstd } from '../../../formats/parquet/zstd.js';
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
  private readonly bytes = new ByteWriter();
  private readonly writer: ParquetWriter;
  private readonly elements: { readonly element: SchemaElement; readonly place: number }[];
  private readonly keyStats: StatsCollector;
  private readonly valueStats: StatsCollector;
  private readonly counts = { _ROW_COUNT: 0, _MIN_SEQUENCE_NUMBER: Infinity, _MAX_SEQUENCE_NUMBER: -Infinity };
  private retractions = 0;
  private first: Tuple | undefined;
  private last: Tuple | undefined;

  /** `measured` are the columns whose bounds go into the manifest. */
  constructor(
    private readonly schema: Schema,
    private readonly measured: readonly Column[],
    zstd: Zstd,
  ) {
    const { key, columns } = schema;
    const own = (name: string, id: number, bits: 8 | 64, place: number): Omit<Column, 'typeName'> => ({
      ...{ name, id, place, isNullable: false },
      type: { kind: 'integer', bits },
    });
    this.elements = [
      ...key.map((column) => ({ ...column, name: `_KEY_${column.name}`, id: KEY_FIELD_IDS + column.id })),
      own('_SEQUENCE_NUMBER', SEQUENCE_FIELD_ID, 64, columns.length + 1),
      own('_VALUE_KIND', KIND_FIELD_ID, 8, columns.length),
      ...columns,
    ].map((column) => ({ element: { ...elementOf(column), field_id: column.id }, place: column.place }));
    this.writer = new ParquetWriter({
      writer: this.bytes,
      schema: [{ name: 'table', num_children: this.elements.length }, ...this.elements.map(({ element }) => element)],
      codec: 'ZSTD',
      compressors: { ZSTD: zstd.compress },
    });
    this.keyStats = new StatsCollector(key);
    this.valueStats = new StatsCollector(measured);
  }

  get sizeBytes(): number {
    return this.bytes.offset;
  }

  addRowGroup(tuples: readonly Tuple[]): void {
    const { counts } = this;
    const byPlace = transposed(tuples);
    const columnData = this.elements.map(({ element, place }) => ({
      name: element.name,
      data: toStored(byPlace[place]!, element),
    }));
    void this.writer.write({ columnData, rowGroupSize: tuples.length });
    this.keyStats.add(tuples);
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

  finish(name: string, level: number, isCompacted: boolean): { bytes: Uint8Array; file: DataFile } {
    const { schema } = this;
    void this.writer.finish();
    const bytes = this.bytes.getBytes();
    const file = {
      ...{ _FILE_NAME: name, _FILE_SIZE: bytes.length, ...this.counts, _SCHEMA_ID: schema.id, _LEVEL: level },
      ...{ _MIN_KEY: serializeRow(schema.key, this.first!), _MAX_KEY: serializeRow(schema.key, this.last!) },
      ...{ _KEY_STATS: this.keyStats.stats, _VALUE_STATS: this.valueStats.stats },
      _VALUE_STATS_COLS: this.measured.map((column) => column.name),
      ...{ _EXTRA_FILES: [], _CREATION_TIME: wallClockAt(Date.now()), _DELETE_ROW_COUNT: this.retractions },
      _FILE_SOURCE: Number(isCompacted),
    };
    return { bytes, file };
  }
}

/** Sorted tuples lie all over the heap, so each is visited once and not once for each column. */
function transposed(tuples: readonly Tuple[]): Cell[][] {
  const columns = tuples[0]!.map(() => new Array<Cell>(tuples.length).fill(null));
  for (let i = 0; i < tuples.length; i++) {
    const tuple = tuples[i]!;
    for (let place = 0; place < columns.length; place++) columns[place]![i] = tuple[place]!;
  }
  return columns;
}
