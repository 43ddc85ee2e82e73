import { SHAPE } from './batch-format.js';
import { kindOf, symbolKeyOf } from './kind.js';
import { type WriteShape, writerOf } from './shape-code.js';

/** Objects in use as dictionaries have endless shapes, and each shape costs a compilation. */
export const MAX_SHAPES = 64;
/** V8 makes a dictionary of a literal with many more fields. */
export const MAX_FIELDS = 120;
const MAX_NAME_LENGTH = 256;

export interface Shape {
  readonly names: readonly string[];
  readonly tag: number;
  readonly write: WriteShape;
}

/** A node of the trie of field names. The path from the root spells a prefix of a shape's names. */
class TrieNode {
  readonly name: string;
  /** Most nodes have only one child, which is then found by comparing two pointers. */
  first: TrieNode | undefined = undefined;
  others: Map<string, TrieNode> | undefined = undefined;
  shape: Shape | undefined = undefined;

  constructor(name: string) {
    this.name = name;
  }

  next(name: string): TrieNode | undefined {
    return this.first !== undefined && this.first.name === name ? this.first : this.others?.get(name);
  }

  extend(name: string): TrieNode {
    const known = this.next(name);
    if (known !== undefined) return known;
    const added = new TrieNode(name);
    if (this.first === undefined) this.first = added;
    else this.others = (this.others ?? new Map()).set(name, added);
    return added;
  }
}

/** The shapes that one channel has announced, numbered in that order. Finding one costs the same in any mix. */
export class ShapeTable {
  private root = new TrieNode('');
  private readonly shapes: Shape[] = [];

  constructor(
    private readonly compile: (names: readonly string[]) => WriteShape = writerOf,
    private readonly maxShapes: number = MAX_SHAPES,
  ) {}

  get size(): number {
    return this.shapes.length;
  }

  /** Returns the shape with exactly this object's names, in its order. `for in` reads them without allocating. */
  find(object: object): Shape | undefined {
    let node: TrieNode | undefined = this.root;
    for (const name in object) {
      node = node.next(name);
      if (node === undefined) return undefined;
    }
    return node.shape;
  }

  /** Adds this object's shape, unless it is not a plain object or would pass a cap. */
  learn(object: object): Shape | undefined {
    if (this.size === this.maxShapes || kindOf(object) !== 'object' || symbolKeyOf(object) !== undefined)
      return undefined;
    const names = Object.keys(object);
    if (names.length > MAX_FIELDS || names.some((name) => name.length > MAX_NAME_LENGTH)) return undefined;
    const shape: Shape = { names, tag: SHAPE + this.size, write: this.compile(names) };
    this.add(shape);
    return shape;
  }

  /** Forgets all but the first `size` shapes. */
  truncate(size: number): void {
    this.root = new TrieNode('');
    for (const shape of this.shapes.splice(0).slice(0, size)) this.add(shape);
  }

  private add(shape: Shape): void {
    this.shapes.push(shape);
    shape.names.reduce((node, name) => node.extend(name), this.root).shape = shape;
  }
}
