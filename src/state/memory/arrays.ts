/**
 * Arrays that grow with the state. `memory` can hold only if growing one needs no second copy of it, and if one that is
 * no longer used leaves soon.
 */

const LARGE_WORDS = 2 ** 19;
/** glibc maps a buffer of this size by itself, and gives it back to the system. It keeps smaller ones for reuse. */
const MAPPED_BYTES = 33 * 2 ** 20;
/** An array that outgrows its buffer moves to one that is this many times larger, and last to one of the cache's size. */
const ROOM_FACTOR = 16;
/** V8 starts a full collection once its buffers have grown by 64 MB since the last. */
const COLLECTING_BYTES = 65 * 2 ** 20;
/** Discarded buffers may wait for a collection up to this share of the cache's size, or up to the least. */
const DISCARDED_SHARE = 1 / 16;
const LEAST_DISCARDED_BYTES = 6 * 2 ** 20;

let cacheBytes = 0;
let discardedBytes = 0;

/** Tells this thread how large its cache may be, which no array outgrows for long. */
export function expectCacheOf(sizeBytes: number): void {
  cacheBytes = sizeBytes;
}

/** A large array is the start of a buffer that glibc maps by itself, and whose untouched rest takes no memory. */
export function returnableWords(length: number, roomBytes: number = 0): Int32Array {
  if (length < LARGE_WORDS) return new Int32Array(length);
  return new Int32Array(new ArrayBuffer(Math.max(roomBytes, length * 4, MAPPED_BYTES)), 0, length);
}

/** A large array gets room to grow in place. */
export function newWords(length: number): Int32Array {
  let roomBytes = cacheBytes;
  while (roomBytes / ROOM_FACTOR >= Math.max(length * 4, MAPPED_BYTES / 4)) roomBytes /= ROOM_FACTOR;
  return returnableWords(length, Math.ceil(roomBytes));
}

/** Returns `words` with that greater length, in the same memory if it can. `words` must not be a part of another array. */
export function grown(words: Int32Array, length: number): Int32Array {
  if (length * 4 <= words.buffer.byteLength) return new Int32Array(words.buffer, 0, length);
  const copy = newWords(length);
  copy.set(words);
  noteDiscarded(words.byteLength);
  return copy;
}

/**
 * Counts buffers that have become garbage. Those that lived long leave only with a full collection, which the small heap
 * of a job seldom causes. A buffer that is never touched asks for one, and needs none of V8's flags.
 */
export function noteDiscarded(sizeBytes: number): void {
  discardedBytes += sizeBytes;
  if (discardedBytes < Math.max(cacheBytes * DISCARDED_SHARE, LEAST_DISCARDED_BYTES)) return;
  discardedBytes = 0;
  void new ArrayBuffer(COLLECTING_BYTES);
}
