/** Numbers as people and spreadsheets spell them. */
import { BadCell, checkShort } from './bad-cell.js';

export type DecimalMark = '.' | ',';

export interface NumberStyle {
  /** The mark that the job declared. */
  readonly decimal: DecimalMark | undefined;
  /** Whether `1.234` may mean a thousand and more, when no mark is declared. */
  readonly doubtsPoint: boolean;
}

/** Spreadsheets separate with semicolons just where the comma is the decimal mark and the point groups thousands. */
export function numberStyleOf(decimal: DecimalMark | undefined, separator: number): NumberStyle {
  return { decimal, doubtsPoint: decimal === undefined && separator === ';'.charCodeAt(0) };
}

const WITH_MARK: Record<DecimalMark, RegExp> = {
  '.': /^([+-]?)(\d*|[1-9]\d{0,2}(?:(?:,\d{3})+|(?:,\d\d)+,\d{3}|(?:[\s'’]\d{3})+))(?:\.(\d*))?(?:e([+-]?\d{1,4}))?$/i,
  ',': /^([+-]?)(\d*|[1-9]\d{0,2}(?:(?:\.\d{3})+|(?:[\s'’]\d{3})+))(?:,(\d*))?(?:e([+-]?\d{1,4}))?$/i,
};

interface Decimal {
  /** The digits before the decimal mark, with the sign. */
  readonly whole: string;
  readonly fraction: string;
  readonly exponent: number | undefined;
}

export function parseFloatText(text: string, style: NumberStyle): number {
  const { whole, fraction, exponent = 0 } = parseDecimal(text, style);
  const value = Number(`${whole}.${fraction}e${exponent}`);
  if (!Number.isFinite(value)) throw new BadCell("is too large for a float. Read the column as 'string'.");
  return value;
}

/** `12.0` is a whole number. `1.23E+15` is not taken for one: a spreadsheet has cut off its digits. */
export function parseWholeText(text: string, decimal: DecimalMark | undefined): bigint {
  const { whole, fraction, exponent } = parseDecimal(text, { decimal, doubtsPoint: true });
  if (exponent !== undefined) {
    throw new BadCell("has an exponent, and so may have lost digits. Write it in full, or read the column as 'float'.");
  }
  if (/[1-9]/.test(fraction)) throw new BadCell("is not a whole number. Read the column as 'float'.");
  return BigInt(whole);
}

/**
 * Spells the number, times ten to the power of `shift`, in full: with a point and no exponent. `1.23E+15` is refused
 * without a shift, since its last digits are unknown.
 */
export function parseExactText(text: string, style: NumberStyle, shift = 0): string {
  const { whole, fraction, exponent } = parseDecimal(text, style);
  if (exponent === undefined && shift === 0) return fraction === '' ? whole : `${whole}.${fraction}`;
  const decimals = fraction.length - (exponent ?? 0) - shift;
  if (decimals < 0 && shift === 0) throw new BadCell('has an exponent, and so may have lost digits. Write it in full.');
  const sign = whole.startsWith('-') ? '-' : '';
  const digits = (whole + fraction).replace(/^[+-]?0*/, '').padStart(Math.max(0, decimals) + 1, '0');
  return (
    sign + (decimals > 0 ? `${digits.slice(0, -decimals)}.${digits.slice(-decimals)}` : digits + '0'.repeat(-decimals))
  );
}

function parseDecimal(cellText: string, { decimal, doubtsPoint }: NumberStyle): Decimal {
  checkShort(cellText);
  const signed = cellText.replace(/^\u2212/, '-');
  const text = withoutCurrency(signed);
  // Few amounts have three decimals, and in many currencies a point groups thousands.
  const isDoubtful = doubtsPoint || text !== signed;
  const withPoint = decimal === ',' ? undefined : readWith('.', text);
  const withComma = decimal === '.' ? undefined : readWith(',', text);
  if (withPoint && withComma && (text.includes(',') || (isDoubtful && text.includes('.')))) {
    throw new BadCell("may have a decimal mark or a thousands mark. Set the option decimal: '.' or decimal: ','.");
  }
  const number = withPoint ?? withComma;
  if (number) return number;
  if (decimal !== undefined && readWith(decimal === '.' ? ',' : '.', text)) {
    throw new BadCell(`does not fit the option decimal: '${decimal}'. Mend the cell or the option.`);
  }
  throw new BadCell("is not a number. Mend the cell, or read the column as 'string' and convert it in a map().");
}

/** Drops one currency sign from either end. Accounts write a negative amount in brackets, as in `($12.50)`. */
function withoutCurrency(text: string): string {
  // A cent is a hundredth of the other amounts.
  if (/[¢￠]/.test(text)) return text;
  const amount = text.replace(/^([+(-]?)\p{Sc}\s?|\s?\p{Sc}(?=\)?$)/u, '$1');
  return amount === text ? text : amount.replace(/^\((.*)\)$/, '-$1');
}

function readWith(mark: DecimalMark, text: string): Decimal | undefined {
  const [, sign, digits = '', fraction = '', exponent] = WITH_MARK[mark].exec(text) ?? [];
  if (digits === '' && fraction === '') return undefined;
  const whole = `${sign}${digits.replace(/\D/g, '') || '0'}`;
  return { whole, fraction, exponent: exponent === undefined ? undefined : Number(exponent) };
}
