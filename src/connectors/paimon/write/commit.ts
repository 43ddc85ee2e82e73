/** Adds a snapshot. The writer that first creates the next snapshot's file has committed, and the others retry. */

import { type Backoff, backoffMs } from '../../../base/async/backoff.js';
import { MillraceError } from '../../../base/errors.js';
import type { Contents, Tree } from '../contents.js';
import { HASHES, type IndexEntry } from '../format/index-manifest.js';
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
  /** All the index files, unless they stay as they are. */
  readonly index?: readonly IndexEntry[] | undefined;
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
    checkIndex(table, contents);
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

/** Any other index would no longer fit the files that Millrace adds and compacts. */
function checkIndex({ location }: Table, { index }: Contents): void {
  const type = index.find(({ _INDEX_TYPE }) => _INDEX_TYPE !== HASHES)?._INDEX_TYPE;
  if (type === undefined) return;
  throw new MillraceError(`The table ${location} has an index of the type ${type}, so Millrace can only read it.`);
}

/** The delta that removes these trees, which are whole partitions, and their index. Undefined if there are none. */
export function dropOf(contents: Contents, trees: readonly Tree[]): Delta | undefined {
  const entries = trees.flatMap(({ files }) => files.map(removalOf));
  const dropped = new Set(trees.flatMap(({ partition }) => contents.indexOf(partition)));
  const index = dropped.size === 0 ? undefined : contents.index.filter((entry) => !dropped.has(entry));
  return entries.length === 0 ? undefined : { kind: 'OVERWRITE', entries, index };
}

async function snapshotAfter(
  contents: Contents,
  {
    kind,
    entries,
    changelog = [],
    index,
    expiresRecords,
    label = contents.snapshot?.properties?.[LABEL_PROPERTY],
  }: Delta,
  { table, writer, author }: { table: Table; writer: ManifestWriter; author: Author },
): Promise<Snapshot> {
  const { files, manifests } = contents;
  const merges = manifests.length >= MAX_MANIFESTS + files.length / MANIFEST_ENTRIES;
  const [base, delta, changes, indexed] = await Promise.all([
    merges ? writer.listOfEntries(files) : writer.list(manifests),
    writer.listOfEntries(entries),
    changelog.length === 0 ? undefined : writer.listOfEntries(changelog),
    index && writer.index(index),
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
    indexManifest: indexed?.name ?? contents.snapshot?.indexManifest ?? undefined,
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
