import { Key } from '../../../data/stored/key.js';
import type { OperatorContext } from '../../../plan/operator.js';
import type { StateSlot } from '../../../state/cache/partition-state.js';
import type { StateTable } from '../../../state/cache/state-table.js';
import type { Bounds } from '../../shared/aggregation.js';
import { GroupProgress } from '../../shared/group-progress.js';
import type { AlignedWindows } from './bounds.js';
import type { Aggregates } from './contents.js';
import { OpenWindows } from './open-windows.js';
import { eachSlice } from './row-visits.js';

/** A block spans this many of those one level down. It saves work only in a window that spans two of it or more. */
const FAN_OUT = 4;

/**
 * The panes of sliding windows that fire once. A record goes into one pane, whatever the overlap, and a window's panes
 * are merged when it fires. Runs of panes are merged once into blocks, and runs of blocks into larger ones, so a window
 * costs the logarithm of its panes. Blocks are only a cache, which a restart drops.
 */
export class Panes {
  readonly open: OpenWindows<StateTable>;
  private readonly slot: StateSlot;
  /** By level. A block at level 0 spans `FAN_OUT` slides. */
  private readonly blocks: StateSlot[] = [];
  /** The start of the last window that the panes were merged into. */
  private readonly merged: GroupProgress;
  private readonly key = new Key();

  /** `opened` is told the start of each new pane. */
  constructor(
    private readonly aligned: AlignedWindows,
    private readonly aggregates: Aggregates,
    private readonly context: OperatorContext,
    opened: (start: number) => void,
  ) {
    this.slot = aggregates.declare('#panes');
    this.merged = new GroupProgress(context, '#merged');
    while (this.spanOf(this.blocks.length) * 2 <= aligned.endOf(0)) {
      this.blocks.push(aggregates.declare(`#blocks of level ${this.blocks.length}`, 'index'));
    }
    this.open = new OpenWindows(aligned.panes, (start) => {
      opened(start);
      return context.state.table(this.slot, start);
    });
  }

  restored(): void {
    this.merged.restored();
    for (const { tables } of this.blocks) for (const table of tables.values()) this.context.state.drop(table);
    for (const start of this.slot.tables.keys()) this.open.startingAt(start);
  }

  beforeBarrier(): void {
    this.merged.beforeBarrier();
  }

  /** Merges the window's panes into its table, and drops what no later window needs. No barrier may pass meanwhile. */
  *mergeInto(target: StateTable, { start, end }: Bounds): Generator<void> {
    const { open, merged } = this;
    const { state } = this.context;
    for (const part of yield* this.partsOf(start, end, this.blocks.length - 1)) yield* this.merge(part, target, start);
    const before = start + this.aligned.strideMs - 1;
    for (let pane = open.takeDue(before); pane; pane = open.takeDue(before)) state.drop(pane.contents);
    for (const { tables } of this.blocks) if (tables.has(start)) state.drop(tables.get(start)!);
    if (Number.isNaN(open.dueAt)) merged.clear();
    else merged.add(start);
  }

  private spanOf(level: number): number {
    return this.aligned.strideMs * FAN_OUT ** (level + 1);
  }

  /** Returns the fewest tables that cover the stretch, in order, with blocks up to `highest`. It builds those that lack. */
  private *partsOf(start: number, end: number, highest: number): Generator<void, StateTable[]> {
    const { aligned } = this;
    const parts: StateTable[] = [];
    for (let at = start; at < end; ) {
      let level = highest;
      while (level >= 0 && ((at - aligned.startOf(0)) % this.spanOf(level) !== 0 || at + this.spanOf(level) > end))
        level--;
      const part = level < 0 ? this.open.find(at)?.contents : yield* this.blockAt(at, level);
      if (part !== undefined) parts.push(part);
      at = level < 0 ? aligned.panes.endOf(at) : at + this.spanOf(level);
    }
    return parts;
  }

  private *blockAt(start: number, level: number): Generator<void, StateTable | undefined> {
    const slot = this.blocks[level]!;
    if (!slot.tables.has(start)) {
      for (const part of yield* this.partsOf(start, start + this.spanOf(level), level - 1)) {
        yield* this.merge(part, this.context.state.table(slot, start), Infinity);
      }
    }
    return slot.tables.get(start);
  }

  /** It leaves out the key groups that have had their panes merged into the window at `windowStart` already. */
  private merge(part: StateTable, target: StateTable, windowStart: number): Generator<void> {
    return eachSlice(this.context.state, part, (page, from, to) => this.mergeRows(page, from, to, target, windowStart));
  }

  private mergeRows(page: StateTable, from: number, to: number, target: StateTable, windowStart: number): void {
    for (let row = from; row < to; row++) {
      if (!page.holdsValue(row)) continue;
      const key = page.rows.keyOf(row, this.key);
      if (!this.merged.has(windowStart, key.hash)) this.aggregates.merge(page, row, key, target);
    }
  }
}
