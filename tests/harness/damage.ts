/** Generated damage, and what a reader may make of it. */
import fc from 'fast-check';
import { MillraceError } from '../../src/base/errors.js';

/** A copy with a few bytes changed, and perhaps cut short. Bytes of all ones make counts and lengths huge. */
export function damaged(bytes: Uint8Array): fc.Arbitrary<Buffer> {
  const place = fc.noBias(fc.nat(bytes.length - 1));
  const change = fc.tuple(place, fc.oneof(fc.nat(255), fc.constantFrom(0, 127, 128, 255)), fc.constantFrom(1, 1, 1, 4));
  return fc
    .tuple(fc.array(change, { minLength: 1, maxLength: 2 }), fc.option(place, { freq: 2 }), fc.boolean())
    .map(([changes, length, mayCut]) => {
      const copy = Buffer.from(bytes);
      for (const [at, byte, count] of changes) copy.fill(byte, at, Math.min(at + count, copy.length));
      return copy.subarray(0, (mayCut ? length : null) ?? copy.length);
    });
}

/** Undefined if it was refused with a MillraceError. Any other error is thrown. */
export function unlessRefused<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof MillraceError) return undefined;
    throw error;
  }
}
