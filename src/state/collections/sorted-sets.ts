/**
 * Keeps a multiset of values for each key, in order, and finds them by their place. It is a counted B-tree with a row
 * for each node, so a change costs the logarithm of the set's size, and a set may be larger than memory.
 *
 * A node is a list of encoded items, each stamped with its rank: values in a leaf, and a `Link` for each child in a
 * branch. So a node moves to and from the store as bytes, and is decoded whole only to be split or joined.
 */

import { type Key, KeyExtender } from '../../data/stored/key.js';
import type { PartitionState } from '../cache/partition-state.js';
import type { StateTable } from '../cache/state-table.js';
import { ListCursor } from '../rows/list-cursor.js';
import { ObjectFormat } from '../rows/object-format.js';
import { type Link, SortedNode, type SortOrder } from './sorted-node.js';

/** A change to a spilled set reads and writes a whole leaf. */
const MAX_VALUES = 16;
const MAX_LINKS = 32;
/** The columns of a node. Only the root uses the second, which is the number of the next node. */
const IS_BRANCH = 0;
const NEXT_NODE = 1;
const ROOT = 0;

/** A decoded node: rank, item, rank, item. */
type Items = unknown[];

/** No value may be null. */
export class SortedSets {
  private readonly nodes: StateTable;
  private readonly node: SortedNode;
  private readonly cursor = new ListCursor();
  private readonly keys = new KeyExtender();

  constructor(
    state: PartitionState,
    name: string,
    private readonly order: SortOrder,
  ) {
    this.nodes = state.declareTable(`#sorted of ${name}`, 2, 'entries', new ObjectFormat('lists'));
    this.node = new SortedNode(this.nodes, order);
  }

  size(key: Key): number {
    const root = this.rowOf(key, ROOT);
    return root < 0 ? 0 : this.sizeOf(root);
  }

  /** Returns the value's place. */
  add(key: Key, value: unknown): number {
    const found = this.rowOf(key, ROOT);
    const root = found < 0 ? this.create(key, ROOT, [], false) : found;
    const place = this.insert(key, root, this.order.rankOf(value), value);
    if (this.countOf(root) <= this.limitOf(root)) return place;
    const number = this.takeNumber(key);
    this.create(key, number, this.itemsOf(root), this.isBranch(root));
    this.save(root, [-Infinity, [0, number, null] satisfies Link], true);
    this.split(key, root, 0);
    return place;
  }

  /** Removes one value that is equal to this, and returns the place that it had, or -1 if there is none. */
  remove(key: Key, value: unknown): number {
    const root = this.rowOf(key, ROOT);
    const place = root < 0 ? -1 : this.extract(key, root, this.order.rankOf(value), value);
    if (place < 0) return -1;
    while (this.isBranch(root) && this.countOf(root) === 1) {
      const only = this.rowOf(key, this.open(root).childAt(0));
      this.save(root, this.itemsOf(only), this.isBranch(only));
      this.nodes.delete(only);
    }
    if (this.countOf(root) === 0) this.nodes.delete(root);
    return place;
  }

  /** Returns copies of the values from one place up to another. */
  slice(key: Key, from: number, to: number): unknown[] {
    const values: unknown[] = [];
    const root = this.rowOf(key, ROOT);
    if (root >= 0) this.gather(key, root, from, to, values);
    return values;
  }

  private gather(key: Key, row: number, from: number, to: number, values: unknown[]): void {
    const item = this.nodes.openList(row, this.cursor);
    if (!this.isBranch(row)) {
      for (let place = 0; place < to && item.next(); place++) if (place >= from) values.push(item.value());
      return;
    }
    const wanted: [first: number, child: number][] = [];
    for (let first = 0; first < to && item.next(); ) {
      const end = first + (item.first() as number);
      if (end > from) wanted.push([first, item.second() as number]);
      first = end;
    }
    for (const [first, child] of wanted) this.gather(key, this.rowOf(key, child), from - first, to - first, values);
  }

  private insert(key: Key, row: number, rank: number, value: unknown): number {
    const { nodes } = this;
    const node = this.open(row);
    const count = node.countUpTo(rank, value);
    nodes.changed(row);
    if (!this.isBranch(row)) {
      nodes.insertItem(row, nodes.format.encode(value), rank, node.offsetAt(count));
      return count;
    }
    const before = node.sizeBefore(count - 1);
    node.resize(count - 1, 1);
    const child = this.rowOf(key, node.childAt(count - 1));
    const place = before + this.insert(key, child, rank, value);
    if (this.countOf(child) > this.limitOf(child)) this.split(key, row, count - 1);
    return place;
  }

  private extract(key: Key, row: number, rank: number, value: unknown): number {
    if (!this.isBranch(row)) {
      const place = this.open(row).remove(rank, value);
      if (place >= 0) this.nodes.changed(row);
      return place;
    }
    // Equal values may lie on both sides of a bound that is equal to them.
    const { node, nodes } = this;
    for (let i = this.open(row).countUpTo(rank, value) - 1; ; i--) {
      // The child's search opens other nodes, so all that is needed of this one is read first.
      const before = node.sizeBefore(i);
      const offset = node.offsetAt(i);
      const child = this.rowOf(key, node.childAt(i));
      const place = this.extract(key, child, rank, value);
      if (place < 0 && i > 0 && this.open(row).compareAt(i, rank, value) === 0) continue;
      if (place < 0) return -1;
      nodes.openList(row, this.cursor).moveTo(offset).addToFirst(-1);
      nodes.changed(row);
      if (this.countOf(child) < this.limitOf(child) / 4) this.join(key, row, i, child);
      return before + place;
    }
  }

  private split(key: Key, parent: number, i: number): void {
    const links = this.itemsOf(parent);
    const link = links[i * 2 + 1] as Link;
    const lower = this.rowOf(key, link[1]);
    const isBranch = this.isBranch(lower);
    const items = this.itemsOf(lower);
    const moved = items.splice((items.length >> 2) * 2);
    const bound = isBranch ? (moved[1] as Link)[2] : items.at(-2) === moved[0] ? moved[1] : null;
    const number = this.takeNumber(key);
    const upper = this.create(key, number, moved, isBranch);
    this.save(lower, items, isBranch);
    link[0] = this.sizeOf(lower);
    links.splice(i * 2 + 2, 0, moved[0], [this.sizeOf(upper), number, bound] satisfies Link);
    this.save(parent, links, true);
  }

  /** Removes a small child if it is empty, or if the one before it can take its items. */
  private join(key: Key, parent: number, i: number, child: number): void {
    if (this.countOf(child) > 0) {
      const lower = i > 0 ? this.rowOf(key, this.open(parent).childAt(i - 1)) : -1;
      if (lower < 0 || this.countOf(lower) + this.countOf(child) > this.limitOf(child)) return;
    }
    const links = this.itemsOf(parent);
    const [rank, [size, , bound]] = links.splice(i * 2, 2) as [number, Link];
    const items = this.itemsOf(child);
    if (items.length > 0) {
      const link = links[i * 2 - 1] as Link;
      const lower = this.rowOf(key, link[1]);
      if (this.isBranch(child)) [items[0], (items[1] as Link)[2]] = [rank, bound];
      this.save(lower, this.itemsOf(lower).concat(items), this.isBranch(child));
      link[0] += size;
    }
    this.nodes.delete(child);
    this.save(parent, links, true);
  }

  private open(row: number): SortedNode {
    return this.node.open(row, this.isBranch(row));
  }

  private isBranch(row: number): boolean {
    return this.nodes.column(row, IS_BRANCH) === 1;
  }

  private limitOf(row: number): number {
    return this.isBranch(row) ? MAX_LINKS : MAX_VALUES;
  }

  private countOf(row: number): number {
    return this.nodes.openList(row, this.cursor).count;
  }

  private sizeOf(row: number): number {
    return this.isBranch(row) ? this.open(row).sizeBefore(this.node.count) : this.countOf(row);
  }

  private itemsOf(row: number): Items {
    return this.nodes.objectOf(row) as Items;
  }

  private rowOf(key: Key, number: number): number {
    return this.nodes.find(this.keys.of(key, number));
  }

  private takeNumber(key: Key): number {
    const { nodes } = this;
    const root = this.rowOf(key, ROOT);
    const number = nodes.column(root, NEXT_NODE);
    nodes.setColumn(root, NEXT_NODE, number + 1);
    nodes.changed(root);
    return number;
  }

  private create(key: Key, number: number, items: Items, isBranch: boolean): number {
    const row = this.nodes.findOrCreate(this.keys.of(key, number));
    this.nodes.setColumn(row, NEXT_NODE, ROOT + 1);
    this.save(row, items, isBranch);
    return row;
  }

  private save(row: number, items: Items, isBranch: boolean): void {
    this.nodes.setColumn(row, IS_BRANCH, Number(isBranch));
    this.nodes.setObject(row, items);
    this.nodes.changed(row);
  }
}
