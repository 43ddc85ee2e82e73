import fc from 'fast-check';
import { decompress as fzstd } from 'fzstd';
import { expect, test } from 'vitest';
import { loadZstd } from '../../../src/formats/parquet/zstd.js';
import { compressLongs, decompressLongs } from '../../../src/formats/parquet/zstd-longs.js';

const zstd = await loadZstd();

function pageOf(prefix: Uint8Array, count: number, longAt: (i: number) => bigint): Buffer {
  return Buffer.concat([prefix, new Uint8Array(BigInt64Array.from({ length: count }, (_, i) => longAt(i)).buffer)]);
}

const noise = (i: number, bits: number): bigint => (BigInt(i) ** 2n * 0x9e3779b97f4a7c15n) % 2n ** BigInt(bits);

/** Integers that climb, scatter and now and then leap, after some bytes of levels. */
const pages = fc
  .record({
    prefix: fc.uint8Array({ maxLength: 20 }),
    count: fc.constantFrom(256, 257, 1000, 1000, 16_384, 16_388),
    first: fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
    step: fc.constantFrom(0n, 0n, 1n, 700n, -5n),
    bits: fc.nat(36),
    leaps: fc.array(fc.constantFrom(0, 1, 2, 3, 128, 130, 254, 255)),
  })
  .map(({ prefix, count, first, step, bits, leaps }) => ({
    start: prefix.length,
    page: pageOf(prefix, count, (i) => first + step * BigInt(i) + noise(i, leaps.includes(i) ? 64 : bits)),
  }));

test('a frame of integers is read alike by its own decoder and by two libraries', () => {
  const samples = fc.sample(pages, { seed: 23, numRuns: 100 });
  const frames = samples.flatMap(({ page, start }) => {
    const frame = compressLongs(page, start);
    return frame === undefined ? [] : [{ page, frame }];
  });
  expect(frames.length).toBeGreaterThan(70);
  for (const { page, frame } of frames) {
    const read = [decompressLongs(frame, page.length), zstd.decompress(frame, page.length), fzstd(frame)];
    expect(read.map((bytes) => bytes && page.equals(bytes))).toEqual([true, true, true]);
  }
});

test.each([
  ['ids in order', (i: number) => BigInt(i), 1.1],
  ['amounts', (i: number) => noise(i, 20), 3.01],
  ['times', (i: number) => 1_700_000_000_000n + 1000n * BigInt(i), 2.4],
])('%s take few bytes each', (_, longAt, mostBytes) => {
  expect(compressLongs(pageOf(Uint8Array.of(), 16_384, longAt), 0)!.length / 16_384).toBeLessThan(mostBytes);
});

test.each([
  ['integers that share no high bytes', (i: number) => noise(i, 20) - 2n ** 19n],
  ['times that repeat', (i: number) => 1_700_000_000_000n + 1000n * BigInt(i >> 1)],
  ['amounts that are mostly 0', (i: number) => (i % 5 === 0 ? noise(i, 30) : 0n)],
])('%s are left to the library', (_, longAt) => {
  expect(compressLongs(pageOf(Uint8Array.of(), 1000, longAt), 0)).toBeUndefined();
});

test('a frame with a changed bit, or cut short, is left to the library or read as that reads it', () => {
  const page = pageOf(Uint8Array.of(1, 2, 3), 300, (i) => BigInt(i + 200));
  const frame = compressLongs(page, 3)!;
  for (let at = 0; at < frame.length; at++) {
    expect(decompressLongs(frame.subarray(0, at), page.length)).toBeUndefined();
    for (let bit = 1; bit < 0x100; bit *= 2) {
      const damaged = Uint8Array.from(frame).with(at, frame[at]! ^ bit);
      const read = decompressLongs(damaged, page.length);
      if (read !== undefined) expect(Buffer.compare(read, zstd.decompress(damaged, page.length))).toBe(0);
    }
  }
});
