/** The encodings that pages are written in: plain values, and the hybrid of runs and packed bits. */
import type { SchemaElement } from 'hyparquet-writer';
import type { ByteBuffer } from '../../write/byte-buffer.js';
import type { Cell, Integer } from '../cells.js';

type Numbers = Int32Array | Uint8Array;

/** Adds the values from `from` up to `to`, none of which is null. */
export function addPlain(
  out: ByteBuffer,
  element: SchemaElement,
  values: readonly Cell[],
  from: number,
  to: number,
): void {
  if (element.type === 'BYTE_ARRAY') addByteArrays(out, values as (string | Uint8Array)[], from, to);
  else if (element.type === 'BOOLEAN') addPacked(out, bitsOf(values, from, to, true), 1);
  else addNumbers(out, element, values as number[], from, to);
}

function addNumbers(
  out: ByteBuffer,
  element: SchemaElement,
  numbers: readonly number[],
  from: number,
  to: number,
): void {
  const { type, type_length: fixedBytes } = element;
  const valueBytes = fixedBytes ?? (type === 'INT32' || type === 'FLOAT' ? 4 : 8);
  const start = out.reserve((to - from) * valueBytes);
  const { view } = out;
  out.length = start + (to - from) * valueBytes;
  if (type === 'INT64') for (let i = from, at = start; i < to; i++, at += 8) setInt64(view, at, numbers[i]!);
  else if (type === 'INT32') for (let i = from, at = start; i < to; i++, at += 4) view.setInt32(at, numbers[i]!, true);
  else if (type === 'DOUBLE')
    for (let i = from, at = start; i < to; i++, at += 8) view.setFloat64(at, numbers[i]!, true);
  else if (type === 'FLOAT')
    for (let i = from, at = start; i < to; i++, at += 4) view.setFloat32(at, numbers[i]!, true);
  else for (let i = from, at = start; i < to; i++, at += valueBytes) setBigEndian(view, at, valueBytes, numbers[i]!);
}

function setInt64(view: DataView, at: number, value: Integer): void {
  if (typeof value === 'number') {
    view.setInt32(at, value, true);
    view.setInt32(at + 4, Math.floor(value / 2 ** 32), true);
  } else if (BigInt.asIntN(64, value) === value) {
    view.setBigInt64(at, value, true);
  } else {
    throw new RangeError(`${value} is beyond the 64 bits of its Parquet column.`);
  }
}

function setBigEndian(view: DataView, at: number, sizeBytes: number, value: Integer): void {
  let rest = BigInt(value);
  for (let i = sizeBytes - 1; i >= 0; i--, rest >>= 8n) view.setUint8(at + i, Number(rest & 0xffn));
}

function addByteArrays(out: ByteBuffer, values: readonly (string | Uint8Array)[], from: number, to: number): void {
  for (let i = from; i < to; i++) {
    const value = values[i]!;
    const start = out.reserve(4) + 4;
    out.length = start;
    if (typeof value === 'string') out.addText(value);
    else out.addBytes(value);
    out.view.setInt32(start - 4, out.length - start, true);
  }
}

/** 1 for each cell that is `wanted`, and 0 for the others. */
export function bitsOf(cells: readonly Cell[], from: number, to: number, wanted: Cell): Uint8Array {
  const bits = new Uint8Array(to - from);
  for (let i = from; i < to; i++) if (cells[i] === wanted) bits[i - from] = 1;
  return bits;
}

/** Adds numbers of up to 16 bits as one run if they are all equal, and else packed. The codec finds the other runs. */
export function addHybrid(out: ByteBuffer, numbers: Numbers, width: number): void {
  const first = numbers[0] ?? 0;
  let same = 0;
  while (same < numbers.length && numbers[same] === first) same++;
  if (same === numbers.length) {
    addVarint(out, 2 * same);
    for (let bit = 0; bit < width; bit += 8) out.addByte(first >> bit);
    return;
  }
  const groups = Math.ceil(numbers.length / 8);
  addVarint(out, 2 * groups + 1);
  const end = out.length + groups * width;
  addPacked(out, numbers, width);
  while (out.length < end) out.addByte(0);
}

function addVarint(out: ByteBuffer, value: number): void {
  let rest = value;
  for (; rest >= 0x80; rest >>>= 7) out.addByte(rest | 0x80);
  out.addByte(rest);
}

function addPacked(out: ByteBuffer, numbers: Numbers, width: number): void {
  let at = out.reserve(Math.ceil((numbers.length * width) / 8));
  const { bytes } = out;
  let held = 0;
  let heldBits = 0;
  for (let i = 0; i < numbers.length; i++) {
    held |= numbers[i]! << heldBits;
    for (heldBits += width; heldBits >= 8; heldBits -= 8, held >>= 8) bytes[at++] = held;
  }
  if (heldBits > 0) bytes[at++] = held;
  out.length = at;
}
