import type { RunWriter } from '../stored/runs.js';
import type { SegmentRef, WriteBackStage } from '../stores/partition-store.js';
import type { StateTable } from './state-table.js';

/**
 * Keeps a restart short. One that reuses the store replays every segment sealed since the last write-back began, and
 * rows in constant use are never evicted. So now and then the store is given all the rows that it lacks.
 */
export class WriteBack {
  /** While one runs, the tables that it has not finished. */
  private tables: StateTable[] | undefined = undefined;

  constructor(
    private readonly live: ReadonlySet<StateTable>,
    private readonly note: (stage: WriteBackStage) => void,
  ) {}

  /** Begins if the replay is half as large as the cache, or if it keeps compaction from much that it could free. */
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

  /** Adds about `wantedBytes` to `out`, and the tables that they are of to `visited`. Reports whether one is running. */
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
