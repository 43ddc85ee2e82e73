/** Exact arithmetic on decimals, which are text such as `'-12.50'`, and on bigints. */

declare const isDecimal: unique symbol;

/** A decimal as text, such as `'12.50'`. Any string can be given as one, but only such a field can be summed. */
export type Decimal = string & { readonly [isDecimal]?: true };

/** A value that a number could not hold exactly: a bigint, or a decimal as text. */
export type Exact = bigint | string;
export type Numeric = number | Exact;

/** The value is `units` divided by ten to the power of `scale`. */
export interface Scaled {
  readonly units: bigint;
  readonly scale: number;
}

/** The limit keeps arithmetic on text from taking long. SQL's decimals have 38 digits. */
const DECIMAL = /^[+-]?\d{1,400}(?:\.\d{1,400})?$/;
const POWERS = Array.from({ length: 40 }, (_, i) => 10n ** BigInt(i));
/** Two whole numbers of this many digits add up to a safe integer. */
const MAX_SHORT_LENGTH = 15;
const SHORT_POWERS = POWERS.slice(0, MAX_SHORT_LENGTH).map(Number);
/** Units below this can take those of a short decimal, and stay a safe integer. */
export const MAX_SHORT_UNITS: number = Number.MAX_SAFE_INTEGER - 10 ** MAX_SHORT_LENGTH;
const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;

export function isExact(value: unknown): value is Exact {
  return typeof value === 'bigint' || (typeof value === 'string' && DECIMAL.test(value));
}

export function isNumeric(value: unknown): value is Numeric {
  return typeof value === 'number' ? !Number.isNaN(value) : isExact(value);
}

/** A number must be finite, and stands for the digits that it prints as. */
export function scaledOf(value: Numeric): Scaled {
  if (typeof value === 'bigint' || Number.isSafeInteger(value)) return { units: BigInt(value), scale: 0 };
  if (typeof value === 'number') {
    const [digits, exponent = '0'] = String(value).split('e');
    const { units, scale } = scaledOf(digits!);
    const shifted = { units, scale: scale - Number(exponent) };
    return shifted.scale < 0 ? rescaled(shifted, 0) : shifted;
  }
  const point = value.indexOf('.');
  if (point < 0) return { units: BigInt(value), scale: 0 };
  return { units: BigInt(value.slice(0, point) + value.slice(point + 1)), scale: value.length - point - 1 };
}

export function decimalText({ units, scale }: Scaled): string {
  if (scale === 0) return String(units);
  const digits = String(units < 0n ? -units : units).padStart(scale + 1, '0');
  return `${units < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

/** Rounds halves away from zero, as SQL does. */
export function rescaled({ units, scale }: Scaled, to: number): Scaled {
  return { units: to >= scale ? units * tenTo(to - scale) : roundedQuotient(units, tenTo(scale - to)), scale: to };
}

export function plus(a: Scaled, b: Scaled): Scaled {
  if (a.scale === b.scale) return { units: a.units + b.units, scale: a.scale };
  return a.scale < b.scale ? plus(rescaled(a, b.scale), b) : plus(a, rescaled(b, a.scale));
}

export function minus(a: Scaled, { units, scale }: Scaled): Scaled {
  return plus(a, { units: -units, scale });
}

export function times(a: Scaled, b: Scaled): Scaled {
  return { units: a.units * b.units, scale: a.scale + b.scale };
}

/** `b` must not be zero. */
export function dividedBy(a: Scaled, b: Scaled, scale: number): Scaled {
  return { units: roundedQuotient(a.units * tenTo(b.scale + scale), b.units * tenTo(a.scale)), scale };
}

/** Adds `b`, or subtracts it if `sign` is -1. The sum is a bigint if neither term is text or has a fraction. */
export function exactSum(a: Numeric, b: Numeric, sign: 1 | -1 = 1): Exact {
  if (typeof a === 'bigint' && typeof b === 'bigint') return sign > 0 ? a + b : a - b;
  const short = typeof a === 'string' && typeof b === 'string' ? shortSum(a, b, sign) : undefined;
  if (short !== undefined) return short;
  const sum = (sign > 0 ? plus : minus)(scaledOf(a), scaledOf(b));
  return sum.scale === 0 && typeof a !== 'string' && typeof b !== 'string' ? sum.units : decimalText(sum);
}

/** Returns a negative number, zero or a positive one. Rounding keeps order, so only ties need exact arithmetic. */
export function compareNumerics(a: Numeric, b: Numeric): number {
  const x = Number(a);
  const y = Number(b);
  if (x !== y || a === b) return x < y ? -1 : x > y ? 1 : 0;
  if (!Number.isFinite(x) && (a === x || b === y)) return a === x ? Math.sign(x) : -Math.sign(y);
  const { units } = minus(scaledOf(a), scaledOf(b));
  return units < 0n ? -1 : Number(units > 0n);
}

/** The sum of two decimals of one scale whose units a number holds exactly, as most money is. Others give undefined. */
function shortSum(a: string, b: string, sign: 1 | -1): string | undefined {
  const scale = shortScaleOf(a);
  return scale < 0 || scale !== shortScaleOf(b)
    ? undefined
    : shortText(shortUnitsOf(a) + sign * shortUnitsOf(b), scale);
}

/** Returns the number of digits after the point, or -1 if the decimal is too long to be handled as a number of units. */
export function shortScaleOf(text: string): number {
  if (text.length > MAX_SHORT_LENGTH) return -1;
  for (let i = text.length - 1; i > 0; i--) if (text.charCodeAt(i) === POINT) return text.length - 1 - i;
  return 0;
}

export function shortUnitsOf(text: string): number {
  let units = 0;
  for (let i = 0; i < text.length; i++) {
    // The signs and the point all come before the digits in ASCII.
    const digit = text.charCodeAt(i) - ZERO;
    if (digit >= 0) units = units * 10 + digit;
  }
  return text.charCodeAt(0) === MINUS ? -units : units;
}

/** `units` is a safe integer, and `scale` that of a short decimal. */
export function shortText(units: number, scale: number): string {
  if (scale === 0) return String(units);
  const one = SHORT_POWERS[scale]!;
  const fraction = Math.abs(units) % one;
  return `${units < 0 ? '-' : ''}${(Math.abs(units) - fraction) / one}.${String(one + fraction).slice(1)}`;
}

function tenTo(power: number): bigint {
  return POWERS[power] ?? 10n ** BigInt(power);
}

function roundedQuotient(dividend: bigint, divisor: bigint): bigint {
  const half = dividend < 0n === divisor < 0n ? divisor : -divisor;
  return (dividend * 2n + half) / (divisor * 2n);
}
