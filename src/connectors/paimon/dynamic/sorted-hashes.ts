/** Sets of key hashes, as ascending arrays with no repeats. In a file they are big-endian, in any order. */
import { endianness } from 'node:os';

export type Hashes = Int32Array;

export const NO_HASHES: Hashes = new Int32Array();

/** It reorders the array, and uses its memory. */
export function setOf(hashes: Int32Array): Hashes {
  let ascending = 1;
  while (ascending < hashes.length && hashes[ascending - 1]! < hashes[ascending]!) ascending++;
  if (ascending >= hashes.length) return hashes;
  hashes.sort();
  let count = 1;
  for (let i = 1; i < hashes.length; i++) if (hashes[i] !== hashes[count - 1]) hashes[count++] = hashes[i]!;
  return hashes.subarray(0, count);
}

/** The first place, from `from` on, whose hash is not below this one. It is quick if that is near. */
export function seek(hashes: Hashes, hash: number, from: number): number {
  let [low, high] = [from, from];
  for (let step = 1; high < hashes.length && hashes[high]! < hash; step *= 2) {
    low = high + 1;
    high += step;
  }
  high = Math.min(high, hashes.length);
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (hashes[middle]! < hash) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Past this ratio of sizes, searching the larger set is quicker than going through it. */
const SCAN_RATIO = 32;
/** So about one in this many other hashes passes a set's filter. */
const FILTER_BITS_PER_HASH = 32;
const MAX_FILTER_WORDS = 2 ** 19;

/** It has only the last filter. One set is usually held against many others in a row. */
let filters = new WeakMap<Hashes, Int32Array>();

/** A bit for each hash, by its low bits. */
function filterOf(hashes: Hashes): Int32Array {
  if (filters.has(hashes)) return filters.get(hashes)!;
  const words = 2 ** Math.ceil(Math.log2(1 + (hashes.length * FILTER_BITS_PER_HASH) / 32));
  const filter = new Int32Array(Math.min(words, MAX_FILTER_WORDS));
  for (let i = 0; i < hashes.length; i++) filter[(hashes[i]! >>> 5) & (filter.length - 1)]! |= 1 << hashes[i]!;
  filters = new WeakMap([[hashes, filter]]);
  return filter;
}

/** Calls `visit` with the place in `hashes` of each one that `others` has too, in order. */
export function forShared(hashes: Hashes, others: Hashes, visit: (place: number) => void): void {
  const [fewer, more] = [Math.min(hashes.length, others.length), Math.max(hashes.length, others.length)];
  (more > SCAN_RATIO * fewer ? searchShared : scanShared)(hashes, others, visit);
}

/** Merging would mispredict a branch for every other hash. The filter turns most of them away with none. */
function scanShared(hashes: Hashes, others: Hashes, visit: (place: number) => void): void {
  const filter = filterOf(hashes);
  const mask = filter.length - 1;
  for (let i = 0, j = 0; j < others.length; j++) {
    const hash = others[j]!;
    if ((filter[(hash >>> 5) & mask]! & (1 << hash)) === 0) continue;
    i = seek(hashes, hash, i);
    if (i < hashes.length && hashes[i] === hash) visit(i);
  }
}

function searchShared(hashes: Hashes, others: Hashes, visit: (place: number) => void): void {
  for (let i = 0, j = 0; i < hashes.length && j < others.length; ) {
    if (hashes[i]! < others[j]!) i = seek(hashes, others[j]!, i + 1);
    else if (hashes[i]! > others[j]!) j = seek(others, hashes[i]!, j + 1);
    else visit(i++);
  }
}

export function difference(hashes: Hashes, others: Hashes): Hashes {
  const rest = new Int32Array(hashes.length);
  let [count, from] = [0, 0];
  const keepUpTo = (place: number): void => {
    while (from < place) rest[count++] = hashes[from++]!;
    from++;
  };
  forShared(hashes, others, keepUpTo);
  keepUpTo(hashes.length);
  return rest.subarray(0, count);
}

export function union(a: Hashes, b: Hashes): Hashes {
  const all = new Int32Array(a.length + b.length);
  let [count, i, j] = [0, 0, 0];
  while (i < a.length && j < b.length) {
    if (a[i] === b[j]) j++;
    else all[count++] = a[i]! < b[j]! ? a[i++]! : b[j++]!;
  }
  while (i < a.length) all[count++] = a[i++]!;
  while (j < b.length) all[count++] = b[j++]!;
  return all.subarray(0, count);
}

function swapped(bytes: Uint8Array): Uint8Array {
  const copy = new Uint8Array(bytes);
  if (endianness() === 'LE') Buffer.from(copy.buffer).swap32();
  return copy;
}

export function encodeHashes(hashes: Hashes): Uint8Array {
  return swapped(new Uint8Array(hashes.buffer, hashes.byteOffset, hashes.byteLength));
}

export function decodeHashes(bytes: Uint8Array): Hashes {
  return setOf(new Int32Array(swapped(bytes).buffer));
}
