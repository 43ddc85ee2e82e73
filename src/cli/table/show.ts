/** `millrace table show`. */

import type { Tuple } from '../../connectors/paimon/format/cells.js';
import { jsonOf } from '../../connectors/paimon/format/spelling.js';
import { chooseSnapshot, TableReader } from '../../connectors/paimon/read/reader.js';
import type { Table } from '../../connectors/paimon/table.js';
import type { ReadOptions } from '../../connectors/paimon/types.js';
import { writeOut } from '../output.js';
import { printable } from '../print.js';
import { describeRows, describeTable } from './description.js';
import type { TableFlags } from './open.js';
import { openTable } from './open.js';
import { warnOfOversized } from './oversized.js';

interface ShowFlags extends TableFlags, ReadOptions {
  readonly limit?: number;
}

const FIRST_ROWS = 10;
/** A grid is measured before it is printed, so a longer list is printed as several. */
const GRID_ROWS = 10_000;

export async function showTable(dir: string, flags: ShowFlags): Promise<void> {
  const table = await openTable(dir, flags);
  const contents = await table.contentsAt(await chooseSnapshot(table, flags));
  warnOfOversized(table, contents);
  if (flags.json) return printJson(table, firstRows(table, contents.id, flags.limit ?? Infinity));

  await writeOut(await describeTable(table, contents));
  const limit = flags.limit ?? FIRST_ROWS;
  if (limit === 0) return;
  let grid: Tuple[] = [];
  let count = 0;
  for await (const tuples of firstRows(table, contents.id, limit + 1)) {
    for (const tuple of tuples) {
      if (++count > limit) break;
      if (grid.length === GRID_ROWS) {
        await writeOut(describeRows(table.schema.columns, grid));
        grid = [];
      }
      grid.push(tuple);
    }
  }
  await writeOut(count === 0 ? '\nNo rows.\n' : describeRows(table.schema.columns, grid));
  if (count > limit) process.stderr.write('There are more rows. Raise --limit, or print all with --json.\n');
}

async function* firstRows(table: Table, snapshot: number, limit: number): AsyncGenerator<readonly Tuple[]> {
  let left = limit;
  if (left === 0) return;
  for await (const { tuples } of new TableReader(table, {}).read(snapshot, () => true)) {
    yield tuples.length > left ? tuples.slice(0, left) : tuples;
    left -= tuples.length;
    if (left <= 0) return;
  }
}

async function printJson({ schema }: Table, batches: AsyncIterable<readonly Tuple[]>): Promise<void> {
  const { columns } = schema;
  const openings = columns.map(({ name }, i) => `${i === 0 ? '{' : ','}${JSON.stringify(name)}:`);
  for await (const tuples of batches) {
    let text = '';
    for (const tuple of tuples) {
      for (const { type, place } of columns) text += openings[place]! + jsonOf(type, tuple[place]!);
      text += '}\n';
    }
    // The escapes mean the same, but a file or a pipe gets the usual spelling.
    await writeOut(process.stdout.isTTY ? printable(text) : text);
  }
}
