/**
 * The 64-bit hash of a member. It is a stored format: HalfSipHash-1-3, with a key of zeros, of the binary form that
 * the member would have as a key. A key's own hash has 32 bits, too few to tell millions of members apart.
 *
 * HalfSipHash needs only 32-bit arithmetic and takes one word at a time. So text of any length passes through one
 * small buffer.
 */
import { MillraceError, show } from '../base/errors.js';
import type { Key } from '../data/stored/key.js';

// The tags of a key's form. A test holds `hashMember` equal to `hashKey`.
const INTEGER = 1;
const DOUBLE = 2;
const BOOLEAN = 3;
const LATIN1 = 4;
const UTF16 = 5;
const BIGINT = 6;

const double = new Float64Array(1);
const doubleWords = new Int32Array(double.buffer);
const BLOCK_WORDS = 64;
const block = new Int32Array(BLOCK_WORDS);
/** Carries the hash from one block of a long text to the next. */
const state = new Int32Array(4);
const result = new Int32Array(2);

/** Returns two words, which the next hash replaces. Allocates nothing but the digits of a bigint. */
export function hashMember(member: unknown): Int32Array {
  if (typeof member === 'number' && !Number.isNaN(member)) return hashNumber(member);
  if (typeof member === 'string') return hashText(member, isWide(member) ? UTF16 : LATIN1);
  if (typeof member === 'bigint') return hashText(member.toString(), BIGINT);
  if (typeof member !== 'boolean') throw notAMember(member);
  block[0] = member ? BOOLEAN | 8 : BOOLEAN;
  return digest(block, 0, 1, 0, true);
}

/** For a key of one field, this is the hash of that field as a member. */
export function hashKey({ words, at, length }: Key): Int32Array {
  return digest(words, at, length, 0, true);
}

function notAMember(member: unknown): MillraceError {
  return new MillraceError(
    `${show(member)} cannot be a member of a sketch. Use a string, a number other than NaN, a bigint or a boolean, ` +
      'and filter out the records that have none.',
  );
}

function hashNumber(value: number): Int32Array {
  if ((value | 0) === value) {
    block[0] = INTEGER;
    block[1] = value;
    return digest(block, 0, 2, 0, true);
  }
  double[0] = value;
  block[0] = DOUBLE;
  block[1] = doubleWords[0]!;
  block[2] = doubleWords[1]!;
  return digest(block, 0, 3, 0, true);
}

function hashText(text: string, tag: number): Int32Array {
  const { length } = text;
  const characterBits = tag === UTF16 ? 16 : 8;
  block[0] = (length << 3) | tag;
  let filled = 1;
  let digested = 0;
  for (let i = 0; i < length; ) {
    if (filled === BLOCK_WORDS) {
      digest(block, 0, filled, digested, false);
      digested += filled;
      filled = 0;
    }
    let word = 0;
    for (let shift = 0; shift < 32 && i < length; shift += characterBits) word |= text.charCodeAt(i++) << shift;
    block[filled++] = word;
  }
  return digest(block, 0, filled, digested, true);
}

function isWide(text: string): boolean {
  for (let i = 0; i < text.length; i++) if (text.charCodeAt(i) > 0xff) return true;
  return false;
}

/** After the words: one round for the length, and three for each half of the result. */
const FINAL_ROUNDS = 7;

/**
 * Takes `length` more words, after `digested` earlier ones. It is one loop of rounds so that the state stays in
 * registers from the first word to the result.
 */
function digest(words: Int32Array, at: number, length: number, digested: number, isLast: boolean): Int32Array {
  let a = digested === 0 ? 0 : state[0]!;
  let b = digested === 0 ? 0xee : state[1]!;
  let c = digested === 0 ? 0x6c796765 : state[2]!;
  let d = digested === 0 ? 0x74656462 : state[3]!;
  // Rounds count from the end of the words.
  for (let round = -length, end = isLast ? FINAL_ROUNDS : 0; round < end; round++) {
    let word = 0;
    if (round < 0) {
      word = words[at + length + round]!;
    } else if (round === 0) {
      word = (digested + length) << 26; // the length in bytes, in the top byte
    } else if (round === 1) {
      c ^= 0xee;
    } else if (round === 4) {
      result[0] = b ^ d;
      b ^= 0xdd;
    }
    d ^= word;
    a = (a + b) | 0;
    b = ((b << 5) | (b >>> 27)) ^ a;
    c = (c + d) | 0;
    d = ((d << 8) | (d >>> 24)) ^ c;
    a = (((a << 16) | (a >>> 16)) + d) | 0;
    d = ((d << 7) | (d >>> 25)) ^ a;
    c = (c + b) | 0;
    b = ((b << 13) | (b >>> 19)) ^ c;
    c = (c << 16) | (c >>> 16);
    a ^= word;
  }
  if (isLast) {
    result[1] = b ^ d;
  } else {
    state[0] = a;
    state[1] = b;
    state[2] = c;
    state[3] = d;
  }
  return result;
}
