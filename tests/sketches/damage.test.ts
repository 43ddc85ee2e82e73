/** `fromBytes` takes bytes from anywhere. A checksum does not vouch for a sender's own mistakes. */
import { crc32 } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Bitmap, Bitmap64, BloomFilter, HyperLogLog } from '../../src/sketches/index.js';
import { damaged, unlessRefused } from '../harness/damage.js';
import { hex, range, SEED } from './ids.js';

const RUNS_AND_ARRAYS = [...range(3, 5, 9), ...range(40, 2 ** 16), ...range(20, 2 ** 16 + 99), 2 ** 20, 2 ** 31];

test.each([
  ['Bitmap', Bitmap, [1, 5, 2 ** 16, 2 ** 31]],
  ['Bitmap', Bitmap, RUNS_AND_ARRAYS],
  ['Bitmap64', Bitmap64, [...RUNS_AND_ARRAYS, ...range(30, 2 ** 40)]],
])('a damaged %s is refused, or is a sound set (%#)', (_, kind, ids) => {
  const type = kind as typeof Bitmap;
  const property = fc.property(damaged(new type(ids).toBytes()), (bytes) => {
    const bitmap = unlessRefused(() => type.fromBytes(bytes));
    if (bitmap === undefined) return;
    const read = [...bitmap];
    expect(read.length).toBe(bitmap.size);
    expect(read.every((id, i) => bitmap.has(id) && (i === 0 || id > read[i - 1]!))).toBe(true);
    expect(hex(bitmap.toBytes())).toBe(hex(new type(read).toBytes()));
  });
  fc.assert(property, { seed: SEED, numRuns: 300 });
});

function resealed(bytes: Buffer): Buffer {
  if (bytes.length >= 4) bytes.writeUInt32LE(crc32(bytes.subarray(0, -4)), bytes.length - 4);
  return bytes;
}

test.each([3, 1000])('a HyperLogLog of %i, damaged under a right checksum, is refused or counts on', (members) => {
  const whole = new HyperLogLog({ error: 0.1 });
  for (const member of range(members)) whole.add(member);
  const property = fc.property(damaged(whole.toBytes()).map(resealed), (bytes) => {
    const sketch = unlessRefused(() => HyperLogLog.fromBytes(bytes));
    if (sketch === undefined) return;
    const before = sketch.size;
    sketch.add('more');
    expect(sketch.size).toBeGreaterThanOrEqual(before);
    expect(HyperLogLog.fromBytes(sketch.toBytes()).size).toBe(sketch.size);
  });
  fc.assert(property, { seed: SEED, numRuns: 300 });
});

test('a BloomFilter, damaged under a right checksum, is refused or misses nothing that is added', () => {
  const whole = new BloomFilter({ expected: 10, error: 0.01 });
  const property = fc.property(damaged(whole.toBytes()).map(resealed), (bytes) => {
    const filter = unlessRefused(() => BloomFilter.fromBytes(bytes));
    filter?.add('more');
    return filter === undefined || BloomFilter.fromBytes(filter.toBytes()).has('more');
  });
  fc.assert(property, { seed: SEED, numRuns: 300 });
});
