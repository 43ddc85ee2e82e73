import { randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import type { Tree } from '../contents.js';
import { type Tuple, weighTuple } from '../format/cells.js';
import { ADDED, type FileEntry, RECORD_VERSION } from '../format/manifest-records.js';
import { ParquetFile } from '../format/parquet-writer.js';
import type { Table } from '../table.js';
import { timeColumnOf } from '../upkeep/settings.js';

/** A reader decodes one row group of each file at a time, and a writer holds up its thread for one. */
const ROW_GROUP_ROWS = 16_384;
const ROW_GROUP_BYTES = 4 * 1024 * 1024;

export interface Written {
  readonly files: FileEntry[];
  readonly changelog: FileEntry[];
}

export interface FilePlace extends Pick<Tree, 'partition' | 'bucket'> {
  readonly kind: 'data' | 'changelog';
  readonly level?: number;
  readonly isCompacted?: boolean;
  /** The default is the schema's. */
  readonly buckets?: number;
}

/** Writes sorted tuples to files of about the target size. */
export class FileRoller {
  readonly entries: FileEntry[] = [];
  private readonly id = randomUUID();
  private file: ParquetFile | undefined;
  private group: Tuple[] = [];
  private groupBytes = 0;

  /** With `isSingle` it writes one file, whatever its size. */
  constructor(
    private readonly table: Table,
    private readonly place: FilePlace,
    private readonly isSingle: boolean = false,
  ) {}

  async add(tuples: readonly Tuple[]): Promise<this> {
    for (let i = 0; i < tuples.length; i++) {
      this.groupBytes += weighTuple(tuples[i]!);
      if (this.group.push(tuples[i]!) < ROW_GROUP_ROWS && this.groupBytes < ROW_GROUP_BYTES) continue;
      await this.endGroup();
      if (!this.isSingle && this.file!.sizeBytes >= this.table.schema.options.sizeBytes('target-file-size'))
        await this.end();
    }
    return this;
  }

  /** Ends the file that is open, and returns all so far. More may follow. */
  async end(): Promise<FileEntry[]> {
    await this.endGroup();
    if (this.file === undefined) return this.entries;
    const { table, entries } = this;
    const { kind, partition, bucket, level = 0, isCompacted = false, buckets = table.schema.buckets } = this.place;
    const { bytes, file } = this.file.finish(`${kind}-${this.id}-${entries.length}.parquet`, level, isCompacted);
    this.file = undefined;
    entries.push({
      ...{ _VERSION: RECORD_VERSION, _KIND: ADDED, _PARTITION: partition },
      ...{ _BUCKET: bucket, _TOTAL_BUCKETS: buckets, _FILE: file },
    });
    await table.folder.store.write(table.pathOf(entries.at(-1)!), bytes);
    return entries;
  }

  private async endGroup(): Promise<void> {
    const { schema, signal } = this.table;
    if (this.group.length === 0) return;
    this.table.engine.checkRanges(this.group);
    const timeColumn = timeColumnOf(schema);
    this.file ??= await ParquetFile.begin(schema, timeColumn ? [timeColumn] : []);
    this.file.addRowGroup(this.group);
    this.group = [];
    this.groupBytes = 0;
    await setImmediate(undefined, { signal });
  }
}

export function discard(table: Table, entries: readonly FileEntry[]): Promise<void> {
  return table.folder.removeAll(entries.map((entry) => table.pathOf(entry)));
}
