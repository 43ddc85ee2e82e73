import { type GroupRange, Key } from '../../data/stored/key.js';
import type { PartitionState } from '../cache/partition-state.js';
import type { StateMigration } from '../cache/restoration.js';
import { MinHeap } from '../timers/min-heap.js';
import { ChunkedLists } from './chunked-lists.js';
import type { ListState } from './list-state.js';

interface ListCursor {
  readonly chunks: Iterator<readonly unknown[]>;
  chunk: readonly unknown[];
  at: number;
}

/**
 * One worker's list in a step without keys. Its items are spread round-robin over the worker's key groups, each stamped
 * with its index. So a rescale redistributes them evenly, by the same mechanism that moves keyed state.
 */
export class OperatorList implements ListState<unknown> {
  size = 0;
  private readonly lists: ChunkedLists;
  /** A key in each group, in an order that spreads even a few items over the whole range. */
  private readonly keys: Key[];
  private readonly used = new Set<Key>();
  private next = 0;

  constructor(state: PartitionState, name: string, { from, to }: GroupRange) {
    this.lists = new ChunkedLists(state, name);
    const spread = (group: number): number => ((group - from) * 0.618_033_988_75) % 1;
    this.keys = Array.from({ length: to - from }, (_, i) => from + i)
      .sort((a, b) => spread(a) - spread(b))
      .map((group) => Key.ofGroup(group));
  }

  convert(state: PartitionState, change: StateMigration): void {
    this.lists.convert(state, change.upgrade);
  }

  restored(): void {
    for (const key of this.keys) {
      const size = this.lists.size(key);
      if (size === 0) continue;
      this.used.add(key);
      this.size += size;
      this.next = Math.max(this.next, this.lists.highestStamp(key) + 1);
    }
  }

  get items(): Iterable<unknown> {
    return { [Symbol.iterator]: () => this.merged() };
  }

  push(value: unknown): void {
    const key = this.keys[this.next % this.keys.length]!;
    this.lists.push(key, this.next, value);
    this.used.add(key);
    this.next++;
    this.size++;
  }

  clear(): void {
    for (const key of this.used) this.lists.clear(key);
    this.used.clear();
    this.size = this.next = 0;
  }

  private *merged(): Generator<unknown> {
    const order = new MinHeap();
    const cursors = [...this.used].map(
      (key): ListCursor => ({ chunks: this.lists.chunksOf(key)[Symbol.iterator](), chunk: [], at: 0 }),
    );
    const offer = (index: number): void => {
      const cursor = cursors[index]!;
      while (cursor.at === cursor.chunk.length) {
        const next = cursor.chunks.next();
        if (next.done) return;
        cursor.chunk = next.value;
        cursor.at = 0;
      }
      order.push(cursor.chunk[cursor.at] as number, index);
    };
    for (const index of cursors.keys()) offer(index);
    while (order.size > 0) {
      const index = order.pop();
      const cursor = cursors[index]!;
      cursor.at += 2;
      yield cursor.chunk[cursor.at - 1];
      offer(index);
    }
  }
}
