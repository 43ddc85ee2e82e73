/** Encodes one column of one row group, in data pages of version 1, which every engine reads. */
import type { ByteWriter, ParquetWriter, SchemaElement } from 'hyparquet-writer';
import { writePageHeader } from 'hyparquet-writer/src/datapage.js';
import type { ByteBuffer } from '../../write/byte-buffer.js';
import { type Cell, compareText } from '../cells.js';
import { addHybrid, addPlain, bitsOf } from './encodings.js';

type ColumnChunk = ParquetWriter['row_groups'][number]['columns'][number];
type Statistics = NonNullable<NonNullable<ColumnChunk['meta_data']>['statistics']> & { nan_count?: bigint };
type PageHeader = Parameters<typeof writePageHeader>[1];

/** Small pages let a reader's workers share a row group without each unpacking all of it. */
const PAGE_ROWS = 16_384;
const PAGE_BYTES = 2 ** 20;
const MAX_DICTIONARY_ENTRIES = 32_768;
/** A column gets no dictionary if so many of its first values have fewer repeats than this. */
const SAMPLE_VALUES = 1024;
const SAMPLE_REPEATS = 16;

export interface ColumnOutput {
  readonly writer: ByteWriter;
  /** Holds each page until it is compressed. */
  readonly page: ByteBuffer;
  readonly codec: 'ZSTD' | 'SNAPPY';
  compress(bytes: Uint8Array): Uint8Array;
}

interface Dictionary {
  readonly entries: readonly Cell[];
  readonly indexes: Int32Array;
}

export function writeColumn(output: ColumnOutput, element: SchemaElement, cells: readonly Cell[]): ColumnChunk {
  const { writer, page, codec } = output;
  const values = cells.includes(null) ? cells.filter((cell) => cell !== null) : cells;
  const isOptional = element.repetition_type === 'OPTIONAL';
  if (values !== cells && !isOptional) throw new Error(`The column ${element.name} cannot be null.`);
  const dictionary = dictionaryOf(values, element);
  const encoding = dictionary === undefined ? 'PLAIN' : 'RLE_DICTIONARY';
  const start = writer.offset;
  let savedBytes = 0;
  page.length = 0;
  if (dictionary !== undefined) {
    const { entries } = dictionary;
    addPlain(page, element, entries, 0, entries.length);
    const dictionary_page_header = { num_values: entries.length, encoding: 'PLAIN' } as const;
    savedBytes += writePage(output, { type: 'DICTIONARY_PAGE', dictionary_page_header });
  }
  const dataStart = writer.offset;
  const pageRows = dictionary === undefined ? pageRowsOf(values) : PAGE_ROWS;
  for (let row = 0, from = 0; row < cells.length; row += pageRows) {
    const rows = Math.min(pageRows, cells.length - row);
    const to = from + (isOptional ? addLevels(page, values === cells ? [] : cells, row, rows) : rows);
    if (dictionary === undefined) addPlain(page, element, values, from, to);
    else addIndexes(page, dictionary, from, to);
    from = to;
    const levels = { definition_level_encoding: 'RLE', repetition_level_encoding: 'RLE' } as const;
    savedBytes += writePage(output, { type: 'DATA_PAGE', data_page_header: { num_values: rows, encoding, ...levels } });
  }
  const meta_data = {
    ...{ type: element.type!, path_in_schema: [element.name], codec, num_values: BigInt(cells.length) },
    encodings: [...new Set(['PLAIN', 'RLE', encoding] as const)],
    total_compressed_size: BigInt(writer.offset - start),
    total_uncompressed_size: BigInt(writer.offset - start + savedBytes),
    data_page_offset: BigInt(dataStart),
    ...(dictionary && { dictionary_page_offset: BigInt(start) }),
    statistics: {
      ...boundsOf(dictionary?.entries ?? values, element),
      null_count: BigInt(cells.length - values.length),
    },
  };
  return { file_offset: BigInt(start), meta_data };
}

/** Empties `page`, and returns the bytes that compression has saved. */
function writePage(
  { writer, page, compress }: ColumnOutput,
  header: Omit<PageHeader, 'uncompressed_page_size' | 'compressed_page_size'>,
): number {
  const { length } = page;
  const compressed = compress(page.written);
  page.length = 0;
  writePageHeader(writer, { ...header, uncompressed_page_size: length, compressed_page_size: compressed.length });
  writer.appendBytes(compressed);
  return length - compressed.length;
}

/** Says which of the rows are null, and returns how many are not. `cells` is empty for a column without nulls. */
function addLevels(page: ByteBuffer, cells: readonly Cell[], row: number, rows: number): number {
  const levels = cells.length === 0 ? new Uint8Array(rows) : bitsOf(cells, row, row + rows, null);
  let present = 0;
  for (let i = 0; i < rows; i++) {
    levels[i]! ^= 1;
    present += levels[i]!;
  }
  page.length = page.reserve(4) + 4;
  addHybrid(page, levels, 1);
  page.view.setInt32(0, page.length - 4, true);
  return present;
}

function addIndexes(page: ByteBuffer, { entries, indexes }: Dictionary, from: number, to: number): void {
  const width = Math.max(32 - Math.clz32(entries.length - 1), 1);
  page.addByte(width);
  if (to > from) addHybrid(page, indexes.subarray(from, to), width);
}

function pageRowsOf(values: readonly Cell[]): number {
  if (typeof values[0] !== 'string' && typeof values[0] !== 'object') return PAGE_ROWS;
  let sizeBytes = 1;
  for (let i = 0; i < values.length; i++) sizeBytes += (values[i] as string).length;
  return Math.min(Math.ceil((PAGE_BYTES * values.length) / sizeBytes), PAGE_ROWS);
}

/** Undefined unless the values are text or integers that repeat. A Map would take -0 for 0, so floats have none. */
function dictionaryOf(values: readonly Cell[], { type }: SchemaElement): Dictionary | undefined {
  if (values.length === 0 || (typeof values[0] !== 'string' && type !== 'INT32' && type !== 'INT64')) return undefined;
  const most = Math.min(values.length / 2, MAX_DICTIONARY_ENTRIES);
  const known = new Map<Cell, number>();
  const indexes = new Int32Array(values.length);
  for (let i = 0; i < values.length; i++) {
    const value = values[i]!;
    let index = known.get(value);
    if (index === undefined) {
      index = known.size;
      if (index >= most || (i >= SAMPLE_VALUES && i - index < SAMPLE_REPEATS)) return undefined;
      known.set(value, index);
    }
    indexes[i] = index;
  }
  return { entries: [...known.keys()], indexes };
}

/** Readers skip row groups by these. The library shortens long ones as it writes the footer. */
function boundsOf(values: readonly Cell[], { type, converted_type }: SchemaElement): Statistics {
  if (values.length === 0) return {};
  if (type === 'BYTE_ARRAY') {
    const compare = (typeof values[0] === 'string' ? compareText : Buffer.compare) as (a: Cell, b: Cell) => number;
    let [least, most] = [values[0]!, values[0]!];
    for (let i = 1; i < values.length; i++) {
      if (compare(values[i]!, most) > 0) most = values[i]!;
      else if (compare(values[i]!, least) < 0) least = values[i]!;
    }
    return { min_value: least, max_value: most };
  }
  let [least, most, nans] = [Infinity, -Infinity, 0];
  for (let i = 0; i < values.length; i++) {
    const value = values[i] as number;
    if (value < least) least = value;
    if (value > most) most = value;
    if (Number.isNaN(value)) nans++;
  }
  if (type === 'FLOAT' || type === 'DOUBLE') {
    // The format asks for no NaN in bounds, and for both zeros to be within them.
    const bounds = nans < values.length && { min_value: least === 0 ? -0 : least, max_value: most + 0 };
    return { ...bounds, nan_count: BigInt(nans) };
  }
  // The library takes a number for a decimal's value, and only a bigint for its unscaled one.
  const isBig = type === 'INT64' || converted_type === 'DECIMAL';
  return isBig ? { min_value: BigInt(least), max_value: BigInt(most) } : { min_value: least, max_value: most };
}
