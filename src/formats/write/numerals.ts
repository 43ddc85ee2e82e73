/**
 * Writes numbers and times as bytes, without making strings of them. A function named `put…` writes at an offset where
 * the caller has made room, and returns the offset after it. It may also change the bytes that follow, within that room.
 */
import type { ByteBuffer } from './byte-buffer.js';

/** Room for any number, and for any time. */
export const NUMERAL_BYTES = 32;

const ZERO = 0x30;
const DAY_MS = 86_400_000;
const YEAR_10000_MS = Date.UTC(10_000, 0);
/** A number of up to 15 digits is the only one of them that gives its double, so `String` gives those same digits. */
const FRACTION_SCALE = 10_000;
const MAX_SCALED = 1e15;
/** The two digits of each number below 100, and the four of each below 10,000, in little-endian order. */
const PAIRS = Int32Array.from({ length: 100 }, (_, n) => ZERO + Math.floor(n / 10) + ((ZERO + (n % 10)) << 8));
const QUADS = new Int32Array(10_000);
for (let n = 0; n < QUADS.length; n++) QUADS[n] = PAIRS[(n / 100) | 0]! | (PAIRS[n % 100]! << 16);

/** Adds what `String(value)` gives. */
export function addNumber(out: ByteBuffer, value: number): void {
  const at = out.reserve(NUMERAL_BYTES);
  out.length = putNumber(out.view, at, value);
}

export function putNumber(view: DataView, at: number, value: number): number {
  return (value | 0) === value && value >= 0 ? putWhole(view, at, value | 0) : putOtherNumber(view, at, value);
}

/** For a 32-bit integer that is not negative. */
function putWhole(view: DataView, start: number, value: number): number {
  const upper = (value / 10_000) | 0;
  const top = (upper / 10_000) | 0;
  const first = top > 0 ? top : upper > 0 ? upper : value;
  const zeros = first > 99 ? (first > 999 ? 0 : 1) : first > 9 ? 2 : 3;
  view.setInt32(start, QUADS[first]! >> (8 * zeros), true);
  let at = start + 4 - zeros;
  if (upper === 0) return at;
  if (top > 0) {
    view.setInt32(at, QUADS[upper - top * 10_000]!, true);
    at += 4;
  }
  view.setInt32(at, QUADS[value - upper * 10_000]!, true);
  return at + 4;
}

function putOtherNumber(view: DataView, start: number, value: number): number {
  const size = Math.abs(value);
  const whole = Math.floor(size);
  const scaled = Math.round(size * FRACTION_SCALE);
  if (whole === size ? size > Number.MAX_SAFE_INTEGER : !(scaled < MAX_SCALED && scaled / FRACTION_SCALE === size)) {
    return putAscii(view, start, String(value));
  }
  view.setUint8(start, 0x2d);
  // In two parts, so that the divisions are of 32-bit integers.
  const high = Math.floor(whole / 1e8) | 0;
  const low = (whole - high * 1e8) | 0;
  let at = putWhole(view, value < 0 ? start + 1 : start, high > 0 ? high : low);
  if (high > 0) {
    const upper = (low / 10_000) | 0;
    view.setInt32(at, QUADS[upper]!, true);
    view.setInt32(at + 4, QUADS[low - upper * 10_000]!, true);
    at += 8;
  }
  if (whole === size) return at;
  view.setUint8(at, 0x2e);
  view.setInt32(at + 1, QUADS[(scaled - whole * FRACTION_SCALE) | 0]!, true);
  for (at += 5; view.getUint8(at - 1) === ZERO; ) at--;
  return at;
}

function putAscii(view: DataView, at: number, text: string): number {
  for (let i = 0; i < text.length; i++) view.setUint8(at + i, text.charCodeAt(i));
  return at + text.length;
}

/** Returns a function that puts what `toISOString` gives for whole milliseconds. It asks that once for each run of one day. */
export function instantPutter(): (view: DataView, at: number, timeMs: number) => number {
  const last = { dayMs: Number.NaN };
  const text = Buffer.from(new Uint8Array(12).buffer);
  const date = new Int32Array(text.buffer);
  return (view, at, timeMs) => {
    if (!(timeMs >= last.dayMs && timeMs < last.dayMs + DAY_MS)) {
      const iso = new Date(timeMs).toISOString();
      if (timeMs < 0 || timeMs >= YEAR_10000_MS) return putAscii(view, at, iso);
      last.dayMs = Math.floor(timeMs / DAY_MS) * DAY_MS;
      text.write(iso);
    }
    const ms = (timeMs - last.dayMs) | 0;
    const seconds = (ms / 1000) | 0;
    const minutes = (seconds / 60) | 0;
    const hours = (minutes / 60) | 0;
    view.setInt32(at, date[0]!, true);
    view.setInt32(at + 4, date[1]!, true);
    view.setInt32(at + 8, date[2]!, true);
    view.setInt32(at + 11, PAIRS[hours]! | (0x3a << 16), true);
    view.setInt32(at + 14, PAIRS[minutes - hours * 60]! | (0x3a << 16), true);
    view.setInt32(at + 17, PAIRS[seconds - minutes * 60]! | (0x2e << 16), true);
    view.setInt32(at + 20, (QUADS[ms - seconds * 1000]! >> 8) | (0x5a << 24), true);
    return at + 24;
  };
}
