/**
 * A key's one binary form, its hash and its key group. All three are stored formats.
 *
 * The form is a run of 32-bit words, one field after another. A field's first word has its tag in the low three
 * bits and, for text, its length above them. So no two keys share a form, and a leading field is a prefix.
 */

import { MillraceError, show } from '../../base/errors.js';
import { generate, property, quote } from '../../base/generate.js';
import type { TextBuffer } from '../codec/text.js';
import { latin1At, utf16At } from '../codec/text.js';

/** What a key field may hold. */
export type Scalar = string | number | bigint | boolean;

/** NaN does not count as a scalar. */
export function isScalar(value: unknown): value is Scalar {
  const type = typeof value;
  return type === 'number' ? !Number.isNaN(value) : type === 'string' || type === 'bigint' || type === 'boolean';
}

export const KEY_GROUPS = 256;
export const MAX_KEY_WORDS = 16_384;
/** An extended key has room for a key, a map key or timer tag of the same size, and a few numbers. */
const MAX_EXTENDED_WORDS = MAX_KEY_WORDS * 2 + 16;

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

  /** Returns the key for state that belongs to a whole key group. */
  static ofGroup(keyGroup: number): Key {
    return new Key().pointAt(Int32Array.of(INTEGER, keyGroup), 0, 2, keyGroup);
  }

  /** Points at a form that is already encoded. A key that extends another keeps that one's key group. */
  pointAt(words: Int32Array, at: number, length: number, keyGroup: number): this {
    this.words = words;
    this.at = at;
    this.length = length;
    this.hash = (keyGroup << 24) | (hashWords(words, at, length) & 0xffffff);
    return this;
  }

  /** Makes this a copy of `other`, in words of its own. */
  copyOf(other: Key): this {
    if (other.length > this.words.length) this.words = new Int32Array(other.length * 2);
    for (let i = 0; i < other.length; i++) this.words[i] = other.words[other.at + i]!;
    this.at = 0;
    this.length = other.length;
    this.hash = other.hash;
    return this;
  }
}

interface KeyOptions {
  /** The buffer that keys are read into. The two sides of a join share one. */
  readonly key?: Key | undefined;
  /** How many leading fields pick the key group. The default is all. */
  readonly spreadBy?: number | undefined;
  /** One more field, after the named ones. It is false if it has no value. */
  readonly member?: string | ((record: unknown) => unknown) | undefined;
}

/** How the records of a step get their keys. */
export interface Keys {
  readonly fields: readonly string[];
  readonly key: Key;
  read(record: unknown): boolean;
  hash(): number;
  pick(record: unknown): Record<string, unknown>;
  current(): Record<string, unknown>;
  explain(record: unknown): string;
}

/** Forms the keys of records without allocating. */
export class KeyReader implements Keys {
  /** Encodes the record's key into `key` without setting the hash, or returns false if it has no valid key. */
  readonly read: (record: unknown) => boolean;

  readonly key: Key;
  /** How many leading fields pick the key group, or 0 if all of them do. */
  private readonly spreadBy: number;
  private readonly values: Scalar[] = [];
  private objectOf: ((values: Scalar[]) => Record<string, unknown>) | undefined = undefined;

  /** Without fields, every record has the key `false`. */
  constructor(
    readonly fields: readonly string[],
    { key = new Key(new Int32Array(MAX_KEY_WORDS)), spreadBy = fields.length, member }: KeyOptions = {},
  ) {
    this.key = key;
    this.spreadBy = spreadBy < fields.length ? spreadBy : 0;
    const values = fields.length === 0 ? ['false'] : fields.map((field) => `record[${quote(field)}]`);
    if (member !== undefined)
      values.push(typeof member === 'string' ? `(record?.[${quote(member)}] ?? false)` : '(member(record) ?? false)');
    const puts = values.map((value) => `if ((at = put(words, at, ${value})) < 0) return false;`);
    this.read = generate(
      { key: this.key, words: this.key.words, put: putField, member },
      `return (record) => {
        if (${fields.length > 0} && (record === null || record === undefined)) return false;
        let at = 0;
        ${puts.join('\n')}
        key.length = at;
        return true;
      };`,
    );
  }

  /** Hashes the key that was read last. Keys that share their first `spreadBy` fields get the same key group. */
  hash(): number {
    const { key, spreadBy } = this;
    const hash = hashWords(key.words, 0, key.length);
    if (spreadBy === 0) return hash;
    return (hashWords(key.words, 0, leadingWords(key, spreadBy)) & 0xff000000) | (hash & 0xffffff);
  }

  /** Returns the record's key fields as an object. */
  pick(record: unknown): Record<string, unknown> {
    return Object.fromEntries(this.fields.map((field) => [field, (record as Record<string, unknown>)?.[field]]));
  }

  /** Returns the fields of `key` as an object. */
  current(): Record<string, unknown> {
    this.objectOf ??= generate(
      {},
      `return (values) => ({ ${this.fields.map((field, i) => `${property(field)}: values[${i}]`)} });`,
    );
    return this.objectOf!(decodeKey(this.key, this.values));
  }

  /** Explains why `read` refused the record. */
  explain(record: unknown): string {
    for (const [field, value] of Object.entries(this.pick(record))) {
      if (typeof value === 'string' || putField(this.key.words, 0, value) >= 0) continue;
      if (value instanceof Error)
        return `The key field ${show(field)} could not be computed. ${value.name}: ${value.message}`;
      if (value === undefined && field.includes('.')) {
        return `The record has no field ${show(field)}. Key by a nested one with a function: keyBy({ name: (record) => ... }).`;
      }
      return (
        `The key field ${show(field)} is ${show(value)}, but a key is a string, number, bigint or boolean, and not NaN. ` +
        'Filter such records out, or give the field a value, before keyBy.'
      );
    }
    return `The key is over the limit of ${(MAX_KEY_WORDS * 4) / 1024} KiB. Key by a hash or a shorter field.`;
  }
}

/** Names a part of a key's state, such as one entry of its map, by one more field. Each result replaces the last. */
export class KeyExtender {
  private readonly key = new Key(new Int32Array(64));

  of(parent: Key, field: unknown): Key {
    const { key } = this;
    let end = putField(key.words, parent.length, field);
    if (end < 0 && key.words.length < MAX_EXTENDED_WORDS) {
      key.words = new Int32Array(MAX_EXTENDED_WORDS);
      end = putField(key.words, parent.length, field);
    }
    if (end < 0 || end - parent.length > 1 + MAX_KEY_WORDS) {
      throw new MillraceError(
        `${show(field)} cannot be a map's key or a timer's tag. Use a string of up to 64 KiB, a number other than NaN, ` +
          'a bigint or a boolean.',
      );
    }
    for (let i = 0; i < parent.length; i++) key.words[i] = parent.words[parent.at + i]!;
    return key.pointAt(key.words, 0, end, keyGroupOf(parent.hash));
  }
}

/** Copies the first `fields` fields of `key` into the words of `target`: the key that it was extended from. */
export function copyLeadingFields(key: Key, fields: number, target: Key): Key {
  const length = leadingWords(key, Math.max(fields, 1));
  for (let i = 0; i < length; i++) target.words[i] = key.words[key.at + i]!;
  return target.pointAt(target.words, 0, length, keyGroupOf(key.hash));
}

function leadingWords(key: Key, fields: number): number {
  let length = 0;
  for (let n = 0; n < fields; n++) {
    const head = key.words[key.at + length]!;
    const tag = head & 7;
    const textBytes = (head >>> 3) * (tag === UTF16 ? 2 : 1);
    length += tag === INTEGER ? 2 : tag === DOUBLE ? 3 : tag === BOOLEAN ? 1 : 1 + ((textBytes + 3) >> 2);
  }
  return length;
}

/** Returns the position after the field, or -1 if the value cannot be a key or does not fit. */
function putField(words: Int32Array, at: number, value: unknown): number {
  if (at + 3 > words.length) return -1;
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
  if (at + 1 + ((length + 3) >> 2) > words.length) return -1;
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
  if (at + 1 + ((length + 1) >> 1) > words.length) return -1;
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
      const text = textOf(words, at, sizeBytes, head);
      fields[n] = tag === BIGINT ? BigInt(text) : text;
      at += (sizeBytes + 3) >> 2;
    }
  }
  return fields;
}

const textWords = new Int32Array(MAX_EXTENDED_WORDS);
const textBytes = Buffer.from(textWords.buffer) as TextBuffer;

/** The text that was decoded last, whose words are still in `textWords`, and the first word of its field. */
let lastText = '';
let lastHead = 0;

/** Copying a few words costs less than making a `Buffer` over them. A key is often decoded several times in a row. */
function textOf(words: Int32Array, at: number, sizeBytes: number, head: number): string {
  let differences = head ^ lastHead;
  for (let i = 0; i << 2 < sizeBytes; i++) {
    differences |= textWords[i]! ^ words[at + i]!;
    textWords[i] = words[at + i]!;
  }
  if (differences === 0) return lastText;
  lastHead = head;
  lastText = (head & 7) === UTF16 ? utf16At(textBytes, 0, sizeBytes / 2) : latin1At(textBytes, 0, sizeBytes);
  return lastText;
}

/** MurmurHash3 (32 bits) of the words' little-endian bytes. */
export function hashWords(words: Int32Array, at: number, length: number, seed: number = 0): number {
  let hash = seed;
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

/** Returns the key group of a position from 0 to 1, such as a sink's `route` gives. */
export function keyGroupAt(place: number): number {
  return Math.floor(place * KEY_GROUPS);
}

/** The key groups from `from` up to but not including `to`. */
export interface GroupRange {
  readonly from: number;
  readonly to: number;
}

export function groupsOf(partition: number, partitions: number): GroupRange {
  const firstOf = (owner: number): number => Math.ceil((owner * KEY_GROUPS) / partitions);
  return { from: firstOf(partition), to: firstOf(partition + 1) };
}

/** Forms keys from the first `count` values of an array. */
export function arrayKeyReader(count: number): KeyReader {
  return new KeyReader(Array.from({ length: count }, (_, i) => String(i)));
}
