/** Encodes one column of one row group, in data pages of version 1, which every engine reads. */
import type { ByteWriter, ParquetWriter } from 'hyparquet-writer';
import { writePageHeader } from 'hyparquet-writer/src/datapage.js';
import type { ByteBuffer } from '../../write/byte-buffer.js';
import { compressLongs } from '../zstd-longs.js';
import type { ColumnBuffer } from './column-buffer.js';
import { type Dictionary, dictionaryOf } from './dictionary.js';
import { addHybrid, addPacked } from './hybrid.js';
import { LeafBuffer } from './nested.js';
import { statisticsOf } from './statistics.js';

type ColumnChunk = ParquetWriter['row_groups'][number]['columns'][number];
type PageHeader = Parameters<typeof writePageHeader>[1];

/** Small pages let a reader's workers share a row group without each unpacking all of it. */
const PAGE_ROWS = 16_384;
const PAGE_BYTES = 2 ** 20;
const LEVEL_ENCODINGS = { definition_level_encoding: 'RLE', repetition_level_encoding: 'RLE' } as const;

export interface ColumnOutput {
  readonly writer: ByteWriter;
  /** Holds each page until it is compressed. */
  readonly page: ByteBuffer;
  readonly codec: 'ZSTD' | 'SNAPPY';
  compress(bytes: Uint8Array): Uint8Array;
}

export function writeColumn(output: ColumnOutput, column: ColumnBuffer): ColumnChunk {
  const { writer, page, codec } = output;
  const { element, values } = column;
  const offsets = column.offsets();
  // A float's statistics count its NaNs, and so need every value.
  const mayRepeat = element.type!.startsWith('INT') || element.type === 'BYTE_ARRAY';
  const dictionary = mayRepeat ? dictionaryOf(values.view, offsets) : undefined;
  const start = writer.offset;
  let savedBytes = 0;
  page.length = 0;
  if (dictionary !== undefined) {
    addEntries(page, values, offsets, dictionary);
    const dictionary_page_header = { num_values: dictionary.firsts.length, encoding: 'PLAIN' } as const;
    savedBytes += writePage(output, { type: 'DICTIONARY_PAGE', dictionary_page_header });
  }
  const dataStart = writer.offset;
  savedBytes += writeDataPages(output, column, offsets, dictionary);
  const path_in_schema = column instanceof LeafBuffer ? [...column.place.path] : [element.name];
  const meta_data = {
    ...{ type: element.type!, path_in_schema, codec, num_values: BigInt(column.rows) },
    encodings: ['PLAIN' as const, 'RLE' as const, ...(dictionary ? ['RLE_DICTIONARY' as const] : [])],
    total_compressed_size: BigInt(writer.offset - start),
    total_uncompressed_size: BigInt(writer.offset - start + savedBytes),
    data_page_offset: BigInt(dataStart),
    ...(dictionary && { dictionary_page_offset: BigInt(start) }),
    statistics: statisticsOf(column, dictionary?.firsts.map((first) => offsets[first]!) ?? offsets.subarray(0, -1)),
  };
  return { file_offset: BigInt(start), meta_data };
}

/** Returns the bytes that compression has saved. */
function writeDataPages(
  output: ColumnOutput,
  column: ColumnBuffer,
  offsets: Int32Array,
  dictionary: Dictionary | undefined,
): number {
  const { page } = output;
  const { element, values } = column;
  const leaf = column instanceof LeafBuffer ? column : undefined;
  const levels = leaf === undefined && element.repetition_type === 'OPTIONAL' ? column.levels() : undefined;
  const encoding = dictionary ? 'RLE_DICTIONARY' : 'PLAIN';
  const pageRows = Math.min(dictionary ? Infinity : Math.ceil((PAGE_BYTES * column.rows) / values.length), PAGE_ROWS);
  let savedBytes = 0;
  for (let row = 0, rows = 0, from = 0; row < column.rows; row += rows) {
    rows = (leaf?.rowStartFrom(row + pageRows) ?? Math.min(row + pageRows, column.rows)) - row;
    const present = levels
      ? addLevels(page, levels.subarray(row, row + rows))
      : leaf?.addLevelsTo(page, row, row + rows);
    const to = from + (present ?? rows);
    const plain = values.bytes.subarray(offsets[from], offsets[to]);
    if (dictionary !== undefined) addIndexes(page, dictionary, from, to);
    else if (element.type === 'BOOLEAN') addPacked(page, plain, 1);
    else page.addBytes(plain);
    from = to;
    const data_page_header = { num_values: rows, encoding, ...LEVEL_ENCODINGS } as const;
    const hasLongs = element.type === 'INT64' && dictionary === undefined && output.codec === 'ZSTD';
    const compressed = hasLongs ? compressLongs(page.written, page.length - plain.length) : undefined;
    savedBytes += writePage(output, { type: 'DATA_PAGE', data_page_header }, compressed);
  }
  return savedBytes;
}

/** Empties `page`, and returns the bytes that compression has saved. */
function writePage(
  { writer, page, compress }: ColumnOutput,
  header: Omit<PageHeader, 'uncompressed_page_size' | 'compressed_page_size'>,
  compressed: Uint8Array = compress(page.written),
): number {
  const { length } = page;
  page.length = 0;
  writePageHeader(writer, { ...header, uncompressed_page_size: length, compressed_page_size: compressed.length });
  writer.appendBytes(compressed);
  return length - compressed.length;
}

/** Returns how many of the rows are not null. */
function addLevels(page: ByteBuffer, levels: Uint8Array): number {
  page.length = page.reserve(4) + 4;
  addHybrid(page, levels, 1);
  page.view.setInt32(0, page.length - 4, true);
  let present = 0;
  for (let i = 0; i < levels.length; i++) present += levels[i]!;
  return present;
}

function addEntries(page: ByteBuffer, { bytes }: ByteBuffer, offsets: Int32Array, { firsts }: Dictionary): void {
  for (const first of firsts) for (let at = offsets[first]!; at < offsets[first + 1]!; at++) page.addByte(bytes[at]!);
}

function addIndexes(page: ByteBuffer, { firsts, indexes }: Dictionary, from: number, to: number): void {
  const width = Math.max(32 - Math.clz32(firsts.length - 1), 1);
  page.addByte(width);
  if (to > from) addHybrid(page, indexes.subarray(from, to), width);
}
