/**
 * The index of a `KeyTable`: pairs of a hash and a value above 0, open-addressed with linear probing. Its length is a
 * power of two, and it is at most half full.
 */
import { grown } from '../memory/arrays.js';

/**
 * Returns where the probe for a hash starts. The entries of one large map share the top byte of their hashes, which is
 * their key group. Mixing that byte keeps them from crowding one part of an index of more than 2^24 pairs.
 */
export function homeOf(hash: number, mask: number): number {
  return ((hash ^ (hash << 24)) << 1) & mask;
}

export function link(index: Int32Array, hash: number, value: number): void {
  const mask = index.length - 1;
  let at = homeOf(hash, mask);
  while (index[at + 1] !== 0) at = (at + 2) & mask;
  index[at] = hash;
  index[at + 1] = value;
}

/** Closes the gap by moving later pairs back, so that the index needs no tombstones. */
export function unlink(index: Int32Array, hash: number, value: number): void {
  const mask = index.length - 1;
  let gap = homeOf(hash, mask);
  while (index[gap + 1] !== value) gap = (gap + 2) & mask;
  for (let at = (gap + 2) & mask; index[at + 1] !== 0; at = (at + 2) & mask) {
    const home = homeOf(index[at]!, mask);
    if (((at - home) & mask) < ((at - gap) & mask)) continue;
    index[gap] = index[at]!;
    index[gap + 1] = index[at + 1]!;
    gap = at;
  }
  index[gap + 1] = 0;
}

/** Doubles the index in place. A pair stays or moves to the new half, so it never has to pass one that is yet to move. */
export function doubled(old: Int32Array): Int32Array {
  const { length } = old;
  const index = grown(old, length * 2);
  // The pairs before the first gap may have wrapped around from the end, so they go last.
  let gap = 0;
  while (index[gap + 1] !== 0) gap += 2;
  const first = index.slice(0, gap);
  index.fill(0, 0, gap);
  for (let at = gap; at < length; at += 2) {
    const value = index[at + 1]!;
    index[at + 1] = 0;
    if (value !== 0) link(index, index[at]!, value);
  }
  for (let at = 0; at < gap; at += 2) link(index, first[at]!, first[at + 1]!);
  return index;
}
