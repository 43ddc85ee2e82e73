import { crc32 } from 'node:zlib';
import type { FileMetaData, SchemaTree } from 'hyparquet';
import { parquetMetadata, parquetSchema } from 'hyparquet/src/metadata.js';
import { readUpTo } from '../../read-range.js';

/** The footer's length, and `PAR1`. */
const TAIL_BYTES = 8;

/** Gives a range of the file in an ArrayBuffer of its own. */
export type ReadRange = (start: number, end: number) => Uint8Array<ArrayBuffer>;

export interface Footer {
  readonly metadata: FileMetaData;
  /** The file's columns. */
  readonly fields: readonly SchemaTree[];
  readonly rows: number;
  readonly crc: number;
  readonly fileBytes: number;
}

/** Here and in `pages.ts`, a plain `Error` says what is wrong with the file, and the reader adds its name. */
export function footerOf(read: ReadRange, fileBytes: number): Footer {
  const bytes = footerBytesOf(read, fileBytes);
  if (typeof bytes === 'string') throw new Error(bytes);
  const metadata = parquetMetadata(bytes.buffer, { geoparquet: false });
  const rows = metadata.row_groups.reduce((sum, group) => sum + Number(group.num_rows), 0);
  if (rows !== Number(metadata.num_rows) || metadata.row_groups.some((group) => group.num_rows < 0))
    throw new Error('its footer gives two numbers of rows');
  return { metadata, fields: parquetSchema(metadata).children, rows, crc: crc32(bytes), fileBytes };
}

/** The unparsed footer with the file's tail, or the reason why the file has none. */
export function footerBytesOf(read: ReadRange, fileBytes: number): Uint8Array<ArrayBuffer> | string {
  const tail = Buffer.from(read(Math.max(fileBytes - TAIL_BYTES, 0), fileBytes).buffer);
  const magic = tail.toString('latin1', 4);
  if (magic === 'PARE') return 'it is encrypted';
  if (magic !== 'PAR1') return 'it is cut short, still being written, or of another format';
  const start = fileBytes - TAIL_BYTES - tail.readUInt32LE(0);
  return start < 0 ? 'its footer is damaged' : read(start, fileBytes);
}

/** It gives plain Uint8Arrays, since the decoders rely on `slice` to copy, and that of a Buffer does not. */
export function rangesOf(fd: number): ReadRange {
  return (start, end) => {
    const bytes = readUpTo(fd, start, end);
    if (bytes.length < end - start) throw new Error('it is cut short');
    return new Uint8Array(bytes.buffer);
  };
}
