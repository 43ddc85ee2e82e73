/** Reads Parquet's hybrid of runs and packed bits, in which pages hold their nulls and their dictionary's indexes. */

/** So many bits, and a byte more, fit in the 32 of JavaScript's bit operators. */
const MAX_SHIFTED_WIDTH = 24;

type Numbers = Int32Array | Uint8Array;

/** Fills `out` with numbers of `width` bits. Returns false if the bytes end first. */
export function readHybrid(bytes: Uint8Array, width: number, out: Numbers): boolean {
  if (!(width <= 32)) return false;
  let at = 0;
  for (let filled = 0; filled < out.length; ) {
    let header = 0;
    for (let shift = 0, byte = 0x80; byte >= 0x80; shift += 7) {
      if (at >= bytes.length || shift > 28) return false;
      byte = bytes[at++]!;
      header |= (byte & 0x7f) << shift;
    }
    const isPacked = (header & 1) === 1;
    const count = Math.min((header >>> 1) * (isPacked ? 8 : 1), out.length - filled);
    const end = at + Math.ceil(((isPacked ? count : 1) * width) / 8);
    if (end > bytes.length) return false;
    if (isPacked) {
      (width <= MAX_SHIFTED_WIDTH ? unpack : unpackByBit)(bytes, at, width, out, filled, filled + count);
    } else {
      let value = 0;
      for (let i = end - 1; i >= at; i--) value = (value << 8) | bytes[i]!;
      out.fill(value, filled, filled + count);
    }
    at = end;
    filled += count;
  }
  return true;
}

function unpack(bytes: Uint8Array, start: number, width: number, out: Numbers, from: number, to: number): void {
  const mask = (1 << width) - 1;
  let at = start;
  let held = 0;
  let heldBits = 0;
  for (let i = from; i < to; i++) {
    for (; heldBits < width; heldBits += 8) held |= bytes[at++]! << heldBits;
    out[i] = held & mask;
    held >>= width;
    heldBits -= width;
  }
}

function unpackByBit(bytes: Uint8Array, start: number, width: number, out: Numbers, from: number, to: number): void {
  for (let i = from, bit = 0; i < to; i++) {
    let value = 0;
    for (let place = 0; place < width; place++, bit++)
      value |= ((bytes[start + (bit >>> 3)]! >> (bit & 7)) & 1) << place;
    out[i] = value;
  }
}
