/**
 * Asks the server about the rules that depend on a row alone, before a checkpoint holds it. It only selects: an insert
 * that was rolled back would still fire triggers, use up sequences and leave dead rows.
 */
import { type Database, quoted, type Rule, type Session, type Table, type Violation } from '../sql/database.js';
import { byShape } from '../sql/statements.js';
import { ABSENT, type Row } from '../sql/stored/packed.js';
import { isDelete, type Slice } from '../sql/stored/prepared.js';

export async function vet(
  database: Database,
  session: Session,
  table: Table,
  slice: Slice,
): Promise<Violation | undefined> {
  for (const rows of byShape(slice.rows.filter((row) => !isDelete(slice, row)))) {
    const present = slice.columns.filter((_, i) => rows[0]![i] !== ABSENT);
    const rules = table.rules.filter(({ columns }) => columns.every((name) => present.includes(name)));
    if (rules.length === 0) continue;
    const sql = queryFor(database, table, slice, rules);
    const reasonAgainst = (some: readonly Row[]): Promise<string | undefined> =>
      session.query<{ broken: number | null }>(sql, [JSON.stringify(some)]).then(
        ([found]) =>
          found!.broken === null ? undefined : `it breaks the constraint ${rules[found!.broken - 1]!.name}`,
        (error: Error) => (database.isRefusal(error) ? error.message : Promise.reject(error)),
      );
    const violation = await firstViolation(rows, reasonAgainst);
    if (violation !== undefined) return violation;
  }
  return undefined;
}

function queryFor(database: Database, table: Table, slice: Slice, rules: readonly Rule[]): string {
  const needed = table.columns.filter(({ name }) => rules.some(({ columns }) => columns.includes(name)));
  const values = needed.map(
    ({ name, type, cast }) => `${cast(database.cellAt(slice.columns.indexOf(name)))}::${type} AS ${quoted(name)}`,
  );
  return `SELECT array_position(ARRAY[${rules.map(({ holds }) => holds)}], false) AS broken
          FROM (SELECT ${values} FROM ${database.rowSource}) AS target`;
}

async function firstViolation(
  rows: readonly Row[],
  reasonAgainst: (rows: readonly Row[]) => Promise<string | undefined>,
): Promise<Violation | undefined> {
  const reason = await reasonAgainst(rows);
  if (reason === undefined) return undefined;
  if (rows.length === 1) return { row: rows[0]!, reason };
  const half = rows.length >> 1;
  return (await firstViolation(rows.slice(0, half), reasonAgainst)) ?? firstViolation(rows.slice(half), reasonAgainst);
}
