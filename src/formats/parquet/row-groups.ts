/** Encodes row groups one by one, on any thread, so that a file can be put together from them later. */
import { ByteWriter, ParquetWriter, type SchemaElement } from 'hyparquet-writer';
import type { Cell } from './cells.js';
import { toStored } from './elements.js';
import { loadZstd } from './zstd.js';

type Description = ParquetWriter['row_groups'][number];

export const MAGIC: Uint8Array = Buffer.from('PAR1');

export interface RowGroup {
  readonly bytes: Uint8Array;
  /** Its entry in a footer, as if it were the file's first. */
  readonly description: Description;
}

export interface RowGroupEncoder {
  /** Takes the cells of each column, and may change them. */
  encode(cells: readonly Cell[][]): RowGroup;
  /** What ends a file that has `MAGIC` and then these row groups. */
  footer(groups: readonly Description[]): Uint8Array;
}

export async function rowGroupEncoder(
  elements: readonly SchemaElement[],
  compression: 'zstd' | 'snappy',
  rootName: string = 'schema',
): Promise<RowGroupEncoder> {
  const options = {
    schema: [{ name: rootName, num_children: elements.length }, ...elements],
    ...(compression === 'zstd' && ({ codec: 'ZSTD', compressors: { ZSTD: (await loadZstd()).compress } } as const)),
  };
  return {
    encode(cells) {
      const bytes = new ByteWriter();
      const writer = new ParquetWriter({ writer: bytes, ...options });
      const columnData = elements.map((element, i) => ({
        name: element.name,
        data: toStored(cells[i]!, element),
        offsetIndex: false,
      }));
      void writer.write({ columnData, rowGroupSize: cells[0]!.length });
      return { bytes: bytes.getBytes().subarray(MAGIC.length), description: writer.row_groups[0]! };
    },
    footer(groups) {
      const bytes = new ByteWriter();
      const writer = new ParquetWriter({ writer: bytes, ...options });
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

function shifted(group: Description, shift: bigint): Description {
  const columns = group.columns.map(({ file_offset, meta_data }) => {
    const { data_page_offset: data, dictionary_page_offset: dictionary } = meta_data!;
    const offsets = { data_page_offset: data + shift, dictionary_page_offset: dictionary && dictionary + shift };
    return { file_offset: file_offset + shift, meta_data: { ...meta_data!, ...offsets } };
  });
  return { ...group, columns };
}
