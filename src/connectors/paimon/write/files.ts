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
  private groupRows = 0;
  private groupBytes = 0;

  /** With `isSingle` it writes one file, whatever its size. */
  constructor(
    private readonly table: Table,
    private readonly place: FilePlace,
    private readonly isSingle: boolean = false,
  ) {}

  async add(tuples: readonly Tuple[]): Promise<this> {
    const { schema, engine } = this.table;
    for (let start = 0, end = 0; start < tuples.length; start = end) {
      for (; end < tuples.length && !this.isGroupFull; this.groupRows++) this.groupBytes += weighTuple(tuples[end++]!);
      const part = tuples.slice(start, end);
      engine.checkRanges(part);
      this.file ??= await ParquetFile.begin(schema, [timeColumnOf(schema) ?? []].flat());
      this.file.add(part);
      if (!this.isGroupFull) break;
      await this.endGroup();
      if (!this.isSingle && this.file.sizeBytes >= schema.options.sizeBytes('target-file-size')) await this.end();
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

  private get isGroupFull(): boolean {
    return this.groupRows >= ROW_GROUP_ROWS || this.groupBytes >= ROW_GROUP_BYTES;
  }

  private async endGroup(): Promise<void> {
    const { signal } = this.table;
    if (this.groupRows === 0) return;
    this.file!.endRowGroup();
    this.groupRows = 0;
    this.groupBytes = 0;
    await setImmediate(undefined, { signal });
  }
}

export function discard(table: Table, entries: readonly FileEntry[]): Promise<void> {
  return table.folder.removeAll(entries.map((entry) => table.pathOf(entry)));
}
