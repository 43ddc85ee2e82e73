/**
 * The one writer of Parquet, for `files` and for Paimon's tables. It encodes row groups one by one, on any thread, so
 * that a file can be put together from them later.
 */
import { ByteWriter, ParquetWriter, type SchemaElement } from 'hyparquet-writer';
import { snappyCompress } from 'hyparquet-writer/src/snappy.js';
import { ByteBuffer } from '../../write/byte-buffer.js';
import { loadZstd } from '../zstd.js';
import { writeColumn } from './column.js';
import type { ColumnBuffer } from './column-buffer.js';
import { buffersOf, LeafBuffer } from './nested.js';

type Description = ParquetWriter['row_groups'][number];
type Chunk = Description['columns'][number];

export const MAGIC: Uint8Array = Buffer.from('PAR1');

/** A thread's encoders share one buffer for their pages, unless huge values have made it larger than this. */
const KEPT_PAGE_BYTES = 4 * 2 ** 20;

let page = new ByteBuffer();

export interface RowGroup {
  readonly bytes: Uint8Array;
  /** Its entry in a footer, as if it were the file's first. */
  readonly description: Description;
}

export interface RowGroupEncoder {
  /** An empty buffer for each column, or for each leaf of a nested one. */
  buffers(): ColumnBuffer[];
  /** The buffers have the same number of rows, at least one. It empties them. One that is given twice is encoded once. */
  encode(buffers: readonly ColumnBuffer[]): RowGroup;
  /** What ends a file that has `MAGIC` and then these row groups. */
  footer(groups: readonly Description[]): Uint8Array;
}

export async function rowGroupEncoder(
  elements: readonly SchemaElement[],
  compression: 'zstd' | 'snappy',
  rootName: string = 'schema',
): Promise<RowGroupEncoder> {
  const { columns: num_children, buffers: leaves } = buffersOf(elements);
  const names = leaves.map(({ element }) => element.name);
  const schema = [{ name: rootName, num_children }, ...elements];
  const codec =
    compression === 'zstd'
      ? ({ codec: 'ZSTD', compress: (await loadZstd()).compress } as const)
      : ({ codec: 'SNAPPY', compress: snappyCompress } as const);
  return {
    buffers: () => buffersOf(elements).buffers,
    encode(buffers) {
      const writer = new ByteWriter();
      writer.appendBytes(MAGIC);
      const written = new Map<ColumnBuffer, Chunk>();
      const columns = buffers.map((buffer, i) => {
        if (written.has(buffer)) return repeatChunk(writer, written.get(buffer)!, names[i]!);
        return written.set(buffer, writeColumn({ writer, page, ...codec }, buffer)).get(buffer)!;
      });
      const first = buffers[0]!;
      const num_rows = BigInt(first instanceof LeafBuffer ? first.countRows() : first.rows);
      for (const buffer of buffers) buffer.clear();
      if (page.bytes.length > KEPT_PAGE_BYTES) page = new ByteBuffer();
      const bytes = writer.getBytes().subarray(MAGIC.length);
      const total_byte_size = columns.reduce((sum, { meta_data }) => sum + meta_data!.total_uncompressed_size, 0n);
      const sizes = { total_byte_size, total_compressed_size: BigInt(bytes.length) };
      return { bytes, description: { columns, num_rows, ...sizes } };
    },
    footer(groups) {
      const bytes = new ByteWriter();
      const writer = new ParquetWriter({ writer: bytes, schema });
      let shift = 0n;
      for (const group of groups) {
        writer.row_groups.push(shifted(group, shift));
        writer.num_rows += group.num_rows;
        shift += group.total_compressed_size!;
      }
      void writer.finish();
      return bytes.getBytes().subarray(MAGIC.length);
    },
  };
}

/** Copies a chunk that has been written, as that of the column with this name. */
function repeatChunk(writer: ByteWriter, chunk: Chunk, name: string): Chunk {
  const copy = shiftedChunk(chunk, BigInt(writer.offset) - chunk.file_offset);
  const start = Number(chunk.file_offset);
  writer.appendBytes(writer.getBytes().subarray(start, start + Number(chunk.meta_data!.total_compressed_size)));
  return { ...copy, meta_data: { ...copy.meta_data!, path_in_schema: [name] } };
}

function shifted(group: Description, shift: bigint): Description {
  return { ...group, columns: group.columns.map((chunk) => shiftedChunk(chunk, shift)) };
}

function shiftedChunk({ file_offset, meta_data }: Chunk, shift: bigint): Chunk {
  const { data_page_offset: data, dictionary_page_offset: dictionary } = meta_data!;
  const offsets = { data_page_offset: data + shift, dictionary_page_offset: dictionary && dictionary + shift };
  return { file_offset: file_offset + shift, meta_data: { ...meta_data!, ...offsets } };
}
