import { Key, partitionOf } from '../../../data/stored/key.js';
import type { CombinerOptions, Combining } from '../../../plan/descriptor.js';
import { KeyTable } from '../../../state/cache/key-table.js';
import { RunWriter } from '../../../state/stored/runs.js';
import { type Aggregation, compileAggregation } from '../../shared/aggregation.js';
import { columnsOf, type WindowStep } from '../step.js';
import { type AlignedWindows, alignedWindowsOf } from './bounds.js';
import { type OpenWindow, OpenWindows } from './open-windows.js';
import { addLifted, PendingAdds } from './pending-adds.js';

const MESSAGE_BYTES = 32 * 1024;
const EMPTY_TABLE_BYTES = 1024;

/**
 * Aggregates records before the shuffle. It holds no state at a barrier, so no checkpoint knows of it. Its partials are
 * runs whose namespaces are the starts of panes, and whose values are the aggregates' columns.
 */
export class Combiner implements Combining {
  private readonly aligned: AlignedWindows;
  private readonly aggregation: Aggregation;
  private readonly windows: OpenWindows<KeyTable>;
  private readonly writers: RunWriter[];
  private readonly key = new Key();
  private sizeBytes = 0;
  private spare: KeyTable | undefined = undefined;
  private readonly pending: PendingAdds;
  /** The only table whose additions are batched in `pending`. It must be large enough to need prefetching. */
  private pendingRows: KeyTable | undefined = undefined;

  constructor(
    step: WindowStep,
    private readonly options: CombinerOptions,
  ) {
    this.aggregation = compileAggregation(step.key, columnsOf(step), { warn: options.warn });
    this.pending = new PendingAdds(this.aggregation);
    this.writers = Array.from({ length: options.partitions }, () => new RunWriter());
    this.aligned = alignedWindowsOf(step.window)!;
    this.windows = new OpenWindows(this.aligned.panes, () => {
      this.sizeBytes += EMPTY_TABLE_BYTES;
      const rows = this.spare ?? new KeyTable(this.aggregation.width);
      this.spare = undefined;
      return rows;
    });
  }

  get dueAt(): number {
    return this.windows.dueAt;
  }

  isClosed(time: number, watermark: number): boolean {
    return this.aligned.firstClosing(time) <= watermark;
  }

  add(record: unknown, key: Key, at: { readonly time: number }): string | false | undefined {
    const { aggregation } = this;
    const problem = aggregation.lift(record);
    if (problem !== undefined) return problem;
    if (aggregation.last.exacts !== undefined) return false;
    const rows = this.windows.holding(at).contents;
    if (rows === this.pendingRows) {
      if (this.pending.hold(key)) return undefined;
      this.applyPending();
    } else {
      const before = rows.sizeBytes;
      addLifted(aggregation, rows, key);
      this.sizeBytes += rows.sizeBytes - before;
    }
    if (this.pendingRows === undefined && rows.needsWarming) this.pendingRows = rows;
    if (this.sizeBytes > this.options.limitBytes) this.flush(Infinity);
    return undefined;
  }

  flush(watermark: number): void {
    this.applyPending();
    for (let window = this.windows.takeDue(watermark); window; window = this.windows.takeDue(watermark)) {
      this.write(window);
      this.sizeBytes -= EMPTY_TABLE_BYTES + window.contents.sizeBytes;
      if (window.contents.recycle()) this.spare = window.contents;
    }
    for (const [partition, writer] of this.writers.entries()) {
      if (writer.length > 0) this.options.send(partition, writer.take());
    }
  }

  private applyPending(): void {
    const rows = this.pendingRows;
    if (rows === undefined) return;
    const before = rows.sizeBytes;
    this.pending.applyTo(rows);
    this.sizeBytes += rows.sizeBytes - before;
    this.pendingRows = undefined;
  }

  private write({ start, contents: rows }: OpenWindow<KeyTable>): void {
    const table = { slot: 0, namespace: start };
    for (let row = 0; row < rows.end; row++) {
      const partition = partitionOf(rows.keyOf(row, this.key).hash, this.writers.length);
      const writer = this.writers[partition]!;
      rows.writeEntry(row, table, 0, writer);
      if (writer.sizeBytes >= MESSAGE_BYTES) this.options.send(partition, writer.take());
    }
  }
}
