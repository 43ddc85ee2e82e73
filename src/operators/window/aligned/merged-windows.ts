import { type GroupRange, KEY_GROUPS, Key, keyGroupOf } from '../../../data/stored/key.js';
import type { PartitionState } from '../../../state/cache/partition-state.js';
import type { StateTable } from '../../../state/cache/state-table.js';

/**
 * Tracks for each key group the start of the last sliding window that its panes were merged into. A restart cannot
 * infer that from its watermark: the barrier may have passed during a firing, or while other partitions lagged.
 */
export class MergedWindows {
  private readonly starts = new Float64Array(KEY_GROUPS).fill(-Infinity);
  private readonly table: StateTable;
  private readonly keys: Key[];
  private isSaved = true;

  constructor(state: PartitionState, { from, to }: GroupRange) {
    this.table = state.declareTable('#merged', 1, 'index');
    this.keys = Array.from({ length: to - from }, (_, i) => Key.ofGroup(from + i));
  }

  has(start: number, hash: number): boolean {
    return start <= this.starts[keyGroupOf(hash)]!;
  }

  add(start: number): void {
    for (const { hash } of this.keys) if (!this.has(start, hash)) this.starts[keyGroupOf(hash)] = start;
    this.isSaved = false;
  }

  /** Call this when no pane is left. */
  clear(): void {
    this.starts.fill(-Infinity);
    this.isSaved = false;
  }

  restored(): void {
    for (const key of this.keys) this.starts[keyGroupOf(key.hash)] = this.table.peek(key)?.column(0) ?? -Infinity;
  }

  beforeBarrier(): void {
    if (this.isSaved) return;
    for (const key of this.keys) {
      const row = this.table.findOrCreate(key);
      this.table.setColumn(row, 0, this.starts[keyGroupOf(key.hash)]!);
      this.table.changed(row);
    }
    this.isSaved = true;
  }
}
