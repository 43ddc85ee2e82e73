/** Makes the message of a record. */
import { synchronous } from '../../../base/callback.js';
import { checkCount, checkFunction } from '../../../base/check.js';
import { MillraceError, placed, show } from '../../../base/errors.js';
import { ByteBuffer } from '../../../formats/write/byte-buffer.js';
import { jsonAdder } from '../../../formats/write/json-bytes.js';
import { BATCH_BYTES } from '../batch-layout.js';
import { type AddBytes, type LogWriter, sizeInBatch } from '../stored/log.js';
import type { MessageOptions } from '../types.js';
import { hashOf } from './partitioner.js';

export const MESSAGE_OPTIONS = ['key', 'value', 'encode', 'headers', 'time', 'maxMessageBytes'];

type Options<T, Value> = MessageOptions<T, Value> & { key?: (record: T) => unknown };

export class MessageMaker<T, Value> {
  readonly maxBytes: number;
  /** A sink with schemas replaces these once it has their ids. */
  addKey: AddBytes = bytesAdder('`key`');
  addValue: AddBytes;
  private readonly options: Options<T, Value>;
  private scratch = new ByteBuffer();

  constructor({ key, value, encode, headers, time, maxMessageBytes = 1_000_000 }: Options<T, Value>) {
    this.options = { key, value, encode, headers, time };
    for (const [name, given] of Object.entries(this.options))
      if (given !== undefined) checkFunction(`\`${name}\``, given);
    this.maxBytes = checkCount('`maxMessageBytes`', maxMessageBytes, 128);
    const addEncoded = bytesAdder('`encode`');
    this.addValue = encode ? (out, given) => addEncoded(out, encode(given as Value)) : jsonValueAdder();
  }

  /** Undefined for a record without a key. */
  keyHashOf(record: T): number | undefined {
    const key = this.keyOf(record);
    if (key === null) return undefined;
    const out = this.emptyScratch();
    this.addKey(out, key);
    return hashOf(out.view, 0, out.length);
  }

  /** Throws what `add` would for the record's value. */
  checkValue(record: T): void {
    const value = this.valueOf(record);
    if (value !== null) this.addValue(this.emptyScratch(), value);
  }

  /** A record that no broker would take fails here, before a checkpoint holds it. */
  add(log: LogWriter, record: T, now: number): void {
    const start = log.sizeBytes;
    try {
      const { headers, time } = this.options;
      log.addTime(time === undefined ? now : checkCount("The record's `time`", time(record), 0));
      log.addPart(this.keyOf(record), this.addKey);
      log.addPart(this.valueOf(record), this.addValue);
      const headerCount = addHeaders(log, headers === undefined ? NO_HEADERS : pairsOf(synchronous(headers(record))));
      const bytes = BATCH_BYTES + sizeInBatch(log.sizeBytes - start, headerCount);
      if (bytes <= this.maxBytes) return;
      throw new MillraceError(
        `The record's message takes ${bytes} bytes, and \`maxMessageBytes\` is ${this.maxBytes}. Make it smaller, or raise that and the topic's max.message.bytes.`,
      );
    } catch (error) {
      log.truncate(start);
      throw placed(error, { record: show(record) });
    }
  }

  private keyOf(record: T): unknown {
    const { key } = this.options;
    return key === undefined ? null : synchronous(key(record));
  }

  private valueOf(record: T): unknown {
    const { value: pick } = this.options;
    const value = pick === undefined ? record : synchronous(pick(record));
    if (value !== undefined) return value;
    throw new MillraceError("The record's `value` is undefined. Give a value, or null for a tombstone.");
  }

  private emptyScratch(): ByteBuffer {
    if (this.scratch.length > this.maxBytes) this.scratch = new ByteBuffer();
    this.scratch.length = 0;
    return this.scratch;
  }
}

export function jsonValueAdder(): AddBytes {
  const addLine = jsonAdder();
  return (out, value) => {
    addLine(out, value);
    out.length--;
  };
}

type Pairs = readonly (readonly [name: string, value: unknown])[];

const NO_HEADERS: Pairs = [];
const addHeaderName = bytesAdder('`headers`');

function pairsOf(headers: unknown): Pairs {
  const isPlain = typeof headers === 'object' && headers !== null && !(Symbol.iterator in headers);
  const pairs: unknown = isPlain ? Object.entries(headers) : headers;
  if (Array.isArray(pairs) && pairs.every((pair) => Array.isArray(pair) && typeof pair[0] === 'string')) return pairs;
  throw new MillraceError(`\`headers\` gave ${show(headers)}. Return an object, or an array of [name, value].`);
}

function addHeaders(log: LogWriter, pairs: Pairs): number {
  log.addCount(pairs.length);
  for (const [name, value] of pairs) {
    log.addPart(name, addHeaderName);
    log.addPart(value, bytesAdder(`The header ${name}`));
  }
  return pairs.length;
}

function bytesAdder(name: string): AddBytes {
  return (out, given) => {
    if (typeof given === 'string' && given.isWellFormed()) return out.addText(given);
    if (given instanceof Uint8Array) return out.addBytes(given);
    if (typeof given !== 'string') {
      throw new MillraceError(`${name} gave ${show(synchronous(given))}. Make it a string or a Uint8Array.`);
    }
    const ofBinary =
      name === '`key`' ? " If it is a binary key from kafkaSource, set that source's keyFormat: 'bytes'." : '';
    throw new MillraceError(
      `${name} gave ${show(given)}, which has half of a surrogate pair and so cannot be written as UTF-8. Cut text between characters, or call toWellFormed() on it.${ofBinary}`,
    );
  };
}
