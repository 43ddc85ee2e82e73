import { crc32 } from 'node:zlib';
import type { ColumnMetaData, DecodedArray, RowGroup, SchemaTree } from 'hyparquet';
import { parquetHeader, readPage } from 'hyparquet/src/column.js';
import { DEFAULT_PARSERS } from 'hyparquet/src/convert.js';
import { compressors } from 'hyparquet-compressors';
import { show } from '../../../base/errors.js';
import type { Zstd } from '../zstd.js';
import type { Decode } from './decoders.js';

type PageHeader = ReturnType<typeof parquetHeader>;

/** A header's size is not stored. Few are longer than this. */
const HEADER_BYTES = 512;
/** What a decoded value takes, besides its bytes in the page. */
const VIEW_BYTES = 120;
const NUMBER_BYTES = 24;
/** The library loses the day of an INT96 whose nanoseconds are negative, so it is asked for the bytes. */
const INT96_AS_BYTES = { type: 'FIXED_LEN_BYTE_ARRAY', type_length: 12 } as const;

/** Gives a range of the file in an ArrayBuffer of its own. */
export type ReadRange = (start: number, end: number) => Uint8Array<ArrayBuffer>;

export interface PagesParts {
  readonly root: SchemaTree;
  readonly field: SchemaTree;
  readonly chunk: ColumnMetaData;
  readonly fileBytes: number;
  readonly decode: Decode;
  /** Takes the place of the library's slower one. */
  readonly zstd?: Zstd;
}

/**
 * One column of one row group, a page at a time. The library's own readers take a whole row group at once, which other
 * writers fill with millions of rows.
 */
export class Pages {
  private readonly decoder: Parameters<typeof readPage>[2];
  private offset: number;
  /** Its entries have been through `decode`. */
  private dictionary: unknown[] | undefined;
  private dictionaryBytes = 0;
  private page: DecodedArray = [];
  private pageBytes = 0;
  private isFromDictionary = false;

  constructor(
    protected readonly parts: PagesParts,
    /** The row after the present page. */
    private pageEnd: number,
  ) {
    const { root, field, chunk, zstd } = parts;
    const codecs = zstd ? { ...compressors, ZSTD: zstd.decompress } : compressors;
    // Without its annotations, since the library would turn decimals into doubles and times into dates.
    const { logical_type: _logical, converted_type: _converted, ...bare } = field.element;
    const asBytes = chunk.type === 'INT96' ? INT96_AS_BYTES : undefined;
    const element = { ...bare, ...asBytes };
    this.decoder = {
      ...{ type: asBytes?.type ?? chunk.type, codec: chunk.codec, pathInSchema: chunk.path_in_schema, element },
      ...{ schemaPath: [root, { ...field, element }], parsers: DEFAULT_PARSERS, compressors: codecs, utf8: false },
    };
    // Some writers give 0 for a page that does not exist.
    const offsets = [chunk.dictionary_page_offset, chunk.data_page_offset].filter(Boolean);
    this.offset = Math.min(...offsets.map(Number));
  }

  get weightBytes(): number {
    return this.dictionaryBytes + this.pageBytes;
  }

  /** Moves forward to the row's page, and returns how many rows that has from there. It may be repeated if `read` throws. */
  seek(read: ReadRange, row: number): number {
    while (row >= this.pageEnd) {
      const { header, start } = this.readHeader(read);
      const end = start + header.compressed_page_size;
      if (!(end >= start && end <= this.parts.fileBytes)) throw this.damaged();
      const data = header.data_page_header ?? header.data_page_header_v2;
      if (header.type === 'DICTIONARY_PAGE') {
        this.dictionary = Array.from(this.decodePage(header, read(start, end)), this.parts.decode);
        this.dictionaryBytes = this.weigh(header, this.dictionary.length);
      } else if (data !== undefined && row < this.pageEnd + data.num_values) {
        this.isFromDictionary = data.encoding.endsWith('_DICTIONARY');
        if (this.isFromDictionary && this.dictionary === undefined) throw this.damaged();
        this.page = this.decodePage(header, read(start, end));
        this.pageBytes = this.isFromDictionary ? 8 * data.num_values : this.weigh(header, data.num_values);
        if (this.page.length !== data.num_values) throw this.damaged();
      }
      this.pageEnd += data?.num_values ?? 0;
      this.offset = end;
    }
    return this.pageEnd - row;
  }

  /** The rows must be in the page that `seek` found. */
  values(row: number, count: number): unknown[] {
    const { page, isFromDictionary } = this;
    const { decode } = this.parts;
    const start = row - (this.pageEnd - page.length);
    const values = new Array<unknown>(count);
    for (let i = 0; i < count; i++) {
      const stored: unknown = page[start + i];
      if (stored === undefined) throw this.damaged();
      values[i] = stored === null || isFromDictionary ? stored : decode(stored);
    }
    return values;
  }

  private readHeader(read: ReadRange): { header: PageHeader; start: number } {
    const { fileBytes, chunk } = this.parts;
    for (let sizeBytes = HEADER_BYTES; this.offset < fileBytes; sizeBytes *= 8) {
      const end = Math.min(this.offset + sizeBytes, fileBytes);
      const reader = { view: new DataView(read(this.offset, end).buffer), offset: 0 };
      try {
        return { header: parquetHeader(reader), start: this.offset + reader.offset };
      } catch {
        if (end === fileBytes || sizeBytes > chunk.total_compressed_size) break;
      }
    }
    throw this.damaged();
  }

  private decodePage(header: PageHeader, bytes: Uint8Array): DecodedArray {
    if (header.crc !== undefined && header.crc >>> 0 !== crc32(bytes)) throw this.damaged();
    const reader = { view: new DataView(bytes.buffer), offset: 0 };
    return readPage(reader, header, this.decoder, this.dictionary, 0).data!;
  }

  private weigh(header: PageHeader, count: number): number {
    const { type } = this.decoder;
    return header.uncompressed_page_size + count * (type.endsWith('BYTE_ARRAY') ? VIEW_BYTES : NUMBER_BYTES);
  }

  private damaged(): Error {
    return new Error(`a page of the column ${show(this.parts.field.element.name)} is damaged`);
  }
}

export function chunkOf({ columns }: RowGroup, { element: { name } }: SchemaTree): ColumnMetaData {
  const chunk = columns.find(({ meta_data }) => meta_data?.path_in_schema[0] === name);
  if (chunk === undefined || chunk.file_path) throw new Error(`the column ${show(name)} is not in the file itself`);
  return chunk.meta_data!;
}
