/**
 * Zstandard frames (RFC 8878) for pages of 64-bit integers, made and read without a search or entropy coding.
 *
 * Neighbouring integers mostly differ only in their low bytes. So each is one sequence: its low bytes as literals, and a
 * match of the rest at offset 8. A block whose sequences are all alike states them once, and takes no bits for them.
 * Any decoder reads the frame. It may be up to about twice the size of the library's, which takes several times as long.
 */

const MAGIC = 0xfd2fb528;
/** A single segment, whose size follows in four bytes, with no dictionary and no checksum. */
const DESCRIPTOR = 0xa0;
const FRAME_HEADER_BYTES = 9;
const BLOCK_HEADER_BYTES = 3;
const RAW_BLOCK = 0;
const COMPRESSED_BLOCK = 2;
/** Raw literals, whose size follows in 20 bits. */
const RAW_LITERALS = 0b1100;
const LITERALS_HEADER_BYTES = 3;
/** The literal length, the offset and the match length each have one code for the whole block. */
const RLE_MODES = 0b01010100;
const MIN_MATCH = 3;
/** The modes, the three codes, and a bit stream of one byte. */
const CODES_BYTES = 5;
/** The third of the offsets that a frame starts with is 8. Using it once makes it the first, which takes no bits. */
const THIRD_OFFSET = { code: 1, bits: 0b11 };
const FIRST_OFFSET = { code: 0, bits: 0b1 };

const LONG_BYTES = 8;
const MAX_LOW_BYTES = LONG_BYTES - MIN_MATCH;
/** A block holds at most 128 KiB. */
const MAX_RUN = 16_384;
const MAX_PREFIX_BYTES = 65_536;
/** A run of integers with the same high bytes takes at most this besides their low ones: a raw block and another. */
const RUN_BYTES = 2 * BLOCK_HEADER_BYTES + LONG_BYTES + LITERALS_HEADER_BYTES + 2 + CODES_BYTES;
/** Fewer are not worth the blocks' headers. */
const MIN_LONGS = 256;
/** Integers that would take more bytes each are left to the library, which may find other patterns in them. */
const MAX_BYTES_EACH = 5.25;
/** So are those of which this share equal the one before. It packs them much smaller, and in little time. */
const MAX_SHARE_OF_REPEATS = 1 / 3;

/** The integers are from `start` to the page's end. Undefined if too few share their high bytes, or many repeat. */
export function compressLongs(page: Uint8Array, start: number): Uint8Array | undefined {
  const count = (page.length - start) / LONG_BYTES;
  if (count < MIN_LONGS || start > MAX_PREFIX_BYTES) return undefined;
  const view = viewOf(page);
  const counts = countsByDifferingBytes(view, start);
  if (counts[0]! >= count * MAX_SHARE_OF_REPEATS) return undefined;
  const sizes = sizesByLowBytes(counts, count);
  const sizeBytes = Math.min(...sizes);
  if (sizeBytes > count * MAX_BYTES_EACH) return undefined;
  const lowBytes = sizes.indexOf(sizeBytes) + 1;

  const frame = Buffer.allocUnsafe(
    FRAME_HEADER_BYTES + start + sizeBytes + RUN_BYTES * (2 + Math.ceil(count / MAX_RUN)),
  );
  const out = viewOf(frame);
  frame.writeUInt32LE(MAGIC, 0);
  frame[4] = DESCRIPTOR;
  frame.writeUInt32LE(page.length, 5);
  let at = FRAME_HEADER_BYTES;
  const beginBlock = (type: number, blockBytes: number, end: number): void => {
    at = frame.writeUIntLE((blockBytes << 3) | (type << 1) | Number(end === page.length), at, BLOCK_HEADER_BYTES);
  };
  let offset = THIRD_OFFSET;
  for (let from = 0, end = 0; from < page.length; from = end) {
    end = from === 0 ? from : runEnd(view, from, lowBytes, offset === THIRD_OFFSET ? 1 : MAX_RUN);
    if (end === from) {
      end = Math.max(from, start) + LONG_BYTES;
      beginBlock(RAW_BLOCK, end - from, end);
      frame.set(page.subarray(from, end), at);
      at += end - from;
      continue;
    }
    const run = (end - from) / LONG_BYTES;
    const trailer = [...(run < 0x80 ? [run] : [0x80 + (run >> 8), run & 0xff]), ...codesOf(lowBytes, offset)];
    beginBlock(COMPRESSED_BLOCK, LITERALS_HEADER_BYTES + run * lowBytes + trailer.length, end);
    at = frame.writeUIntLE(((run * lowBytes) << 4) | RAW_LITERALS, at, LITERALS_HEADER_BYTES);
    at = putLowBytes(view, from, end, lowBytes, out, at);
    frame.set(trailer, at);
    at += trailer.length;
    offset = FIRST_OFFSET;
  }
  return frame.subarray(0, at);
}

/** Undefined unless the frame has `sizeBytes` of content, in only such blocks as `compressLongs` makes. */
export function decompressLongs(bytes: Uint8Array, sizeBytes: number): Uint8Array | undefined {
  const frame = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  if (frame.length < FRAME_HEADER_BYTES || frame.readUInt32LE(0) !== MAGIC || frame[4] !== DESCRIPTOR) return undefined;
  // An integer takes a byte at least, which bounds what a damaged size can ask for.
  if (frame.readUInt32LE(5) !== sizeBytes || sizeBytes > LONG_BYTES * frame.length) return undefined;
  // The library's frames mostly start with a compressed block, and no memory should be taken for those.
  if (((frame[FRAME_HEADER_BYTES]! >> 1) & 3) !== RAW_BLOCK) return undefined;
  // The integers end the page, so this aligns them, and their reader need not copy them.
  const padding = -sizeBytes & (LONG_BYTES - 1);
  const page = new Uint8Array(padding + sizeBytes).subarray(padding);
  const [view, out] = [viewOf(frame), viewOf(page)];
  let offset = THIRD_OFFSET;
  for (let at = FRAME_HEADER_BYTES, filled = 0; at + BLOCK_HEADER_BYTES <= frame.length; ) {
    const header = frame.readUIntLE(at, BLOCK_HEADER_BYTES);
    const [type, start] = [(header >> 1) & 3, at + BLOCK_HEADER_BYTES];
    at = start + (header >> 3);
    if (at > frame.length) return undefined;
    const block = frame.subarray(start, at);
    if (type === RAW_BLOCK) {
      if (filled + block.length > sizeBytes) return undefined;
      page.set(block, filled);
      filled += block.length;
    } else {
      const run = type === COMPRESSED_BLOCK && filled >= LONG_BYTES ? runIn(block, offset) : undefined;
      const end = filled + (run?.count ?? Infinity) * LONG_BYTES;
      if (end > sizeBytes) return undefined;
      putLongs(view, start + LITERALS_HEADER_BYTES, run!.lowBytes, out, filled, end);
      filled = end;
      offset = FIRST_OFFSET;
    }
    if ((header & 1) === 1) return filled === sizeBytes && at === frame.length ? page : undefined;
  }
  return undefined;
}

type Offset = typeof FIRST_OFFSET;

function codesOf(lowBytes: number, { code, bits }: Offset): number[] {
  return [RLE_MODES, lowBytes, code, LONG_BYTES - lowBytes - MIN_MATCH, bits];
}

/** Undefined for a compressed block of any other form. */
function runIn(block: Buffer, offset: Offset): { count: number; lowBytes: number } | undefined {
  if (block.length < LITERALS_HEADER_BYTES + CODES_BYTES || (block[0]! & 0xf) !== RAW_LITERALS) return undefined;
  const literalBytes = block.readUIntLE(0, LITERALS_HEADER_BYTES) >> 4;
  const at = LITERALS_HEADER_BYTES + literalBytes;
  const isShort = block[at]! < 0x80;
  const count = isShort ? block[at]! : ((block[at]! - 0x80) << 8) + block[at + 1]!;
  const codesAt = at + (isShort ? 1 : 2);
  const lowBytes = block[codesAt + 1]!;
  const isOurs =
    codesAt + CODES_BYTES === block.length &&
    codesOf(lowBytes, offset).every((byte, i) => byte === block[codesAt + i]) &&
    literalBytes > 0 &&
    literalBytes === count * lowBytes &&
    count <= (offset === THIRD_OFFSET ? 1 : MAX_RUN);
  return isOurs ? { count, lowBytes } : undefined;
}

/** For each number of bytes, how many integers differ from the one before in that many low bytes and no more. */
function countsByDifferingBytes(view: DataView, start: number): Int32Array {
  const counts = new Int32Array(LONG_BYTES + 1);
  for (let at = start + LONG_BYTES; at < view.byteLength; at += LONG_BYTES) counts[differingBytes(view, at)]!++;
  return counts;
}

/** What the integers would take at most with one low byte, with two, and so on. */
function sizesByLowBytes(counts: Int32Array, total: number): number[] {
  return Array.from({ length: MAX_LOW_BYTES }, (_, i) => {
    const runs = counts.subarray(i + 2).reduce((sum, count) => sum + count, 1);
    return total * (i + 1) + runs * RUN_BYTES;
  });
}

/** The number of bytes up to the highest in which the integer at `at` differs from the one before it. */
function differingBytes(view: DataView, at: number): number {
  const high = view.getInt32(at + 4, true) ^ view.getInt32(at - 4, true);
  if (high !== 0) return 8 - (Math.clz32(high) >> 3);
  return 4 - (Math.clz32(view.getInt32(at, true) ^ view.getInt32(at - 8, true)) >> 3);
}

/** Where the integers end, from `from` on and at most `most`, that have the high bytes of the one before. */
function runEnd(view: DataView, from: number, lowBytes: number, most: number): number {
  const limit = Math.min(view.byteLength, from + most * LONG_BYTES);
  let at = from;
  while (at < limit && differingBytes(view, at) <= lowBytes) at += LONG_BYTES;
  return at;
}

/** It also changes up to four bytes after those that it puts. */
function putLowBytes(
  view: DataView,
  from: number,
  end: number,
  lowBytes: number,
  out: DataView,
  start: number,
): number {
  let to = start;
  for (let at = from; at < end; at += LONG_BYTES, to += lowBytes) {
    out.setInt32(to, view.getInt32(at, true), true);
    out.setUint8(to + 4, view.getUint8(at + 4));
  }
  return to;
}

/** It also reads up to four bytes after the literals. */
function putLongs(literals: DataView, start: number, lowBytes: number, out: DataView, from: number, end: number): void {
  const lowMask = lowBytes >= 4 ? -1 : (1 << (8 * lowBytes)) - 1;
  const highMask = lowBytes > 4 ? 0xff : 0;
  const low = out.getInt32(from - 8, true) & ~lowMask;
  const high = out.getInt32(from - 4, true) & ~highMask;
  for (let at = start, to = from; to < end; at += lowBytes, to += LONG_BYTES) {
    out.setInt32(to, low | (literals.getInt32(at, true) & lowMask), true);
    out.setInt32(to + 4, high | (literals.getUint8(at + 4) & highMask), true);
  }
}

function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}
