/**
 * Whether a partition is older than an instant. Its time is that of some wall clock, whose zone is not stored, so the
 * answer rests on true instants where there are any, and is otherwise no.
 */
import type { Contents, Tree } from '../contents.js';
import { unlessMissing } from '../folder.js';
import { bucketFolder } from '../format/paths.js';
import { MAX_AHEAD_MS, MAX_BEHIND_MS, wallClockAt } from '../format/wall-clock.js';
import type { Table } from '../table.js';
import { UPKEEP } from '../write/commit.js';
import { expiresByUpdate } from './partition-time.js';

/** Every zone's offset is a multiple of this. */
const ZONE_STEP_MS = 900_000;
/** S3 gives the time of a file's last change in whole seconds. */
const MODIFIED_STEP_MS = 1000;

export class PartitionAge {
  /** The table as it was at the cut-off, or undefined if that snapshot has expired. */
  private past: Promise<Contents | undefined> | undefined;
  private writerOffsetMs: Promise<number> | undefined;

  constructor(
    private readonly table: Table,
    private readonly cutOffMs: number,
  ) {}

  /** `wallClockMs` is what the partition's clock gives for its trees. */
  async hasExpired(trees: readonly Tree[], wallClockMs: number): Promise<boolean> {
    const { cutOffMs } = this;
    if (wallClockMs + MAX_BEHIND_MS < cutOffMs) return true;
    if (expiresByUpdate(this.table.schema)) return wallClockMs - MAX_AHEAD_MS < cutOffMs && this.wasWritten(trees);
    // Paimon takes a partition's values to be in the zone of the process. They may as well be in that of the writer.
    if (!(wallClockMs < wallClockAt(cutOffMs))) return false;
    this.writerOffsetMs ??= this.findWriterOffsetMs();
    return wallClockMs < cutOffMs + (await this.writerOffsetMs);
  }

  /** Whether all the files had been written by the cut-off. */
  private async wasWritten(trees: readonly Tree[]): Promise<boolean> {
    const { table, cutOffMs } = this;
    this.past ??= unlessMissing(table.snapshots.idAt(cutOffMs).then((id) => table.contentsAt(id)));
    const past = await this.past;
    if (past !== undefined) return trees.every(({ files }) => files.every((file) => past.has(file)));
    for (const { partition, bucket, files } of trees) {
      const unconfirmed = new Set(files.map((file) => table.pathOf(file)));
      for await (const { path, modifiedMs } of table.folder.store.walk(bucketFolder(table.schema, partition, bucket))) {
        if (modifiedMs + MODIFIED_STEP_MS < cutOffMs) unconfirmed.delete(path);
      }
      if (unconfirmed.size > 0) return false;
    }
    return true;
  }

  /** How far the last writer's clock was ahead of UTC, or Infinity if no snapshot tells. A slow commit makes it less. */
  private async findWriterOffsetMs(): Promise<number> {
    const { table } = this;
    for await (const snapshot of table.snapshots.back(await table.snapshots.latestId())) {
      if (snapshot.commitKind !== 'APPEND' || snapshot.commitUser === UPKEEP.user) continue;
      const entries = await table.entriesOf(snapshot, 'delta');
      const createdMs = entries.reduce((last, { _FILE }) => Math.max(last, _FILE._CREATION_TIME ?? 0), 0);
      if (createdMs > 0) return Math.round((createdMs - snapshot.timeMillis) / ZONE_STEP_MS) * ZONE_STEP_MS;
    }
    return Infinity;
  }
}
