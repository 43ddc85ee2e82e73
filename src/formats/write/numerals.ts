/** Writes numbers and times as bytes, without making strings of them. */
import type { ByteBuffer } from './byte-buffer.js';

const ZERO = 0x30;
const DAY_MS = 86_400_000;
const YEAR_10000_MS = Date.UTC(10_000, 0);
/** A number of up to 15 digits is the only one of them that gives its double, so `String` gives those same digits. */
const FRACTION_SCALE = 10_000;
const MAX_SCALED = 1e15;
/** The two digits of each number below 100, as a little-endian pair. */
const PAIRS = Uint16Array.from({ length: 100 }, (_, n) => ZERO + Math.floor(n / 10) + ((ZERO + (n % 10)) << 8));

/** Adds what `String(value)` gives. */
export function addNumber(out: ByteBuffer, value: number): void {
  if ((value | 0) === value && value >= 0) addDigits(out, value, digitsIn(value));
  else addOtherNumber(out, value);
}

function addOtherNumber(out: ByteBuffer, value: number): void {
  const size = Math.abs(value);
  const whole = Math.floor(size);
  const scaled = Math.round(size * FRACTION_SCALE);
  if (whole === size ? size > Number.MAX_SAFE_INTEGER : !(scaled < MAX_SCALED && scaled / FRACTION_SCALE === size)) {
    out.addText(String(value));
    return;
  }
  if (value < 0) out.addByte(0x2d);
  // In two parts, so that the divisions are of 32-bit integers.
  const high = Math.floor(whole / 1e8) | 0;
  const low = (whole - high * 1e8) | 0;
  if (high > 0) addDigits(out, high, digitsIn(high));
  addDigits(out, low, high > 0 ? 8 : digitsIn(low));
  if (whole === size) return;
  out.addByte(0x2e);
  addDigits(out, (scaled - whole * FRACTION_SCALE) | 0, 4);
  while (out.bytes[out.length - 1] === ZERO) out.length--;
}

function digitsIn(value: number): number {
  if (value < 100_000) return value < 100 ? (value < 10 ? 1 : 2) : value < 1000 ? 3 : value < 10_000 ? 4 : 5;
  return value < 1e7 ? (value < 1e6 ? 6 : 7) : value < 1e8 ? 8 : value < 1e9 ? 9 : 10;
}

/** Adds exactly `count` digits of a 32-bit integer that is not negative. */
function addDigits(out: ByteBuffer, value: number, count: number): void {
  const start = out.reserve(count);
  const { view } = out;
  let rest = value | 0;
  let at = start + count;
  out.length = at;
  for (; at - start >= 2; at -= 2) {
    const next = (rest / 100) | 0;
    view.setUint16(at - 2, PAIRS[rest - next * 100]!, true);
    rest = next;
  }
  if (at > start) view.setUint8(start, ZERO + rest);
}

/** Returns a function that adds what `toISOString` gives for whole milliseconds. It asks that once for each run of one day. */
export function instantAdder(): (out: ByteBuffer, timeMs: number) => void {
  const last = { dayMs: Number.NaN };
  const text = Buffer.from(new Uint8Array(12).buffer);
  const date = new Int32Array(text.buffer);
  return (out, timeMs) => {
    if (!(timeMs >= last.dayMs && timeMs < last.dayMs + DAY_MS)) {
      const iso = new Date(timeMs).toISOString();
      if (timeMs < 0 || timeMs >= YEAR_10000_MS) return out.addText(iso);
      last.dayMs = Math.floor(timeMs / DAY_MS) * DAY_MS;
      text.write(iso);
    }
    const ms = (timeMs - last.dayMs) | 0;
    const seconds = (ms / 1000) | 0;
    const minutes = (seconds / 60) | 0;
    const hours = (minutes / 60) | 0;
    const fraction = ms - seconds * 1000;
    const tens = (fraction / 10) | 0;
    const at = out.reserve(24);
    const { view } = out;
    view.setInt32(at, date[0]!, true);
    view.setInt32(at + 4, date[1]!, true);
    view.setInt32(at + 8, date[2]!, true);
    view.setInt32(at + 11, PAIRS[hours]! | (0x3a << 16), true);
    view.setInt32(at + 14, PAIRS[minutes - hours * 60]! | (0x3a << 16), true);
    view.setInt32(at + 17, PAIRS[seconds - minutes * 60]! | (0x2e << 16), true);
    view.setInt32(at + 20, PAIRS[tens]! | ((ZERO + fraction - tens * 10) << 16) | (0x5a << 24), true);
    out.length = at + 24;
  };
}
