import { manifestPath } from '../format/manifests.js';
import type { Table } from '../table.js';
import { indexPathsOf, listPathsOf, pathsReachedBy, tagsOf } from './held-files.js';

/**
 * Data, changelog and index files, manifests and their lists, and what a write that was cut off leaves. Each only in its own
 * place, since another table or a copy of this one may lie in a folder below.
 */
function ownFilesOf({ schema }: Table): RegExp {
  const bucket = `(?:[^/]+=[^/]*/){${schema.partition.length}}bucket-\\d+`;
  const temporary = `(?:${bucket}|index|manifest|snapshot|schema|millrace)/\\.[^/]*\\.tmp`;
  const starts = `${bucket}/(?:data|changelog|index)|index/index|manifest/(?:index-)?manifest|millrace/hashes`;
  return new RegExp(`^(?:(?:${starts})-[^/]*|${temporary})$`);
}

/** Removes the files that nothing reaches and that are older than `ageMs`, and resolves with how many. */
export async function removeOrphans(table: Table, ageMs: number): Promise<number> {
  const { folder, snapshots } = table;
  const cutOff = Date.now() - ageMs;
  const ownFiles = ownFilesOf(table);
  const orphans = new Set<string>();
  // They are listed first, so that a commit which comes meanwhile is seen below.
  for await (const { path, modifiedMs } of folder.store.walk('')) {
    if (modifiedMs <= cutOff && ownFiles.test(path)) orphans.add(path);
  }
  const keep = (paths: readonly string[]): void => {
    for (const path of paths) orphans.delete(path);
  };
  for (const tag of await tagsOf(table)) keep(await pathsReachedBy(table, tag));
  for (const [i, id] of (await snapshots.ids()).entries()) {
    const snapshot = await table.snapshot(id);
    keep(i === 0 ? await pathsReachedBy(table, snapshot) : listPathsOf(snapshot));
    keep(await indexPathsOf(table, snapshot));
    for (const list of ['base', 'delta', 'changelog'] as const) {
      keep((await snapshots.manifestsOf(snapshot, list)).map(({ _FILE_NAME }) => manifestPath(_FILE_NAME)));
      if (list !== 'base') keep((await table.entriesOf(snapshot, list)).flatMap((entry) => table.pathsOf(entry)));
    }
  }
  await folder.removeAll([...orphans]);
  return orphans.size;
}
