/** Builds the keys under which a partition's entries are kept in its store. */
import { createHash } from 'node:crypto';
import type { Key } from '../../data/stored/key.js';
import { bytesOf, copyWords } from '../stored/runs.js';
import { storeOrderOf } from './store-order.js';

/** A store key is the table's slot and namespace, then the key's position in store order, then the key itself. */
const TABLE_WORDS = 3;
const PREFIX_WORDS = 4;
/** LMDB takes keys of up to 1,978 bytes. A longer one is cut here, and its digest added. */
const PLAIN_KEY_WORDS = 128;

const keyWords = new Int32Array(PREFIX_WORDS + PLAIN_KEY_WORDS + 8);
const keyBytes = bytesOf(keyWords);
/** There is one view for each key length, since making a view costs a twentieth of a lookup. */
const keyViews = Array.from({ length: keyWords.length + 1 }, (_, length) => keyBytes.subarray(0, length * 4));

function putPrefix(slot: number, namespace: number): void {
  keyWords[0] = slot;
  keyBytes.writeDoubleBE(namespace, 4);
}

/** The result is valid until the next call. */
export function storeKey(slot: number, namespace: number, key: Key): Buffer {
  putPrefix(slot, namespace);
  keyBytes.writeUInt32BE(storeOrderOf(key.hash), TABLE_WORDS * 4);
  copyWords(key.words, key.at, Math.min(key.length, PLAIN_KEY_WORDS), keyWords, PREFIX_WORDS);
  if (key.length <= PLAIN_KEY_WORDS) return keyViews[PREFIX_WORDS + key.length]!;
  const whole = key.words.subarray(key.at, key.at + key.length);
  keyBytes.set(createHash('sha256').update(whole).digest(), (PREFIX_WORDS + PLAIN_KEY_WORDS) * 4);
  return keyBytes;
}

/** The end sorts after every key of the table: no key starts with the byte 0xff, since 7 is not a field's tag. */
export function tableRange(slot: number, namespace: number, fromOrder: number = 0): { start: Buffer; end: Buffer } {
  putPrefix(slot, namespace);
  keyBytes.writeUInt32BE(fromOrder, TABLE_WORDS * 4);
  const end = Buffer.concat([keyViews[TABLE_WORDS]!, Buffer.alloc(5, 0xff)]);
  return { start: Buffer.from(keyViews[PREFIX_WORDS]!), end };
}
