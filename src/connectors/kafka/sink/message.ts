/** Makes the message of a record. */
import { synchronous } from '../../../base/callback.js';
import { checkCount, checkFunction } from '../../../base/check.js';
import { MillraceError, placed, show } from '../../../base/errors.js';
import { jsonLines } from '../../../formats/json/lines.js';
import { BATCH_BYTES } from '../batch-layout.js';
import type { MessageOptions } from '../types.js';

export interface Message {
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  readonly headers: readonly (readonly [name: Buffer, value: Buffer | null])[];
  readonly time: number;
}

export const MESSAGE_OPTIONS = ['key', 'value', 'encode', 'headers', 'time', 'maxMessageBytes'];
/** The most that the lengths, time and offset of a message take, and the lengths of a header. */
const MESSAGE_BYTES = 36;
const HEADER_BYTES = 10;
const NO_HEADERS: Message['headers'] = [];

/** An upper bound on the bytes that the message takes in an uncompressed batch. */
export function sizeOf({ key, value, headers }: Message): number {
  let bytes = MESSAGE_BYTES + (key?.length ?? 0) + (value?.length ?? 0);
  for (const [name, content] of headers) bytes += HEADER_BYTES + name.length + (content?.length ?? 0);
  return bytes;
}

export class MessageMaker<T, Value> {
  readonly maxBytes: number;
  private readonly options: MessageOptions<T, Value>;

  constructor({ key, value, encode, headers, time, maxMessageBytes = 1_000_000 }: MessageOptions<T, Value>) {
    this.options = { key, value, encode, headers, time };
    for (const [name, given] of Object.entries(this.options))
      if (given !== undefined) checkFunction(`\`${name}\``, given);
    this.maxBytes = checkCount('`maxMessageBytes`', maxMessageBytes, 128);
  }

  keyOf(record: T): Buffer | null {
    const { key } = this.options;
    return key === undefined ? null : nullableBytesOf('`key`', key(record));
  }

  /** A record that no broker would take fails here, before a checkpoint holds it. */
  make(record: T, now: number): Message {
    try {
      const { headers, time } = this.options;
      const message = {
        key: this.keyOf(record),
        value: this.valueOf(record),
        headers: headers === undefined ? NO_HEADERS : headersOf(synchronous(headers(record))),
        time: time === undefined ? now : checkCount("The record's `time`", time(record), 0),
      };
      const bytes = BATCH_BYTES + sizeOf(message);
      if (bytes <= this.maxBytes) return message;
      throw new MillraceError(
        `The record's message takes ${bytes} bytes, and \`maxMessageBytes\` is ${this.maxBytes}. Make it smaller, or raise that and the topic's max.message.bytes.`,
      );
    } catch (error) {
      throw placed(error, { record: show(record) });
    }
  }

  private valueOf(record: T): Buffer | null {
    const { value: pick, encode } = this.options;
    const value = pick === undefined ? (record as unknown as Value) : synchronous(pick(record));
    if (value === null) return null;
    if (value === undefined) {
      throw new MillraceError("The record's `value` is undefined. Give a value, or null for a tombstone.");
    }
    if (encode !== undefined) return bytesOf('`encode`', encode(value));
    const line = Buffer.from(jsonLines([value]));
    return line.subarray(0, -1);
  }
}

function headersOf(headers: unknown): Message['headers'] {
  const isPlain = typeof headers === 'object' && headers !== null && !(Symbol.iterator in headers);
  const pairs: unknown = isPlain ? Object.entries(headers) : headers;
  if (!Array.isArray(pairs) || !pairs.every((pair) => Array.isArray(pair) && typeof pair[0] === 'string')) {
    throw new MillraceError(`\`headers\` gave ${show(headers)}. Return an object, or an array of [name, value].`);
  }
  return pairs.map(([name, value]) => [bytesOf('`headers`', name), nullableBytesOf(`The header ${name}`, value)]);
}

function nullableBytesOf(name: string, given: unknown): Buffer | null {
  return given === null ? null : bytesOf(name, given);
}

/** Always a copy, since an encoder may use its buffer again. */
function bytesOf(name: string, given: unknown): Buffer {
  if (typeof given === 'string') {
    if (given.isWellFormed()) return Buffer.from(given);
    throw new MillraceError(
      `${name} gave ${show(given)}, which has half of a surrogate pair and so cannot be written as UTF-8. Cut text between characters, or call toWellFormed() on it.`,
    );
  }
  if (given instanceof Uint8Array) return Buffer.from(given);
  throw new MillraceError(`${name} gave ${show(synchronous(given))}. Make it a string or a Uint8Array.`);
}
