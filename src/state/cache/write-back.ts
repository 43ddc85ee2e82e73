import type { RunWriter } from '../stored/runs.js';
import type { SegmentRef, WriteBackStage } from '../stores/partition-store.js';
import type { StateTable } from './state-table.js';

/**
 * Keeps restarts short. A restart that reuses the store replays every segment sealed since the last write-back began,
 * and hot rows are never evicted. So from time to time the eviction hand makes a round in which it also stores the rows
 * that it leaves cached. Eviction drives that round if it can, and otherwise `step` does.
 */
export class WriteBack {
  /** Eviction sets this. */
  hasEvicted = false;
  /** The tables that the running write-back has not finished, or undefined if none is running. */
  private tables: StateTable[] | undefined = undefined;
  private isDriven = false;

  constructor(
    private readonly live: ReadonlySet<StateTable>,
    private readonly note: (stage: WriteBackStage) => void,
  ) {}

  /** Begins a write-back if a restart would replay over half the cache's size, or if compaction is held back. */
  consider(segments: readonly SegmentRef[], cacheBytes: number): void {
    const total = (isStored: boolean, measure: 'weight' | 'sizeBytes'): number =>
      segments.reduce((sum, segment) => sum + (Boolean(segment.isStored) === isStored ? segment[measure] : 0), 0);
    this.isDriven = !this.hasEvicted || total(false, 'sizeBytes') > cacheBytes;
    this.hasEvicted = false;
    if (this.tables !== undefined) return;
    const tables = [...this.live];
    if (!tables.some((table) => table.spilled)) {
      if (segments.some((segment) => segment.isStored)) this.note('needless');
      return;
    }
    if (total(false, 'sizeBytes') * 2 <= cacheBytes && total(false, 'weight') * 2 <= total(true, 'weight')) return;
    for (const table of tables) table.hand.beginWriteBack();
    this.tables = tables;
    this.note('begun');
  }

  /** Adds about `wantedBytes` of rows to `out`, if it has to, and reports whether it did anything. */
  step(wantedBytes: number, out: RunWriter): boolean {
    const { tables } = this;
    if (tables === undefined) return false;
    let remaining = this.isDriven ? wantedBytes : 0;
    for (let table = tables.at(-1); table !== undefined; table = tables.at(-1)) {
      if (!this.live.has(table) || !table.hand.isWritingBack) tables.pop();
      else if (remaining <= 0) return this.isDriven;
      else remaining = table.sweep(remaining, out, false);
    }
    this.tables = undefined;
    this.note('ended');
    return true;
  }
}
