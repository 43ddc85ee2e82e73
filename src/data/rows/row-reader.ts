import { latin1At, type TextBuffer, utf16At } from '../codec/text.js';
import * as F from '../stored/row.js';
import { codeOf, type FieldReader, type ReadShape } from './shape-code.js';
import { headerEnd, Shapes } from './shapes.js';

export type DecodeOther = (bytes: Uint8Array) => unknown;

const NO_SHAPES: ReadShape[] = [];

/** Decodes the rows that lie in one buffer. A result shares no memory with it. */
export class RowReader implements FieldReader {
  at = 0;
  readonly bytes: TextBuffer;
  readonly view: DataView;
  private readers = NO_SHAPES;

  /** `decodeOther` is given what follows a `VALUE` tag. */
  constructor(
    readonly words: Int32Array,
    private readonly decodeOther: DecodeOther,
  ) {
    this.bytes = Buffer.from(words.buffer, words.byteOffset, words.byteLength) as TextBuffer;
    this.view = new DataView(words.buffer, words.byteOffset, words.byteLength);
  }

  /** `readers` are those of the shapes that the row at that byte was written with. */
  seek(at: number, readers: ReadShape[]): this {
    this.at = at;
    this.readers = readers;
    return this;
  }

  /** Kept small, so that V8 inlines it into generated code. */
  read(): unknown {
    const tag = this.view.getUint8(this.at++);
    if (tag >= F.SHORT_TEXT) return latin1At(this.bytes, this.skip(tag - F.SHORT_TEXT), tag - F.SHORT_TEXT);
    return tag >= F.SHAPE ? this.readers[tag - F.SHAPE]!(this) : this.readOther(tag);
  }

  private readOther(tag: number): unknown {
    const { bytes, view } = this;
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
      case F.UTF16: {
        const length = this.readSize();
        return utf16At(bytes, this.skip(length * 2), length);
      }
      case F.ARRAY:
        return this.readElements(this.readSize());
      case F.COLLECTION:
        return this.readCollection(view.getUint8(this.at++), this.readSize());
      case F.DATE:
        return new Date(view.getFloat64(this.skip(8), true));
      case F.BIGINT:
        return view.getBigInt64(this.skip(8), true);
      case F.VALUE:
        return this.decodeOther(bytes.subarray(this.skip(this.readSize()), this.at));
      case F.LIST:
        return this.readList((this.at - 1) >> 2);
      default:
        this.readers.push(codeOf(bytes.toString('utf8', this.skip(view.getUint16(this.skip(2), true)), this.at)).read);
        return this.read();
    }
  }

  private readElements(count: number): unknown[] {
    const array = new Array<unknown>(count);
    for (let i = 0; i < count; i++) array[i] = this.read();
    return array;
  }

  private readCollection(kind: number, count: number): object {
    if (kind === F.SET) return new Set(this.readElements(count));
    const entries: [string, unknown][] = [];
    for (let i = 0; i < count; i++) entries.push([this.read() as string, this.read()]);
    return kind === F.MAP ? new Map(entries) : Object.fromEntries(entries);
  }

  private readList(start: number): unknown[] {
    const { words, view } = this;
    const items: unknown[] = [];
    for (let left = words[start]! >>> 8, at = start + 1; left > 0; left--, at += words[at + F.ITEM_WORDS]!) {
      this.at = (at + F.ITEM_VALUE) * 4;
      items.push(view.getFloat64(at * 4, true), this.read());
    }
    return items;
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

/** Reads rows that come with their header. Those in a row mostly have the same shapes, which it keeps. */
export class HeaderReader {
  private shapes = new Shapes();

  /** Points the reader at the first row after the header at the word `at`. */
  open(reader: RowReader, at: number): RowReader {
    if (this.shapes.adopt(reader.words, at) === undefined) {
      this.shapes = new Shapes();
      this.shapes.adopt(reader.words, at);
    }
    return reader.seek(headerEnd(reader.words, at) * 4, this.shapes.readers);
  }
}
