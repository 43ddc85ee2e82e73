import type { SchemaElement } from 'hyparquet-writer';
import { ByteBuffer } from '../../write/byte-buffer.js';
import { type Cell, fromSignedBytes, type Integer, integerOf, type PlainCell } from '../cells.js';

/** A byte array's length comes before it, in so many bytes. */
export const LENGTH_BYTES = 4;

const PHYSICAL_TYPES = ['BOOLEAN', 'INT32', 'INT64', 'FLOAT', 'DOUBLE', 'BYTE_ARRAY', 'FIXED_LEN_BYTE_ARRAY'] as const;
const VALUE_BYTES: Readonly<Record<string, number>> = { BOOLEAN: 1, INT32: 4, FLOAT: 4, INT64: 8, DOUBLE: 8 };

/**
 * One column's cells until its row group is encoded. They are kept in Parquet's plain encoding, but for a byte for each
 * boolean, so the garbage collector never sees them.
 */
export class ColumnBuffer {
  /** The cells that are not null. */
  readonly values: ByteBuffer = new ByteBuffer();
  /** For each row, 1 or, if it is null, 0. It ends at the last null. */
  private nulls: ByteBuffer | undefined = undefined;
  rows = 0;
  nullCount = 0;
  private readonly type: SchemaElement['type'];
  /** 0 for byte arrays. */
  private readonly valueBytes: number;

  constructor(readonly element: SchemaElement) {
    // V8 compares a name that was put together by its characters, and a constant by its address.
    this.type = PHYSICAL_TYPES.find((type) => type === element.type);
    this.valueBytes = element.type_length ?? VALUE_BYTES[element.type!] ?? 0;
  }

  add(cell: Cell): void {
    if (cell === null) this.addNull();
    else if (this.type === 'INT64' && typeof cell === 'number') this.addLong(cell);
    else if (this.valueBytes === 0) this.addByteArray(cell as string | Uint8Array);
    else this.addOther(cell as Integer | boolean);
    this.rows++;
  }

  /** Adds the cell at `place` of each row. The usual type has a loop that makes room once, and makes no calls. */
  addAll(rows: readonly (readonly Cell[])[], place: number): void {
    const { values } = this;
    let next = 0;
    if (this.type === 'INT64') {
      const start = values.reserve(8 * rows.length);
      const { view } = values;
      for (; next < rows.length; next++) {
        const cell = rows[next]![place];
        if (typeof cell !== 'number') break;
        putLong(view, start + 8 * next, cell);
      }
      values.length = start + 8 * next;
      this.rows += next;
    }
    for (; next < rows.length; next++) this.add(rows[next]![place] ?? null);
  }

  /** The buffers stay, for the next row group. */
  clear(): void {
    this.values.length = this.rows = this.nullCount = 0;
    if (this.nulls !== undefined) this.nulls.length = 0;
  }

  /** 1 for each row that has a value, and 0 for a null. */
  levels(): Uint8Array {
    const levels = new Uint8Array(this.rows).fill(1);
    if (this.nulls !== undefined) levels.set(this.nulls.written);
    return levels;
  }

  /** Where each of `values` starts, and then where the last one ends. The result must not be changed. */
  offsets(): Int32Array {
    const count = this.rows - this.nullCount;
    return this.valueBytes > 0 ? evenOffsets(this.valueBytes, count) : byteArrayOffsets(this.values.view, count);
  }

  /** The cells as they were added. */
  cells(): Cell[] {
    const offsets = this.offsets();
    let next = 0;
    return Array.from(this.levels(), (level) => (level === 0 ? null : this.cellAt(offsets[next++]!)));
  }

  cellAt(offset: number): PlainCell {
    const { bytes, view } = this.values;
    switch (this.type) {
      case 'BOOLEAN':
        return bytes[offset] === 1;
      case 'INT32':
        return view.getInt32(offset, true);
      case 'INT64':
        return integerOf(view.getBigInt64(offset, true));
      case 'FLOAT':
        return view.getFloat32(offset, true);
      case 'DOUBLE':
        return view.getFloat64(offset, true);
      case 'FIXED_LEN_BYTE_ARRAY':
        return fromSignedBytes(bytes.subarray(offset, offset + this.valueBytes));
      default: {
        const start = offset + LENGTH_BYTES;
        const end = start + view.getInt32(offset, true);
        const isText = this.element.converted_type === 'UTF8';
        return isText ? bytes.toString('utf8', start, end) : new Uint8Array(bytes.subarray(start, end));
      }
    }
  }

  private addNull(): void {
    if (this.element.repetition_type !== 'OPTIONAL') throw new Error(`The column ${this.element.name} cannot be null.`);
    this.nulls ??= new ByteBuffer();
    while (this.nulls.length < this.rows) this.nulls.addByte(1);
    this.nulls.addByte(0);
    this.nullCount++;
  }

  private addLong(value: number): void {
    const { values } = this;
    const at = values.reserve(8);
    putLong(values.view, at, value);
    values.length = at + 8;
  }

  private addByteArray(value: string | Uint8Array): void {
    const { values } = this;
    const start = values.reserve(LENGTH_BYTES) + LENGTH_BYTES;
    values.length = start;
    if (typeof value === 'string') values.addText(value);
    else values.addBytes(value);
    values.view.setInt32(start - LENGTH_BYTES, values.length - start, true);
  }

  private addOther(value: Integer | boolean): void {
    const { values, valueBytes, type } = this;
    const at = values.reserve(valueBytes);
    const { view } = values;
    if (type === 'INT32') view.setInt32(at, value as number, true);
    else if (type === 'DOUBLE') view.setFloat64(at, value as number, true);
    else if (type === 'BOOLEAN') view.setUint8(at, value ? 1 : 0);
    else if (type === 'FLOAT') view.setFloat32(at, value as number, true);
    else if (type !== 'INT64') setBigEndian(view, at, valueBytes, BigInt(value));
    else if (BigInt.asIntN(64, value as bigint) === value) view.setBigInt64(at, value, true);
    else throw new RangeError(`${value} is beyond the 64 bits of the column ${this.element.name}.`);
    values.length = at + valueBytes;
  }
}

/** For each size of value, the offsets of the longest column that a row group has had, up to a limit. */
const knownOffsets = new Map<number, Int32Array>();
const MAX_KNOWN_OFFSETS = 2 ** 18;

function evenOffsets(valueBytes: number, count: number): Int32Array {
  const known = knownOffsets.get(valueBytes);
  if (known !== undefined && known.length > count) return known.subarray(0, count + 1);
  const offsets = new Int32Array(count + 1);
  for (let i = 1; i <= count; i++) offsets[i] = i * valueBytes;
  if (count < MAX_KNOWN_OFFSETS && valueBytes <= 8) knownOffsets.set(valueBytes, offsets);
  return offsets;
}

function byteArrayOffsets(view: DataView, count: number): Int32Array {
  const offsets = new Int32Array(count + 1);
  for (let i = 1, at = 0; i <= count; i++) {
    at += LENGTH_BYTES + view.getInt32(at, true);
    offsets[i] = at;
  }
  return offsets;
}

function putLong(view: DataView, at: number, value: number): void {
  view.setInt32(at, value, true);
  view.setInt32(at + 4, Math.floor(value / 2 ** 32), true);
}

function setBigEndian(view: DataView, at: number, sizeBytes: number, value: bigint): void {
  for (let i = sizeBytes - 1, rest = value; i >= 0; i--, rest >>= 8n) view.setUint8(at + i, Number(rest & 0xffn));
}
