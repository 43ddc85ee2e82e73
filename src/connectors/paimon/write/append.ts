import { groupBy } from '../../lists.js';
import { type Contents, lastSequenceIn, treeName } from '../contents.js';
import type { FileEntry } from '../format/manifest-records.js';
import type { Table } from '../table.js';
import type { Delta } from './commit.js';
import { discard, FileRoller, type Written } from './files.js';

const MAX_HEADROOM_POWER = 8;

/**
 * Level-0 files, each with one sequence number, oldest first. Where another writer has used their numbers they are
 * copied with higher ones, so that the later commit is the newer to every reader, before compaction and after.
 */
export class Append {
  private readonly trees: Map<string, FileEntry[]>;

  constructor(
    private readonly table: Table,
    private readonly written: Written,
  ) {
    this.trees = groupBy(written.files, treeName);
  }

  /** With each failed try it leaves more room for the commits that may come while it copies. */
  async onTopOf(contents: Contents, failedTries: number): Promise<Delta> {
    const { files: originals, changelog } = this.written;
    checkBuckets(this.table, contents, originals);
    for (const [name, files] of this.trees) {
      const last = lastSequenceIn(contents.trees.get(name)?.files);
      const sequences = files.map(({ _FILE }) => _FILE._MIN_SEQUENCE_NUMBER);
      if (sequences.every((sequence, i) => sequence > (sequences[i - 1] ?? last))) continue;
      const first = last + 4 ** Math.min(failedTries, MAX_HEADROOM_POWER);
      const copies = [];
      for (const [i, file] of files.entries()) copies.push(await this.copy(file, first + i));
      const formerCopies = files.filter((file) => !originals.includes(file));
      await discard(this.table, formerCopies);
      this.trees.set(name, copies);
    }
    return { kind: 'APPEND', entries: [...this.trees.values()].flat(), changelog };
  }

  /** Removes the files whose copies were committed in their place. */
  discardOriginals(): Promise<void> {
    const committed = new Set([...this.trees.values()].flat());
    const replaced = this.written.files.filter((file) => !committed.has(file));
    return discard(this.table, replaced);
  }

  private async copy(file: FileEntry, sequence: number): Promise<FileEntry> {
    const { _PARTITION: partition, _BUCKET: bucket, _TOTAL_BUCKETS: buckets } = file;
    const roller = new FileRoller(this.table, { kind: 'data', partition, bucket, buckets }, true);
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
    throw table.otherBucketCount(count, files[0]!);
  }
}
