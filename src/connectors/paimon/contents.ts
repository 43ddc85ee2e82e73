/** The files that one snapshot reaches. */

import { groupBy } from '../lists.js';
import { DELETION_VECTORS, type IndexEntry } from './format/index-manifest.js';
import { ADDED, type FileEntry, type ManifestRef } from './format/manifest-records.js';
import type { Snapshot } from './format/snapshots.js';

/** The LSM tree of one bucket in one partition. */
export interface Tree {
  readonly name: string;
  readonly partition: Buffer;
  readonly bucket: number;
  readonly files: readonly FileEntry[];
}

export function treeName({ _PARTITION, _BUCKET }: Pick<FileEntry, '_PARTITION' | '_BUCKET'>): string {
  return `${_PARTITION.toString('hex')} ${_BUCKET}`;
}

/** Identifies a file within its tree. A compaction may move a file to another level under the same name. */
export function identityOf({ _FILE }: FileEntry): string {
  return `${_FILE._LEVEL} ${_FILE._FILE_NAME}`;
}

export function sizeOf(files: readonly FileEntry[]): number {
  return files.reduce((sum, { _FILE }) => sum + _FILE._FILE_SIZE, 0);
}

/** The highest sequence number in the files, or -1 if there are none. */
export function lastSequenceIn(files: readonly FileEntry[] = []): number {
  return files.reduce((last, { _FILE }) => Math.max(last, _FILE._MAX_SEQUENCE_NUMBER), -1);
}

export function oldestFirst(files: readonly FileEntry[]): FileEntry[] {
  return files.toSorted((a, b) => a._FILE._MAX_SEQUENCE_NUMBER - b._FILE._MAX_SEQUENCE_NUMBER);
}

/** The order of an append-only table's rows. Files with equal numbers stay in the order of their commits. */
export function inWrittenOrder(files: readonly FileEntry[]): FileEntry[] {
  return files.toSorted((a, b) => a._FILE._MIN_SEQUENCE_NUMBER - b._FILE._MIN_SEQUENCE_NUMBER);
}

/** An append-only table has a sequence number for each row, but only in its manifests. */
export function numberedFrom(first: number, files: readonly FileEntry[]): FileEntry[] {
  let next = first;
  return files.map((file) => {
    const _MIN_SEQUENCE_NUMBER = next;
    next += file._FILE._ROW_COUNT;
    return { ...file, _FILE: { ...file._FILE, _MIN_SEQUENCE_NUMBER, _MAX_SEQUENCE_NUMBER: next - 1 } };
  });
}

/** An instance never changes, so concurrent tasks can share it. */
export class Contents {
  static readonly EMPTY: Contents = new Contents(undefined, [], new Map(), []);
  private indexByPartition: Map<string, IndexEntry[]> | undefined = undefined;

  private constructor(
    readonly snapshot: Snapshot | undefined,
    /** The manifests of the base list, and then those of the delta list. */
    readonly manifests: readonly ManifestRef[],
    readonly trees: ReadonlyMap<string, Tree>,
    /** All the index files. */
    readonly index: readonly IndexEntry[],
  ) {}

  get id(): number {
    return this.snapshot?.id ?? 0;
  }

  get files(): FileEntry[] {
    return [...this.trees.values()].flatMap(({ files }) => files);
  }

  has(entry: FileEntry): boolean {
    return this.trees.get(treeName(entry))?.files.some((file) => identityOf(file) === identityOf(entry)) ?? false;
  }

  indexOf(partition: Buffer): readonly IndexEntry[] {
    this.indexByPartition ??= groupBy(this.index, ({ _PARTITION }) => _PARTITION.toString('hex'));
    return this.indexByPartition.get(partition.toString('hex')) ?? [];
  }

  /** `entries` are those of the manifests that it does not have yet. */
  followedBy(
    { snapshot, manifests, index }: Pick<Contents, 'snapshot' | 'manifests' | 'index'>,
    entries: readonly FileEntry[],
  ): Contents {
    const trees = new Map(this.trees);
    for (const [name, changes] of groupBy(entries, treeName)) {
      const files = new Map(trees.get(name)?.files.map((file) => [identityOf(file), file]));
      for (const entry of changes) {
        if (entry._KIND === ADDED) files.set(identityOf(entry), entry);
        else files.delete(identityOf(entry));
      }
      const { _PARTITION: partition, _BUCKET: bucket } = changes[0]!;
      if (files.size === 0) trees.delete(name);
      else trees.set(name, { name, partition, bucket, files: [...files.values()] });
    }
    if ([...this.index, ...index].some(({ _INDEX_TYPE }) => _INDEX_TYPE === DELETION_VECTORS))
      addDeletions(trees, index);
    return new Contents(snapshot, manifests, trees, index);
  }
}

/** Gives each file the deletion vector that the index has for it, or none. */
function addDeletions(trees: Map<string, Tree>, index: readonly IndexEntry[]): void {
  const vectors = new Map<string, FileEntry['deletions']>();
  for (const entry of index) {
    for (const range of entry._DELETIONS_VECTORS_RANGES ?? []) {
      if (range === null) continue;
      vectors.set(`${treeName(entry)} ${range.f0}`, {
        indexFile: entry._FILE_NAME,
        offset: range.f1,
        length: range.f2,
      });
    }
  }
  for (const [name, tree] of trees) {
    const files = tree.files.map((file) => ({ ...file, deletions: vectors.get(`${name} ${file._FILE._FILE_NAME}`) }));
    trees.set(name, { ...tree, files });
  }
}
