/** Java's arithmetic on a `long`, for BIGINT values: numbers while they are safe integers, and bigints beyond. */
import { narrowed } from '../../values.js';

export type Long = number | bigint;

const [LEAST, MOST] = [-(2n ** 63n), 2n ** 63n - 1n];

export const wrapped = (value: bigint): Long => narrowed(BigInt.asIntN(64, value));

/** The operations for operands or results that are not safe integers. A divisor must not be zero. */
export const WIDE = {
  '+': (a: Long, b: Long) => wrapped(BigInt(a) + BigInt(b)),
  '-': (a: Long, b: Long) => wrapped(BigInt(a) - BigInt(b)),
  '*': (a: Long, b: Long) => wrapped(BigInt(a) * BigInt(b)),
  '/': (a: Long, b: Long) => wrapped(BigInt(a) / BigInt(b)),
  '%': (a: Long, b: Long) => wrapped(BigInt(a) % BigInt(b)),
};

/** The low bits, with a sign. */
export function lowBits(value: Long, bits: number): Long {
  if (bits === 64) return typeof value === 'number' ? value : wrapped(value);
  return typeof value === 'number' ? (value << (32 - bits)) >> (32 - bits) : Number(BigInt.asIntN(bits, value));
}

/** Java's cast of a double: it drops the fraction, stops at the ends of an `int` or a `long`, and makes NaN zero. */
export function cutToInteger(value: number, bits: number): Long {
  if (bits < 64) return lowBits(Math.max(-(2 ** 31), Math.min(2 ** 31 - 1, value)), bits);
  const whole = Math.trunc(value) || 0;
  if (Number.isSafeInteger(whole)) return whole;
  return whole >= 2 ** 63 ? MOST : whole <= -(2 ** 63) ? LEAST : BigInt(whole);
}

/** Drops a fraction. It gives undefined for other text, and for a number that does not fit. */
export function parseInteger(text: string, bits: number): Long | undefined {
  const match = /^([+-]?)(?=[\d.])(\d*)(?:\.\d*)?$/.exec(text.trim());
  if (match === null) return undefined;
  const digits = `${match[1]}0${match[2]}`;
  const near = Number(digits) + 0;
  if (Math.abs(near) > 2 ** 63) return undefined;
  const value = Number.isSafeInteger(near) ? near : BigInt(digits);
  return lowBits(value, bits) === value ? value : undefined;
}
