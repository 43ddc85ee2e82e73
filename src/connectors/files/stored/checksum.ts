/**
 * A checksum of a file's start, up to any offset. It covers the first bytes whole, and the rest in samples that thin
 * out, so that a file of any size is checked in about the same time. Positions store it, so its ranges must not change.
 */
import { crc32 } from 'node:zlib';

const SAMPLE_BYTES = 4096;
const SAMPLES_PER_DOUBLING = 256;
const PIECE_BYTES = 2 ** 20;

/** The ranges from `start` to `end` that are covered, none above 1 MiB. `wholeBytes` is a power of two, 1 MiB or more. */
export function* coveredRanges(
  start: number,
  end: number,
  wholeBytes: number,
): Generator<[start: number, end: number]> {
  const wholeEnd = Math.min(end, wholeBytes);
  for (let at = start; at < wholeEnd; at += PIECE_BYTES) yield [at, Math.min(at + PIECE_BYTES, wholeEnd)];
  for (let low = wholeBytes; low < end; low *= 2) {
    const stride = low / SAMPLES_PER_DOUBLING;
    for (let at = Math.max(low, start - (start % stride)); at < Math.min(end, low * 2); at += stride) {
      if (at + SAMPLE_BYTES > start) yield [Math.max(at, start), Math.min(at + SAMPLE_BYTES, end)];
    }
  }
}

/** The checksum of all before `end`. `read` is asked for ranges from front to back. */
export function crcUpTo(read: (start: number, end: number) => Uint8Array, end: number, wholeBytes: number): number {
  let crc = 0;
  for (const range of coveredRanges(0, end, wholeBytes)) crc = crc32(read(...range), crc);
  return crc;
}

/** Carries the checksum of all before `offset` on over `bytes`. */
export function extendedCrc(crc: number, bytes: Uint8Array, offset: number, wholeBytes: number): number {
  let extended = crc;
  for (const [start, end] of coveredRanges(offset, offset + bytes.length, wholeBytes)) {
    extended = crc32(bytes.subarray(start - offset, end - offset), extended);
  }
  return extended;
}
