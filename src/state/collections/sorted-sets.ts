/**
 * Keeps a multiset of values for each key, in order, and finds them by their place. It is a counted B-tree with a row
 * for each node, so a change costs the logarithm of the set's size, and a set may be larger than memory.
 *
 * A node that is empty goes, and one that is small joins its neighbour.
 */

import { type Key, KeyExtender } from '../../data/stored/key.js';
import { ObjectFormat } from '../cache/object-format.js';
import type { PartitionState } from '../cache/partition-state.js';
import type { StateTable } from '../cache/state-table.js';

const MAX_ITEMS = 64;
/** The root's only column is the number of the next node. */
const NEXT_NODE = 0;
const ROOT = 0;

/** A leaf has only `items`. A branch has a lower bound, a node's number and a count of values for each child. */
type Node = [items: unknown[], children: number[] | null, sizes: number[] | null];

export class SortedSets {
  private readonly nodes: StateTable;
  private readonly keys = new KeyExtender();

  constructor(
    state: PartitionState,
    name: string,
    private readonly compare: (a: unknown, b: unknown) => number,
  ) {
    this.nodes = state.declareTable(`#sorted of ${name}`, 1, 'entries', new ObjectFormat('live'));
  }

  size(key: Key): number {
    const root = this.nodeAt(key, ROOT);
    return root === undefined ? 0 : sizeOf(root);
  }

  /** Takes over the value, and returns its place. */
  add(key: Key, value: unknown): number {
    const root = this.nodeAt(key, ROOT) ?? [[], null, null];
    const place = this.insert(key, root, value);
    if (root[0].length <= MAX_ITEMS) {
      this.save(key, ROOT, root);
      return place;
    }
    const halves = [root, split(root)];
    const children = halves.map((half) => this.saveNew(key, half));
    this.save(key, ROOT, [halves.map(([items]) => items[0]), children, halves.map(sizeOf)]);
    return place;
  }

  /** Removes one value that is equal to this, and returns the place that it had, or -1 if there is none. */
  remove(key: Key, value: unknown): number {
    let root = this.nodeAt(key, ROOT);
    const place = root === undefined ? -1 : this.extract(key, root, value);
    if (root === undefined || place < 0) return -1;
    while (root[1]?.length === 1) {
      const only: number = root[1][0]!;
      root = this.nodeAt(key, only)!;
      this.nodes.erase(this.keys.of(key, only));
    }
    if (root[0].length === 0) this.nodes.erase(this.keys.of(key, ROOT));
    else this.save(key, ROOT, root);
    return place;
  }

  /** Returns the values from one place up to another. They must not be changed. */
  slice(key: Key, from: number, to: number): unknown[] {
    const values: unknown[] = [];
    const visit = ([items, children, sizes]: Node, first: number): void => {
      if (children === null) {
        for (let i = Math.max(from - first, 0); i < items.length && first + i < to; i++) values.push(items[i]);
        return;
      }
      for (let i = 0, at = first; i < children.length && at < to; at += sizes![i++]!)
        if (at + sizes![i]! > from) visit(this.nodeAt(key, children[i]!)!, at);
    };
    visit(this.nodeAt(key, ROOT) ?? [[], null, null], 0);
    return values;
  }

  private insert(key: Key, [items, children, sizes]: Node, value: unknown): number {
    if (children === null) {
      const at = this.countUpTo(items, value, 0);
      items.splice(at, 0, value);
      return at;
    }
    const i = this.countUpTo(items, value, 1) - 1;
    const child = this.nodeAt(key, children[i]!)!;
    const place = sumOf(sizes!, i) + this.insert(key, child, value);
    sizes![i]!++;
    if (child[0].length > MAX_ITEMS) {
      const upper = split(child);
      items.splice(i + 1, 0, upper[0][0]);
      children.splice(i + 1, 0, this.saveNew(key, upper));
      sizes!.splice(i, 1, sizeOf(child), sizeOf(upper));
    }
    this.save(key, children[i]!, child);
    return place;
  }

  private extract(key: Key, node: Node, value: unknown): number {
    const [items, children, sizes] = node;
    if (children === null) {
      const at = this.placeOf(items, value);
      if (at < 0) return -1;
      items.splice(at, 1);
      return at;
    }
    // Equal values may lie on both sides of a bound that is equal to them.
    for (let i = this.countUpTo(items, value, 1) - 1; i >= 0; i--) {
      const child = this.nodeAt(key, children[i]!)!;
      const place = this.extract(key, child, value);
      if (place < 0 && this.compare(items[i], value) !== 0) break;
      if (place < 0) continue;
      const before = sumOf(sizes!, i);
      sizes![i]!--;
      this.settle(key, node, i, child);
      return before + place;
    }
    return -1;
  }

  /** Saves a child that has lost a value, or removes it if its neighbour can take the rest. */
  private settle(key: Key, parent: Node, i: number, child: Node): void {
    const [bounds, children, sizes] = parent as [unknown[], number[], number[]];
    const lower = i > 0 && child[0].length < MAX_ITEMS / 4 ? this.nodeAt(key, children[i - 1]!) : undefined;
    if (lower !== undefined && lower[0].length + child[0].length <= MAX_ITEMS) {
      // A branch's own first bound is never compared, and so is not kept true.
      if (child[1]?.length) child[0][0] = bounds[i];
      for (const [part, values] of lower.entries()) (values as unknown[] | null)?.push(...child[part]!);
      sizes[i - 1]! += sizes[i]!;
      this.save(key, children[i - 1]!, lower);
    } else if (child[0].length > 0) {
      this.save(key, children[i]!, child);
      return;
    }
    this.nodes.erase(this.keys.of(key, children[i]));
    for (const values of parent) values!.splice(i, 1);
  }

  /** Returns the first place from `from` on whose item is above the value. */
  private countUpTo(items: readonly unknown[], value: unknown, from: number): number {
    let low = from;
    for (let high = items.length; low < high; ) {
      const middle = (low + high) >> 1;
      if (this.compare(items[middle], value) <= 0) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** Returns the place of an equal item, or -1. It stops at the first that it meets, since a tie is slow to compare. */
  private placeOf(items: readonly unknown[], value: unknown): number {
    for (let low = 0, high = items.length; low < high; ) {
      const middle = (low + high) >> 1;
      const order = this.compare(items[middle], value);
      if (order === 0) return middle;
      if (order < 0) low = middle + 1;
      else high = middle;
    }
    return -1;
  }

  private nodeAt(key: Key, number: number): Node | undefined {
    const row = this.nodes.find(this.keys.of(key, number));
    return row < 0 ? undefined : (this.nodes.objectOf(row) as Node);
  }

  private save(key: Key, number: number, node: Node): void {
    const { nodes } = this;
    const nodeKey = this.keys.of(key, number);
    let row = nodes.find(nodeKey);
    if (row < 0) {
      row = nodes.create(nodeKey);
      nodes.setColumn(row, NEXT_NODE, ROOT + 1);
    }
    nodes.setObject(row, node);
    nodes.changed(row);
  }

  private saveNew(key: Key, node: Node): number {
    const { nodes } = this;
    const root = nodes.find(this.keys.of(key, ROOT));
    const number = nodes.column(root, NEXT_NODE);
    nodes.setColumn(root, NEXT_NODE, number + 1);
    this.save(key, number, node);
    return number;
  }
}

function split([items, children, sizes]: Node): Node {
  const at = items.length >> 1;
  return [items.splice(at), children?.splice(at) ?? null, sizes?.splice(at) ?? null];
}

function sizeOf([items, , sizes]: Node): number {
  return sizes === null ? items.length : sumOf(sizes, sizes.length);
}

function sumOf(sizes: readonly number[], count: number): number {
  let sum = 0;
  for (let i = 0; i < count; i++) sum += sizes[i]!;
  return sum;
}
