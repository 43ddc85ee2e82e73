/** A spreadsheet runs some text as a formula. With a `'` before it, it stays text. */

export const FORMULA: RegExp = /^(?:[\s\p{Cc}\p{Cf}]*[=+@\uff1d\uff0b\uff0d\uff20-]|[\t\r\n])/u;
const SIGNED_NUMBER = /^[+-]\d+(?:\.\d+)?$/;

export function guarded(text: string): string {
  return FORMULA.test(text) && !SIGNED_NUMBER.test(text) ? `'${text}` : text;
}
