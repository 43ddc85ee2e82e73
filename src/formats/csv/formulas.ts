/** A spreadsheet runs some text as a formula. With a `'` before it, it stays text. */

export const FORMULA: RegExp = /^(?:[\s\p{Cc}\p{Cf}]*[=+@\uff1d\uff0b\uff0d\uff20-]|[\t\r\n])/u;
const SIGNED_NUMBER = /^[+-]\d+(?:\.\d+)?$/;

function isFormula(text: string): boolean {
  return FORMULA.test(text) && !SIGNED_NUMBER.test(text);
}

/** For text whose guard no reader takes off: a column's name, or a cell of a file whose header cannot be marked. */
export function guarded(text: string): string {
  return isFormula(text) ? `'${text}` : text;
}

/** Whether a cell gets a `'`. A formula that has some already gets one more, so that taking one off is always right. */
export function needsGuard(text: string): boolean {
  return isFormula(text.startsWith("'") ? text.replace(/^'+/, '') : text);
}

export function unguarded(text: string): string {
  return text.startsWith("'") && needsGuard(text) ? text.slice(1) : text;
}
