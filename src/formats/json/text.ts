/** `JSON.parse`, within limits, and without rounding long numbers in silence. */
import { grouped } from '../../base/figures.js';
import { EXACT_DIGITS } from '../cells/exact-digits.js';
import { MAX_JSON_DEPTH, MAX_JSON_VALUES, MAX_VALUE_CHARACTERS } from '../text/limits.js';

/** What becomes of the numbers that have more digits than a double holds for sure, and no exponent. */
export interface LongNumbers {
  /** Which long numbers go through `read`. The others are rounded, as `JSON.parse` does. */
  readonly kept: 'none' | 'integers' | 'all';
  /** Returns undefined to reject the number. */
  read(numeral: string): unknown;
}

const ANY_NUMBER: LongNumbers = { kept: 'none', read: Number };
const NOT_FINITE = new Set(['NaN', 'Infinity', '-Infinity']);

export type LargeIntegers = 'bigint' | 'string' | 'number';

/** Thrown for valid JSON that is not read. It is no Error, as a stack trace costs more than many lines. */
export class BadJson {
  constructor(readonly message: string) {}
}

export function largeIntegersAs(type: LargeIntegers | undefined): LongNumbers {
  if (type === 'number') return ANY_NUMBER;
  return {
    kept: 'integers',
    read(numeral) {
      const number = Number(numeral);
      if (Number.isSafeInteger(number) || numeral.includes('.')) return number;
      if (type === 'bigint') return numeral.length > MAX_VALUE_CHARACTERS ? undefined : BigInt(numeral);
      // A copy, since a part of a line would keep all of it alive.
      return type === 'string' ? Buffer.from(numeral).toString() : undefined;
    },
  };
}

/** To be called first: `JSON.parse` has no limits of its own, and cannot be stopped. */
export function checkJsonSize(json: string): void {
  if (json.length <= 2 * MAX_JSON_DEPTH) return;
  if (json.length <= MAX_JSON_VALUES && countUpTo(json, '[') + countUpTo(json, '{') <= MAX_JSON_DEPTH) return;
  let depth = 0;
  let values = 0;
  for (let at = 0; at < json.length; at++) {
    const character = json[at];
    if (character === '"') at = closingQuote(json, at);
    else if (character === ']' || character === '}') depth--;
    else if (character === '[' || character === '{' || character === ',') {
      if (character !== ',' && ++depth > MAX_JSON_DEPTH) {
        throw new BadJson(`The line is nested deeper than the limit of ${MAX_JSON_DEPTH} levels. Flatten it.`);
      }
      if (++values > MAX_JSON_VALUES) {
        const fix = 'If it is an array of records, set the option spread: true.';
        throw new BadJson(`The line has more values than the limit of ${grouped(MAX_JSON_VALUES)}. ${fix}`);
      }
    }
  }
}

/** Also takes `NaN` and `Infinity`, as Python writes them. Throws what `JSON.parse` throws, or `BadJson`. */
export function parseJson(json: string, longNumbers: LongNumbers): unknown {
  if (json.length <= '-Infinity'.length && NOT_FINITE.has(json)) return Number(json);
  let plain: unknown;
  try {
    plain = JSON.parse(json);
  } catch (error) {
    const zeroed = respellNotFinite(json, (word) => '0'.padEnd(word.length));
    if (zeroed === json) throw error;
    const finite = checkedValue(JSON.parse(zeroed), zeroed, longNumbers);
    return withNumerals(finite, JSON.parse(respellNotFinite(json, (word) => `"${word}"`)), ANY_NUMBER);
  }
  return checkedValue(plain, json, longNumbers);
}

function respellNotFinite(json: string, spell: (word: string) => string): string {
  return respell(json, /"|(?<![\w.+-])(?:NaN|-?Infinity)(?![\w.])/g, spell);
}

function checkedValue(plain: unknown, json: string, longNumbers: LongNumbers): unknown {
  const value = withLongNumbers(plain, json, longNumbers);
  if (holdsInfinity(value)) {
    throw new BadJson(
      'The line has a number that is too large for a float. Mend it, or put it in quotes to read it as text.',
    );
  }
  return value;
}

export function holdsInfinity(value: unknown): boolean {
  if (typeof value === 'number') return !Number.isFinite(value);
  if (typeof value !== 'object' || value === null) return false;
  return (Array.isArray(value) ? value : Object.values(value)).some(holdsInfinity);
}

function withLongNumbers(value: unknown, json: string, longNumbers: LongNumbers): unknown {
  if (longNumbers.kept === 'none' || !mayHaveLongNumber(json, longNumbers.kept === 'all')) return value;
  const quoted = quoteLongNumbers(json);
  return quoted.length === json.length ? value : withNumerals(value, JSON.parse(quoted), longNumbers);
}

function countUpTo(json: string, bracket: string): number {
  let count = 0;
  for (let at = json.indexOf(bracket); at !== -1 && count <= MAX_JSON_DEPTH; at = json.indexOf(bracket, at + 1))
    count++;
  return count;
}

/** Every line without a shape pays for this, so it looks only at each 16th character, which no long number can avoid. */
function mayHaveLongNumber(json: string, withFractions: boolean): boolean {
  for (let at = EXACT_DIGITS; at < json.length; at += EXACT_DIGITS + 1) {
    if (!isOfNumber(json.charCodeAt(at), withFractions)) continue;
    let before = at - 1;
    while (before >= 0 && isOfNumber(json.charCodeAt(before), withFractions)) before--;
    while (at < json.length && isOfNumber(json.charCodeAt(at), withFractions)) at++;
    if (at - before - 1 > EXACT_DIGITS && json[before] !== '.' && json[before] !== '"') return true;
  }
  return false;
}

function isOfNumber(code: number, withPoint: boolean): boolean {
  return (code >= 0x30 && code <= 0x39) || (withPoint && code === 0x2e);
}

/** A regular expression for strings would run out of stack on a long one. */
function closingQuote(json: string, open: number): number {
  for (let at = json.indexOf('"', open + 1); at !== -1; at = json.indexOf('"', at + 1)) {
    let before = at - 1;
    while (json[before] === '\\') before--;
    if ((at - before) % 2 === 1) return at;
  }
  return json.length;
}

/** `json` is valid. */
function quoteLongNumbers(json: string): string {
  return respell(json, /"|-?\d[-+.\deE]*/g, (token) => {
    const isLong = token.length > EXACT_DIGITS && /^-?(?:\d{16}|[\d.]{17})/.test(token) && !/e/i.test(token);
    return isLong ? `"${token}"` : token;
  });
}

/** Replaces what `tokens` matches outside strings. It must match a quote too. */
function respell(json: string, tokens: RegExp, spell: (token: string) => string): string {
  let respelled = '';
  let copied = 0;
  for (let match = tokens.exec(json); match !== null; match = tokens.exec(json)) {
    const { 0: token, index } = match;
    if (token === '"') tokens.lastIndex = closingQuote(json, index) + 1;
    const spelling = token === '"' ? token : spell(token);
    if (spelling === token) continue;
    respelled += json.slice(copied, index) + spelling;
    copied = tokens.lastIndex;
  }
  return respelled + json.slice(copied);
}

/** `quoted` is the same value, but has text where `value` has a long number. */
function withNumerals(value: unknown, quoted: unknown, longNumbers: LongNumbers): unknown {
  if (typeof value === 'number' && typeof quoted === 'string') return longNumbers.read(quoted) ?? refuse(quoted);
  if (typeof value !== 'object' || value === null || typeof quoted !== 'object') return value;
  const [fields, quotedFields] = [value, quoted] as [Record<string, unknown>, Record<string, unknown>];
  for (const name of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    fields[name] = withNumerals(fields[name], quotedFields[name], longNumbers);
  }
  return value;
}

function refuse(numeral: string): never {
  throw new BadJson(
    numeral.length > MAX_VALUE_CHARACTERS
      ? `The line has a number longer than the limit of ${grouped(MAX_VALUE_CHARACTERS)} characters. Put it in quotes.`
      : `The line has the integer ${numeral}, which is beyond what a number holds exactly (2^53 - 1). ` +
          "Set the option largeIntegers: 'string' or 'bigint' to keep its digits, or 'number' to round it.",
  );
}
