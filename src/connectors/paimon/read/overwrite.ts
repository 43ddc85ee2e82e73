import { MillraceError } from '../../../base/errors.js';
import { groupBy } from '../../lists.js';
import { identityOf, treeName } from '../contents.js';
import { pushChange, type Tuple } from '../format/cells.js';
import { ADDED, type FileEntry } from '../format/manifest-records.js';
import type { Snapshot } from '../format/snapshots.js';
import { type Visit, walkByKey } from '../merge/by-key.js';
import type { Table } from '../table.js';
import { countedAmong, leastVisibleLevel, scanTree } from './scan.js';

/** `entries` are all of the snapshot's own. */
export async function* changesOfOverwrite(
  table: Table,
  { snapshot, entries }: { readonly snapshot: Snapshot; readonly entries: readonly FileEntry[] },
  owns: (file: FileEntry) => boolean,
): AsyncGenerator<Tuple[]> {
  const { schema } = table;
  if (schema.isAppendOnly) {
    const added = schema.options.flag('streaming-read-append-overwrite') ? entries.filter(isAdded) : [];
    yield* scanTree(table, added.filter(owns));
    return;
  }
  const isAsked = schema.options.text('streaming-read-overwrite') !== '';
  // As in Paimon, partitions that are only dropped give no changes, unless the table asks for them.
  const hasChanges = isAsked ? schema.options.flag('streaming-read-overwrite') : entries.some(isAdded);
  if (!hasChanges) return;
  checkSameBuckets(table, entries);
  if (schema.isDynamic && !entries.every(owns))
    throw cannotFollow(table, 'after this source had divided its dynamic buckets');
  const contents = await table.contentsOf(snapshot);
  // Only the earlier snapshot's index has the deletion vectors of the files that have gone.
  const former = schema.options.flag('deletion-vectors.enabled') ? await table.contentsAt(snapshot.id - 1) : undefined;
  const least = leastVisibleLevel(table, true);
  // An overwrite may move a key to another dynamic bucket, so a partition's buckets are compared as one.
  const partOf = (file: FileEntry): string => (schema.isDynamic ? file._PARTITION.toString('hex') : treeName(file));
  const [now, then] = [contents, former].map((each) => groupBy(each?.files ?? [], partOf));
  for (const [name, changed] of groupBy(entries.filter(owns), partOf)) {
    const after = now!.get(name) ?? [];
    const added = new Set(changed.filter(isAdded).map(identityOf));
    const before = then!.get(name) ?? [
      ...changed.filter((file) => !isAdded(file)),
      ...after.filter((file) => !added.has(identityOf(file))),
    ];
    const visible = [...new Set([...before, ...after])].filter(({ _FILE }) => _FILE._LEVEL >= least);
    yield* walkByKey(table, visible, comparing(table, new Set(before), new Set(after)));
  }
}

/** Gives the change between a key's row in the files `before` and its row in the files `after`. */
function comparing({ engine, looksUp }: Table, before: ReadonlySet<FileEntry>, after: ReadonlySet<FileEntry>): Visit {
  return (records, from, out) => {
    const [former, latter] = [before, after].map((side) => {
      const own = records.filter((_, i) => side.has(from[i]!));
      const files = from.filter((file) => side.has(file));
      return own.length === 0 ? undefined : engine.merge(looksUp ? countedAmong(own, files) : own);
    });
    pushChange(out, former, latter, true);
  };
}

function isAdded({ _KIND }: FileEntry): boolean {
  return _KIND === ADDED;
}

/** A key that moves to another bucket would be deleted and inserted by two readers, in no set order. */
function checkSameBuckets(table: Table, entries: readonly FileEntry[]): void {
  const counts = new Map(entries.map((entry) => [entry._PARTITION.toString('hex'), entry._TOTAL_BUCKETS]));
  if (entries.every((entry) => counts.get(entry._PARTITION.toString('hex')) === entry._TOTAL_BUCKETS)) return;
  throw cannotFollow(table, 'with another number of buckets');
}

function cannotFollow({ location }: Table, how: string): MillraceError {
  return new MillraceError(
    `The table ${location} was overwritten ${how}, and Millrace cannot follow that. If its ` +
      "rows stayed the same, set its option 'streaming-read-overwrite' to false, which passes over every overwrite. " +
      'Otherwise, give the source a new id and `discard` the old one.',
  );
}
