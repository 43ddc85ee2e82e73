/** Reads a data or changelog file as tuples of the current schema, whichever it was written with. */
import { type AsyncBuffer, type DecodedArray, parquetMetadataAsync, parquetRead, type SchemaElement } from 'hyparquet';
import { compressors } from 'hyparquet-compressors';
import { MillraceError, show } from '../../../base/errors.js';
import { type Cell, type DataType, fromSignedBytes, integerOf, ticksPerMs } from '../../../formats/parquet/cells.js';
import { INT96_AS_BYTES } from '../../../formats/parquet/read/pages.js';
import { nanosOfInt96 } from '../../../formats/parquet/read/stored-types.js';
import { loadZstd } from '../../../formats/parquet/zstd.js';
import type { TableFolder } from '../folder.js';
import type { Tuple } from './cells.js';
import type { Column } from './schema.js';

/** A file up to this size is fetched in one request. */
const WHOLE_BYTES = 1024 * 1024;
/** Other writers' row groups hold millions of rows, and are decoded in parts. */
const PART_ROWS = 32_768;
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

type Decode = (value: never) => Cell;

interface Wanted {
  readonly place: number;
  readonly name: string;
  readonly decode: Decode | undefined;
}

export async function* readTuples(
  folder: TableFolder,
  { path, sizeBytes, columns: stored }: FileToRead,
  columns: readonly Column[],
): AsyncGenerator<Batch> {
  const fail = (error: unknown): never => {
    throw error instanceof MillraceError ? error : folder.damaged(path, (error as Error).message);
  };
  const file = await bufferOf(folder, path, sizeBytes);
  const metadata = await parquetMetadataAsync(file, { initialFetchSize: 64 * 1024 }).catch(fail);
  const wanted = (place: number, name: string, type: DataType, storedType: DataType = type): Wanted => {
    const element = metadata.schema.slice(1).find((each) => each.name === name);
    if (element === undefined) return fail(new Error(`it has no column ${show(name)}`));
    return { place, name, decode: decoderOf(element, type, storedType) };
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
  const options = {
    ...{ file, metadata, utf8: false, useOffsetIndex: true, columns: parts.map(({ name }) => name) },
    compressors: { ...compressors, ZSTD: (await loadZstd()).decompress },
  };

  let groupEnd = 0;
  for (const group of metadata.row_groups) {
    for (const { meta_data: chunk } of group.columns) if (chunk?.type === 'INT96') chunk.type = INT96_AS_BYTES.type;
    const groupStart = groupEnd;
    groupEnd += Number(group.num_rows);
    for (let rowStart = groupStart; rowStart < groupEnd; rowStart += PART_ROWS) {
      const rowEnd = Math.min(rowStart + PART_ROWS, groupEnd);
      const chunks: { columnName: string; columnData: DecodedArray; rowStart: number }[] = [];
      await parquetRead({ ...options, rowStart, rowEnd, onChunk: (chunk) => chunks.push(chunk) }).catch(fail);
      for (let from = rowStart; from < rowEnd; from += BATCH_ROWS) {
        const tuples = Array.from({ length: Math.min(BATCH_ROWS, rowEnd - from) }, () => empty.slice());
        let filled = 0;
        for (const { columnName, columnData, rowStart } of chunks) {
          filled += fill(tuples, parts.find(({ name }) => name === columnName)!, columnData, from - rowStart);
        }
        if (filled !== tuples.length * parts.length) fail(new Error('a column has too few values'));
        yield { tuples, createdBy: metadata.created_by };
      }
    }
  }
}

/** The first tuple's value is at `offset`, which may lie outside `values`. Returns how many it has set. */
function fill(tuples: Tuple[], { place, decode }: Wanted, values: DecodedArray, offset: number): number {
  const start = Math.max(-offset, 0);
  const end = Math.min(tuples.length, values.length - offset);
  for (let i = start; i < end; i++) {
    const value = values[offset + i] ?? null;
    tuples[i]![place] = decode === undefined || value === null ? value : decode(value as never);
  }
  return Math.max(end - start, 0);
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

/** Takes the annotations off the element, since the library would turn decimals into doubles and times into dates. */
function decoderOf(element: SchemaElement, type: DataType, storedType: DataType): Decode | undefined {
  const { logical_type: logical, converted_type: converted } = element;
  delete element.logical_type;
  delete element.converted_type;
  if (type.kind === 'string') element.converted_type = 'UTF8';
  if (type.kind === 'bytes') return (bytes: Uint8Array) => new Uint8Array(bytes);
  if (type.kind === 'timestamp') {
    // Up to 0.6.0, Paimon gave its timestamps no annotation, and chose the unit by the column's precision.
    const implied = storedType.kind === 'timestamp' && storedType.precision > 3 ? 'MICROS' : 'MILLIS';
    const unit = logical?.type === 'TIMESTAMP' ? logical.unit : (converted?.replace('TIMESTAMP_', '') ?? implied);
    const stored = ticksPerMs(element.type === 'INT96' || unit === 'NANOS' ? 9 : unit === 'MICROS' ? 6 : 3);
    const own = ticksPerMs(type.precision);
    const convert = stored === own ? integerOf : (ticks: bigint) => integerOf((ticks * own) / stored);
    if (element.type !== 'INT96') return convert;
    Object.assign(element, INT96_AS_BYTES);
    return (bytes: Uint8Array) => convert(nanosOfInt96(bytes));
  }
  if (element.type === 'INT64') return integerOf;
  return type.kind === 'decimal' && element.type !== 'INT32' ? fromSignedBytes : undefined;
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
