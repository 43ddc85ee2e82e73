/** What keeps a table's files besides its snapshots. */
import { MillraceError } from '../../../base/errors.js';
import { manifestPath, readIndex } from '../format/manifests.js';
import type { Snapshot } from '../format/snapshots.js';
import type { Table } from '../table.js';

const CONSUMERS = 'consumer/consumer-';

async function readAll<T>({ folder }: Table, prefix: string): Promise<T[]> {
  const all: T[] = [];
  for await (const { path } of folder.store.walk(prefix.split('/')[0]!)) {
    const value = path.startsWith(prefix) ? await folder.readJson<T>(path) : undefined;
    if (value !== undefined) all.push(value);
  }
  return all;
}

/** Refuses a table that has other holders, whose files Millrace would not know of. */
export async function tagsOf(table: Table): Promise<Snapshot[]> {
  for (const [folder, feature] of Object.entries({
    branch: 'branches',
    changelog: 'changelogs that outlive their snapshots',
  })) {
    for await (const _ of table.folder.store.walk(folder)) {
      throw new MillraceError(
        `The table ${table.location} has ${feature}, so Millrace cannot tell which files to remove. Write to it with ` +
          "'write-only', and leave its upkeep to Paimon.",
      );
    }
  }
  return readAll<Snapshot>(table, 'tag/tag-');
}

/** Removes the saved positions that no reader has moved for `consumer.expiration-time`, as Paimon's writers do. */
export async function expireConsumers({ folder, schema }: Table): Promise<void> {
  const lifeMs = schema.options.durationMs('consumer.expiration-time');
  if (lifeMs === undefined) return;
  for await (const { path, modifiedMs } of folder.store.walk('consumer')) {
    if (path.startsWith(CONSUMERS) && modifiedMs + lifeMs < Date.now()) await folder.store.remove(path);
  }
}

/** The first snapshot that some reader has saved its position at, or Infinity. */
export async function firstUnread(table: Table): Promise<number> {
  const consumers = await readAll<{ nextSnapshot: number }>(table, CONSUMERS);
  return consumers.reduce((first, { nextSnapshot }) => Math.min(first, nextSnapshot), Infinity);
}

/** The files that the snapshot itself names. */
export function listPathsOf(snapshot: Snapshot): string[] {
  const { baseManifestList, deltaManifestList, changelogManifestList, indexManifest } = snapshot;
  return [baseManifestList, deltaManifestList, changelogManifestList, indexManifest].flatMap((name) =>
    name ? manifestPath(name) : [],
  );
}

export async function indexPathsOf(table: Table, { indexManifest }: Snapshot): Promise<string[]> {
  return (await readIndex(table.folder, indexManifest)).map((entry) => table.indexPathOf(entry));
}

/** The paths of all that reading the snapshot's rows needs. */
export async function pathsReachedBy(table: Table, snapshot: Snapshot): Promise<string[]> {
  const { files, manifests, index } = await table.contentsOf(snapshot);
  return [
    ...listPathsOf(snapshot),
    ...manifests.map(({ _FILE_NAME }) => manifestPath(_FILE_NAME)),
    ...files.flatMap((file) => table.pathsOf(file)),
    ...index.map((entry) => table.indexPathOf(entry)),
  ];
}
