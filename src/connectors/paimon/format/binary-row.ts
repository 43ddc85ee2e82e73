/** Paimon's BinaryRow, in which manifests hold keys and partitions, and whose hash picks a row's bucket. */
import { MillraceError } from '../../../base/errors.js';
import { hashWords } from '../../../data/stored/key.js';
import {
  type Cell,
  fromSignedBytes,
  type Integer,
  integerOf,
  joinTicks,
  splitTicks,
} from '../../../formats/parquet/cells.js';
import type { ColumnType } from '../../../formats/parquet/nesting.js';
import { signedBytesOf } from './cells.js';

const HASH_SEED = 42;
const COUNT_BYTES = 4;

/** Some columns of a table that are not nested: each one's type, and its place in a tuple. */
export type Projection = readonly { readonly type: ColumnType; readonly place: number }[];

let words = new Int32Array(256);
let bytes = Buffer.from(words.buffer);

function headerBytes(fields: number): number {
  return 8 * Math.floor((fields + 71) / 64);
}

/** Zeroes that many bytes from `at`, rounded up to a multiple of 8, and returns their end. */
function reserve(at: number, sizeBytes: number): number {
  const end = at + ((sizeBytes + 7) & ~7);
  if (end > bytes.length) {
    const old = words;
    words = new Int32Array(end / 2);
    words.set(old);
    bytes = Buffer.from(words.buffer);
  }
  for (let word = at >> 2; word < end >> 2; word++) words[word] = 0;
  return end;
}

function putLong(at: number, value: Integer): void {
  if (typeof value === 'bigint') {
    bytes.writeBigInt64LE(value, at);
    return;
  }
  words[at >> 2] = value;
  words[(at >> 2) + 1] = Math.floor(value / 2 ** 32);
}

function putPointer(slot: number, low: number, offset: number): void {
  words[slot >> 2] = low;
  words[(slot >> 2) + 1] = offset;
}

function putVariable(slot: number, value: string | Uint8Array, end: number): number {
  const sizeBytes = Buffer.byteLength(value);
  const isInline = sizeBytes < 8;
  const at = isInline ? slot : end;
  const next = isInline ? end : reserve(end, sizeBytes);
  if (typeof value === 'string') bytes.write(value, at);
  else bytes.set(value, at);
  if (isInline) bytes[slot + 7] = 0x80 + sizeBytes;
  else putPointer(slot, sizeBytes, at);
  return next;
}

/** Returns the row's new end. Wide decimals and fine timestamps take their room even when they are null. */
function putCell(slot: number, type: ColumnType, cell: Cell, end: number): number {
  if (type.kind === 'decimal' && type.precision > 18) {
    const next = reserve(end, 16);
    putPointer(slot, cell === null ? 0 : signedBytesOf(cell as Integer).copy(bytes, end), end);
    return next;
  }
  if (type.kind === 'timestamp' && type.precision > 3) {
    const next = reserve(end, 8);
    const [ms, nanos] = cell === null ? [0, 0] : splitTicks(cell as Integer, type.precision);
    putLong(end, ms);
    putPointer(slot, nanos, end);
    return next;
  }
  if (cell === null) return end;
  if (type.kind === 'string' || type.kind === 'bytes') return putVariable(slot, cell as string, end);
  if (type.kind === 'integer' && type.bits < 64) bytes.writeIntLE(cell as number, slot, type.bits / 8);
  else if (type.kind === 'boolean' || type.kind === 'date' || type.kind === 'timeOfDay')
    words[slot >> 2] = Number(cell);
  else if (type.kind === 'float') bytes.writeFloatLE(cell as number, slot);
  else if (type.kind === 'double') bytes.writeDoubleLE(cell as number, slot);
  else putLong(slot, cell as Integer);
  return end;
}

/** Leaves the row in `bytes`, and returns its size. */
function encode(columns: Projection, cells: readonly Cell[]): number {
  const header = headerBytes(columns.length);
  let end = reserve(0, header + 8 * columns.length);
  for (let i = 0; i < columns.length; i++) {
    const { type, place } = columns[i]!;
    const cell = cells[place]!;
    if (cell === null) bytes[(i + 8) >> 3]! |= 1 << (i & 7);
    end = putCell(header + 8 * i, type, cell, end);
  }
  return end;
}

export function hashRow(columns: Projection, cells: readonly Cell[]): number {
  const first = columns.length === 1 ? columns[0]! : undefined;
  // The usual key is one BIGINT, whose row is an empty header and one slot.
  if (first?.type.kind === 'integer' && first.type.bits === 64 && cells[first.place] !== null) {
    words[0] = words[1] = 0;
    putLong(8, cells[first.place] as Integer);
    return hashWords(words, 0, 4, HASH_SEED);
  }
  const sizeBytes = encode(columns, cells);
  return hashWords(words, 0, sizeBytes >> 2, HASH_SEED);
}

export function bucketOf(hash: number, buckets: number): number {
  // Without `| 0` the remainder may be -0, and V8 then divides doubles.
  return Math.abs((hash % buckets) | 0);
}

/** Maps a hash to the range from 0 up to 1. */
export function placeOfHash(hash: number): number {
  return (hash >>> 0) / 2 ** 32;
}

/** Puts the number of fields in front of the row, as manifests have it. */
export function serializeRow(columns: Projection, cells: readonly Cell[]): Buffer {
  const sizeBytes = encode(columns, cells);
  const row = Buffer.alloc(COUNT_BYTES + sizeBytes);
  row.writeInt32BE(columns.length);
  bytes.copy(row, COUNT_BYTES, 0, sizeBytes);
  return row;
}

/** The result has each cell at its column's place, and holes elsewhere. */
export function deserializeRow(columns: Projection, serialized: Uint8Array): Cell[] {
  const row = Buffer.from(serialized.subarray(COUNT_BYTES));
  const cells: Cell[] = [];
  for (const [i, { type, place }] of columns.entries()) {
    const isNull = (row[(i + 8) >> 3]! & (1 << (i & 7))) !== 0;
    cells[place] = isNull ? null : cellAt(row, headerBytes(columns.length) + 8 * i, type);
  }
  return cells;
}

/** A manifest has no checksum, so its rows may point anywhere. */
function partOf(row: Buffer, at: number, sizeBytes: number): Buffer {
  if (at >= 0 && sizeBytes >= 0 && at + sizeBytes <= row.length) return row.subarray(at, at + sizeBytes);
  throw new MillraceError("A Paimon table's manifest is damaged: a key or partition in it is cut short. Restore it.");
}

function cellAt(row: Buffer, slot: number, type: ColumnType): Cell {
  const low = partOf(row, slot, 8).readInt32LE();
  const offset = row.readInt32LE(slot + 4);
  if (type.kind === 'string' || type.kind === 'bytes') {
    const isInline = offset < 0;
    const part = isInline ? partOf(row, slot, row[slot + 7]! - 0x80) : partOf(row, offset, low);
    return type.kind === 'string' ? part.toString() : new Uint8Array(part);
  }
  if (type.kind === 'decimal' && type.precision > 18) return fromSignedBytes(partOf(row, offset, low));
  if (type.kind === 'timestamp' && type.precision > 3)
    return joinTicks(partOf(row, offset, 8).readBigInt64LE(), low, type.precision);
  if (type.kind === 'integer' && type.bits < 64) return row.readIntLE(slot, type.bits / 8);
  if (type.kind === 'boolean') return row[slot] !== 0;
  if (type.kind === 'date' || type.kind === 'timeOfDay') return low;
  if (type.kind === 'float') return row.readFloatLE(slot);
  return type.kind === 'double' ? row.readDoubleLE(slot) : integerOf(row.readBigInt64LE(slot));
}
