/** A batch delete. */
import { MillraceError, show } from '../../../base/errors.js';
import type { Cell } from '../../../formats/parquet/cells.js';
import type { Tree } from '../contents.js';
import type { Declaration, Opened } from '../declaration.js';
import { deserializeRow } from '../format/binary-row.js';
import { comparisonOf, DELETE, withKind } from '../format/cells.js';
import { type Column, namesOf, type Schema } from '../format/schema.js';
import { scanTree } from '../read/scan.js';
import { misfit } from '../rows.js';
import { findLabel } from '../stored/checkpoint-labels.js';
import type { Table } from '../table.js';
import { compactAtEnd } from '../upkeep/background.js';
import { Append } from './append.js';
import { WriteBuffer } from './buffer.js';
import { commit, dropOf, UPKEEP } from './commit.js';

const BUFFER_BYTES = 64 * 1024 * 1024;
/** With this option, even a whole partition is deleted row by row, so that followers see the deletions. */
const FORCES_CHANGES = 'delete.force-produce-changelog';

interface Condition {
  readonly columns: readonly Column[];
  holds(cells: readonly Cell[]): boolean;
}

/** It selects by key alone, so no commit that comes in between can make it take the wrong row. */
export async function deleteRows(
  declaration: Declaration,
  where: Record<string, unknown>,
  signal: AbortSignal | undefined,
): Promise<number> {
  const opened = await declaration.openToCommit(signal);
  return deleteWhere(
    declaration,
    opened.table,
    declaration.about(() => conditionsOf(opened, where)),
  );
}

/**
 * Deletes the keys of the rows that match in the latest snapshot, also if one is written again meanwhile. `matches` is
 * given the values of the named columns.
 */
export async function deleteMatching(
  declaration: Declaration,
  names: readonly string[],
  matches: (values: Record<string, unknown>) => boolean,
): Promise<number> {
  const { table, rows } = await declaration.openToCommit(undefined, false);
  const fields = names.map((name) => rows.field(name));
  const holds = (cells: readonly Cell[]): boolean => {
    const values = fields.map(({ column: { name, place }, toValue }) => [
      name,
      cells[place] === null ? null : toValue(cells[place]!),
    ]);
    return matches(Object.fromEntries(values));
  };
  return deleteWhere(declaration, table, [{ columns: fields.map(({ column }) => column), holds }]);
}

async function deleteWhere(declaration: Declaration, table: Table, conditions: readonly Condition[]): Promise<number> {
  const { partition, options, isAppendOnly } = table.schema;
  const onPartition = conditions.filter(({ columns }) => columns.every((column) => partition.includes(column)));
  const dropsPartitions = onPartition.length === conditions.length && (isAppendOnly || !options.flag(FORCES_CHANGES));
  const isKept = (await findLabel(table)) !== undefined;
  declaration.about(() => checkDeletes(table, dropsPartitions, isKept));
  const isConcerned = (tree: Tree): boolean =>
    onPartition.every(({ holds }) => holds(deserializeRow(partition, tree.partition)));

  const buffer = new WriteBuffer(table, BUFFER_BYTES);
  let count = 0;
  for (const tree of [...(await table.latest()).trees.values()].filter(isConcerned)) {
    for await (const tuples of scanTree(table, tree.files)) {
      const doomed = tuples.filter((tuple) => conditions.every(({ holds }) => holds(tuple)));
      count += doomed.length;
      if (dropsPartitions) continue;
      for (const tuple of doomed) buffer.add(withKind(tuple, DELETE));
      await buffer.makeRoom();
    }
  }
  if (dropsPartitions) {
    // It drops whatever files the partitions have when the commit succeeds.
    await commit(table, UPKEEP, (contents) => dropOf(contents, [...contents.trees.values()].filter(isConcerned)));
  } else if (count > 0) {
    const append = new Append(table, await buffer.take());
    await commit(table, UPKEEP, (contents, failedTries) => append.onTopOf(contents, failedTries));
    await append.discardOriginals();
    await compactAtEnd(table);
  }
  return count;
}

function conditionsOf({ table: { schema }, rows }: Opened, where: Record<string, unknown>): Condition[] {
  const key = schema.isAppendOnly ? schema.partition : schema.columns.filter((column) => schema.isPrimary(column));
  const names = Object.keys(where ?? {});
  if (names.length === 0 || !names.every((name) => key.some((column) => column.name === name))) {
    if (schema.isAppendOnly) throw new MillraceError(onlyPartitions(schema));
    throw new MillraceError(
      `A delete selects by one or more of the key's columns, ${namesOf(key)}, and this one has ${show(names)}. ` +
        'Other columns can change while it runs: read the keys of those rows, and delete by them.',
    );
  }
  return names.map((name) => {
    const field = rows.field(name);
    const { column } = field;
    const cells = (Array.isArray(where[name]) ? where[name] : [where[name]]).map((value) => {
      const cell = value === null || value === undefined ? undefined : field.toCell(value);
      if (cell === undefined) throw new MillraceError(misfit(field, value));
      return cell;
    });
    const compare = comparisonOf(column.type);
    const set = new Set(cells);
    const has = (cell: Cell): boolean =>
      column.type.kind === 'bytes' ? cells.some((each) => compare(each, cell) === 0) : set.has(cell);
    return { columns: [column], holds: (row) => has(row[column.place]!) };
  });
}

function onlyPartitions({ partition }: Schema): string {
  const how = partition.length > 0 ? `Select them by ${namesOf(partition)}` : 'It has none';
  return `It is append-only, so only whole partitions can be deleted from it. ${how}.`;
}

function checkDeletes(table: Table, dropsPartitions: boolean, isKept: boolean): void {
  const { name, ignoresDeletes, clearsOnDelete } = table.engine;
  if (isKept) {
    throw new MillraceError(
      "It keeps a job's table, which would still have the rows and write them back. Delete them there, by `deleteIf` or `ttl`.",
    );
  }
  if (dropsPartitions) return;
  if (table.schema.isAppendOnly) throw new MillraceError(onlyPartitions(table.schema));
  const refusal = clearsOnDelete ? table.engine.refusalOf(DELETE) : undefined;
  if (refusal !== undefined) throw new MillraceError(refusal);
  if (!ignoresDeletes && (name === 'deduplicate' || clearsOnDelete)) return;
  const why = ignoresDeletes
    ? "has 'ignore-delete'"
    : name === 'first-row'
      ? 'is first-row'
      : `lacks '${name}.remove-record-on-delete'`;
  const condition = table.schema.options.flag(FORCES_CHANGES) ? `, and only without '${FORCES_CHANGES}'` : '';
  throw new MillraceError(`It ${why}, so only whole partitions can be deleted from it${condition}.`);
}
