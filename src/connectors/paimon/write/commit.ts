/** Adds a snapshot. The writer that first creates the next snapshot's file has committed, and the others retry. */

import { type Backoff, backoffMs } from '../../../base/backoff.js';
import { MillraceError } from '../../../base/errors.js';
import type { Contents, Tree } from '../contents.js';
import { ADDED, type FileEntry, removalOf } from '../format/manifest-records.js';
import { MANIFEST_ENTRIES, ManifestWriter } from '../format/manifests.js';
import { EXPIRY_PROPERTY, SNAPSHOT_VERSION, type Snapshot } from '../format/snapshots.js';
import { LABEL_PROPERTY } from '../stored/checkpoint-labels.js';
import type { Table } from '../table.js';

const MAX_TRIES = 100;
const BACKOFF: Backoff = { firstMs: 1, maxMs: 500, jitter: 1 };
/** Once a snapshot has this many manifests, the next has one in their place. */
const MAX_MANIFESTS = 30;

export interface Delta {
  readonly kind: Snapshot['commitKind'];
  readonly entries: readonly FileEntry[];
  readonly changelog?: readonly FileEntry[];
  readonly label?: string;
  readonly expiresRecords?: boolean;
}

export interface Author {
  readonly user: string;
  readonly identifier: number;
}

/** The author of commits that belong to no checkpoint. */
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
    await table.snapshots.checkPublishedStand();
    const delta = await deltaFor(contents, tries);
    if (delta === undefined) return 0;
    const writer = new ManifestWriter(table.folder, table.schema);
    const snapshot = await snapshotAfter(contents, delta, { table, writer, author });
    if (await table.snapshots.publish(snapshot)) return snapshot.id;
    await writer.discard();
    await table.pause(backoffMs(BACKOFF, tries));
  }
  const problem = `Others committed to the table ${table.location} first, ${MAX_TRIES} times. Have them commit less often.`;
  throw new MillraceError(problem, {}, { cause: new Error('The commit kept losing.') });
}

/** The delta that removes all files of these trees, unless there are none. */
export function dropOf(trees: readonly Tree[]): Delta | undefined {
  const entries = trees.flatMap(({ files }) => files.map(removalOf));
  return entries.length === 0 ? undefined : { kind: 'OVERWRITE', entries };
}

async function snapshotAfter(
  contents: Contents,
  { kind, entries, changelog = [], expiresRecords, label = contents.snapshot?.properties?.[LABEL_PROPERTY] }: Delta,
  { table, writer, author }: { table: Table; writer: ManifestWriter; author: Author },
): Promise<Snapshot> {
  const { files, manifests } = contents;
  const merges = manifests.length >= MAX_MANIFESTS + files.length / MANIFEST_ENTRIES;
  const [base, delta, changes] = await Promise.all([
    merges ? writer.listOfEntries(files) : writer.list(manifests),
    writer.listOfEntries(entries),
    changelog.length === 0 ? undefined : writer.listOfEntries(changelog),
  ]);
  const watermark = contents.snapshot?.watermark;
  const properties = {
    ...(label !== undefined && { [LABEL_PROPERTY]: label }),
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
