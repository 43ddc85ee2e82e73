import { KEY_GROUPS, Key, keyGroupOf } from '../../data/stored/key.js';
import type { OperatorContext } from '../../plan/operator.js';
import type { StateTable } from '../../state/cache/state-table.js';

/**
 * Tracks for each key group how far some work has come, as a number that rises. A restart cannot infer that from its
 * watermark: the barrier may have passed during the work, or while other partitions lagged.
 */
export class GroupProgress {
  private readonly reached = new Float64Array(KEY_GROUPS).fill(-Infinity);
  private readonly table: StateTable;
  private readonly keys: Key[];
  private isSaved = true;

  constructor({ state, groups: { from, to } }: OperatorContext, slot: string) {
    this.table = state.declareTable(slot, 1, 'index');
    this.keys = Array.from({ length: to - from }, (_, i) => Key.ofGroup(from + i));
  }

  has(point: number, hash: number): boolean {
    return point <= this.reached[keyGroupOf(hash)]!;
  }

  add(point: number): void {
    for (const { hash } of this.keys) if (!this.has(point, hash)) this.reached[keyGroupOf(hash)] = point;
    this.isSaved = false;
  }

  clear(): void {
    this.reached.fill(-Infinity);
    this.isSaved = false;
  }

  restored(): void {
    for (const key of this.keys) this.reached[keyGroupOf(key.hash)] = this.table.peek(key)?.column(0) ?? -Infinity;
  }

  beforeBarrier(): void {
    if (this.isSaved) return;
    for (const key of this.keys) {
      const row = this.table.findOrCreate(key);
      this.table.setColumn(row, 0, this.reached[keyGroupOf(key.hash)]!);
      this.table.changed(row);
    }
    this.isSaved = true;
  }
}
