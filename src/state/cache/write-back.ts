import type { RunWriter } from '../stored/runs.js';
import type { SegmentRef, WriteBackStage } from '../stores/partition-store.js';
import type { StateTable } from './state-table.js';

/**
 * Keeps restarts short. A restart that reuses the store replays every segment sealed since the last write-back began,
 * and hot rows are never evicted. So from time to time all the rows that the store lacks are written to it.
 */
export class WriteBack {
  /** The tables that the running write-back has not finished, or undefined if none is running. */
  private tables: StateTable[] | undefined = undefined;

  constructor(
    private readonly live: ReadonlySet<StateTable>,
    private readonly note: (stage: WriteBackStage) => void,
  ) {}

  /** Begins a write-back if a restart would replay over half the cache's size, or if compaction is held back. */
  consider(segments: readonly SegmentRef[], cacheBytes: number): void {
    if (this.tables !== undefined) return;
    const tables = [...this.live];
    if (!tables.some((table) => table.spilled)) {
      if (segments.some((segment) => segment.isStored)) this.note('needless');
      return;
    }
    const total = (isStored: boolean, measure: 'weight' | 'sizeBytes'): number =>
      segments.reduce((sum, segment) => sum + (Boolean(segment.isStored) === isStored ? segment[measure] : 0), 0);
    if (total(false, 'sizeBytes') * 2 <= cacheBytes && total(false, 'weight') * 2 <= total(true, 'weight')) return;
    this.tables = tables;
    this.note('begun');
  }

  /** Adds about `wantedBytes` of rows to `out`, and their tables to `visited`. Returns whether a write-back runs. */
  step(wantedBytes: number, out: RunWriter, visited: Set<StateTable>): boolean {
    const { tables } = this;
    if (tables === undefined) return false;
    if (tables.length === 0) {
      this.tables = undefined;
      this.note('ended');
    }
    const limitBytes = out.sizeBytes + wantedBytes;
    for (let table = tables.at(-1); table !== undefined; table = tables.at(-1)) {
      visited.add(table);
      if (this.live.has(table) && !table.writeBack(limitBytes, out)) break;
      tables.pop();
    }
    return true;
  }
}
