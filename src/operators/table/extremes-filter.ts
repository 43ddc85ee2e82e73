import type { Key } from '../../data/stored/key.js';
import type { CombinerOptions, Combining } from '../../plan/descriptor.js';
import { KeyTable } from '../../state/cache/key-table.js';
import type { AggregateSpecs } from '../shared/aggregates.js';
import { type Aggregation, compileAggregation } from '../shared/aggregation.js';

/** It gains most from the keys that have just been seen, so it stays small enough for the CPU cache. */
const MAX_BYTES = 512 * 1024;

/**
 * Drops, before the shuffle, a record that cannot change a row of lowest and highest values, since this sender has sent
 * as low and as high a value for its key. It holds no record back, and may forget its keys at any time.
 */
export class ExtremesFilter implements Combining {
  readonly dueAt: number = Number.NaN;
  private readonly aggregation: Aggregation;
  private readonly limitBytes: number;
  private readonly before: Float64Array;
  private sent: KeyTable;

  constructor(columns: AggregateSpecs, { limitBytes }: CombinerOptions) {
    this.aggregation = compileAggregation([], columns);
    this.limitBytes = Math.min(limitBytes, MAX_BYTES);
    this.before = new Float64Array(this.aggregation.width);
    this.sent = new KeyTable(this.aggregation.width);
  }

  isClosed(): boolean {
    return false;
  }

  flush(): void {}

  add(record: unknown, key: Key): false | undefined {
    const { aggregation, before } = this;
    if (aggregation.lift(record) !== undefined || aggregation.last.exacts !== undefined) return false;
    const found = this.sent.find(key);
    const row = found < 0 ? this.insert(key) : found;
    const { numbers } = this.sent;
    const at = this.sent.columnsOf(row);
    for (let i = 0; i < before.length; i++) before[i] = numbers[at + i]!;
    aggregation.add(numbers, at);
    for (let i = 0; i < before.length; i++) if (!Object.is(before[i], numbers[at + i])) return false;
    return found < 0 ? false : undefined;
  }

  private insert(key: Key): number {
    if (this.sent.sizeBytes > this.limitBytes && !this.sent.recycle()) this.sent = new KeyTable(this.sent.width);
    const row = this.sent.insert(key);
    this.aggregation.clear(this.sent.numbers, this.sent.columnsOf(row));
    return row;
  }
}
