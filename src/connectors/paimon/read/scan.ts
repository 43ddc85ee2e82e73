/** The rows of a snapshot. */
import { type Contents, inWrittenOrder, type Tree } from '../contents.js';
import { isRetraction, type Tuple } from '../format/cells.js';
import type { FileEntry } from '../format/manifest-records.js';
import { walkByKey } from '../merge/by-key.js';
import type { Table } from '../table.js';
import { levelsOf } from '../upkeep/settings.js';

/** Where compaction looks rows up, those of level 0 count, and of the others only that of the lowest level. */
export function countedAmong(records: Tuple[], from: readonly FileEntry[]): Tuple[] {
  if (records.length === 1) return records;
  const lowest = from.reduce((level, { _FILE }) => Math.min(level, _FILE._LEVEL || Infinity), Infinity);
  return records.filter((_, i) => from[i]!._FILE._LEVEL <= lowest);
}

async function* concatenated(table: Table, files: readonly FileEntry[]): AsyncGenerator<Tuple[]> {
  for (const file of inWrittenOrder(files)) yield* table.tuplesOf(file);
}

/** Yields the tree's merged rows in the order of their keys, or an append-only table's as they were written. */
export function scanTree(
  table: Table,
  files: readonly FileEntry[],
  withDeletions: boolean = false,
): AsyncGenerator<Tuple[]> {
  const { engine, looksUp } = table;
  if (table.schema.isAppendOnly) return concatenated(table, files);
  return walkByKey(table, files, (records, from, out) => {
    const row = engine.merge(looksUp ? countedAmong(records, from) : records);
    if (withDeletions || !isRetraction(row)) out.push(row);
  });
}

/** The lowest level that Paimon's readers see. A follower leaves out the rows whose changelog is yet to be written. */
export function leastVisibleLevel({ engine, producer, schema }: Table, follows: boolean): number {
  const { options } = schema;
  const hasVectors = !schema.isAppendOnly && options.flag('deletion-vectors.enabled');
  const skipsNew =
    hasVectors && !follows ? !options.flag('deletion-vectors.merge-on-read') : engine.name === 'first-row';
  const waits = skipsNew || (follows && producer === 'lookup');
  return follows && producer === 'full-compaction' ? levelsOf(schema).top : Number(waits);
}

/** The files that a reader sees, in a set order. */
export function visibleTrees(table: Table, contents: Contents, follows: boolean): Tree[] {
  const least = leastVisibleLevel(table, follows);
  return [...contents.trees.values()]
    .map((tree) => ({ ...tree, files: tree.files.filter(({ _FILE }) => _FILE._LEVEL >= least) }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}
