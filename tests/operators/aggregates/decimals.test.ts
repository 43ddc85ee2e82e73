import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decimalText, exactSum, minus, plus, scaledOf } from '../../../src/data/decimal.js';

const digits = (minLength: number, maxLength: number) =>
  fc.string({ unit: fc.constantFrom(...'0019'), minLength, maxLength, size: 'max' });

const decimalOf = (scale: number) =>
  fc
    .tuple(fc.constantFrom('', '-', '+'), digits(1, 17), digits(scale, scale))
    .map(([sign, whole, fraction]) => `${sign}${whole}${scale === 0 ? '' : '.'}${fraction}`);

test('short decimals add up as they do in bigints', () => {
  const scales = fc.constantFrom<[number, number]>([0, 0], [2, 2], [13, 13], [2, 3], [1, 0]);
  const pairs = scales.chain(([a, b]) => fc.tuple(decimalOf(a), decimalOf(b)));
  const agrees = fc.property(pairs, ([a, b]) => {
    expect(exactSum(a, b)).toBe(decimalText(plus(scaledOf(a), scaledOf(b))));
    expect(exactSum(a, b, -1)).toBe(decimalText(minus(scaledOf(a), scaledOf(b))));
    expect(exactSum(a, a, -1)).toBe(decimalText(minus(scaledOf(a), scaledOf(a))));
  });
  fc.assert(agrees, { seed: 1, numRuns: 1000 });
});
