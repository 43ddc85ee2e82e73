/** Turns the bytes of keys and values into values. */
import { MillraceError } from '../../../base/errors.js';
import type { Chunk } from '../../../formats/chunk.js';
import { JsonScanner } from '../../../formats/json/scanner.js';
import { JsonShapes } from '../../../formats/json/shapes.js';
import { BadJson, type LongNumbers, parseJson } from '../../../formats/json/text.js';
import { isFramed } from '../registry/framing.js';
import type { Message } from './batches.js';

/** Whatever it throws makes its message a reject, except `NotReady`. */
export type Decode<T> = (chunk: Chunk, start: number, end: number) => T;

/** Makes a message a reject. It is no Error, as a stack trace costs more than many messages. */
export class BadMessage {
  constructor(readonly message: string) {}
}

/** Thrown by a decoder that has to fetch something first. It is called again once `prepare` has resolved. */
export class NotReady {
  constructor(readonly prepare: (signal: AbortSignal) => Promise<void>) {}
}

export function keyIn<T>({ chunk, keyAt, keyLength }: Message, decode: Decode<T>): T | null {
  try {
    return keyLength < 0 ? null : decode(chunk, keyAt, keyAt + keyLength);
  } catch (error) {
    throw explained('key', error);
  }
}

export function valueIn<T>({ chunk, valueAt, valueLength }: Message, decode: Decode<T>): T | null {
  try {
    return valueLength < 0 ? null : decode(chunk, valueAt, valueAt + valueLength);
  } catch (error) {
    throw explained('value', error);
  }
}

function explained(part: 'key' | 'value', error: unknown): BadMessage | NotReady {
  if (error instanceof NotReady) return error;
  const subject = part === 'key' ? "The message's key" : 'The message';
  if (error instanceof BadJson || error instanceof BadMessage) {
    return new BadMessage(error.message.replace(/^The (?:line|message)/, subject));
  }
  const problem = error instanceof Error ? error.message : String(error);
  // JSON.parse quotes its input, which may be any bytes.
  const printable = problem.replace(/\p{Cc}/gu, (code) => `\\x${code.charCodeAt(0).toString(16).padStart(2, '0')}`);
  if (error instanceof MillraceError) return new BadMessage(`Cannot decode the message's ${part}. ${printable}`);
  const option = part === 'key' ? 'decodeKey' : 'decode';
  return new BadMessage(
    `Cannot decode the message's ${part} (${printable}). Check \`${option}\`, or read flow.rejects.`,
  );
}

export const decodeBytes: Decode<Uint8Array> = (chunk, start, end) => chunk.copy(start, end);

const LOW_SURROGATES = 0xdc00;

/**
 * Never fails, since a job may have no use for its keys. In a key that is not UTF-8, each byte from 128 up becomes half
 * of a surrogate pair. No UTF-8 text has those, so different keys stay different.
 */
export const decodeKeyText: Decode<string> = (chunk, start, end) =>
  chunk.string(start, end) ??
  chunk.bytes
    .toString('latin1', start, end)
    .replace(/[\x80-\xff]/g, (byte) => String.fromCharCode(LOW_SURROGATES + byte.charCodeAt(0)));

export function bufferDecoder<T>(decode: (bytes: Buffer) => T): Decode<T> {
  return ({ bytes }, start, end) => decode(bytes.subarray(start, end));
}

export function converting<From, To>(decode: Decode<From>, convert: (value: From) => To): Decode<To> {
  return (chunk, start, end) => convert(decode(chunk, start, end));
}

/** Reads JSON as `jsonl()` does, by code that is generated for the shapes that it meets. `check` is given the rest. */
export function jsonDecoder(longNumbers: LongNumbers, check?: (json: string) => void): Decode<unknown> {
  const shapes = new JsonShapes();
  let scanner: JsonScanner | undefined;
  return (chunk, start, end) => {
    const { bytes } = chunk;
    if (isFramed(bytes, start, end)) {
      throw new BadMessage(
        'The message starts with a zero byte, as one with a schema in a Schema Registry does. ' +
          "To read it, set the option `registry`, or in SQL the format 'avro-confluent'.",
      );
    }
    if (!chunk.isUtf8(start, end)) throw new Error('it is not UTF-8 text');
    if (scanner?.bytes !== bytes) scanner = new JsonScanner(bytes, chunk.text, longNumbers);
    // The scanner may look past the end, but then no shape fits.
    scanner.at = start;
    scanner.end = end;
    const shaped = shapes.read(scanner);
    if (shaped !== undefined) return shaped;
    const json = bytes.toString('utf8', start, end);
    check?.(json);
    const value = parseJson(json, longNumbers);
    shapes.learn(json);
    return value;
  };
}
