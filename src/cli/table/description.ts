/** A table and its rows, for a person. */

import { showTime } from '../../base/duration.js';
import { byteSize, counted } from '../../base/figures.js';
import { usualTypeOf } from '../../connectors/paimon/columns.js';
import { type Contents, sizeOf } from '../../connectors/paimon/contents.js';
import type { Tuple } from '../../connectors/paimon/format/cells.js';
import type { Column } from '../../connectors/paimon/format/schema.js';
import { jsonOf } from '../../connectors/paimon/format/spelling.js';
import { wasKept } from '../../connectors/paimon/stored/checkpoint-labels.js';
import type { Table } from '../../connectors/paimon/table.js';
import type { Cell } from '../../formats/parquet/cells.js';
import { type ColumnType, isNested } from '../../formats/parquet/nesting.js';
import { inColumns } from '../columns.js';
import { printable } from '../print.js';
import { typeText } from './type-text.js';

const CELL_CHARACTERS = 40;

/** The columns and the key are spelled as `import` takes them. */
export async function describeTable(table: Table, contents: Contents): Promise<string> {
  const { schema, snapshots } = table;
  const { primaryKeys, partitionKeys, options } = schema.file;
  const { snapshot, files } = contents;
  const trees = [...contents.trees.values()];
  const partitions = new Set(trees.map(({ partition }) => partition.toString('hex'))).size;
  const largestBytes = trees.reduce((most, tree) => Math.max(most, sizeOf(tree.files)), 0);
  const latest = await snapshots.latestId();
  const isPartitioned = partitionKeys.length > 0;
  const fixed = `${schema.buckets}${isPartitioned ? ' in each partition' : ''}`;
  const buckets = schema.isDynamic ? `dynamic, ${trees.length} in all` : fixed;
  const facts = {
    Table: table.location,
    Columns: schema.columns.map((column) => `${column.name}:${typeText(usualTypeOf(column))}`).join(', '),
    Key: primaryKeys.join(', ') || 'none',
    Partitions: isPartitioned ? `${partitions}, by ${partitionKeys.join(', ')}` : 'none',
    Buckets: schema.isUnbucketed ? 'none' : `${buckets}, the largest of ${byteSize(largestBytes)}`,
    Engine: schema.isAppendOnly ? 'append-only' : table.engine.name,
    Options: Object.entries(options ?? {})
      .map((option) => option.join('='))
      .join(', '),
    Snapshots: latest === 0 ? 'none' : `${await snapshots.earliestId()} to ${latest}`,
    Shown: snapshot ? `snapshot ${snapshot.id}, of ${showTime(snapshot.timeMillis)}` : 'the empty table',
    Files: `${counted(files.length, 'file')}, ${byteSize(sizeOf(files))}`,
    Kept: (await wasKept(table)) ? "a job's table is kept in it" : "no job's table is kept in it",
  };
  return Object.entries(facts)
    .map(([name, text]) => `${name.padEnd(12)}${oneLine(text)}\n`)
    .join('');
}

/** A grid under the columns' names, after an empty line. */
export function describeRows(columns: readonly Column[], tuples: readonly Tuple[]): string {
  const rows = [
    columns.map(({ name }) => oneLine(name)),
    ...tuples.map((tuple) => columns.map(({ type, place }) => cellText(type, tuple[place]!))),
  ];
  return `\n${inColumns(rows, '', Infinity)}`;
}

function cellText(type: ColumnType, cell: Cell): string {
  const json = jsonOf(type, cell);
  // Quotes stay only where the text would be mistaken without them.
  const text = oneLine(/^"(?:null|\s.*|.*\s|.*\\.*|)"$/s.test(json) ? json : json.replace(/^"|"$/g, ''));
  const isLong = text.length > CELL_CHARACTERS && (type.kind === 'string' || type.kind === 'bytes' || isNested(type));
  return isLong ? `${text.slice(0, CELL_CHARACTERS - 1).toWellFormed()}…` : text;
}

function oneLine(text: string): string {
  return printable(text).replaceAll('\n', '\\n').replaceAll('\t', '\\t');
}
