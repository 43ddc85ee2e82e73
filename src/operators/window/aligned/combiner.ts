import type { Key } from '../../../data/stored/key.js';
import type { CombinerOptions, Combining } from '../../../plan/descriptor.js';
import { RunWriter } from '../../../state/stored/runs.js';
import { type Aggregation, compileAggregation } from '../../shared/aggregation.js';
import { columnsOf, type WindowStep } from '../step.js';
import { type AlignedWindows, alignedWindowsOf } from './bounds.js';
import { OpenWindows } from './open-windows.js';
import { PartialRows } from './partial-rows.js';
import { PendingAdds } from './pending-adds.js';

const MESSAGE_BYTES = 32 * 1024;
const EMPTY_TABLE_BYTES = 1024;
/** This bounds the partial of a hot key, and keeps the sorting of a pane's inputs in the CPU cache. */
const MAX_GATHERED_BYTES = 512 * 1024;

/**
 * Aggregates records before the shuffle. It holds no state at a barrier, so no checkpoint knows of it. Its partials are
 * runs whose namespaces are the starts of panes, and whose entries are those of `PartialRows`.
 */
export class Combiner implements Combining {
  private readonly aligned: AlignedWindows;
  private readonly aggregation: Aggregation;
  private readonly windows: OpenWindows<PartialRows>;
  private readonly writers: RunWriter[];
  private sizeBytes = 0;
  private spare: PartialRows | undefined = undefined;
  private readonly pending: PendingAdds;
  /** The only table whose additions are batched in `pending`. It must be large enough to need prefetching. */
  private pendingRows: PartialRows | undefined = undefined;

  constructor(
    step: WindowStep,
    private readonly options: CombinerOptions,
  ) {
    this.aggregation = compileAggregation(step.key, columnsOf(step), { warn: options.warn });
    this.pending = new PendingAdds(this.aggregation);
    this.writers = Array.from({ length: options.partitions }, () => new RunWriter());
    this.aligned = alignedWindowsOf(step.window)!;
    this.windows = new OpenWindows(this.aligned.panes, () => {
      const rows = this.spare ?? new PartialRows(this.aggregation);
      this.sizeBytes += EMPTY_TABLE_BYTES + rows.sizeBytes;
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
    if (aggregation.folds.length > 0) this.sizeBytes += rows.gather();
    if (rows === this.pendingRows) {
      if (this.pending.hold(key)) return undefined;
      this.applyPending();
    } else {
      const before = rows.sizeBytes;
      rows.add(key);
      this.sizeBytes += rows.sizeBytes - before;
    }
    if (this.pendingRows === undefined && rows.rows.needsWarming) this.pendingRows = rows;
    if (this.sizeBytes > this.options.limitBytes || rows.gatheredBytes > MAX_GATHERED_BYTES) this.flush(Infinity);
    return undefined;
  }

  flush(watermark: number): void {
    this.applyPending();
    for (let window = this.windows.takeDue(watermark); window; window = this.windows.takeDue(watermark)) {
      window.contents.write(window.start, this.writers, this.sendIfFull);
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

  private readonly sendIfFull = (partition: number): void => {
    const writer = this.writers[partition]!;
    if (writer.sizeBytes >= MESSAGE_BYTES) this.options.send(partition, writer.take());
  };
}
