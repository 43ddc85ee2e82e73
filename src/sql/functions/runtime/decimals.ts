/**
 * Arithmetic on DECIMAL values. A value of few digits is worked on as a safe integer of its units, which is several
 * times quicker than a bigint. A result with too many digits for its type is NULL, as in Flink.
 */
import {
  decimalText,
  dividedBy,
  minus,
  type Numeric,
  plus,
  rescaled,
  type Scaled,
  scaledOf,
  times,
} from '../../../data/decimal.js';

export interface Digits {
  readonly precision: number;
  readonly scale: number;
}

export type Operator = '+' | '-' | '*' | '/' | '%';

const SAFE_DIGITS = 15;
const TENS = Array.from({ length: SAFE_DIGITS + 1 }, (_, power) => Number(`1e${power}`));

/** NaN if the power is out of range, which sends the caller down the exact path. */
const tenTo = (power: number): number => TENS[power] ?? Number.NaN;

/** The digits without the point, or NaN if they may be too many. A number must be a safe integer. */
function unitsOf(value: Numeric): number {
  if (typeof value === 'number') return value;
  if (typeof value !== 'string' || value.length > SAFE_DIGITS) return Number.NaN;
  let units = 0;
  for (let i = 0; i < value.length; i++) {
    const digit = value.charCodeAt(i) - 48;
    if (digit >= 0) units = units * 10 + digit;
  }
  return value.charCodeAt(0) === 45 ? -units : units;
}

/** `one` is ten to the power of the scale. */
function unitsText(units: number, one: number): string {
  if (one === 1) return String(units);
  const size = Math.abs(units);
  const whole = Math.floor(size / one);
  return `${units < 0 ? '-' : ''}${whole}.${String(size - whole * one + one).slice(1)}`;
}

export function fitted(value: Scaled, { precision, scale }: Digits): string | null {
  const result = rescaled(value, scale);
  return String(result.units < 0n ? -result.units : result.units).length > precision ? null : decimalText(result);
}

function remainder(a: Scaled, b: Scaled): Scaled {
  const scale = Math.max(a.scale, b.scale);
  return { units: rescaled(a, scale).units % rescaled(b, scale).units, scale };
}

/** A divisor must not be zero. */
export function exactOperation(operator: Operator, result: Digits): (a: Numeric, b: Numeric) => string | null {
  const quotient = (a: Scaled, b: Scaled) => dividedBy(a, b, result.scale);
  const operate = { '+': plus, '-': minus, '*': times, '/': quotient, '%': remainder }[operator];
  return (a, b) => fitted(operate(scaledOf(a), scaledOf(b)), result);
}

/** Gives the answers of `exactOperation`, for operands with these scales. */
export function decimalOperation(
  operator: Operator,
  left: number,
  right: number,
  result: Digits,
): (a: Numeric, b: Numeric) => string | null {
  const exact = exactOperation(operator, result);
  const [one, limit] = [tenTo(result.scale), tenTo(Math.min(result.precision, SAFE_DIGITS))];
  if (Number.isNaN(one) || operator === '/' || operator === '%') return exact;
  if (operator === '*') {
    if (result.scale !== left + right) return exact;
    return (a, b) => {
      const units = unitsOf(a) * unitsOf(b);
      return Math.abs(units) < limit ? unitsText(units, one) : exact(a, b);
    };
  }
  const [first, second] = [tenTo(result.scale - left), tenTo(result.scale - right) * (operator === '+' ? 1 : -1)];
  return (a, b) => {
    const x = unitsOf(a) * first;
    const units = x + unitsOf(b) * second;
    return Math.abs(x) < limit && Math.abs(units) < limit ? unitsText(units, one) : exact(a, b);
  };
}

/** Converts integers, or decimals of the scale `from`. */
export function rescalerOf(from: number, result: Digits): (value: Numeric) => string | null {
  const [one, limit] = [tenTo(result.scale), tenTo(Math.min(result.precision, SAFE_DIGITS))];
  const factor = tenTo(Math.abs(result.scale - from));
  return (value) => {
    const own = unitsOf(value);
    const units =
      result.scale >= from ? own * factor : Math.sign(own) * Math.floor((Math.abs(own) + factor / 2) / factor);
    return Math.abs(units) < limit && one > 0 ? unitsText(units, one) : fitted(scaledOf(value), result);
  };
}

export type Rounding = 'HALF_UP' | 'DOWN' | 'FLOOR' | 'CEILING';

/** Keeps `places` decimals. Below zero, it rounds to tens, hundreds and so on. */
export function rounded(value: Scaled, places: number, rounding: Rounding): Scaled {
  if (places >= value.scale) return value;
  // No double has 400 digits before its point, so coarser places change nothing.
  const scale = Math.max(places, -400);
  if (rounding === 'HALF_UP') return rescaled(rescaled(value, scale), Math.max(scale, 0));
  const step = 10n ** BigInt(value.scale - scale);
  const rest = value.units % step;
  const carry = rounding === 'FLOOR' && rest < 0n ? -1n : rounding === 'CEILING' && rest > 0n ? 1n : 0n;
  return rescaled({ units: value.units / step + carry, scale }, Math.max(scale, 0));
}

/** Reads what Java's BigDecimal reads, up to a length that keeps the arithmetic quick. */
export function parseDecimal(text: string): Scaled | undefined {
  const match = /^([+-]?)(?=\.?\d)(\d{0,400})(?:\.(\d{0,400}))?(?:e([+-]?\d{1,3}))?$/i.exec(text.trim());
  if (match === null) return undefined;
  const [, sign, whole, fraction = '', exponent = '0'] = match;
  return { units: BigInt(`${sign}${whole}${fraction}`), scale: fraction.length - Number(exponent) };
}

export const negatedDecimal = (text: string): string =>
  text[0] === '-' ? text.slice(1) : Number(text) === 0 ? text : `-${text}`;
