/** Queries about many keys at once. A key is the text of each of its columns. */

import { type Connection, literal } from '../connection.js';
import { isRefusal } from '../errors.js';
import type { Cell } from '../types.js';
import { namesIn, readingSettings, type SourceTable, valuesOf } from './table.js';

type Key = readonly Cell[];

const MAX_FETCHED_BYTES = 4 << 20;
const MAX_FETCHED_ROWS = 512;

/** How many rows to fetch at once. Their size is known only afterwards, so the count starts low and follows it. */
export class FetchSize {
  rows = 4;

  adjust(largestBytes: number): void {
    this.rows = Math.min(2 * this.rows, MAX_FETCHED_ROWS, Math.ceil(MAX_FETCHED_BYTES / (largestBytes + 1)));
  }
}

/** About the memory that the cells take. */
export function sizeOf(cells: readonly Cell[]): number {
  return cells.reduce((sum, cell) => sum + 24 + 2 * (cell?.length ?? 0), 0);
}

function listOf(keys: readonly Key[]): string {
  return `jsonb_array_elements(${literal(JSON.stringify(keys))}::jsonb) WITH ORDINALITY AS asked (cells, place)`;
}

const askedAt = (index: number): string => `(asked.cells ->> ${index})`;

/** For each of `keys`, up to two of the rows that have it in the columns `key`. A row has the cells of `columns`. */
export async function rowsByKey(
  connection: Connection,
  table: SourceTable,
  { key, columns }: Readonly<Record<'key' | 'columns', readonly string[]>>,
  keys: readonly Key[],
): Promise<Cell[][][]> {
  const found = await connection.cells(`${readingSettings(table)}
    SELECT found.*, asked.place FROM ${listOf(keys)}, LATERAL (
      SELECT ${namesIn('own', columns)} FROM ${table.name} AS own
      WHERE (${namesIn('own', key)}) = ${valuesOf(table, key, askedAt)} LIMIT 2
    ) AS found`);
  const rows = keys.map((): Cell[][] => []);
  for (const cells of found) rows[Number(cells.pop()) - 1]!.push(cells);
  return rows;
}

/** Whether the types of the columns `names` take these cells. A query for many keys fails if they refuse any one. */
export async function isOfTypes(
  connection: Connection,
  table: SourceTable,
  names: readonly string[],
  cells: Key,
): Promise<boolean> {
  try {
    await connection.cells(
      `${readingSettings(table)} SELECT ${valuesOf(table, names, askedAt)} FROM ${listOf([cells])}`,
    );
    return true;
  } catch (error) {
    if (isRefusal(error)) return false;
    throw error;
  }
}

/** For each of `keys`, whether it comes no later than `lastKey`. Only the server knows a type's order and a collation. */
export async function areUpTo(
  connection: Connection,
  table: SourceTable,
  lastKey: readonly string[],
  keys: readonly Key[],
): Promise<boolean[]> {
  const found = await connection.cells(`${readingSettings(table)}
    SELECT ${valuesOf(table, table.key, askedAt)} <= ${valuesOf(table, table.key, (i) => literal(lastKey[i]!))}
    FROM ${listOf(keys)} ORDER BY asked.place`);
  return found.map(([isUpTo]) => isUpTo === 't');
}
