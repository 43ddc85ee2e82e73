/**
 * A ledger says how far a host log reaches. It lies outside the log's folder, so that it shows what that has lost. It is
 * a stored format, in the envelope of `checkpoint/stored/envelope.ts`.
 *
 *     "MRPE", the version | start and end, as little-endian doubles | their CRC-32 | the footer: terms, isClosed
 *
 * The start and end are overwritten after each change to the log is durable, and are not synced. So a ledger is exact
 * after a kill, may be behind after a power cut, and is never ahead.
 */
import { writeSync } from 'node:fs';
import { open, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import {
  DamagedFile,
  type Format,
  footer,
  HEADER_BYTES,
  header,
  readDescription,
} from '../../checkpoint/stored/envelope.js';
import type { LogExtent } from '../../contracts/internal/host.js';
import { FolderStore } from '../../objects/folder.js';
import { writeFile } from '../../objects/store.js';
import type { Term } from './terms.js';

const FORMAT: Format = { magic: 'MRPE', version: 1 };
const EXTENT_BYTES = 16;
const CRC_BYTES = 4;

export interface LogRecord extends LogExtent {
  readonly terms: readonly Term[];
  /** Its last term is over, so the log has nothing after `end`. */
  readonly isClosed: boolean;
}

export async function writeLedger(folder: FolderStore, name: string, record: LogRecord): Promise<void> {
  const { terms, isClosed } = record;
  const bytes = Buffer.concat([header(FORMAT), encodeExtent(record), footer(FORMAT, { terms, isClosed })]);
  await writeFile(folder, name, (file) => file.append(bytes));
}

/** Undefined if it is missing or damaged, which leaves the log to speak for itself. */
export async function readLedger(folder: string, name: string): Promise<LogRecord | undefined> {
  const description = await unlessDamaged(readDescription(new FolderStore(folder), name, FORMAT));
  if (description === undefined) return undefined;
  const stored = (await readFile(join(folder, name))).subarray(HEADER_BYTES, HEADER_BYTES + EXTENT_BYTES + CRC_BYTES);
  const extent = { start: stored.readDoubleLE(0), end: stored.readDoubleLE(8) };
  if (!encodeExtent(extent).equals(stored)) return undefined;
  return { ...(description as Omit<LogRecord, keyof LogExtent>), ...extent };
}

export function unlessDamaged<T>(reading: Promise<T>): Promise<T | undefined> {
  return reading.catch((error: unknown) => {
    if (error instanceof DamagedFile) return undefined;
    throw error;
  });
}

/** Keeps the ledger at `path` up to date with `log`, until the function that it resolves with is called. */
export async function trackLog(path: string, log: LogExtent & { onChange(): void }): Promise<() => Promise<void>> {
  const handle = await open(path, 'r+');
  log.onChange = () => {
    const bytes = encodeExtent(log);
    try {
      // This reaches only the page cache, which takes less time than handing it to another thread would.
      writeSync(handle.fd, bytes, 0, bytes.length, HEADER_BYTES);
    } catch {
      // The change to the log is durable and must stand. The ledger is only behind, until the next.
    }
  };
  return () => {
    log.onChange = () => {};
    return handle.close();
  };
}

function encodeExtent({ start, end }: LogExtent): Buffer {
  const bytes = Buffer.alloc(EXTENT_BYTES + CRC_BYTES);
  bytes.writeDoubleLE(start, 0);
  bytes.writeDoubleLE(end, 8);
  bytes.writeUInt32LE(crc32(bytes.subarray(0, EXTENT_BYTES)), EXTENT_BYTES);
  return bytes;
}
