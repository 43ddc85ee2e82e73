import { checkCount } from '../../base/check.js';
import { MillraceError, show } from '../../base/errors.js';
import {
  type Decimal,
  decimalText,
  dividedBy,
  isExact,
  minus,
  plus,
  rescaled,
  type Scaled,
  scaledOf,
  times,
} from '../../data/decimal.js';

/** A decimal as text, such as `'12.50'`, or a number or bigint. A number stands for the digits that it prints as. */
type Operand = string | number | bigint;

const MAX_SCALE = 400;

/** Exact arithmetic for money. Results are text, as the values of `decimal` columns are. */
export const decimal = Object.freeze({
  add: (a: Operand, b: Operand): Decimal => decimalText(plus(operandOf(a), operandOf(b))),
  subtract: (a: Operand, b: Operand): Decimal => decimalText(minus(operandOf(a), operandOf(b))),
  multiply: (a: Operand, b: Operand): Decimal => decimalText(times(operandOf(a), operandOf(b))),
  /** The quotient with `scale` decimals. Halves are rounded away from zero. */
  divide(a: Operand, b: Operand, scale: number): Decimal {
    const divisor = operandOf(b);
    if (divisor.units === 0n) throw new RangeError(`${show(a)} cannot be divided by zero.`);
    return decimalText(dividedBy(operandOf(a), divisor, checkScale(scale)));
  },
  /** Halves are rounded away from zero. */
  round: (a: Operand, scale: number): Decimal => decimalText(rescaled(operandOf(a), checkScale(scale))),
  /** Gives -1 if `a` is lower, 0 if they are equal, and 1 if `a` is higher. */
  compare: (a: Operand, b: Operand): number => Math.sign(Number(minus(operandOf(a), operandOf(b)).units)),
});

function operandOf(value: unknown): Scaled {
  if (Number.isFinite(value) || isExact(value)) return scaledOf(value as Operand);
  throw new TypeError(`${show(value)} is not a decimal. Give text such as '12.50', a finite number or a bigint.`);
}

function checkScale(scale: number): number {
  if (checkCount('The scale', scale, 0) <= MAX_SCALE) return scale;
  throw new MillraceError(`The scale is ${scale}. Give it at most ${MAX_SCALE}.`);
}
