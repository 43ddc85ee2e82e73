/**
 * The types that a key field has had, as bits. 7, 7n and '7' are three keys, so two sides of a join that spell their
 * keys differently never meet, and nor do a resumed job and its state. Checkpoints hold the bits: a stored format.
 */
import { generate, quote } from '../../base/generate.js';

// A reader gives whole numbers beyond 2^53 another type than the rest, so those have bits of their own.
const NUMBER = 1;
const BIGINT = 2;
/** A string that spells a number. */
const DIGITS = 4;
const LARGE = 8;
const TEXT = 64;
const BOOLEAN = 128;
/** The string 'true' or 'false'. */
const TRUTH = 256;

const SMALL_ONES = NUMBER | BIGINT | DIGITS;
const LARGE_ONES = SMALL_ONES * LARGE;
/** Each mask holds the types that can spell the same value, such as 7, 7n and '7'. */
const SPELLINGS = [SMALL_ONES, LARGE_ONES, BOOLEAN | TRUTH];
const TYPES = {
  numbers: NUMBER | (NUMBER * LARGE),
  bigints: BIGINT | (BIGINT * LARGE),
  strings: DIGITS | (DIGITS * LARGE) | TEXT | TRUTH,
  booleans: BOOLEAN,
};
/** Each mask holds the types that one field may mix while each of its values still has only one spelling. */
const FAMILIES = [TYPES.numbers | LARGE_ONES, TYPES.bigints, TYPES.strings, TYPES.booleans];
const SAFE_DIGITS = 15;

/** Returns a function that adds the types of a record's key, which must be valid, to `types` from `at` on. */
export function keyTypeNoter(fields: readonly string[], types: Int32Array, at: number): (record: unknown) => void {
  const notes = fields.map((field, i) => `types[${at + i}] |= typeOf(record[${quote(field)}], types[${at + i}]);`);
  return generate({ types, typeOf: keyTypeOf }, `return (record) => { ${notes.join('\n')} };`);
}

/** Returns the value's type bit. It may return 0 if the value could add nothing of use to the `known` types. */
export function keyTypeOf(value: unknown, known: number = 0): number {
  if (typeof value === 'number') return sized(NUMBER, value);
  if (typeof value === 'bigint') return sized(BIGINT, Number(value));
  if (typeof value !== 'string') return BOOLEAN;
  if ((known & DIGITS) !== 0 && value.length <= SAFE_DIGITS) return 0;
  if (spellsNumber(value)) return sized(DIGITS, Number(value));
  return value.length <= 5 && (value === 'true' || value === 'false') ? TRUTH : TEXT;
}

/** Whether both type sets have numbers or truth values, but with no spelling of them in common. */
export function isSpeltOtherwise(a: number, b: number): boolean {
  return SPELLINGS.some((ones) => (a & ones) !== 0 && (b & ones) !== 0 && (a & b & ones) === 0);
}

/** Whether keys may fail to match, because the type sets differ in spellings or share no type. Neither may be 0. */
export function mayMiss(a: number, b: number): boolean {
  const differs = (ones: number): boolean => (a & ones) !== 0 && (b & ones) !== 0 && (a & ones) !== (b & ones);
  return SPELLINGS.some(differs) || !FAMILIES.some((family) => (a & family) !== 0 && (b & family) !== 0);
}

/** Returns text such as "numbers and strings". */
export function describeKeyTypes(types: number): string {
  return Object.entries(TYPES)
    .flatMap(([name, bits]) => (types & bits ? name : []))
    .join(' and ');
}

function sized(type: number, value: number): number {
  return Math.abs(value) > Number.MAX_SAFE_INTEGER ? type * LARGE : type;
}

/** This runs for every record, and a regular expression would cost more than the rest of the key. */
function spellsNumber(text: string): boolean {
  for (let i = 0; i < text.length; i++) {
    const code = text.charCodeAt(i);
    if (code > 57 || (code < 48 && code !== 46 && (code !== 45 || i > 0))) return false;
  }
  return text.length > 0 && !Number.isNaN(Number(text));
}
