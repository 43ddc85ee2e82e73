/** The common conversions of Java's `String.format`. */
import { MillraceError } from '../../../base/errors.js';
import { decimalText, type Numeric, rescaled, scaledOf } from '../../../data/decimal.js';
import { isInteger, isNumeric, type SqlType } from '../../types.js';
import { bitsOf } from '../casting/coercion.js';
import type { Long } from './integers.js';

export interface Parameter {
  readonly type: SqlType;
  readonly write: (value: never) => string;
}

const SPECIFIER = /%(?:(\d{1,3})\$)?([-+ 0,]*)(\d{0,4})(?:\.(\d\d?))?(.?)/gs;

/** Undefined if the conversion does not suit the value. */
function converted(
  letter: string,
  value: unknown,
  { type, write }: Parameter,
  precision: number | undefined,
): string | undefined {
  if (letter === 'b') return String(value !== null && value !== false);
  if (value === null) return 'null';
  if (letter === 's') return (type.kind === 'BOOLEAN' ? String(value) : write(value as never)).slice(0, precision);
  if (isInteger(type)) {
    if (letter === 'd') return String(value);
    if (letter === 'c')
      return (value as number) >= 0 && (value as number) <= 0x10ffff
        ? String.fromCodePoint(value as number)
        : undefined;
    return letter === 'x' || letter === 'o'
      ? BigInt.asUintN(bitsOf(type), BigInt(value as Long)).toString(letter === 'x' ? 16 : 8)
      : undefined;
  }
  if (!isNumeric(type) || (letter !== 'e' && letter !== 'f')) return undefined;
  if (!Number.isFinite(Number(value))) return String(value);
  if (letter === 'f') return decimalText(rescaled(scaledOf(value as Numeric), precision ?? 6));
  return Number(value)
    .toExponential(precision ?? 6)
    .replace(/[+-](?=\d$)/, '$&0');
}

function padded(text: string, flags: string, width: number): string {
  const grouped = flags.includes(',') ? text.replace(/\d+/, (digits) => BigInt(digits).toLocaleString('en-US')) : text;
  const signed = grouped[0] === '-' ? grouped : (/[+ ]/.exec(flags)?.[0] ?? '') + grouped;
  if (flags.includes('-')) return signed.padEnd(width);
  return flags.includes('0')
    ? signed.replace(/^[-+ ]?/, (sign) => sign + '0'.repeat(Math.max(0, width - signed.length)))
    : signed.padStart(width);
}

/** NULL if the format does not suit the values. */
export function formatted(format: string, values: readonly unknown[], parameters: readonly Parameter[]): string | null {
  let next = 0;
  let isValid = true;
  const text = format.replace(
    SPECIFIER,
    (
      whole,
      position: string | undefined,
      flags: string,
      width: string,
      precision: string | undefined,
      letter: string,
    ) => {
      if (letter === '%' || letter === 'n') return letter === 'n' ? '\n' : '%';
      if (/[aght#(<]/i.test(letter)) throw new MillraceError(`${whole} is not supported in PRINTF.`);
      const index = position === undefined ? next++ : Number(position) - 1;
      const parameter = parameters[index];
      const own =
        parameter &&
        converted(
          letter.toLowerCase(),
          values[index],
          parameter,
          precision === undefined ? undefined : Number(precision),
        );
      isValid &&= own !== undefined;
      return padded(/[A-Z]/.test(letter) ? (own ?? '').toUpperCase() : (own ?? ''), flags, Number(width));
    },
  );
  return isValid ? text : null;
}
