/** Fits new files on top of whatever others have committed since they were written. */
import { MillraceError } from '../../../base/errors.js';
import { byTree, type Contents, lastSequenceIn } from '../contents.js';
import type { FileEntry } from '../format/manifest-records.js';
import type { Table } from '../table.js';
import { discard, FileRoller } from './files.js';

const MAX_HEADROOM_POWER = 8;

/**
 * Level-0 files, each with one sequence number, oldest first. Where another writer has used their numbers they are
 * copied with higher ones, so that the later commit is the newer to every reader, before compaction and after.
 */
export class Append {
  private readonly trees: Map<string, FileEntry[]>;

  constructor(
    private readonly table: Table,
    private readonly written: readonly FileEntry[],
  ) {
    this.trees = byTree(written);
  }

  /** With each failed try it leaves more room for the commits that may come while it copies. */
  async onTopOf(contents: Contents, failedTries: number): Promise<FileEntry[]> {
    checkBuckets(this.table, contents, this.written);
    for (const [name, files] of this.trees) {
      const last = lastSequenceIn(contents.trees.get(name)?.files);
      const sequences = files.map(({ _FILE }) => _FILE._MIN_SEQUENCE_NUMBER);
      if (sequences.every((sequence, i) => sequence > (sequences[i - 1] ?? last))) continue;
      const first = last + 4 ** Math.min(failedTries, MAX_HEADROOM_POWER);
      const copies = [];
      for (const [i, file] of files.entries()) copies.push(await this.copy(file, first + i));
      await discard(
        this.table,
        files.filter((file) => !this.written.includes(file)),
      );
      this.trees.set(name, copies);
    }
    return [...this.trees.values()].flat();
  }

  /** Once the commit is done. */
  discardOriginals(): Promise<void> {
    const committed = new Set([...this.trees.values()].flat());
    return discard(
      this.table,
      this.written.filter((file) => !committed.has(file)),
    );
  }

  private async copy(file: FileEntry, sequence: number): Promise<FileEntry> {
    const place = {
      kind: 'data',
      partition: file._PARTITION,
      bucket: file._BUCKET,
      buckets: file._TOTAL_BUCKETS,
    } as const;
    const roller = new FileRoller(this.table, place, true);
    for await (const tuples of this.table.tuplesOf(file))
      await roller.add(tuples.map((tuple) => tuple.with(-1, sequence)));
    return (await roller.end())[0]!;
  }
}

/** A key would be in two buckets if its partition had files from before and after a change of their number. */
export function checkBuckets(
  table: Table,
  contents: Contents,
  added: readonly Pick<FileEntry, '_PARTITION' | '_TOTAL_BUCKETS'>[],
): void {
  const counts = new Map(added.map(({ _PARTITION, _TOTAL_BUCKETS }) => [_PARTITION.toString('hex'), _TOTAL_BUCKETS]));
  for (const { partition, files } of contents.trees.values()) {
    const count = counts.get(partition.toString('hex'));
    if (count === undefined || count === files[0]!._TOTAL_BUCKETS) continue;
    throw new MillraceError(
      `The table ${table.location} has ${count} buckets, but ${table.pathOf(files[0]!)} was written for ` +
        `${files[0]!._TOTAL_BUCKETS}. Overwrite that partition with the engine that changed 'bucket'.`,
    );
  }
}
