import { EXACT_DIGITS } from '../../formats/cells/exact-digits.js';
import { decimalText } from '../../formats/parquet/spelling.js';
import type { Kind } from './kinds.js';

const DECIMAL = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,3}))?$/i;

function parsed(value: unknown): RegExpExecArray | null {
  const type = typeof value;
  return type === 'number' || type === 'bigint' || type === 'string' ? DECIMAL.exec(String(value)) : null;
}

export const ANY_DECIMAL: Kind = {
  takes: 'a finite number, a bigint or a decimal as text',
  spell: (value) => parsed(value)?.[0],
};

/** Rounds half away from zero, as both databases do. A scale may be negative. */
export function decimal(precision: number, scale: number): Kind {
  const limit = 10n ** BigInt(precision);
  const isPlain = scale > 0 && scale <= precision && precision <= EXACT_DIGITS;
  const [unit, plainLimit] = [10 ** scale, 10 ** precision];
  return {
    takes: `${ANY_DECIMAL.takes}, less than 1e${precision - scale} in size once it is rounded`,
    spell(value) {
      if (isPlain && typeof value === 'number') {
        // Most numbers need no rounding, and so no bigint.
        const units = Math.round(Math.abs(value) * unit);
        if (units < plainLimit && units / unit === Math.abs(value))
          return decimalText(value < 0 ? -units : units, scale);
      }
      const match = parsed(value);
      if (match === null) return undefined;
      const [, sign, whole, fraction = '', exponent = '0'] = match;
      const shift = scale - fraction.length + Number(exponent);
      const digits = BigInt(whole + fraction);
      const factor = 10n ** BigInt(Math.abs(shift));
      const units = shift >= 0 ? digits * factor : (digits + factor / 2n) / factor;
      if (units >= limit) return undefined;
      const signed = sign === '-' ? -units : units;
      return scale < 0 ? `${signed}${'0'.repeat(-scale)}` : decimalText(signed, scale);
    },
  };
}
