/**
 * Each is an interface over a class of the same name. State hands out `Readonly<T>`, which the type of a class with
 * private fields would not accept, so a sketch from state could be neither merged nor set again.
 */
export { Bitmap } from './bitmap.js';
export { Bitmap64 } from './bitmap64.js';
export { BloomFilter } from './bloom-filter.js';
export { HyperLogLog } from './hyperloglog.js';
