import { invariant } from '../../base/errors.js';
import { decodeValue } from '../stored/value.js';
import {
  ARRAY,
  DOUBLE,
  FALSE,
  HEADER_BYTES,
  INTEGER,
  NEW_SHAPE,
  NULL,
  SHAPE,
  SHORT_TEXT,
  TEXT,
  type TextBuffer,
  TRUE,
  UNDEFINED,
  VALUE,
} from './batch-format.js';
import { latin1At } from './latin1.js';
import { type ReadShape, readerOf, type ValueReader } from './shape-code.js';

/** A slice of this holds any value as it is. A fresh array would turn its integers into doubles at the first double. */
const BLANK_BATCH: readonly unknown[] = Array.from({ length: 512 }, () => null);

/** The receiving end of one channel. It must be given each batch of its `RecordEncoder`, in order. */
export class RecordDecoder {
  private readonly shapes: ReadShape[] = [];

  /** Returns a fresh array of `count` records, which share no memory with `bytes`. */
  decode(bytes: Buffer, count: number): unknown[] {
    const reader = new BatchReader(bytes as TextBuffer, this.shapes);
    const records = BLANK_BATCH.slice(0, count);
    for (let index = 0; index < count; index++) records[index] = reader.read();
    invariant(reader.at === reader.valuesEnd, 'a batch holds as many records as its count says');
    return records;
  }
}

class BatchReader implements ValueReader {
  readonly view: DataView;
  readonly valuesEnd: number;
  at: number = HEADER_BYTES;
  private readonly bytes: TextBuffer;
  private readonly shapes: ReadShape[];
  private readonly characterBytes: number;
  /** The batch's text is decoded when the first short string is read. */
  private text: string | undefined = undefined;
  private textAt = 0;

  constructor(bytes: TextBuffer, shapes: ReadShape[]) {
    this.bytes = bytes;
    this.shapes = shapes;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.valuesEnd = this.view.getUint32(0, true);
    this.characterBytes = this.view.getUint8(4);
  }

  /** This method is kept small so that V8 inlines it into generated code. */
  read(): unknown {
    const tag = this.view.getUint8(this.at++);
    if (tag >= SHAPE) return this.shapes[tag - SHAPE]!(this);
    if (tag < SHORT_TEXT) return this.readOther(tag);
    const start = this.textAt;
    this.textAt += tag - SHORT_TEXT;
    this.text ??= this.copyText(this.valuesEnd, this.bytes.length);
    return this.text.substring(start, this.textAt);
  }

  private readOther(tag: number): unknown {
    switch (tag) {
      case INTEGER:
        return this.view.getInt32(this.skip(4), true);
      case DOUBLE:
        return this.view.getFloat64(this.skip(8), true);
      case UNDEFINED:
        return undefined;
      case NULL:
        return null;
      case FALSE:
        return false;
      case TRUE:
        return true;
      case TEXT:
        return this.readLongText(this.readSize());
      case VALUE:
        return decodeValue(this.bytes.subarray(this.skip(this.readSize()), this.at));
      case ARRAY:
        return this.readElements(this.readSize());
      default:
        invariant(tag === NEW_SHAPE, 'a batch holds only known tags');
        this.shapes.push(readerOf(this.read() as string[]));
        return this.read();
    }
  }

  private readLongText(length: number): string {
    const start = this.valuesEnd + this.textAt * this.characterBytes;
    this.textAt += length;
    return this.characterBytes === 1 ? latin1At(this.bytes, start, length) : this.copyText(start, start + length * 2);
  }

  private copyText(start: number, end: number): string {
    return this.characterBytes === 1 ? this.bytes.latin1Slice(start, end) : this.bytes.ucs2Slice(start, end);
  }

  private readElements(count: number): unknown[] {
    const array = new Array<unknown>(count);
    for (let index = 0; index < count; index++) array[index] = this.read();
    return array;
  }

  private readSize(): number {
    return this.view.getUint32(this.skip(4), true);
  }

  /** Moves past some bytes, and returns where they start. */
  private skip(sizeBytes: number): number {
    const start = this.at;
    this.at += sizeBytes;
    return start;
  }
}
