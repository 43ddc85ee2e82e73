/**
 * The order of a table's keys in the store. Eviction follows it, a band at a time, so that one write changes
 * neighbouring pages, each several times, and not a page for each entry.
 */

/** This is above the order of every key. */
export const END_OF_ORDER = 2 ** 32;

const BAND_BITS = 6;
export const BANDS = 1 << BAND_BITS;

/** Returns an unsigned 32-bit number. The hash is remixed, or evicting a band would cluster the cache's index. */
export function storeOrderOf(hash: number): number {
  return Math.imul(hash, 0x9e3779b1) >>> 0;
}

export function bandOf(hash: number): number {
  return storeOrderOf(hash) >>> (32 - BAND_BITS);
}
