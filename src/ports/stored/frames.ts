/**
 * The files of a host log, a stored format. Numbers are 32-bit little-endian.
 *
 *     file   "MRPL", the version, frames
 *     frame  size of its parts | count | CRC-32 of the parts | CRC-32 of those 12 bytes | parts (`contracts/internal/host.ts`)
 *
 * A frame is one write to an input, and counts its records, or one batch of an output, and counts 1.
 */
import { crc32 } from 'node:zlib';
import { MillraceError } from '../../base/errors.js';
import { type Format, header, laterVersion } from '../../checkpoint/stored/envelope.js';

const FORMAT: Format = { magic: 'MRPL', version: 1 };
const FRAME_HEADER_BYTES = 16;

export const FILE_HEADER: Buffer = header(FORMAT);
/** A file takes no more frames once it has this much, so that it can be read whole, and deleted soon. */
export const FULL_FILE_BYTES = 4 * 1024 * 1024;

export interface Frame {
  readonly count: number;
  readonly parts: Buffer;
}

export function encodeFrame(count: number, parts: readonly Uint8Array[]): Frame & { readonly bytes: Buffer } {
  const bytes = Buffer.concat([Buffer.alloc(FRAME_HEADER_BYTES), ...parts]);
  const joined = bytes.subarray(FRAME_HEADER_BYTES);
  bytes.writeUInt32LE(joined.length, 0);
  bytes.writeUInt32LE(count, 4);
  bytes.writeUInt32LE(crc32(joined), 8);
  bytes.writeUInt32LE(crc32(bytes.subarray(0, 12)), 12);
  return { count, parts: joined, bytes };
}

export class DamagedLog extends MillraceError {
  constructor(path: string, how: string) {
    super(
      `The log file ${path} is damaged: ${how}. Restore it from a backup, or start the job again to learn what is ` +
        'lost and how to go on without it.',
    );
  }
}

/**
 * The whole frames at the start of a file, and where they end. Each is synced before the next is written, so a crash
 * can tear only the last. A bad frame with another behind it is damage.
 */
export function decodeFrames(path: string, bytes: Buffer): { frames: Frame[]; endBytes: number } {
  if (bytes.length < FILE_HEADER.length || bytes.toString('latin1', 0, 4) !== FORMAT.magic) {
    throw new DamagedLog(path, 'its first bytes are wrong');
  }
  const version = bytes.readUInt32LE(4);
  if (version === 0) throw new DamagedLog(path, 'its first bytes are wrong');
  if (version > FORMAT.version) throw laterVersion(`The log file ${path}`, version, FORMAT);
  const frames: Frame[] = [];
  for (let at = FILE_HEADER.length; ; ) {
    const end = frameEnd(bytes, at);
    const parts = bytes.subarray(at + FRAME_HEADER_BYTES, end);
    if (end !== undefined && end <= bytes.length && crc32(parts) === bytes.readUInt32LE(at + 8)) {
      frames.push({ count: bytes.readUInt32LE(at + 4), parts });
      at = end;
      continue;
    }
    for (let later = end ?? at + 1; later < bytes.length; later++) {
      if (frameEnd(bytes, later) !== undefined) throw new DamagedLog(path, `the checksum at byte ${at} is wrong`);
    }
    return { frames, endBytes: at };
  }
}

/** Undefined if no frame's header is there. */
function frameEnd(bytes: Buffer, at: number): number | undefined {
  if (at + FRAME_HEADER_BYTES > bytes.length || bytes.readUInt32LE(at + 4) === 0) return undefined;
  const isHeader = crc32(bytes.subarray(at, at + 12)) === bytes.readUInt32LE(at + 12);
  return isHeader ? at + FRAME_HEADER_BYTES + bytes.readUInt32LE(at) : undefined;
}
