/** Which rows have the same key. Their text mostly tells, and the database is asked where it does not. */
import { MillraceError, show } from '../../base/errors.js';
import { type Database, type KeyColumn, quoted, type Session, type Table } from './database.js';
import type { Row } from './stored/packed.js';
import type { Slice } from './stored/prepared.js';

/** Gives the same value for two rows just if they have the same key. */
export type KeyIdentity = (row: Row) => unknown;

/** Finds the unique index on `key`, and gives its columns in that order. `tableName` is for the message. */
export function keyColumnsOf(table: Table, key: readonly string[], tableName: string = table.name): KeyColumn[] {
  if (key.length === 0) return [];
  const index = table.uniqueIndexes.find(
    (columns) => columns.length === key.length && key.every((name) => columns.some((each) => each.name === name)),
  );
  if (index !== undefined) return key.map((name) => index.find((each) => each.name === name)!);
  throw new MillraceError(
    `The table ${tableName} has no primary key or unique index on just ${show(key)}, which an upsert needs. ` +
      'Create one that is neither partial nor deferrable, or change `key`.',
  );
}

export async function keyIdentityOf(
  database: Database,
  session: Session,
  table: Table,
  { key, rows }: Slice,
): Promise<KeyIdentity> {
  const columns = keyColumnsOf(table, key);
  const textOf: KeyIdentity = (row) => (key.length === 1 ? row[0] : JSON.stringify(row.slice(0, key.length)));
  const isInDoubt = columns.some(
    ({ isAmbiguous }, i) => isAmbiguous && rows.some((row) => isAmbiguous(row[i] as string)),
  );
  if (!isInDoubt) return textOf;
  const spellings = [...new Map(rows.map((row) => [textOf(row), row])).values()];
  const numbered = spellings.map((row, i) => [...row.slice(0, key.length), String(i)]);
  const repeats = await session.query<{ place: number; earliest: number }>(repeatsQuery(database, table, columns), [
    JSON.stringify(numbered),
  ]);
  const earliestOf = new Map(
    repeats.map((each) => [textOf(spellings[each.place]!), textOf(spellings[each.earliest]!)]),
  );
  return (row) => {
    const text = textOf(row);
    return earliestOf.get(text) ?? text;
  };
}

/** Finds each key that equals an earlier one. The branch without rows gives the keys their columns' collations. */
function repeatsQuery(database: Database, table: Table, columns: readonly KeyColumn[]): string {
  const names = columns.map((_, i) => `key${i}`);
  return `
    SELECT place, earliest FROM (
      SELECT place, min(place) OVER (PARTITION BY ${names}) AS earliest FROM (
        SELECT ${columns.map(({ name }, i) => `target.${quoted(name)} AS ${names[i]}`)}, 0 AS place
        FROM ${table.name} AS target WHERE false
        UNION ALL
        SELECT ${columns.map(({ stored }, i) => stored(database.cellAt(i)))}, ${database.cellAt(columns.length)}::integer
        FROM ${database.rowSource}
      ) AS spellings
    ) AS grouped WHERE place <> earliest`;
}
