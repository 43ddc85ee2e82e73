import fc from 'fast-check';

export const SEED = 1;

export const range = (length: number, first: number = 0, step: number = 1): number[] =>
  Array.from({ length }, (_, i) => first + i * step);

export const hex = (bytes: Uint8Array): string => Buffer.from(bytes).toString('hex');
export const unhex = (text: string): Buffer => Buffer.from(text.replaceAll(' ', ''), 'hex');

/** Ids that crowd a few chunks, in numbers on both sides of every border between two ways to hold them. */
export const ids32: fc.Arbitrary<number[]> = fc
  .array(
    fc.oneof(
      fc.array(fc.integer({ min: 0, max: 2 ** 32 - 1 }), { maxLength: 20 }),
      fc
        .tuple(
          fc.constantFrom(1, 2, 3, 16, 17, 25, 100, 2049, 4096, 4097, 6000),
          fc.constantFrom(0, 1, 31, 3000, 65_000, 65_536, 2 ** 31 - 5, 2 ** 32 - 4097),
          fc.constantFrom(1, 1, 2, 7, -1),
        )
        .map(([length, first, step]) => range(length, first, step).map((id) => id >>> 0)),
    ),
    { maxLength: 3 },
  )
  .map((parts) => parts.flat());
