import { crc32 } from 'node:zlib';
import type { ColumnMetaData, Encoding, SchemaElement } from 'hyparquet';
import { parquetHeader } from 'hyparquet/src/column.js';
import { readDataPage } from 'hyparquet/src/datapage.js';
import { show } from '../../../base/errors.js';
import { decompress } from './codecs.js';
import type { Decoder } from './decoders.js';
import type { ReadRange } from './footer.js';
import { readHybrid } from './hybrid.js';
import {
  binaryValues,
  countPresent,
  dictionaryValues,
  storedValues,
  type Values,
  type ValuesIn,
  withNulls,
} from './values.js';

type PageHeader = ReturnType<typeof parquetHeader>;

/** A header's size is not stored. Few are longer than this. */
const HEADER_BYTES = 512;
/** What a value takes besides its bytes in the page: as an object of its own, or as an index or an offset. */
const OBJECT_BYTES = 120;
const INDEX_BYTES = 5;
/** The library loses the day of an INT96 whose nanoseconds are negative, so it is asked for the bytes. */
const INT96_AS_BYTES = { type: 'FIXED_LEN_BYTE_ARRAY', type_length: 12 } as const;

/** The highest levels that the entries of a nested column's leaf can have. */
export interface Levels {
  readonly repetition: number;
  readonly definition: number;
}

const NO_LEVELS = new Uint8Array();

export interface PagesParts {
  readonly element: SchemaElement;
  readonly chunk: ColumnMetaData;
  readonly fileBytes: number;
  readonly decoder: Decoder;
  /** Set for a leaf of a nested column, whose entries then count as rows. */
  readonly levels?: Levels;
}

/**
 * One column of one row group, a page at a time. The library's own readers take a whole row group at once, which other
 * writers fill with millions of rows.
 */
export class Pages {
  /** The first row of the present page. */
  pageStart: number;
  /** Where the next page is in the file. */
  offset: number;
  /** The levels of the present page, if it is of a nested column. */
  repetitions: Uint8Array = NO_LEVELS;
  definitions: Uint8Array = NO_LEVELS;
  /** Its entries have been through the decoder. */
  private dictionary: Values | undefined = undefined;
  private dictionaryBytes = 0;
  private page: ValuesIn | undefined = undefined;
  private pageBytes = 0;

  constructor(
    readonly parts: PagesParts,
    /** The row after the present page. */
    private pageEnd: number,
  ) {
    this.pageStart = pageEnd;
    // Some writers give 0 for a page that does not exist.
    const offsets = [parts.chunk.dictionary_page_offset, parts.chunk.data_page_offset].filter(Boolean);
    this.offset = Math.min(...offsets.map(Number));
  }

  get weightBytes(): number {
    return this.dictionaryBytes + this.pageBytes;
  }

  has(row: number): boolean {
    return row >= this.pageStart && row < this.pageEnd;
  }

  /** Moves forward to the row's page, and returns how many rows that has from there. It may be repeated if `read` throws. */
  seek(read: ReadRange, row: number): number {
    while (row >= this.pageEnd) {
      const { header, start } = this.readHeader(read);
      const end = start + header.compressed_page_size;
      const rows = (header.data_page_header ?? header.data_page_header_v2)?.num_values ?? 0;
      this.check(end >= start && end <= this.parts.fileBytes && rows >= 0 && rows <= this.parts.chunk.num_values);
      if (header.type === 'DICTIONARY_PAGE') this.readDictionary(header, this.checked(header, read(start, end)));
      else if (row < this.pageEnd + rows) this.readRows(header, this.checked(header, read(start, end)), rows);
      this.pageStart = this.pageEnd;
      this.pageEnd += rows;
      this.offset = end;
    }
    return this.pageEnd - row;
  }

  /** The rows must be in the page that `seek` found. */
  values(row: number, count: number): Values {
    return this.page!(row - this.pageStart, count);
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

  private checked({ crc }: PageHeader, bytes: Uint8Array): Uint8Array {
    this.check(crc === undefined || crc >>> 0 === crc32(bytes));
    return bytes;
  }

  private readDictionary(header: PageHeader, stored: Uint8Array): void {
    const { type, codec } = this.parts.chunk;
    const count = header.dictionary_page_header?.num_values ?? -1;
    const bytes = decompress(stored, header.uncompressed_page_size, codec);
    this.check(count >= 0 && count <= 8 * bytes.length);
    this.dictionary = this.valuesOf(bytes, 'PLAIN', count)(0, count);
    const entryBytes = Array.isArray(this.dictionary) && type !== 'BOOLEAN' ? OBJECT_BYTES / 2 : INDEX_BYTES;
    this.dictionaryBytes = bytes.length + count * entryBytes;
  }

  private readRows(header: PageHeader, stored: Uint8Array, rows: number): void {
    const { encoding } = (header.data_page_header ?? header.data_page_header_v2)!;
    const { repetitionBytes, levelBytes, valueBytes } = this.split(header, stored);
    const nesting = this.parts.levels;
    let levels: Uint8Array = NO_LEVELS;
    if (nesting !== undefined) {
      this.repetitions = this.levelsIn(repetitionBytes, nesting.repetition, rows);
      this.definitions = this.levelsIn(levelBytes, nesting.definition, rows);
      levels = this.definitions.map((level) => Number(level === nesting.definition));
    } else if (levelBytes !== undefined) {
      levels = this.levelsIn(levelBytes, 1, rows);
    }
    const count = levels.includes(0) ? countPresent(levels, 0, rows) : rows;
    const values = this.valuesOf(valueBytes, encoding, count);
    this.page = count < rows ? withNulls(values, levels) : values;
    const { type } = this.parts.chunk;
    const isCompact = encoding.endsWith('_DICTIONARY') || (type === 'BYTE_ARRAY' && encoding === 'PLAIN');
    const hasObjects = !isCompact && (type.endsWith('BYTE_ARRAY') || type === 'INT96');
    this.pageBytes = valueBytes.length + rows * (hasObjects ? OBJECT_BYTES : isCompact ? INDEX_BYTES : 8);
  }

  private levelsIn(bytes: Uint8Array | undefined, highest: number, rows: number): Uint8Array {
    const levels = new Uint8Array(rows);
    this.check(highest === 0 || readHybrid(bytes!, 32 - Math.clz32(highest), levels));
    return levels;
  }

  /** A page's parts, uncompressed. A column that cannot be null has no levels, and only one in a list has repetitions. */
  private split(
    header: PageHeader,
    stored: Uint8Array,
  ): { repetitionBytes?: Uint8Array | undefined; levelBytes?: Uint8Array | undefined; valueBytes: Uint8Array } {
    const { chunk, element, levels } = this.parts;
    const { data_page_header: first, data_page_header_v2: second, uncompressed_page_size: sizeBytes } = header;
    const hasLevels = levels === undefined ? element.repetition_type !== 'REQUIRED' : levels.definition > 0;
    if (first === undefined) {
      const start = second!.repetition_levels_byte_length;
      const end = start + second!.definition_levels_byte_length;
      const codec = second!.is_compressed === false ? 'UNCOMPRESSED' : chunk.codec;
      const valueBytes = decompress(stored.subarray(end), sizeBytes - end, codec);
      if (!hasLevels) return { valueBytes };
      return { repetitionBytes: stored.subarray(0, start), levelBytes: stored.subarray(start, end), valueBytes };
    }
    let rest = decompress(stored, sizeBytes, chunk.codec);
    const takeLevels = (): Uint8Array => {
      const end = 4 + new DataView(rest.buffer, rest.byteOffset).getUint32(0, true);
      this.check(end <= rest.length);
      const taken = rest.subarray(4, end);
      rest = rest.subarray(end);
      return taken;
    };
    const repetitionBytes = levels?.repetition ? takeLevels() : undefined;
    const levelBytes = hasLevels ? takeLevels() : undefined;
    return { repetitionBytes, levelBytes, valueBytes: rest };
  }

  private valuesOf(bytes: Uint8Array, encoding: Encoding, count: number): ValuesIn {
    const { chunk, element, decoder } = this.parts;
    if (count === 0) return () => [];
    let values: ValuesIn | undefined;
    if (encoding.endsWith('_DICTIONARY')) {
      const indexes = new Int32Array(count);
      this.check(
        this.dictionary !== undefined && (bytes[0] === 0 || readHybrid(bytes.subarray(1), bytes[0]!, indexes)),
      );
      values = dictionaryValues(indexes, this.dictionary!);
    } else if (encoding === 'PLAIN' && chunk.type === 'BYTE_ARRAY') {
      values = binaryValues(bytes, count, decoder);
    } else {
      const type = chunk.type === 'INT96' ? INT96_AS_BYTES : { type: chunk.type, type_length: element.type_length };
      // With an empty path, the library looks for no levels.
      const column = { type: type.type, element: type, schemaPath: [] } as never;
      const { dataPage } = readDataPage(bytes, { num_values: count, encoding } as never, column);
      if (dataPage.length === count && dataPage[count - 1] !== undefined) values = storedValues(dataPage, decoder);
    }
    this.check(values !== undefined);
    return values!;
  }

  private check(isSound: boolean): void {
    if (!isSound) throw this.damaged();
  }

  private damaged(): Error {
    return new Error(`a page of the column ${show(this.parts.element.name)} is damaged`);
  }
}
