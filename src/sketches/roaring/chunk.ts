/** Operations on a chunk of any kind. Those that return a chunk may have changed and returned their first argument. */
import {
  ArrayContainer,
  BITSET_WORDS,
  BitsetContainer,
  CHUNK_IDS,
  type Container,
  MAX_ARRAY_SIZE,
  toArray,
} from './containers.js';

/** Never empty. A lone low stands for itself, since most chunks of a sparse set have only one. */
export type Chunk = number | Container;

/** Up to this many lows, inserting each is quicker than rebuilding the array. */
const MAX_INSERTED = 16;

const left = new Uint16Array(MAX_ARRAY_SIZE);
const right = new Uint16Array(MAX_ARRAY_SIZE);
const result = new Uint16Array(MAX_ARRAY_SIZE);

export function sizeOf(chunk: Chunk | undefined): number {
  return chunk === undefined ? 0 : typeof chunk === 'number' ? 1 : chunk.size;
}

export function sizeBytesOf(chunk: Chunk | undefined): number {
  return typeof chunk === 'object' ? chunk.sizeBytes : 0;
}

export function hasLow(chunk: Chunk | undefined, low: number): boolean {
  return typeof chunk === 'object' ? chunk.has(low) : chunk === low;
}

/** Takes a low that is absent. */
export function withLow(chunk: Chunk | undefined, low: number): Chunk {
  if (typeof chunk === 'object') return chunk.add(low);
  return chunk === undefined ? low : new ArrayContainer(chunk < low ? [chunk, low] : [low, chunk], 2);
}

/** Takes a low that is present. */
export function withoutLow(chunk: Chunk, low: number): Chunk | undefined {
  return typeof chunk === 'number' || chunk.size === 1 ? undefined : chunk.delete(low);
}

/** Copies the first `size` of `lows`, which ascend. */
export function chunkOf(lows: Uint16Array, size: number): Chunk {
  return size === 1 ? lows[0]! : new ArrayContainer(lows, size);
}

export function copyOf(chunk: Chunk): Chunk {
  return typeof chunk === 'number' ? chunk : chunk.copy();
}

/** Fills `target` with the lows, and returns how many there are. */
export function writeLows(chunk: Chunk, target: Uint16Array): number {
  if (typeof chunk === 'number') target[0] = chunk;
  else chunk.writeLows(target);
  return sizeOf(chunk);
}

/** An ascending copy. */
export function lowsOf(chunk: Chunk): Iterable<number> {
  if (typeof chunk === 'number') return [chunk];
  const lows = new Uint16Array(chunk.size);
  chunk.writeLows(lows);
  return lows;
}

/** Without a `chunk`, it returns `other` itself, and no copy. */
export function union(chunk: Chunk | undefined, other: Chunk): Chunk {
  if (chunk === undefined) return other;
  if (sizeOf(chunk) === CHUNK_IDS) return chunk;
  if (sizeOf(other) === CHUNK_IDS) return copyOf(other);
  if (typeof chunk === 'number') return insertEach(copyOf(other), chunk);
  const maxInserted = chunk instanceof BitsetContainer ? MAX_ARRAY_SIZE : MAX_INSERTED;
  if (typeof other === 'number' || other.size <= maxInserted) return insertEach(chunk, other);
  if (chunk.size + other.size <= MAX_ARRAY_SIZE) return zip(chunk, other);
  const bitset = chunk.toBitset();
  const { words } = other.toBitset();
  for (let i = 0; i < BITSET_WORDS; i++) bitset.words[i]! |= words[i]!;
  return settled(bitset);
}

export function intersection(chunk: Chunk, other: Chunk | undefined): Chunk | undefined {
  if (other === undefined) return undefined;
  if (sizeOf(other) === CHUNK_IDS) return chunk;
  if (typeof chunk === 'number' || typeof other === 'number' || Math.min(chunk.size, other.size) <= MAX_ARRAY_SIZE) {
    return sizeOf(chunk) <= sizeOf(other) ? filter(chunk, other) : filter(other, chunk);
  }
  const bitset = chunk.toBitset();
  const { words } = other.toBitset();
  for (let i = 0; i < BITSET_WORDS; i++) bitset.words[i]! &= words[i]!;
  const common = settled(bitset);
  return common.size === 0 ? undefined : common;
}

function insertEach(chunk: Chunk, small: Chunk): Chunk {
  let grown = chunk;
  for (let i = 0, size = writeLows(small, right); i < size; i++) {
    if (!hasLow(grown, right[i]!)) grown = withLow(grown, right[i]!);
  }
  return grown;
}

function zip(a: Container, b: Container): Chunk {
  a.writeLows(left);
  b.writeLows(right);
  let size = 0;
  for (let i = 0, j = 0; i < a.size || j < b.size; ) {
    const fromA = i < a.size ? left[i]! : CHUNK_IDS;
    const fromB = j < b.size ? right[j]! : CHUNK_IDS;
    result[size++] = Math.min(fromA, fromB);
    if (fromA <= fromB) i++;
    if (fromB <= fromA) j++;
  }
  return chunkOf(result, size);
}

function filter(small: Chunk, large: Chunk): Chunk | undefined {
  let kept = 0;
  for (let i = 0, size = writeLows(small, left); i < size; i++) {
    if (hasLow(large, left[i]!)) result[kept++] = left[i]!;
  }
  return kept === 0 ? undefined : chunkOf(result, kept);
}

function settled(bitset: BitsetContainer): Container {
  bitset.recount();
  return bitset.size > MAX_ARRAY_SIZE ? bitset : toArray(bitset);
}
