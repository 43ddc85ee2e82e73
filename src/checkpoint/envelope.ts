/** What makes a stored file recognisable and checkable. Numbers are 32-bit little-endian. */
import { crc32 } from 'node:zlib';
import { decodeValue, encodeValue } from '../core/codec/value.js';
import { MillraceError } from '../core/errors.js';
import type { CheckpointStorage, FileReader } from '../core/storage.js';

export interface Format {
  /** Four letters. */
  readonly magic: string;
  readonly version: number;
}

/** A file starts with its format's magic and version. */
export const HEADER_BYTES = 8;
/** It ends with a value that describes it, and then that value's size and CRC-32. */
const TRAILER_BYTES = 8;

export function header({ magic, version }: Format): Buffer {
  const bytes = Buffer.alloc(HEADER_BYTES);
  bytes.write(magic, 'latin1');
  bytes.writeUInt32LE(version, 4);
  return bytes;
}

export function footer(description: unknown): Buffer {
  const bytes = encodeValue(description);
  const trailer = Buffer.alloc(TRAILER_BYTES);
  trailer.writeUInt32LE(bytes.length, 0);
  trailer.writeUInt32LE(crc32(bytes), 4);
  return Buffer.concat([bytes, trailer]);
}

export function damaged(storage: CheckpointStorage, name: string, how: string): MillraceError {
  return new MillraceError(
    `The checkpoint file ${name} in ${storage.location} is damaged: ${how}. ` +
      'Restore the folder from a backup, or start afresh in another one.',
  );
}

/** Checks the header and the footer, and returns the description. */
export async function readDescription(storage: CheckpointStorage, name: string, format: Format): Promise<unknown> {
  const file = await storage.open(name);
  try {
    if (file.sizeBytes < HEADER_BYTES + TRAILER_BYTES) throw damaged(storage, name, 'it is cut short');
    const head = await readBytes(file, 0, HEADER_BYTES);
    if (head.toString('latin1', 0, 4) !== format.magic) throw damaged(storage, name, 'its first bytes are wrong');
    if (head.readUInt32LE(4) !== format.version) {
      throw new MillraceError(
        `The checkpoint file ${name} in ${storage.location} has format version ${head.readUInt32LE(4)}, ` +
          `and this release reads version ${format.version}. Use the release that wrote it, or a later one.`,
      );
    }
    const trailer = await readBytes(file, file.sizeBytes - TRAILER_BYTES, TRAILER_BYTES);
    const sizeBytes = trailer.readUInt32LE(0);
    const offset = file.sizeBytes - TRAILER_BYTES - sizeBytes;
    const bytes = sizeBytes > 0 && offset >= HEADER_BYTES ? await readBytes(file, offset, sizeBytes) : undefined;
    if (bytes === undefined || crc32(bytes) !== trailer.readUInt32LE(4)) {
      throw damaged(storage, name, 'it is cut short, or its checksum is wrong');
    }
    return decodeValue(bytes);
  } finally {
    await file.close();
  }
}

async function readBytes(file: FileReader, offset: number, sizeBytes: number): Promise<Buffer> {
  const bytes = Buffer.alloc(sizeBytes);
  await file.read(bytes, offset);
  return bytes;
}
