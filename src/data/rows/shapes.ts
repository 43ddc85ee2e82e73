import { kindOf, symbolKeyOf } from '../codec/kind.js';
import { MAX_SHAPES, ROW, SHAPE } from '../stored/row.js';
import { codeOf, type ReadShape, type ShapeCode } from './shape-code.js';

/** V8 makes a dictionary of a literal with many more fields. */
export const MAX_FIELDS = 120;
const MAX_NAMES_BYTES = 16_384;
/** Looking for properties that are named by symbols costs more than the rest, so it ends after this many of a shape. */
const SEARCHED_OBJECTS = 1024;

export interface Shape extends ShapeCode {
  readonly tag: number;
  /** Its bit in a mask of the shapes that a value uses. Beyond 32 shapes, several share each bit. */
  readonly bit: number;
  readonly definition: Int32Array;
  searched: number;
}

/** A node in a trie of field names. */
class Prefix {
  /** Most prefixes go on in only one way, which is then found by comparing two pointers. */
  first: Prefix | undefined = undefined;
  others: Map<string, Prefix> | undefined = undefined;
  shape: Shape | undefined = undefined;

  constructor(readonly name: string) {}

  next(name: string): Prefix | undefined {
    return this.first !== undefined && this.first.name === name ? this.first : this.others?.get(name);
  }

  extend(name: string): Prefix {
    const known = this.next(name);
    if (known !== undefined) return known;
    const added = new Prefix(name);
    if (this.first === undefined) this.first = added;
    else this.others = (this.others ?? new Map()).set(name, added);
    return added;
  }
}

/** The numbered shapes of one channel or state. Objects in use as dictionaries have endless shapes, so there is a cap. */
export class Shapes {
  /** By number. */
  readonly readers: ReadShape[] = [];
  private readonly shapes: (Shape | undefined)[] = [];
  private readonly root = new Prefix('');
  private size = 0;
  private header: { readonly used: number; readonly words: Int32Array } | undefined = undefined;

  get isFull(): boolean {
    return this.size === MAX_SHAPES;
  }

  /** Finds or adds the shape with exactly this object's names, in its order. `for in` reads them without allocating. */
  of(object: object): Shape | undefined {
    let prefix: Prefix | undefined = this.root;
    for (const name in object) {
      prefix = prefix.next(name);
      if (prefix === undefined) return this.learn(object);
    }
    const { shape } = prefix;
    if (shape === undefined) return this.learn(object);
    if (shape.searched === SEARCHED_OBJECTS) return shape;
    if (symbolKeyOf(object) !== undefined) return undefined;
    shape.searched++;
    return shape;
  }

  /** Returns the header that makes rows with this mask of shapes readable by themselves. */
  headerOf(used: number): Int32Array {
    if (this.header?.used !== used) {
      const parts = this.shapes.flatMap((shape) => (shape !== undefined && shape.bit & used ? [shape.definition] : []));
      const words = new Int32Array(parts.reduce((sum, { length }) => sum + length, 1));
      words[0] = ROW | (parts.length << 16);
      let at = 1;
      for (const part of parts) {
        words.set(part, at);
        at += part.length;
      }
      this.header = { used, words };
    }
    return this.header.words;
  }

  /** Takes over the shapes of the header at `at`, and returns their mask. Returns undefined if a number is taken. */
  adopt(words: Int32Array, at: number): number | undefined {
    let used = 0;
    for (let left = words[at++]! >>> 16; left > 0; left--) {
      const number = words[at]! & 0xff;
      const { definition, bit } = this.shapes[number] ?? this.define(number, namesAt(words, at));
      for (let i = 0; i < definition.length; i++) if (definition[i] !== words[at++]) return undefined;
      used |= bit;
    }
    return used;
  }

  private learn(object: object): Shape | undefined {
    if (this.isFull || kindOf(object) !== 'object' || symbolKeyOf(object) !== undefined) return undefined;
    const names = Object.keys(object);
    const json = names.length > MAX_FIELDS ? undefined : JSON.stringify(names);
    if (json === undefined || Buffer.byteLength(json) > MAX_NAMES_BYTES) return undefined;
    let number = 0;
    while (this.shapes[number] !== undefined) number++;
    return this.define(number, json);
  }

  private define(number: number, json: string): Shape {
    const sizeBytes = (Buffer.byteLength(json) + 3) & ~3;
    const definition = new Int32Array(1 + sizeBytes / 4);
    definition[0] = number | (sizeBytes << 16);
    Buffer.from(definition.buffer, 4).fill(' ').write(json);
    const { write, read, copy } = codeOf(json);
    const shape = { write, read, copy, tag: SHAPE + number, bit: 1 << number, definition, searched: 0 };
    const prefix = (JSON.parse(json) as string[]).reduce((node, name) => node.extend(name), this.root);
    prefix.shape ??= shape;
    this.shapes[number] = shape;
    this.readers[number] = read;
    this.size++;
    this.header = undefined;
    return shape;
  }
}

/** Returns the word at which the header at `at` ends. */
export function headerEnd(words: Int32Array, at: number): number {
  for (let left = words[at++]! >>> 16; left > 0; left--) at += 1 + (words[at]! >>> 18);
  return at;
}

function namesAt(words: Int32Array, at: number): string {
  return Buffer.from(words.buffer, words.byteOffset + (at + 1) * 4, words[at]! >>> 16)
    .toString()
    .trimEnd();
}
