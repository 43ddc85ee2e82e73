export { Bitmap } from './bitmap.js';
export { Bitmap64 } from './bitmap64.js';
export { BloomFilter } from './bloom-filter.js';
export { HyperLogLog } from './hyperloglog.js';
