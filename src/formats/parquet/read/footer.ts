import { readSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import { type FileMetaData, parquetMetadata } from 'hyparquet';

/** The footer's length, and `PAR1`. */
const TAIL_BYTES = 8;

export interface Footer {
  readonly metadata: FileMetaData;
  readonly rows: number;
  readonly crc: number;
  readonly fileBytes: number;
}

/** Here and in `pages.ts`, a plain `Error` says what is wrong with the file, and the reader adds its name. */
export function footerOf(fd: number, fileBytes: number): Footer {
  const tail = Buffer.from(readRange(fd, Math.max(fileBytes - TAIL_BYTES, 0), fileBytes));
  const magic = tail.toString('latin1', 4);
  if (magic === 'PARE') throw new Error('it is encrypted');
  if (magic !== 'PAR1') throw new Error('it is cut short, still being written, or of another format');
  const start = fileBytes - TAIL_BYTES - tail.readUInt32LE(0);
  if (start < 0) throw new Error('its footer is damaged');
  const bytes = readRange(fd, start, fileBytes);
  const metadata = parquetMetadata(bytes.buffer, { geoparquet: false });
  const rows = metadata.row_groups.reduce((sum, group) => sum + Number(group.num_rows), 0);
  if (rows !== Number(metadata.num_rows)) throw new Error('its footer gives two numbers of rows');
  return { metadata, rows, crc: crc32(bytes), fileBytes };
}

export function readRange(fd: number, start: number, end: number): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(end - start);
  for (let filled = 0; filled < bytes.length; ) {
    const count = readSync(fd, bytes, filled, bytes.length - filled, start + filled);
    if (count === 0) throw new Error('it is cut short');
    filled += count;
  }
  return bytes;
}
