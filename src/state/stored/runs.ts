/**
 * Runs: the one encoding of state, in segments (where it is a stored format), in evictions and in partial aggregates.
 * Everything is 32-bit little-endian words.
 *
 *     run    kind, slot, namespace (a double), number of payload words, payload
 *     entry  key group << 24 | number of key words, number of value bytes or -1 if deleted, key, padded value
 *
 * An `ENTRIES` run's payload is entries of one table; a later entry replaces an earlier one with its key. A `DROP`
 * run removes all that came before it in its table, and its payload is how many entries that was, at most.
 */
import type { GroupRange, Key } from '../../data/stored/key.js';
import { grown } from '../memory/arrays.js';
import type { TableId } from '../stores/partition-store.js';

export const ENTRIES = 1;
export const DROP = 2;
export const DELETED_VALUE = -1;
export const ENTRY_HEADER_WORDS = 2;

const KEY_WORDS = 0xffffff;
const RUN_HEADER_WORDS = 5;
const PAYLOAD_WORDS = 4;
/** The offset of the first entry in words that are one run. */
export const FIRST_IN_RUN = RUN_HEADER_WORDS;
const INITIAL_WORDS = 256;
const LOOPED_WORDS = 64;
/** A buffer shrinks only once it has been mostly empty this many times in a row. */
const SMALL_USES = 16;

const double = new Float64Array(1);
const doubleWords = new Int32Array(double.buffer);

/** A run whose payload is the words from `start` up to `end`. */
export interface Run extends TableId {
  readonly kind: number;
  readonly start: number;
  readonly end: number;
}

export function* runsIn(words: Int32Array): Generator<Run> {
  for (let at = 0; at < words.length; ) {
    const start = at + RUN_HEADER_WORDS;
    const end = start + words[at + PAYLOAD_WORDS]!;
    yield { kind: words[at]!, slot: words[at + 1]!, namespace: doubleAt(words, at + 2), start, end };
    at = end;
  }
}

export function nextEntry(words: Int32Array, at: number): number {
  return entryValue(words, at) + ((words[at + 1]! + 3) >> 2);
}

export function entryGroup(words: Int32Array, at: number): number {
  return words[at]! >>> 24;
}

export function isDeleted(words: Int32Array, at: number): boolean {
  return words[at + 1] === DELETED_VALUE;
}

/** Points `key` at the key of the entry at `at`. Its hash is worked out unless it is given. */
export function entryKey(words: Int32Array, at: number, key: Key, hash?: number): Key {
  if (hash === undefined)
    return key.pointAt(words, at + ENTRY_HEADER_WORDS, words[at]! & KEY_WORDS, entryGroup(words, at));
  key.words = words;
  key.at = at + ENTRY_HEADER_WORDS;
  key.length = words[at]! & KEY_WORDS;
  key.hash = hash;
  return key;
}

export function entryHasKey(words: Int32Array, at: number, { words: other, at: otherAt, length }: Key): boolean {
  if ((words[at]! & KEY_WORDS) !== length) return false;
  for (let i = 0; i < length; i++) if (words[at + ENTRY_HEADER_WORDS + i] !== other[otherAt + i]) return false;
  return true;
}

/** Returns the offset of the value of the entry at `at`. */
export function entryValue(words: Int32Array, at: number): number {
  return at + ENTRY_HEADER_WORDS + (words[at]! & KEY_WORDS);
}

/** Reads a double that need not be aligned to 8 bytes. */
export function doubleAt(words: Int32Array, at: number): number {
  doubleWords[0] = words[at]!;
  doubleWords[1] = words[at + 1]!;
  return double[0]!;
}

export function putDouble(words: Int32Array, at: number, value: number): void {
  double[0] = value;
  words[at] = doubleWords[0]!;
  words[at + 1] = doubleWords[1]!;
}

/** For a few words, a loop beats `set`, which needs a `subarray` made first. */
export function copyWords(from: Int32Array, at: number, count: number, to: Int32Array, toAt: number): void {
  if (count > LOOPED_WORDS) to.set(from.subarray(at, at + count), toAt);
  else for (let i = 0; i < count; i++) to[toAt + i] = from[at + i]!;
}

export function bytesOf(words: Int32Array): Buffer {
  return Buffer.from(words.buffer, words.byteOffset, words.byteLength);
}

/** Returns a copy of the entries that are in the given key groups. */
export function runsWithin(words: Int32Array, { from, to }: GroupRange): Int32Array {
  const out = new RunWriter();
  for (const run of runsIn(words)) {
    for (let at = run.start; at < run.end; at = nextEntry(words, at)) {
      if (entryGroup(words, at) >= from && entryGroup(words, at) < to) out.copyEntry(run, words, at);
    }
  }
  return out.take();
}

/** A growing buffer of runs. Its owner bounds it by calling `take`. */
export class RunWriter {
  words: Int32Array = new Int32Array(INITIAL_WORDS);
  length = 0;
  /** The table of the `ENTRIES` run that is still being extended. */
  private table: TableId | undefined = undefined;
  private runAt = 0;
  private smallUses = 0;

  get sizeBytes(): number {
    return this.length * 4;
  }

  /** Makes room for an entry of `count` words, and returns where in `words` to write it. */
  reserve(table: TableId, count: number): number {
    if (table !== this.table) {
      this.beginRun(ENTRIES, table);
      this.table = table;
    }
    return this.extendRun(count);
  }

  copyEntry(table: TableId, words: Int32Array, at: number): void {
    const count = nextEntry(words, at) - at;
    const to = this.reserve(table, count);
    copyWords(words, at, count, this.words, to);
  }

  drop(table: TableId, weight: number): void {
    this.beginRun(DROP, table);
    this.table = undefined;
    const at = this.extendRun(1);
    this.words[at] = Math.min(weight, 0x7fffffff);
  }

  /** Returns a copy of the runs, and empties the writer. */
  take(): Int32Array {
    return this.borrow().slice();
  }

  /** Returns a view of the runs that is valid until the next write, and empties the writer. */
  borrow(): Int32Array {
    const runs = this.words.subarray(0, this.length);
    this.smallUses = this.length * 8 < this.words.length ? this.smallUses + 1 : 0;
    if (this.smallUses >= SMALL_USES && this.words.length > INITIAL_WORDS) {
      this.words = new Int32Array(this.words.length / 2);
    }
    this.length = 0;
    this.table = undefined;
    return runs;
  }

  private beginRun(kind: number, table: TableId): void {
    const at = this.extend(RUN_HEADER_WORDS);
    const { words } = this;
    words[at] = kind;
    words[at + 1] = table.slot;
    putDouble(words, at + 2, table.namespace);
    words[at + PAYLOAD_WORDS] = 0;
    this.runAt = at;
  }

  private extendRun(count: number): number {
    this.words[this.runAt + PAYLOAD_WORDS]! += count;
    return this.extend(count);
  }

  private extend(count: number): number {
    const at = this.length;
    this.length += count;
    if (this.length > this.words.length) this.words = grown(this.words, 2 ** Math.ceil(Math.log2(this.length)));
    return at;
  }
}
