/**
 * The index files that are committed with new data files. Every hash of a file must then be in its bucket's index and in no
 * other, or a later writer would double its key. Another writer may have given the hash another bucket since the file was
 * written. Its records are then moved there.
 */
import { randomUUID } from 'node:crypto';
import { groupBy } from '../../lists.js';
import type { Contents } from '../contents.js';
import { unlessMissing } from '../folder.js';
import { HASHES, INDEX_RECORD_VERSION, type IndexEntry } from '../format/index-manifest.js';
import { ADDED, type FileEntry } from '../format/manifest-records.js';
import type { Table } from '../table.js';
import { FileRoller, type Written } from '../write/files.js';
import { pendingHashesPath } from './hash-files.js';
import { difference, type Hashes, NO_HASHES, seek, setOf, union } from './sorted-hashes.js';

/** Hashes whose records belong in this bucket, and are in another's files. */
interface Move {
  readonly bucket: number;
  readonly hashes: Hashes;
}

export class IndexCommit {
  /** The index files of the last try. */
  private added: IndexEntry[] = [];

  constructor(private readonly table: Table) {}

  /** Resolves with the files to commit, and with the table's whole index unless that stays as it is. */
  async onTopOf(contents: Contents, written: Written): Promise<Written & { index: IndexEntry[] | undefined }> {
    await this.discard();
    let { files, changelog } = written;
    const replaced = new Set<IndexEntry>();
    for (const inPartition of groupBy(written.files, ({ _PARTITION }) => _PARTITION.toString('hex')).values()) {
      const partition = inPartition[0]!._PARTITION;
      const index = new Map(contents.indexOf(partition).map((entry) => [entry._BUCKET, entry]));
      const moves = new Map<number, Move[]>();
      for (const [bucket, own] of groupBy(inPartition, ({ _BUCKET }) => _BUCKET)) {
        const former = index.get(bucket);
        moves.set(bucket, await this.extend(index, own));
        if (former !== undefined && former !== index.get(bucket)) replaced.add(former);
      }
      if ([...moves.values()].every(({ length }) => length === 0)) continue;
      const movesOf = ({ _PARTITION, _BUCKET }: FileEntry): Move[] =>
        (_PARTITION.equals(partition) && moves.get(_BUCKET)) || [];
      files = await this.moved(files, 'data', movesOf);
      changelog = await this.moved(changelog, 'changelog', movesOf);
    }
    const index = [...contents.index.filter((entry) => !replaced.has(entry)), ...this.added];
    return { files, changelog, index: this.added.length > 0 ? index : undefined };
  }

  /** Removes the index files of a try that did not commit. */
  discard(): Promise<void> {
    return this.table.folder.removeAll(this.added.splice(0).map((entry) => this.table.indexPathOf(entry)));
  }

  /** Adds the hashes of one bucket's files to the partition's index, except for those that other buckets have. */
  private async extend(index: Map<number, IndexEntry>, files: readonly FileEntry[]): Promise<Move[]> {
    const { table } = this;
    const { _PARTITION, _BUCKET } = files[0]!;
    const read = (entry: IndexEntry) => table.hashFiles.read(_PARTITION, table.indexPathOf(entry), entry._FILE_SIZE);
    const former = index.get(_BUCKET);
    const held = former === undefined ? NO_HASHES : await read(former);
    let gained = NO_HASHES;
    for (const file of files) gained = union(gained, difference(await this.hashesOf(file), held));
    const moves: Move[] = [];
    for (const [bucket, entry] of index) {
      if (bucket === _BUCKET || gained.length === 0) continue;
      const rest = difference(gained, await read(entry));
      if (rest.length < gained.length) moves.push({ bucket, hashes: difference(gained, rest) });
      gained = rest;
    }
    if (gained.length === 0) return moves;
    const hashes = union(held, gained);
    const entry = {
      ...{ _VERSION: INDEX_RECORD_VERSION, _KIND: ADDED, _PARTITION, _BUCKET, _INDEX_TYPE: HASHES },
      ...{ _FILE_NAME: `index-${randomUUID()}-0`, _FILE_SIZE: hashes.byteLength, _ROW_COUNT: hashes.length },
    };
    this.added.push(entry);
    index.set(_BUCKET, entry);
    if (former !== undefined) table.hashFiles.forget(_PARTITION, (path) => path === table.indexPathOf(former));
    await table.hashFiles.write(_PARTITION, table.indexPathOf(entry), hashes);
    return moves;
  }

  /** The file that the writer left only saves reading the keys. A copy of a data file has none. */
  private async hashesOf(file: FileEntry): Promise<Hashes> {
    const { table } = this;
    const noted = await unlessMissing(table.hashFiles.read(file._PARTITION, pendingHashesPath(file)));
    if (noted !== undefined) return noted;
    const hashes = new Int32Array(file._FILE._ROW_COUNT);
    let count = 0;
    for await (const tuples of table.tuplesOf(file)) for (const tuple of tuples) hashes[count++] = table.hashOf(tuple);
    return setOf(hashes);
  }

  /** The files in their order, each that has moves replaced by one for every bucket that its records belong in. */
  private async moved(
    files: readonly FileEntry[],
    kind: 'data' | 'changelog',
    movesOf: (file: FileEntry) => readonly Move[],
  ): Promise<FileEntry[]> {
    const { table } = this;
    const result: FileEntry[] = [];
    for (const file of files) {
      const moves = movesOf(file);
      if (moves.length === 0) {
        result.push(file);
        continue;
      }
      const bucketOf = (hash: number): number =>
        moves.find(({ hashes }) => hashes[seek(hashes, hash, 0)] === hash)?.bucket ?? file._BUCKET;
      const rollers = new Map<number, FileRoller>();
      for await (const tuples of table.tuplesOf(file)) {
        for (const [bucket, own] of groupBy(tuples, (tuple) => bucketOf(table.hashOf(tuple)))) {
          if (!rollers.has(bucket))
            rollers.set(bucket, new FileRoller(table, { kind, partition: file._PARTITION, bucket }, true));
          await rollers.get(bucket)!.add(own);
        }
      }
      for (const roller of rollers.values()) result.push(...(await roller.end()));
    }
    return result;
  }
}
