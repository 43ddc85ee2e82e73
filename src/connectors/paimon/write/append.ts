import { MillraceError } from '../../../base/errors.js';
import { groupBy } from '../../lists.js';
import { type Contents, lastSequenceIn, numberedFrom, treeName } from '../contents.js';
import { pendingHashesPath } from '../dynamic/hash-files.js';
import { IndexCommit } from '../dynamic/index-commit.js';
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
  /** The files as they are to be committed. */
  private current: Written;
  private readonly indexCommit: IndexCommit | undefined;

  constructor(
    private readonly table: Table,
    private readonly written: Written,
  ) {
    this.current = written;
    this.indexCommit = table.schema.isDynamic ? new IndexCommit(table) : undefined;
  }

  /** With each failed try it leaves more room for the commits that may come while it copies. */
  async onTopOf(contents: Contents, failedTries: number): Promise<Delta> {
    checkBuckets(this.table, contents, this.written.files);
    const indexed = await this.indexCommit?.onTopOf(contents, this.current);
    await this.replaceBy(indexed ?? this.current);
    const files: FileEntry[][] = [];
    for (const [name, own] of groupBy(this.current.files, treeName))
      files.push(await this.after(lastSequenceIn(contents.trees.get(name)?.files), own, failedTries));
    await this.replaceBy({ files: files.flat(), changelog: this.current.changelog });
    return { kind: 'APPEND', entries: this.current.files, changelog: this.current.changelog, index: indexed?.index };
  }

  /** Removes what the commit has no more use for, such as the files whose copies were committed in their place. */
  async discardOriginals(): Promise<void> {
    const { table, written } = this;
    await discard(table, without(written, this.current));
    if (table.schema.isDynamic) await table.folder.removeAll(written.files.map(pendingHashesPath));
  }

  /** Removes the copies that it replaces. A restart needs the originals until the commit. */
  private async replaceBy(next: Written): Promise<void> {
    const copies = { files: without(this.current, this.written), changelog: [] };
    await discard(this.table, without(copies, next));
    this.current = next;
  }

  /** One tree's files, with sequence numbers above `last`. */
  private async after(last: number, files: FileEntry[], failedTries: number): Promise<FileEntry[]> {
    const { isAppendOnly, isDynamic } = this.table.schema;
    if (isAppendOnly) return numberedFrom(last + 1, files);
    // Several workers write to a dynamic bucket, but each has its own keys, and its own numbers rise.
    const isInOrder = ({ _FILE }: FileEntry, i: number): boolean =>
      _FILE._MIN_SEQUENCE_NUMBER > (isDynamic || i === 0 ? last : files[i - 1]!._FILE._MIN_SEQUENCE_NUMBER);
    if (files.every(isInOrder)) return files;
    const first = last + 4 ** Math.min(failedTries, MAX_HEADROOM_POWER);
    const copies = [];
    for (const [i, file] of files.entries()) copies.push(await this.copy(file, first + i));
    return copies;
  }

  private async copy(file: FileEntry, sequence: number): Promise<FileEntry> {
    const { _PARTITION: partition, _BUCKET: bucket, _TOTAL_BUCKETS: buckets } = file;
    const roller = new FileRoller(this.table, { kind: 'data', partition, bucket, buckets }, true);
    for await (const tuples of this.table.tuplesOf(file))
      await roller.add(tuples.map((tuple) => tuple.with(-1, sequence)));
    return (await roller.end())[0]!;
  }
}

/** The files of `some` that are not among `others`. */
function without(some: Written, others: Written): FileEntry[] {
  const names = new Set([...others.files, ...others.changelog].map(({ _FILE }) => _FILE._FILE_NAME));
  return [...some.files, ...some.changelog].filter(({ _FILE }) => !names.has(_FILE._FILE_NAME));
}

/**
 * A key would be in two buckets if its partition had files from before and after a change of their number, or a dynamic
 * bucket with no index.
 */
export function checkBuckets(
  table: Table,
  contents: Contents,
  added: readonly Pick<FileEntry, '_PARTITION' | '_TOTAL_BUCKETS'>[],
): void {
  if (table.schema.isUnbucketed) return;
  const counts = new Map(added.map(({ _PARTITION, _TOTAL_BUCKETS }) => [_PARTITION.toString('hex'), _TOTAL_BUCKETS]));
  const indexed = new Set(contents.index.map(treeName));
  for (const { name, partition, files } of contents.trees.values()) {
    const count = counts.get(partition.toString('hex'));
    if (count === undefined) continue;
    if (count !== files[0]!._TOTAL_BUCKETS) throw table.otherBucketCount(count, files[0]!);
    if (!table.schema.isDynamic || indexed.has(name)) continue;
    throw new MillraceError(
      `The table ${table.location} has dynamic buckets, but no index of the keys in ${table.pathOf(files[0]!)}, so ` +
        'writing to it would double them. Copy its rows to a new table.',
    );
  }
}
