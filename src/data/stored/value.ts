/**
 * The stored form of any one value. It is self-contained, and its first byte names the encoding of the rest. Existing
 * checkpoints hold these bytes: add encodings, and never change one.
 */

import { DefaultDeserializer, DefaultSerializer } from 'node:v8';
import { type Options, Packr, RESERVE_START_SPACE, RESET_BUFFER_MODE, Unpackr } from 'msgpackr';
import { MillraceError } from '../../base/errors.js';
import { checkValue, NEEDS_CODECS, NEEDS_V8 } from '../codec/check.js';
import { fromStandIn, type Revive, toStandIn } from '../codec/stand-in.js';
import { HeaderReader, RowReader } from '../rows/row-reader.js';
import { ROW, SHAPED } from './row.js';

const MSGPACK = 1;
/** V8's serializer is several times slower, so it is used only for the values that msgpackr would change. */
const V8 = 2;
/** A stand-in follows, in one of the encodings above. It is used only for values that hold registered instances. */
const STAND_IN = 3;
const STAND_IN_PREFIX = Uint8Array.of(STAND_IN);

const OPTIONS: Options = { moreTypes: true, copyBuffers: true, useToJSON: false, mapsAsObjects: false };
const packr = new Packr({ ...OPTIONS });
/** Most of the cost of a small value is msgpackr resetting its table of shapes, which a primitive does not need. */
const primitivePackr = new Packr({ ...OPTIONS, useRecords: false });
const unpackr = new Unpackr({ ...OPTIONS });
/** In this mode msgpackr overwrites its last result, and leaves one byte free in front. */
const PACK_MODE = RESET_BUFFER_MODE | RESERVE_START_SPACE | 1;

const FRESH_BUFFER_BYTES = 8192;
const LARGEST_KEPT_VALUE_BYTES = 2 ** 21;

/** Copying a small input here is quicker than making the Buffer and the DataView that msgpackr needs for it. */
const smallInput = Buffer.alloc(128);

/**
 * The result is valid only until the next call on this thread. Throws a MillraceError for a value that would not come
 * back equal. Equal does not cover identity: an object that is reached twice may come back as two.
 */
export function encodeValue(value: unknown): Uint8Array {
  return encodeNestedValue(value, 0);
}

/** Like `encodeValue`, for a value whose `depth` enclosing objects count towards the limit on nesting. */
export function encodeNestedValue(value: unknown, depth: number): Uint8Array {
  const needs = checkValue(value, depth);
  const encode = needs & NEEDS_V8 ? serialize : pack;
  return needs & NEEDS_CODECS ? Buffer.concat([STAND_IN_PREFIX, encode(toStandIn(value))]) : encode(value);
}

/** The result shares no memory with `bytes`. */
export function decodeValue(bytes: Uint8Array): unknown {
  if (bytes[0] === ROW || bytes[0] === SHAPED) return decodeRow(bytes, decodeValue);
  if (bytes[0] === MSGPACK) return unpack(bytes);
  if (bytes[0] === V8) return deserialize(bytes);
  if (bytes[0] === STAND_IN) return fromStandIn(decodeValue(bytes.subarray(1)));
  throw new MillraceError(
    `A stored value has the unknown encoding ${bytes[0]}. A later release wrote it, unless it is damaged. Upgrade Millrace.`,
  );
}

/** Like `decodeValue`, with `revive` in place of the registered codecs. */
export function decodeValueWith(bytes: Uint8Array, revive: Revive): unknown {
  if (bytes[0] === ROW) return decodeRow(bytes, (other) => decodeValueWith(other, revive));
  return bytes[0] === STAND_IN ? fromStandIn(decodeValue(bytes.subarray(1)), revive) : decodeValue(bytes);
}

const headers = new HeaderReader();
/** Copying a small row here is quicker than making a reader for it. */
const smallRow = new RowReader(new Int32Array(2048), decodeValue);

function decodeRow(bytes: Uint8Array, decodeOther: (other: Uint8Array) => unknown): unknown {
  const isSmall = decodeOther === decodeValue && bytes.length <= smallRow.bytes.length;
  const reader = isSmall ? smallRow : new RowReader(new Int32Array((bytes.length + 3) >> 2), decodeOther);
  reader.bytes.set(bytes);
  return (bytes[0] === ROW ? headers.open(reader, 0) : reader.seek(1, [])).read();
}

function pack(value: unknown): Uint8Array {
  const bytes = (typeof value === 'object' ? packr : primitivePackr).pack(value, PACK_MODE);
  bytes[0] = MSGPACK;
  // msgpackr would hold on to a buffer of up to a gigabyte.
  if (bytes.length > LARGEST_KEPT_VALUE_BYTES) packr.useBuffer(Buffer.allocUnsafeSlow(FRESH_BUFFER_BYTES));
  return bytes;
}

function unpack(bytes: Uint8Array): unknown {
  const length = bytes.length - 1;
  // Binary data comes back as the type of the input, so the input must be a Buffer.
  if (length === 0 || length > smallInput.length) return unpackr.unpack(payloadOf(bytes));
  for (let index = 0; index < length; index++) smallInput[index] = bytes[index + 1]!;
  return unpackr.unpack(smallInput, length);
}

function payloadOf(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset + 1, bytes.length - 1);
}

function serialize(value: unknown): Uint8Array {
  const serializer = new DefaultSerializer();
  serializer.writeRawBytes(Uint8Array.of(V8));
  serializer.writeHeader();
  try {
    serializer.writeValue(value);
  } catch (cause) {
    // A Proxy looks like plain data to everything but V8.
    const problem = 'Cannot store or send a Proxy or another exotic object. Turn it into plain data by copying it.';
    throw new MillraceError(problem, {}, { cause });
  }
  return serializer.releaseBuffer();
}

/** Node documents this hook, but its type declarations leave it out. */
const readView = (DefaultDeserializer.prototype as unknown as { _readHostObject(): ArrayBufferView })._readHostObject;

/** Node's own deserializer returns views on its input. */
class CopyingDeserializer extends DefaultDeserializer {
  _readHostObject(): ArrayBufferView {
    const view = readView.call(this);
    const { buffer } = new Uint8Array(view.buffer, view.byteOffset, view.byteLength).slice();
    if (Buffer.isBuffer(view)) return Buffer.from(buffer);
    return new (view.constructor as new (buffer: ArrayBuffer) => ArrayBufferView)(buffer);
  }
}

function deserialize(bytes: Uint8Array): unknown {
  const deserializer = new CopyingDeserializer(payloadOf(bytes));
  deserializer.readHeader();
  return deserializer.readValue();
}

/** Returns the value as it would come back from storage. It throws for one that cannot be stored. */
export function storedCopyOf<T>(value: T): T {
  return decodeValue(encodeValue(value)) as T;
}
