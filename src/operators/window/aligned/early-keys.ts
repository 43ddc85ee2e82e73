import { copyLeadingFields, decodeKey, Key, KeyExtender, type Scalar } from '../../../data/stored/key.js';
import type { OperatorContext } from '../../../plan/operator.js';
import type { StateSlot } from '../../../state/cache/partition-state.js';
import { MinHeap } from '../../../state/timers/min-heap.js';

/** The keys and windows that `early` is to fire, in one table for each time. So a firing costs only what has changed. */
export class EarlyKeys {
  private readonly slot: StateSlot;
  private readonly times = new MinHeap();
  private readonly extender = new KeyExtender();

  constructor(private readonly context: OperatorContext) {
    this.slot = context.state.declare('#early keys', 0, 'index');
  }

  get dueAt(): number {
    return this.times.lowest;
  }

  restored(): void {
    for (const time of this.slot.tables.keys()) this.times.push(time, 0);
  }

  add(time: number, key: Key, windowStart: number): void {
    if (!this.slot.tables.has(time)) this.times.push(time, 0);
    const table = this.context.state.table(this.slot, time);
    table.changed(table.findOrCreate(this.extender.of(key, windowStart)));
  }

  /** Takes the earliest time's entries. For each it puts the key in the context, and yields its window's start. */
  *takeDue(): Generator<number> {
    const { state, keys } = this.context;
    const table = this.slot.tables.get(this.dueAt)!;
    const key = new Key();
    const fields: Scalar[] = [];
    this.times.pop();
    for (const page of state.drain(table)) {
      for (let row = 0; row < page.rows.end; row++) {
        if (!page.holdsValue(row)) continue;
        copyLeadingFields(page.rows.keyOf(row, key), keys.fields.length, keys.key);
        yield decodeKey(key, fields).at(-1) as number;
      }
    }
  }
}
