/** The files that one snapshot reaches. */

import { groupBy } from '../lists.js';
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

/** An instance never changes, so concurrent tasks can share it. */
export class Contents {
  static readonly EMPTY: Contents = new Contents(undefined, [], new Map());

  private constructor(
    readonly snapshot: Snapshot | undefined,
    /** The manifests of the base list, and then those of the delta list. */
    readonly manifests: readonly ManifestRef[],
    readonly trees: ReadonlyMap<string, Tree>,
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

  /** `entries` are those of the manifests that it does not have yet. */
  followedBy(snapshot: Snapshot, manifests: readonly ManifestRef[], entries: readonly FileEntry[]): Contents {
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
    return new Contents(snapshot, manifests, trees);
  }
}
