/** What keeps a table's files besides its snapshots. */
import { MillraceError } from '../../../base/errors.js';
import { manifestPath } from '../format/manifests.js';
import type { Snapshot } from '../format/snapshots.js';
import type { Table } from '../table.js';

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

/** The first snapshot that some reader has saved its position at, or Infinity. */
export async function firstUnread(table: Table): Promise<number> {
  const consumers = await readAll<{ nextSnapshot: number }>(table, 'consumer/consumer-');
  return consumers.reduce((first, { nextSnapshot }) => Math.min(first, nextSnapshot), Infinity);
}

export function listPathsOf({ baseManifestList, deltaManifestList, changelogManifestList }: Snapshot): string[] {
  return [baseManifestList, deltaManifestList, changelogManifestList].flatMap((name) =>
    name ? manifestPath(name) : [],
  );
}

/** The paths of all that reading the snapshot's rows needs. */
export async function pathsReachedBy(table: Table, snapshot: Snapshot): Promise<string[]> {
  const { files, manifests } = await table.contentsOf(snapshot);
  return [
    ...listPathsOf(snapshot),
    ...manifests.map(({ _FILE_NAME }) => manifestPath(_FILE_NAME)),
    ...files.flatMap((file) => table.pathsOf(file)),
  ];
}
