import { crc32 } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { coveredRanges, extendedCrc } from '../../../src/connectors/files/stored/checksum.js';

const MIB = 2 ** 20;

test('a checksum that is carried on block by block is that of the covered ranges', () => {
  const bytes = Buffer.alloc(9 * MIB, 'a pattern that no stride is a multiple of');
  const offsets = fc.array(
    fc.oneof(
      fc.nat(bytes.length),
      fc.nat(2304).map((page) => page * 4096),
    ),
    { minLength: 1 },
  );
  fc.assert(
    fc.property(offsets, (unsorted) => {
      const ends = unsorted.toSorted((a, b) => a - b);
      const carried = ends.reduce(
        (crc, end, i) => extendedCrc(crc, bytes.subarray(ends[i - 1], end), ends[i - 1] ?? 0, MIB),
        0,
      );
      const covered = [...coveredRanges(0, ends.at(-1)!, MIB)].map((range) => bytes.subarray(...range));
      expect(carried).toBe(crc32(Buffer.concat(covered)));
    }),
    { seed: 3, numRuns: 40 },
  );
});

test('a terabyte takes 1 MiB of samples for each doubling, in places that never change', () => {
  const ranges = [...coveredRanges(256 * MIB, 2 ** 40, 256 * MIB)];
  expect(ranges.reduce((sum, [start, end]) => sum + end - start, 0)).toBe(12 * MIB);
  expect([ranges[1], ranges[257]]).toEqual([257 * MIB, 514 * MIB].map((start) => [start, start + 4096]));
});
