/** The position in a Parquet file, and how to tell whether a file is the one that was read. */

import { dirname, sep } from 'node:path';
import { crc32 } from 'node:zlib';
import { parseFolder } from '../../../formats/cells/hive.js';
import { loosely } from '../../../formats/csv/header.js';
import type { ColumnSpec } from '../../../formats/parquet/columns.js';
import { footerBytesOf, rangesOf } from '../../../formats/parquet/read/footer.js';
import { readUpTo } from '../../../formats/read-range.js';
import type { FileKind, StoredPosition } from '../../files/resume/file-kind.js';
import { crcUpTo } from '../../files/stored/checksum.js';
import { checkVersion } from '../../stored-version.js';

export const POSITION_VERSION = 2;
/** How much of a file `crc` covers whole. It is little, since a job may want only one column of many. */
const WHOLE_BYTES = 4 * 2 ** 20;

/** The size and the checksums tell this file from another. */
export interface RowPosition extends StoredPosition {
  readonly version: number;
  /** How many rows have been read. */
  readonly row: number;
  readonly sizeBytes: number;
  readonly footerCrc: number;
  /** Covers the pages too, which can change under the same footer. Absent in version 1. */
  readonly crc?: number;
}

export function checkPosition({ version }: RowPosition): void {
  if (version !== 1) checkVersion('a position of parquet()', version, POSITION_VERSION);
}

export function crcOf(fd: number, sizeBytes: number): number {
  return crcUpTo((start, end) => readUpTo(fd, start, end), sizeBytes, WHOLE_BYTES);
}

/** Says how the file has changed, in words that follow its name. */
export function differenceFrom(position: Pick<RowPosition, 'row' | 'sizeBytes'>, sizeBytes: number): string {
  const how = sizeBytes < position.sizeBytes ? 'became shorter' : 'was replaced or edited';
  return `${how} after the job had read ${position.row} rows of it`;
}

export function parquetFiles(columns: readonly ColumnSpec[]): FileKind<RowPosition> {
  const declared = new Set(columns.map(({ name }) => loosely(name)));
  return {
    progressOf(position) {
      checkPosition(position);
      return position.row;
    },
    async compare(position, { fd, sizeBytes }) {
      const isSame =
        sizeBytes === position.sizeBytes &&
        footerCrcOf(fd, sizeBytes) === position.footerCrc &&
        (position.crc === undefined || position.crc === crcOf(fd, sizeBytes));
      if (!isSame) return differenceFrom(position, sizeBytes);
      return { position: { ...position, version: POSITION_VERSION }, hasMore: false };
    },
    keysOf: ({ sizeBytes, footerCrc }) => [`${sizeBytes} ${footerCrc}`],
    keysIn: ({ fd, sizeBytes }) => [`${sizeBytes} ${footerCrcOf(fd, sizeBytes)}`],
    partitionOf: (path) =>
      dirname(path)
        .split(sep)
        .filter((folder) => declared.has(loosely(parseFolder(folder)?.[0] ?? '')))
        .join('/'),
  };
}

/** The checksum that `footerOf` gives, without the cost of parsing. Undefined if the file has no footer. */
function footerCrcOf(fd: number, sizeBytes: number): number | undefined {
  const bytes = footerBytesOf(rangesOf(fd), sizeBytes);
  return typeof bytes === 'string' ? undefined : crc32(bytes);
}
