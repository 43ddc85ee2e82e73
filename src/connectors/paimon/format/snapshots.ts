/** A table's snapshots, and the two hints at the first and the last. */
import { MillraceError } from '../../../base/errors.js';
import type { TableFolder } from '../folder.js';
import { MANIFEST_LIST_SCHEMA, type ManifestRef } from './manifest-records.js';
import { readRecords } from './manifests.js';

export const SNAPSHOT_VERSION = 3;
export const TAKE_TURNS = 'Let no other engine commit to the table while Millrace does, not even to compact it.';

/** A property of a compaction that may have dropped expired records, by options that the table need not store. */
export const EXPIRY_PROPERTY = 'millrace.record-expiry';

/** Parsing rounds the longs that other writers put here, so one that was read is never written back. */
export interface Snapshot {
  readonly version: number;
  readonly id: number;
  readonly schemaId: number;
  readonly baseManifestList: string;
  readonly baseManifestListSize?: number | null;
  readonly deltaManifestList: string;
  readonly deltaManifestListSize?: number | null;
  readonly changelogManifestList?: string | null | undefined;
  readonly changelogManifestListSize?: number | null | undefined;
  readonly indexManifest?: string | null | undefined;
  readonly commitUser: string;
  readonly commitIdentifier: number;
  readonly commitKind: 'APPEND' | 'COMPACT' | 'OVERWRITE' | 'ANALYZE';
  readonly timeMillis: number;
  readonly totalRecordCount: number;
  readonly deltaRecordCount: number;
  readonly changelogRecordCount?: number | null | undefined;
  readonly watermark?: number | null | undefined;
  readonly properties?: Readonly<Record<string, string>> | null | undefined;
}

export function snapshotPath(id: number): string {
  return `snapshot/snapshot-${id}`;
}

/** Ids start at 1, so 0 stands for the table before its first snapshot. */
export class Snapshots {
  /** The last snapshot of each author, of which an open table has at most a sink and its upkeep. */
  private readonly published = new Map<string, Snapshot>();

  constructor(private readonly folder: TableFolder) {}

  async find(id: number): Promise<Snapshot | undefined> {
    const snapshot = await this.folder.readJson<Snapshot>(snapshotPath(id));
    if (snapshot === undefined) return undefined;
    if (snapshot?.version > SNAPSHOT_VERSION) {
      throw new MillraceError(
        `${this.folder.location} has snapshots of version ${snapshot.version}. Upgrade Millrace.`,
      );
    }
    if (snapshot?.id === id && snapshot.baseManifestList && snapshot.deltaManifestList) return snapshot;
    throw this.folder.damaged(snapshotPath(id), 'it is no snapshot with that id');
  }

  has(id: number): Promise<boolean> {
    return this.folder.store.has(snapshotPath(id));
  }

  /** Expiry removes the oldest first, so the hint is checked in this order. */
  async latestId(): Promise<number> {
    for (;;) {
      const hint = await this.hint('LATEST');
      if (hint > 0 && !(await this.has(hint + 1)) && (await this.has(hint))) return hint;
      // A listing can miss both a snapshot that expires meanwhile and the one that takes its place.
      const listed = (await this.ids()).at(-1);
      if (listed !== undefined && (await this.has(listed))) return listed;
      if (listed === undefined && (await this.ids()).length === 0 && Object.is(hint, await this.hint('LATEST')))
        return 0;
    }
  }

  async earliestId(): Promise<number> {
    const id = await this.hint('EARLIEST');
    return id > 0 && (await this.has(id)) ? id : ((await this.ids())[0] ?? 0);
  }

  /** Yields snapshots, newest first, until one is missing. */
  async *back(from: number, downTo: number = 1): AsyncGenerator<Snapshot> {
    for (let id = from; id >= downTo; id--) {
      const snapshot = await this.find(id);
      if (snapshot === undefined) return;
      yield snapshot;
    }
  }

  /** The id of the newest snapshot that was committed by then, or one below the earliest. */
  async idAt(timeMs: number): Promise<number> {
    let low = Math.max((await this.earliestId()) - 1, 0);
    for (let high = await this.latestId(); low < high; ) {
      const middle = Math.ceil((low + high) / 2);
      if (((await this.find(middle))?.timeMillis ?? -Infinity) <= timeMs) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  async manifestsOf(snapshot: Snapshot, list: 'base' | 'delta' | 'changelog'): Promise<ManifestRef[]> {
    const name = snapshot[`${list}ManifestList`];
    return name ? readRecords(this.folder, MANIFEST_LIST_SCHEMA, name, snapshot[`${list}ManifestListSize`]) : [];
  }

  /** Creates the snapshot's file. Returns false if another writer has taken its id. */
  async publish(snapshot: Snapshot): Promise<boolean> {
    const { id } = snapshot;
    // After a long wait the name could be free again, because the snapshot that took it has expired.
    if ((await this.latestId()) !== id - 1) return false;
    const bytes = Buffer.from(JSON.stringify(snapshot, null, 2));
    const isCreated = await this.folder.store.writeIfAbsent(snapshotPath(id), bytes);
    if (!isCreated && (await this.find(id))?.deltaManifestList !== snapshot.deltaManifestList) return false;
    this.published.set(snapshot.commitUser, snapshot);
    await this.noteHint('LATEST', id);
    return true;
  }

  /**
   * Throws if a snapshot that was published here has been replaced. Paimon commits by testing for a snapshot's file and
   * then renaming onto it, and so can replace one that Millrace has created in between. Millrace can only notice that.
   */
  async checkPublishedStand(): Promise<void> {
    for (const { id, deltaManifestList } of this.published.values()) {
      const found = await this.find(id);
      if (found === undefined || found.deltaManifestList === deltaManifestList) continue;
      throw new MillraceError(
        `Snapshot ${id} of the table ${this.folder.location}, which Millrace committed, has been replaced by one of the ` +
          `writer '${found.commitUser}', so a commit is lost. ${TAKE_TURNS} Then start again.`,
      );
    }
  }

  noteHint(name: 'LATEST' | 'EARLIEST', id: number): Promise<void> {
    return this.folder.store.write(`snapshot/${name}`, Buffer.from(String(id)), { isHint: true });
  }

  ids(): Promise<number[]> {
    return this.folder.numbersAfter('snapshot/snapshot-');
  }

  private async hint(name: string): Promise<number> {
    return Number(new TextDecoder().decode(await this.folder.store.read(`snapshot/${name}`)));
  }
}
