/** Finds the different values of a column by their bytes, so one loop serves every type. */

const MAX_ENTRIES = 32_768;
/** A column gets no dictionary if so many of its first values have fewer repeats than this. */
const SAMPLE_VALUES = 1024;
const SAMPLE_REPEATS = 16;
/** Nor if its values collide so often that the search would be slow. */
const MAX_PROBES = 64;

export interface Dictionary {
  /** For each entry, the number of the first value that is equal to it. */
  readonly firsts: Int32Array;
  /** For each value, its entry. */
  readonly indexes: Int32Array;
}

/** `offsets` has where each value starts, and where the last ends. Undefined if too few values repeat. */
export function dictionaryOf(view: DataView, offsets: Int32Array): Dictionary | undefined {
  const count = offsets.length - 1;
  const firsts = new Int32Array(Math.min(count >> 1, MAX_ENTRIES));
  if (firsts.length === 0) return undefined;
  if (areAllEqual(view, offsets)) return { firsts: Int32Array.of(0), indexes: new Int32Array(count) };
  const shift = Math.clz32(2 * firsts.length - 1);
  // An entry's number plus 1, or 0 in a free slot.
  const slots = new Uint16Array(2 ** (32 - shift));
  const indexes = new Int32Array(count);
  let size = 0;
  for (let i = 0; i < count; i++) {
    const start = offsets[i]!;
    const end = offsets[i + 1]!;
    let slot = hashOf(view, start, end) >>> shift;
    for (let probes = 0; slots[slot] !== 0; slot = (slot + 1) & (slots.length - 1)) {
      if (isEqual(view, start, end, offsets[firsts[slots[slot]! - 1]!]!)) break;
      if (++probes === MAX_PROBES) return undefined;
    }
    if (slots[slot] === 0) {
      if (size === firsts.length || (i >= SAMPLE_VALUES && i - size < SAMPLE_REPEATS)) return undefined;
      firsts[size] = i;
      slots[slot] = ++size;
    }
    indexes[i] = slots[slot]! - 1;
  }
  return { firsts: firsts.subarray(0, size), indexes };
}

/** They are if moving the bytes by the first value's size changes none of them. */
function areAllEqual({ buffer, byteOffset }: DataView, offsets: Int32Array): boolean {
  const bytes = Buffer.from(buffer, byteOffset, offsets.at(-1));
  return bytes.subarray(offsets[1]).equals(bytes.subarray(0, -offsets[1]!));
}

/** A value has at least four bytes. Its last four may overlap those before. */
function hashOf(view: DataView, start: number, end: number): number {
  let hash = 0;
  for (let at = start; at < end; at += 4) {
    hash = Math.imul(hash ^ view.getInt32(Math.min(at, end - 4), true), 0x85ebca6b);
    hash ^= hash >>> 15;
  }
  return Math.imul(hash, 0x9e3779b1);
}

/** Byte arrays of different lengths differ in their first four bytes. */
function isEqual(view: DataView, start: number, end: number, other: number): boolean {
  for (let at = start; at < end; at += 4) {
    const from = Math.min(at, end - 4);
    if (view.getInt32(from, true) !== view.getInt32(other + from - start, true)) return false;
  }
  return true;
}
