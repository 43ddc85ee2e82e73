/**
 * A Bloom filter. The bits that a hash picks are a stored format, as is the body of its envelope, little-endian:
 *
 *     u32 expected | f64 error | u8 bits per member | the bits, in 32-bit words
 */
import { checkCount, checkOptions } from '../base/check.js';
import { MillraceError } from '../base/errors.js';
import type { Key, Scalar } from '../data/stored/key.js';
import { type Envelope, seal, unseal } from './envelope.js';
import { hashKey, hashMember } from './hash.js';
import { NUMBER_BYTES, objectBytes, TYPED_ARRAY_BYTES } from './heap.js';
import { checkError, notAnother, unreadable } from './refusals.js';
import { registerSketch } from './register.js';

const NAME = 'BloomFilter';
const FORMAT: Envelope = { name: NAME, magic: 'MRBF', version: 1 };
const ERROR_AT = 4;
const PROBES_AT = 12;
const WORDS_AT = 13;

const MIN_ERROR = 1e-9;
const MAX_ERROR = 0.5;
const MAX_PROBES = probesFor(MIN_ERROR);
const MIB = 2 ** 20;
const MAX_BYTES = 256 * MIB;
const FIXED_BYTES = objectBytes(4) + NUMBER_BYTES + TYPED_ARRAY_BYTES;

/** A method, since a filter may have been decoded by a second copy of this module, whose private fields are others. */
const ADD_HASH: unique symbol = Symbol.for('millrace.addHash');
// Only code inside the class can reach its private fields.
let optionsOf: (filter: BloomFilter) => string;

/** Tells, in a fixed amount of memory, whether a member is certainly new or was probably added before. */
export interface BloomFilter {
  /** An estimate of the memory that it holds, which never changes. */
  readonly sizeBytes: number;
  /** Returns true if the member was certainly not there before. */
  add(member: Scalar): boolean;
  /** True of every member that was added, and of a few others. */
  has(member: Scalar): boolean;
  /** Adds the members of a filter that was made with the same options, and leaves that one as it is. */
  merge(other: BloomFilter): this;
  /** A copy of its options and bits, with a checksum. */
  toBytes(): Uint8Array;
}

export const BloomFilter: {
  /**
   * With `expected` members in it, `has` is true of about `error` of all others, and of more as it fills further.
   * `error` is from 1e-9 to 0.5. The bits are allocated at once, and may take up to 256 MiB.
   */
  new (options: { readonly expected: number; readonly error: number }): BloomFilter;
  /** Reads what `toBytes` wrote, in this release or an earlier one. */
  fromBytes(bytes: Uint8Array): BloomFilter;
  readonly prototype: BloomFilter;
} = class BloomFilter {
  #expected: number;
  #error: number;
  /** How many bits a member sets. */
  #probes: number;
  #words: Int32Array;

  constructor(options: { readonly expected: number; readonly error: number }) {
    checkOptions(`new ${NAME}()`, options, ['expected', 'error']);
    const { expected, error } = options;
    checkCount(`The \`expected\` of a ${NAME}`, expected);
    checkError(NAME, error, MIN_ERROR, MAX_ERROR);
    this.#expected = expected;
    this.#error = error;
    this.#probes = probesFor(error);
    this.#words = new Int32Array(wordsFor(expected, error));
  }

  static fromBytes(bytes: Uint8Array): BloomFilter {
    const body = unseal(FORMAT, bytes, WORDS_AT + 4);
    const bits = body.subarray(WORDS_AT);
    const probes = body[PROBES_AT]!;
    if (probes < 1 || probes > MAX_PROBES) throw unreadable(NAME, `they give a member ${probes} bits`);
    if (bits.length % 4 !== 0 || bits.length > MAX_BYTES) throw unreadable(NAME, 'no filter has their length');
    // The layout is read, not worked out again, so that a release may size new filters differently.
    const filter = new BloomFilter({ expected: 1, error: MAX_ERROR });
    filter.#expected = body.readUInt32LE(0);
    filter.#error = body.readDoubleLE(ERROR_AT);
    filter.#probes = probes;
    filter.#words = new Int32Array(new Uint8Array(bits).buffer);
    return filter;
  }

  get sizeBytes(): number {
    return FIXED_BYTES + this.#words.byteLength;
  }

  add(member: Scalar): boolean {
    return probe(this.#words, this.#probes, hashMember(member), true);
  }

  has(member: Scalar): boolean {
    return !probe(this.#words, this.#probes, hashMember(member), false);
  }

  merge(other: BloomFilter): this {
    if (!(other instanceof BloomFilter)) throw notAnother(NAME, 'merge', other);
    const words = this.#words;
    const others = other.#words;
    if (others.length !== words.length || other.#probes !== this.#probes) {
      throw new MillraceError(
        `A ${NAME} of { ${optionsOf(this)} } cannot merge one of { ${optionsOf(other)} }. ` +
          'Make both with the same options.',
      );
    }
    for (let i = 0; i < words.length; i++) words[i]! |= others[i]!;
    return this;
  }

  toBytes(): Uint8Array {
    return seal(FORMAT, WORDS_AT + this.#words.byteLength, (body) => {
      body.writeUInt32LE(this.#expected, 0);
      body.writeDoubleLE(this.#error, ERROR_AT);
      body[PROBES_AT] = this.#probes;
      body.set(new Uint8Array(this.#words.buffer), WORDS_AT);
    });
  }

  [ADD_HASH](hash: Int32Array): boolean {
    return probe(this.#words, this.#probes, hash, true);
  }

  static {
    optionsOf = (filter) => `expected: ${(filter as BloomFilter).#expected}, error: ${(filter as BloomFilter).#error}`;
  }
};

registerSketch(NAME, BloomFilter, (filter) => optionsOf(filter));

/** As `add`, for a key in binary form. A key of one field is the same member as that field. */
export function addKey(filter: BloomFilter, key: Key): boolean {
  return (filter as BloomFilter & { [ADD_HASH](hash: Int32Array): boolean })[ADD_HASH](hashKey(key));
}

function probesFor(error: number): number {
  return Math.round(-Math.log2(error));
}

/** The half member and the one bit make the usual estimate an upper bound, which matters in a small filter. */
function wordsFor(expected: number, error: number): number {
  const probes = probesFor(error);
  const bits = 1 - (probes * (expected + 0.5)) / Math.log(1 - error ** (1 / probes));
  if (bits <= MAX_BYTES * 8) return Math.ceil(bits / 32);
  throw new MillraceError(
    `A ${NAME} for ${expected} members at an error of ${error} needs ${Math.ceil(bits / 8 / MIB)} MiB, and the limit ` +
      `is ${MAX_BYTES / MIB} MiB. Lower \`expected\`, raise \`error\`, or spread the members over several keys.`,
  );
}

/**
 * Whether any of the member's bits was clear. Each step of the sequence is scrambled: with plain double hashing, two
 * members of a small filter share all their bits far more often than a small `error` allows.
 */
function probe(words: Int32Array, probes: number, hash: Int32Array, isAdding: boolean): boolean {
  const stride = hash[1]! | 1;
  let step = hash[0]!;
  let clear = 0;
  for (let i = 0; i < probes; i++) {
    let mixed = Math.imul(step ^ (step >>> 16), 0x85ebca6b);
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    const at = ((mixed >>> 0) * words.length * 2 ** -32) | 0;
    const bit = 1 << (Math.imul(mixed ^ stride, 0x9e3779b1) >>> 27);
    clear |= bit & ~words[at]!;
    if (isAdding) words[at]! |= bit;
    else if (clear !== 0) break;
    step = (step + stride) | 0;
  }
  return clear !== 0;
}
