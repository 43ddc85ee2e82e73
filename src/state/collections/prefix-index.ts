/**
 * Finds a table's rows by the leading fields of their key. It is a tree with a node for each prefix, which lists the
 * values of the next field. Nodes are state like any other, so they spill, are checkpointed, and need no loading.
 *
 * A list has no gaps: the last value moves into the place of one that goes. Each child knows its place, so a change
 * costs the same however long the list is. A node's row holds its first chunk, and later chunks have rows of their own.
 */

import { copyLeadingFields, decodeKey, type Key, KeyExtender, KeyReader, type Scalar } from '../../data/stored/key.js';
import type { PartitionState } from '../cache/partition-state.js';
import type { StateTable } from '../cache/state-table.js';
import { ObjectFormat } from '../rows/object-format.js';

const CHUNK_VALUES = 64;

// A node's columns.
const PLACE = 0;
const SIZE = 1;

interface IndexOptions {
  readonly rows: StateTable;
  /** The column of `rows` that is reserved for the index. */
  readonly column: number;
  readonly fields: number;
  /** The fewest fields that a prefix has: those that pick the partition. */
  readonly spreadBy: number;
}

export class PrefixIndex {
  private readonly nodes: StateTable;
  private readonly chunks: StateTable;
  private readonly prefix: Key = new KeyReader([]).key;
  private readonly childKeys = new KeyExtender();
  private readonly pathKeys: KeyExtender[];

  constructor(
    private readonly state: PartitionState,
    private readonly options: IndexOptions,
  ) {
    this.nodes = state.declareTable('#prefixes', 2, 'index', new ObjectFormat('accumulators'));
    this.chunks = state.declareTable('#chunks of prefixes', 0, 'index', new ObjectFormat('accumulators'));
    this.pathKeys = Array.from({ length: options.fields }, () => new KeyExtender());
  }

  /** Indexes a row that has just been created. */
  add(key: Key, row: number): void {
    const { nodes, options } = this;
    const values = decodeKey(key, []);
    for (let level = options.fields - 1, child = row; level >= options.spreadBy; level--) {
      const prefix = copyLeadingFields(key, level, this.prefix);
      const found = nodes.find(prefix);
      const node = found < 0 ? nodes.create(prefix) : found;
      const place = found < 0 ? 0 : nodes.column(node, SIZE);
      nodes.setColumn(node, SIZE, place + 1);
      nodes.changed(node);
      this.editChunk(prefix, node, place, (chunk) => chunk.push(values[level]!));
      this.setPlace(level, child, place);
      if (found >= 0) return;
      child = node;
    }
  }

  /** Removes from the index a row that is about to be deleted. */
  remove(key: Key, row: number): void {
    const { nodes, options } = this;
    let place = options.rows.column(row, options.column);
    for (let level = options.fields - 1; level >= options.spreadBy; level--) {
      const prefix = copyLeadingFields(key, level, this.prefix);
      const node = nodes.find(prefix);
      const size = nodes.column(node, SIZE) - 1;
      if (size === 0) {
        place = nodes.column(node, PLACE);
        nodes.delete(node);
        continue;
      }
      nodes.setColumn(node, SIZE, size);
      nodes.changed(node);
      const last = this.editChunk(prefix, node, size, (chunk) => chunk.pop()!);
      if (place === size) return;
      this.editChunk(prefix, node, place, (chunk) => chunk.splice(place % CHUNK_VALUES, 1, last));
      this.setPlace(level, this.childrenAt(level).find(this.childKeys.of(prefix, last)), place);
      return;
    }
  }

  /**
   * Yields the keys of the rows under a prefix of `fields` fields. Each is valid until the next use of the index.
   * Several walks may be under way at once, but the table must not change meanwhile.
   */
  *keysUnder(prefix: Key, fields: number, path: Scalar[] = []): Generator<Key> {
    const { state } = this;
    const node = state.read(this.nodes, this.keyOf(prefix, path));
    const size = node?.column(SIZE) ?? 0;
    const isLastLevel = fields + path.length + 1 === this.options.fields;
    for (let number = 0; number * CHUNK_VALUES < size; number++) {
      const holder = number === 0 ? node : state.read(this.chunks, this.childKeys.of(this.keyOf(prefix, path), number));
      for (const value of holder!.object as Scalar[]) {
        path.push(value);
        if (isLastLevel) yield this.keyOf(prefix, path);
        else yield* this.keysUnder(prefix, fields, path);
        path.pop();
      }
    }
  }

  private keyOf(prefix: Key, path: readonly Scalar[]): Key {
    let key = prefix;
    for (let i = 0; i < path.length; i++) key = this.pathKeys[i]!.of(key, path[i]);
    return key;
  }

  private childrenAt(level: number): StateTable {
    return level === this.options.fields - 1 ? this.options.rows : this.nodes;
  }

  private setPlace(level: number, child: number, place: number): void {
    const children = this.childrenAt(level);
    children.setColumn(child, children === this.nodes ? PLACE : this.options.column, place);
    children.changed(child);
  }

  /** Calls `edit` on the chunk that holds the position `place`, and stores the changed chunk. */
  private editChunk<T>(prefix: Key, node: number, place: number, edit: (chunk: Scalar[]) => T): T {
    const number = Math.floor(place / CHUNK_VALUES);
    const table = number === 0 ? this.nodes : this.chunks;
    const row = number === 0 ? node : table.findOrCreate(this.childKeys.of(prefix, number));
    const chunk = (table.objectOf(row) as Scalar[] | undefined) ?? [];
    const result = edit(chunk);
    if (chunk.length === 0) {
      table.delete(row);
    } else {
      table.setObject(row, chunk);
      table.changed(row);
    }
    return result;
  }
}
