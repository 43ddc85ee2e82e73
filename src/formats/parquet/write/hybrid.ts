/** Writes Parquet's hybrid of runs and packed bits, in which pages hold their nulls and their dictionary's indexes. */
import type { ByteBuffer } from '../../write/byte-buffer.js';

type Numbers = Int32Array | Uint8Array;

/** Adds numbers of up to 16 bits as one run if they are all equal, and else packed. The codec finds the other runs. */
export function addHybrid(out: ByteBuffer, numbers: Numbers, width: number): void {
  const first = numbers[0] ?? 0;
  let same = 0;
  while (same < numbers.length && numbers[same] === first) same++;
  if (same === numbers.length) {
    addVarint(out, 2 * same);
    for (let bit = 0; bit < width; bit += 8) out.addByte(first >> bit);
    return;
  }
  const groups = Math.ceil(numbers.length / 8);
  addVarint(out, 2 * groups + 1);
  const end = out.length + groups * width;
  addPacked(out, numbers, width);
  while (out.length < end) out.addByte(0);
}

function addVarint(out: ByteBuffer, value: number): void {
  let rest = value;
  for (; rest >= 0x80; rest >>>= 7) out.addByte(rest | 0x80);
  out.addByte(rest);
}

export function addPacked(out: ByteBuffer, numbers: Numbers, width: number): void {
  let at = out.reserve(Math.ceil((numbers.length * width) / 8));
  const { bytes } = out;
  let held = 0;
  let heldBits = 0;
  for (let i = 0; i < numbers.length; i++) {
    held |= numbers[i]! << heldBits;
    for (heldBits += width; heldBits >= 8; heldBits -= 8, held >>= 8) bytes[at++] = held;
  }
  if (heldBits > 0) bytes[at++] = held;
  out.length = at;
}
