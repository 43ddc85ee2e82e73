import * as F from '../../stored/shaped-value.js';
import type { TextBuffer } from '../batch-format.js';
import { latin1At } from '../latin1.js';
import { compileReader, type ReadShape, type ValueReader } from '../shape-code.js';
import type { ShapeHeader } from './shape-header.js';

/** Copying an input here is quicker than making a Buffer and a DataView for it. */
const SMALL_BYTES = 4096;
const MAX_KNOWN_SHAPES = 1024;

interface KnownShape {
  readonly names: DataView;
  readonly read: ReadShape;
}

const shapesByHash = new Map<number, KnownShape>();
let latest: KnownShape | undefined;

/** Decodes the values that lie in `bytes`. A result shares no memory with them. */
export class ShapedDecoder implements ValueReader {
  at = 0;
  readonly view: DataView;
  private readonly shapes: ReadShape[] = [];
  private shapesInValue = 0;

  constructor(readonly bytes: TextBuffer) {
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  decode(at: number): unknown {
    this.at = at + 1;
    this.shapesInValue = 0;
    return this.read();
  }

  decodeBody(at: number, header: ShapeHeader): unknown {
    this.at = at + 1;
    this.shapes[0] = header.read;
    this.shapesInValue = 1;
    return header.read(this);
  }

  read(): unknown {
    const { bytes, view } = this;
    const tag = bytes[this.at++]!;
    if (tag >= F.SHORT_TEXT) return latin1At(bytes, this.skip(tag - F.SHORT_TEXT), tag - F.SHORT_TEXT);
    if (tag >= F.SHAPE) return this.shapes[tag - F.SHAPE]!(this);
    switch (tag) {
      case F.INTEGER:
        return view.getInt32(this.skip(4), true);
      case F.DOUBLE:
        return view.getFloat64(this.skip(8), true);
      case F.UNDEFINED:
        return undefined;
      case F.NULL:
        return null;
      case F.FALSE:
      case F.TRUE:
        return tag === F.TRUE;
      case F.LATIN1:
        return bytes.latin1Slice(this.skip(this.readSize()), this.at);
      case F.UTF16:
        return bytes.ucs2Slice(this.skip(this.readSize() * 2), this.at);
      case F.ARRAY:
        return this.readElements(this.readSize());
      default:
        this.shapes[this.shapesInValue++] = readerFor(view, this.skip(view.getUint16(this.skip(2), true)), this.at);
        return this.read();
    }
  }

  private readElements(count: number): unknown[] {
    const array: unknown[] = [];
    for (let i = 0; i < count; i++) array.push(this.read());
    return array;
  }

  private readSize(): number {
    return this.view.getUint32(this.skip(4), true);
  }

  /** Moves past some bytes, and returns where they start. */
  private skip(sizeBytes: number): number {
    this.at += sizeBytes;
    return this.at - sizeBytes;
  }
}

function readerFor(view: DataView, start: number, end: number): ReadShape {
  if (latest !== undefined && isAt(latest.names, view, start, end)) return latest.read;
  let hash = 0;
  for (let at = start; at < end; at++) hash = (Math.imul(hash, 31) + view.getUint8(at)) | 0;
  latest = shapesByHash.get(hash);
  if (latest === undefined || !isAt(latest.names, view, start, end)) {
    const names = view.buffer.slice(view.byteOffset + start, view.byteOffset + end);
    latest = { names: new DataView(names), read: compileReader(JSON.parse(Buffer.from(names).toString()) as string[]) };
    if (shapesByHash.size === MAX_KNOWN_SHAPES) shapesByHash.clear();
    shapesByHash.set(hash, latest);
  }
  return latest.read;
}

function isAt(wanted: DataView, view: DataView, start: number, end: number): boolean {
  const sizeBytes = end - start;
  if (wanted.byteLength !== sizeBytes) return false;
  let i = 0;
  for (; i + 4 <= sizeBytes; i += 4) if (wanted.getInt32(i, true) !== view.getInt32(start + i, true)) return false;
  for (; i < sizeBytes; i++) if (wanted.getUint8(i) !== view.getUint8(start + i)) return false;
  return true;
}

const small = new ShapedDecoder(Buffer.alloc(SMALL_BYTES) as TextBuffer);

/** The result shares no memory with `bytes`. */
export function decodeShaped(bytes: Uint8Array): unknown {
  if (bytes.length > SMALL_BYTES) {
    return new ShapedDecoder(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length) as TextBuffer).decode(0);
  }
  small.bytes.set(bytes);
  return small.decode(0);
}
