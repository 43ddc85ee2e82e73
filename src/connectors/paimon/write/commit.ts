/** Adds a snapshot. Whoever creates the next one's file first has committed, and the others think again. */

import { type Backoff, backoffMs } from '../../../base/backoff.js';
import { MillraceError } from '../../../base/errors.js';
import type { Contents } from '../contents.js';
import { ADDED, type FileEntry, type ManifestRef } from '../format/manifest-records.js';
import { ManifestWriter } from '../format/manifests.js';
import { EXPIRY_PROPERTY, SNAPSHOT_VERSION, type Snapshot, snapshotPath } from '../format/snapshots.js';
import { MARK_PROPERTY } from '../stored/marks.js';
import type { Table } from '../table.js';

const MAX_TRIES = 100;
const BACKOFF: Backoff = { firstMs: 1, maxMs: 500, jitter: 1 };
/** Once a snapshot has this many manifests, the next has one in their place. */
const MAX_MANIFESTS = 30;
const MANIFEST_ENTRIES = 20_000;

export interface Delta {
  readonly kind: Snapshot['commitKind'];
  readonly entries: readonly FileEntry[];
  readonly changelog?: readonly FileEntry[];
  readonly mark?: string;
  readonly expiresRecords?: boolean;
}

export interface Author {
  readonly user: string;
  readonly identifier: number;
}

/** For what is not tied to a checkpoint. */
export const UPKEEP: Author = { user: 'millrace-upkeep', identifier: 0 };

/**
 * `deltaFor` is shown the table as it stands at each try, and gives up by returning nothing. Resolves with the new
 * snapshot's id, or with 0. If it throws, the commit may have happened, so its files must stay.
 */
export async function commit(
  table: Table,
  author: Author,
  deltaFor: (contents: Contents, failedTries: number) => Delta | undefined | Promise<Delta | undefined>,
): Promise<number> {
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    await table.checkSchemaStands();
    const contents = await table.latest();
    await table.ownCommits.check();
    const delta = await deltaFor(contents, tries);
    if (delta === undefined) return 0;
    const writer = new ManifestWriter(table.folder, table.schema);
    const snapshot = await snapshotAfter(contents, delta, { table, writer, author });
    if (await publish(table, snapshot)) return snapshot.id;
    await writer.discard();
    await table.pause(backoffMs(BACKOFF, tries));
  }
  const problem = `Others committed to the table ${table.location} first, ${MAX_TRIES} times. Have them commit less often.`;
  throw new MillraceError(problem, {}, { cause: new Error('The commit kept losing.') });
}

async function snapshotAfter(
  contents: Contents,
  { kind, entries, changelog = [], expiresRecords, mark = contents.snapshot?.properties?.[MARK_PROPERTY] }: Delta,
  { table, writer, author }: { table: Table; writer: ManifestWriter; author: Author },
): Promise<Snapshot> {
  const manifestsOf = async (files: readonly FileEntry[]): Promise<ManifestRef[]> => {
    const manifests = [];
    for (let at = 0; at < files.length; at += MANIFEST_ENTRIES) {
      manifests.push(...(await writer.manifests(files.slice(at, at + MANIFEST_ENTRIES))));
    }
    return manifests;
  };
  const { files, manifests } = contents;
  const merges = manifests.length >= MAX_MANIFESTS + files.length / MANIFEST_ENTRIES;
  const [base, delta, changes] = await Promise.all([
    merges ? manifestsOf(files).then((merged) => writer.list(merged)) : writer.list(manifests),
    manifestsOf(entries).then((added) => writer.list(added)),
    changelog.length === 0 ? undefined : manifestsOf(changelog).then((added) => writer.list(added)),
  ]);
  const watermark = contents.snapshot?.watermark;
  const properties = {
    ...(mark !== undefined && { [MARK_PROPERTY]: mark }),
    ...(expiresRecords && { [EXPIRY_PROPERTY]: 'true' }),
  };
  return {
    ...{ version: SNAPSHOT_VERSION, id: contents.id + 1, schemaId: table.schema.id },
    ...{ baseManifestList: base.name, baseManifestListSize: base.sizeBytes },
    ...{ deltaManifestList: delta.name, deltaManifestListSize: delta.sizeBytes },
    ...{ changelogManifestList: changes?.name, changelogManifestListSize: changes?.sizeBytes },
    ...{ commitUser: author.user, commitIdentifier: author.identifier, commitKind: kind },
    timeMillis: Math.max(Date.now(), contents.snapshot?.timeMillis ?? 0),
    ...{ totalRecordCount: rowsIn(files) + rowsIn(entries), deltaRecordCount: rowsIn(entries) },
    changelogRecordCount: changes && rowsIn(changelog),
    watermark: Number.isSafeInteger(watermark) ? watermark : undefined,
    properties: Object.keys(properties).length === 0 ? undefined : properties,
  };
}

function rowsIn(entries: readonly FileEntry[]): number {
  return entries.reduce((sum, { _KIND, _FILE }) => sum + (_KIND === ADDED ? 1 : -1) * _FILE._ROW_COUNT, 0);
}

async function publish({ folder, snapshots, ownCommits }: Table, snapshot: Snapshot): Promise<boolean> {
  const { id } = snapshot;
  // After a long wait the name could be free again, because the snapshot that took it has expired.
  if ((await snapshots.latestId()) !== id - 1) return false;
  const isCreated = await folder.store.writeIfAbsent(snapshotPath(id), Buffer.from(JSON.stringify(snapshot, null, 2)));
  if (!isCreated && (await snapshots.find(id))?.deltaManifestList !== snapshot.deltaManifestList) return false;
  ownCommits.note(snapshot);
  await snapshots.noteHint('LATEST', id);
  return true;
}
