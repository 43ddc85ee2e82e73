/** Reads a data or changelog file as tuples of the current schema, whichever it was written with. */

import { type AsyncBuffer, parquetMetadataAsync, parquetSchema, type SchemaTree } from 'hyparquet';
import { MillraceError, show } from '../../../base/errors.js';
import { type Cell, type DataType, fromSignedBytes, integerOf, ticksPerMs } from '../../../formats/parquet/cells.js';
import type { Decode } from '../../../formats/parquet/read/decoders.js';
import { chunkOf, Pages, type PagesParts, type ReadRange } from '../../../formats/parquet/read/pages.js';
import { storedOf, utf8 } from '../../../formats/parquet/read/stored-types.js';
import { loadZstd } from '../../../formats/parquet/zstd.js';
import type { TableFolder } from '../folder.js';
import type { Tuple } from './cells.js';
import type { Column } from './schema.js';

/** A file up to this size is fetched in one request. */
const WHOLE_BYTES = 1024 * 1024;
/** Other writers' row groups hold millions of rows, so a column is fetched in parts of this size. */
const PART_BYTES = 1024 * 1024;
/** The reader of a page's header looks this far past it. */
const OVERSHOOT_BYTES = 4096;
/** Tuples take several times the room of decoded columns, so they are made as they are needed. */
const BATCH_ROWS = 1024;

export interface FileToRead {
  readonly path: string;
  readonly sizeBytes: number;
  /** The columns of the schema that the file was written with. */
  readonly columns: readonly Column[];
}

export interface Batch {
  readonly tuples: Tuple[];
  /** The library that wrote the file, as its footer names it. */
  readonly createdBy: string | undefined;
}

export async function* readTuples(
  folder: TableFolder,
  { path, sizeBytes, columns: stored }: FileToRead,
  columns: readonly Column[],
): AsyncGenerator<Batch> {
  const file = await bufferOf(folder, path, sizeBytes);
  try {
    const metadata = await parquetMetadataAsync(file, { initialFetchSize: 64 * 1024 });
    const common = { root: parquetSchema(metadata), fileBytes: sizeBytes, zstd: await loadZstd() };
    const wanted = (place: number, name: string, type: DataType, storedType: DataType = type) => {
      const field = common.root.children.find(({ element }) => element.name === name);
      if (field === undefined) throw new Error(`it has no column ${show(name)}`);
      return { ...common, place, field, decode: decoderOf(field, type, storedType) as Decode };
    };
    const parts = [
      ...columns.flatMap((column) => {
        const former = stored.find(({ id }) => id === column.id);
        if (former !== undefined) checkWidened(former, column, folder.location);
        return former === undefined ? [] : [wanted(column.place, former.name, column.type, former.type)];
      }),
      wanted(columns.length, '_VALUE_KIND', { kind: 'integer', bits: 8 }),
      wanted(columns.length + 1, '_SEQUENCE_NUMBER', { kind: 'integer', bits: 64 }),
    ];
    const empty: Tuple = Array.from({ length: columns.length + 2 }, () => null);
    for (const group of metadata.row_groups) {
      const chunks = parts.map((part) => new FetchedPages(file, { ...part, chunk: chunkOf(group, part.field) }));
      for (let row = 0; row < group.num_rows; ) {
        const counts = await Promise.all(chunks.map((pages) => pages.fetch(row)));
        const tuples = Array.from({ length: Math.min(BATCH_ROWS, Number(group.num_rows) - row, ...counts) }, () =>
          empty.slice(),
        );
        for (const [i, { place }] of parts.entries())
          fill(tuples, place, chunks[i]!.values(row, tuples.length) as Cell[]);
        row += tuples.length;
        yield { tuples, createdBy: metadata.created_by };
      }
    }
  } catch (error) {
    throw error instanceof MillraceError ? error : folder.damaged(path, (error as Error).message);
  }
}

/** Rows must not share the bytes of a dictionary's entry, or keep a whole page alive. */
function fill(tuples: Tuple[], place: number, cells: readonly Cell[]): void {
  for (let i = 0; i < cells.length; i++) {
    const cell = cells[i]!;
    tuples[i]![place] = typeof cell === 'object' && cell !== null ? cell.slice() : cell;
  }
}

/** The pages of a file in an object store, which cannot be read synchronously. */
class FetchedPages extends Pages {
  private part = { start: 0, bytes: new Uint8Array() };

  constructor(
    private readonly file: AsyncBuffer,
    parts: PagesParts,
  ) {
    super(parts, 0);
  }

  /** As `seek`, which it repeats after fetching each range that was not at hand. */
  async fetch(row: number): Promise<number> {
    for (;;) {
      try {
        return this.seek(this.read, row);
      } catch (error) {
        if (!Array.isArray(error)) throw error;
        const [start, end] = error as [number, number];
        const ahead = Math.min(Number(this.parts.chunk.total_compressed_size) + OVERSHOOT_BYTES, PART_BYTES);
        const fetched = await this.file.slice(start, Math.min(Math.max(end, start + ahead), this.file.byteLength));
        this.part = { start, bytes: new Uint8Array(fetched) };
      }
    }
  }

  /** Throws the range if it has yet to be fetched. */
  private readonly read: ReadRange = (start, end) => {
    const { part } = this;
    if (start < part.start || end > part.start + part.bytes.length) throw [start, end];
    return part.bytes.slice(start - part.start, end - part.start);
  };
}

async function bufferOf(folder: TableFolder, path: string, byteLength: number): Promise<AsyncBuffer> {
  const whole = byteLength <= WHOLE_BYTES ? await folder.readWhole(path, byteLength) : undefined;
  const slice = async (offset: number, end: number = byteLength): Promise<ArrayBuffer> => {
    const bytes = whole?.subarray(offset, end) ?? (await folder.store.read(path, { offset, sizeBytes: end - offset }));
    if (bytes === undefined) throw folder.missing(path);
    if (bytes.length < end - offset) throw folder.damaged(path, 'it is cut short');
    return new Uint8Array(bytes).buffer;
  };
  return { byteLength, slice };
}

function decoderOf(field: SchemaTree, type: DataType, storedType: DataType): (value: never) => Cell {
  const stored = storedOf(field);
  if (type.kind === 'string') return (bytes: Uint8Array) => utf8.decode(bytes);
  if (type.kind !== 'timestamp')
    return stored.kind === 'number' ? stored.read : type.kind === 'decimal' ? fromSignedBytes : (cell) => cell;
  // Up to 0.6.0, Paimon gave its timestamps no annotation, and chose the unit by the column's precision.
  const implied = storedType.kind === 'timestamp' && storedType.precision > 3 ? 6 : 3;
  const { precision = implied, read = BigInt } = stored.kind === 'timestamp' ? stored : {};
  const [from, to] = [ticksPerMs(precision), ticksPerMs(type.precision)];
  return (value) => integerOf(from === to ? read(value) : (read(value) * to) / from);
}

/** Throws unless the column's change of type leaves every value as it is. */
function checkWidened({ type: from, typeName }: Column, column: Column, location: string): void {
  const to = column.type;
  if (from.kind === 'integer' && to.kind === 'integer' && from.bits <= to.bits) return;
  const keepsDigits = 'precision' in from && 'precision' in to && from.precision <= to.precision;
  if (from.kind === 'decimal' && to.kind === 'decimal' && from.scale === to.scale && keepsDigits) return;
  if (from.kind === 'timestamp' && to.kind === 'timestamp' && from.isZoned === to.isZoned && keepsDigits) return;
  if (from.kind === 'float' && to.kind === 'double') return;
  if (from.kind === to.kind && !('bits' in to) && !('precision' in to)) return;
  throw new MillraceError(
    `The column ${show(column.name)} of the table ${location} was changed from ${typeName} to ${column.typeName}, ` +
      'and Millrace does not convert such values. Rewrite the table with the engine that changed it.',
  );
}
