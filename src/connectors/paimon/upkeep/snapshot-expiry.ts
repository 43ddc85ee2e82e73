/** Removes old snapshots, and the files that only they reach. This is what frees space. */
import { unlessMissing } from '../folder.js';
import { REMOVED } from '../format/manifest-records.js';
import { manifestPath } from '../format/manifests.js';
import { type Snapshot, snapshotPath } from '../format/snapshots.js';
import { oldestNeededByLabel } from '../stored/checkpoint-labels.js';
import { completeReceipts } from '../stored/receipts.js';
import type { Table } from '../table.js';
import { expireConsumers, firstUnread, indexPathsOf, listPathsOf, pathsReachedBy, tagsOf } from './held-files.js';
import { retentionOf } from './settings.js';

const SNAPSHOTS_AT_ONCE = 100;

/** Resolves with the number of snapshots that it has removed. */
export async function expireSnapshots(table: Table): Promise<number> {
  const { snapshots } = table;
  const { least, most, forMs } = retentionOf(table.schema);
  await expireConsumers(table);
  const first = await snapshots.earliestId();
  const latest = await snapshots.latestId();
  if (latest - first < least) return 0;
  // A snapshot's age counts from when the next one replaced it.
  const wanted = Math.max(await snapshots.idAt(Date.now() - forMs), latest - most + 1);
  if (wanted <= first) return 0;
  const end = Math.min(wanted, latest - least + 1, await firstUnread(table), await oldestNeededByLabel(table));
  const tagged = new Set<string>();
  for (const tag of await tagsOf(table)) for (const path of await pathsReachedBy(table, tag)) tagged.add(path);
  for (let from = first; from < end; from += SNAPSHOTS_AT_ONCE) {
    await expireRange(table, from, Math.min(from + SNAPSHOTS_AT_ONCE, end), tagged);
  }
  return Math.max(end - first, 0);
}

/** Each kind of file goes before the kind that names it, so that the next try can finish one that is cut off. */
async function expireRange(table: Table, from: number, end: number, tagged: ReadonlySet<string>): Promise<void> {
  const { snapshots, folder } = table;
  // A file that is missing was removed by another expiry, or by one that was cut off.
  const orNone = async <T>(reading: Promise<T[]>): Promise<T[]> => (await unlessMissing(reading)) ?? [];
  const next = await snapshots.find(end);
  const reached = new Set(next && (await unlessMissing(pathsReachedBy(table, next))));
  if (reached.size === 0) return;
  const files = new Set<string>();
  const manifests = new Set<string>();
  const expired: Snapshot[] = [];
  for await (const snapshot of snapshots.back(end, from)) {
    for (const entry of await orNone(table.entriesOf(snapshot, 'delta'))) {
      if (entry._KIND === REMOVED) for (const path of table.pathsOf(entry)) files.add(path);
    }
    if (snapshot.id === end) continue;
    if (snapshot.indexManifest !== (expired[0] ?? next)!.indexManifest)
      for (const path of await orNone(indexPathsOf(table, snapshot))) files.add(path);
    expired.unshift(snapshot);
    for (const entry of await orNone(table.entriesOf(snapshot, 'changelog'))) files.add(table.pathOf(entry));
    for (const list of ['base', 'delta', 'changelog'] as const) {
      for (const { _FILE_NAME } of await orNone(snapshots.manifestsOf(snapshot, list)))
        manifests.add(manifestPath(_FILE_NAME));
    }
  }
  await completeReceipts(table, expired);
  for (const paths of [files, manifests, new Set(expired.flatMap(listPathsOf))]) {
    await folder.removeAll([...paths].filter((path) => !reached.has(path) && !tagged.has(path)));
  }
  for (const { id } of expired) await folder.store.remove(snapshotPath(id));
  await snapshots.noteHint('EARLIEST', end);
}
