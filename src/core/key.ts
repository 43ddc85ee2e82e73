/**
 * A key's one binary form, its hash and its key group. All three are stored formats.
 *
 * The form is a run of 32-bit words, one field after another. A field's first word has its tag in the low three
 * bits and, for text, its length above them. So no two keys share a form, and a leading field is a prefix.
 */
import { show } from './errors.js';
import { generate, quote } from './generate.js';

/** What a key field may hold. */
export type Scalar = string | number | bigint | boolean;

export const KEY_GROUPS = 256;
const MAX_KEY_WORDS = 16_384;

const INTEGER = 1;
const DOUBLE = 2;
const BOOLEAN = 3;
const LATIN1 = 4;
const UTF16 = 5;
const BIGINT = 6;

const double = new Float64Array(1);
const doubleWords = new Int32Array(double.buffer);

/** A key in binary form, somewhere in an array of words. It is a reused view, never kept. */
export class Key {
  words: Int32Array;
  at = 0;
  length = 0;
  hash = 0;

  constructor(words: Int32Array = new Int32Array(0)) {
    this.words = words;
  }

  /** Points at a form that is already encoded. */
  pointAt(words: Int32Array, at: number, length: number): this {
    this.words = words;
    this.at = at;
    this.length = length;
    this.hash = hashWords(words, at, length);
    return this;
  }
}

/** Forms the keys of records without allocating. */
export class KeyReader {
  readonly key: Key = new Key(new Int32Array(MAX_KEY_WORDS));
  /** Puts the record's key in `key`, hash apart, or returns false if it has no valid one. */
  readonly read: (record: unknown) => boolean;

  constructor(readonly fields: readonly string[]) {
    const puts = fields.map((field) => `if ((at = put(words, at, record[${quote(field)}])) < 0) return false;`);
    this.read = generate(
      { key: this.key, words: this.key.words, put: putField },
      `return (record) => {
        if (record === null || record === undefined) return false;
        let at = 0;
        ${puts.join('\n')}
        key.length = at;
        return true;
      };`,
    );
  }

  /** The record's key fields, as an object. */
  pick(record: unknown): Record<string, unknown> {
    return Object.fromEntries(this.fields.map((field) => [field, (record as Record<string, unknown>)?.[field]]));
  }

  /** Why `read` refused the record. */
  explain(record: unknown): string {
    for (const [field, value] of Object.entries(this.pick(record))) {
      if (typeof value === 'string' || putField(this.key.words, 0, value) >= 0) continue;
      return (
        `The key field ${show(field)} is ${show(value)}, but a key is a string, number, bigint or boolean, and not NaN. ` +
        'Filter such records out, or give the field a value, before keyBy.'
      );
    }
    return `The key is over the limit of ${(MAX_KEY_WORDS * 4) / 1024} KiB. Key by a hash or a shorter field.`;
  }
}

/** Returns the position after the field, or -1 if the value cannot be a key or does not fit. */
function putField(words: Int32Array, at: number, value: unknown): number {
  if (at + 3 > MAX_KEY_WORDS) return -1;
  if (typeof value === 'number') {
    if ((value | 0) !== value) return putDouble(words, at, value);
    words[at] = INTEGER;
    words[at + 1] = value; // -0 passes the test above, and is stored as 0
    return at + 2;
  }
  if (typeof value === 'string') return putText(words, at, value, LATIN1);
  if (typeof value === 'bigint') return putText(words, at, value.toString(), BIGINT);
  if (typeof value !== 'boolean') return -1;
  words[at] = value ? BOOLEAN | 8 : BOOLEAN;
  return at + 1;
}

function putDouble(words: Int32Array, at: number, value: number): number {
  if (Number.isNaN(value)) return -1;
  double[0] = value;
  words[at] = DOUBLE;
  words[at + 1] = doubleWords[0]!;
  words[at + 2] = doubleWords[1]!;
  return at + 3;
}

/** Packs four characters to a word, and starts again with two if one of them needs 16 bits. */
function putText(words: Int32Array, at: number, text: string, tag: number): number {
  const length = text.length;
  if (at + 1 + ((length + 3) >> 2) > MAX_KEY_WORDS) return -1;
  let to = at + 1;
  let word = 0;
  let seen = 0;
  for (let i = 0; i < length; i++) {
    const code = text.charCodeAt(i);
    seen |= code;
    word |= code << ((i & 3) << 3);
    if ((i & 3) === 3) {
      words[to++] = word;
      word = 0;
    }
  }
  if (seen > 0xff) return putWideText(words, at, text);
  if ((length & 3) !== 0) words[to++] = word;
  words[at] = (length << 3) | tag;
  return to;
}

function putWideText(words: Int32Array, at: number, text: string): number {
  const length = text.length;
  if (at + 1 + ((length + 1) >> 1) > MAX_KEY_WORDS) return -1;
  words[at] = (length << 3) | UTF16;
  let to = at + 1;
  for (let i = 0; i < length; i += 2) {
    words[to++] = text.charCodeAt(i) | (i + 1 < length ? text.charCodeAt(i + 1) << 16 : 0);
  }
  return to;
}

/** Writes the fields of `key` into `fields`, from its start. */
export function decodeKey(key: Key, fields: Scalar[]): Scalar[] {
  const { words } = key;
  for (let at = key.at, end = at + key.length, n = 0; at < end; n++) {
    const head = words[at++]!;
    const tag = head & 7;
    if (tag === INTEGER) {
      fields[n] = words[at++]!;
    } else if (tag === DOUBLE) {
      doubleWords[0] = words[at++]!;
      doubleWords[1] = words[at++]!;
      fields[n] = double[0]!;
    } else if (tag === BOOLEAN) {
      fields[n] = head !== BOOLEAN;
    } else {
      const sizeBytes = (head >>> 3) * (tag === UTF16 ? 2 : 1);
      const text = textOf(words, at, sizeBytes, tag === UTF16 ? 'utf16le' : 'latin1');
      fields[n] = tag === BIGINT ? BigInt(text) : text;
      at += (sizeBytes + 3) >> 2;
    }
  }
  return fields;
}

const textWords = new Int32Array(MAX_KEY_WORDS);
const textBytes = Buffer.from(textWords.buffer);

/** Copying a few words costs less than making a `Buffer` over them. */
function textOf(words: Int32Array, at: number, sizeBytes: number, encoding: 'latin1' | 'utf16le'): string {
  for (let i = 0; i << 2 < sizeBytes; i++) textWords[i] = words[at + i]!;
  return textBytes.toString(encoding, 0, sizeBytes);
}

/** MurmurHash3 (32 bits, seed 0) of the words' little-endian bytes. */
export function hashWords(words: Int32Array, at: number, length: number): number {
  let hash = 0;
  for (let i = 0; i < length; i++) {
    const word = Math.imul(words[at + i]!, 0xcc9e2d51);
    hash ^= Math.imul((word << 15) | (word >>> 17), 0x1b873593);
    hash = (Math.imul((hash << 13) | (hash >>> 19), 5) + 0xe6546b64) | 0;
  }
  hash ^= length << 2;
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return hash ^ (hash >>> 16);
}

/** The top byte picks the key group, which leaves the low bits to hash tables. */
export function keyGroupOf(hash: number): number {
  return hash >>> 24;
}

export function partitionOf(hash: number, partitions: number): number {
  return (keyGroupOf(hash) * partitions) >>> 8;
}

/** The key groups from `from` up to, but without, `to`. */
export interface GroupRange {
  readonly from: number;
  readonly to: number;
}

export function groupsOf(partition: number, partitions: number): GroupRange {
  const firstOf = (owner: number): number => Math.ceil((owner * KEY_GROUPS) / partitions);
  return { from: firstOf(partition), to: firstOf(partition + 1) };
}
