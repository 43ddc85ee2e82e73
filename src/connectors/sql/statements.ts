import { MillraceError, show } from '../../base/errors.js';
import { PARTIAL } from '../../formats/cells/row-fields.js';
import { groupBy } from '../lists.js';
import { type Database, quoted, type Table } from './database.js';
import { type KeyIdentity, keyColumnsOf } from './keys.js';
import { ABSENT, type Row } from './stored/packed.js';
import { isDelete, type Slice } from './stored/prepared.js';

export interface Statement {
  readonly sql: string;
  /** These are sent as JSON in the statement's one parameter. */
  readonly rows: readonly Row[];
  /** Set for a query that must find nothing. It says what is wrong otherwise. */
  readonly problemIfFound?: string;
}

/** A delete, and an insert for each set of columns that rows have: only a column left out takes its default. */
export function* statementsFor(
  database: Database,
  table: Table,
  slice: Slice,
  identityOf: KeyIdentity,
  isCopy: boolean,
): Generator<Statement> {
  const resets = resetsOf(table, slice, isCopy);
  const { deletes, writes } = fold(slice, identityOf, resets);
  const key = slice.key.map(quoted);
  const valueAt = (index: number): string => {
    const name = slice.columns[index]!;
    const column = table.columns.find((each) => each.name === name);
    if (column !== undefined) return column.cast(database.cellAt(index));
    throw new MillraceError(
      `The checkpoint has rows for the column ${show(name)}, which the table ${table.name} no longer has. ` +
        'Add it again until the job has committed them.',
    );
  };

  if (deletes.length > 0) yield* deletion(database, table, { ...slice, rows: deletes });
  for (const rows of byShape(writes)) {
    const present = rows[0]!.flatMap((cell, i) => (cell === ABSENT ? [] : [i]));
    const names = present.map((i) => quoted(slice.columns[i]!));
    const insert = `INSERT INTO ${table.name} AS target (${names}) SELECT ${present.map(valueAt)} FROM ${database.rowSource}`;
    const updated = slice.columns.filter((_, i) => i >= key.length && (rows[0]![i] !== ABSENT || resets[i]));
    const updates = updated.map(quoted).map((name) => `${name} = excluded.${name}`);
    const action = updates.length === 0 ? 'NOTHING' : `UPDATE SET ${updates}`;
    yield { sql: key.length === 0 ? insert : `${insert} ON CONFLICT (${key}) DO ${action}`, rows };
  }
}

/** For each cell, whether an upsert that lacks it puts the column back to its default. Otherwise the old value stays. */
function resetsOf(table: Table, { columns }: Slice, isCopy: boolean): boolean[] {
  return columns.map((name) => {
    const column = table.columns.find((each) => each.name === name);
    return (isCopy || name === PARTIAL) && column !== undefined && !column.isGenerated && !column.isStamped;
  });
}

/**
 * One statement cannot change a key twice. This leaves each key at most a delete and then a write, which do what its
 * rows would have done one by one. So where checkpoints fall changes no result.
 */
function fold(
  slice: Slice,
  identityOf: KeyIdentity,
  resets: readonly boolean[],
): Record<'deletes' | 'writes', readonly Row[]> {
  const { key, rows } = slice;
  if (key.length === 0) return { deletes: [], writes: rows };
  const deletes = new Map<unknown, Row>();
  const writes = new Map<unknown, Row>();
  const stays = (row: Row, i: number): boolean => i < key.length || (row[i] === ABSENT && !resets[i]);
  for (const row of rows) {
    const id = identityOf(row);
    if (isDelete(slice, row)) {
      deletes.set(id, row);
      writes.delete(id);
    } else {
      const earlier = writes.get(id);
      // An upsert leaves the key of an existing row as it is spelled.
      writes.set(id, earlier?.map((cell, i) => (stays(row, i) ? cell : row[i]!)) ?? row);
    }
  }
  return { deletes: [...deletes.values()], writes: [...writes.values()] };
}

function* deletion(database: Database, table: Table, { key, rows }: Slice): Generator<Statement> {
  const columns = keyColumnsOf(table, key);
  const values = columns.map(({ name, stored }, i) => `${stored(database.cellAt(i))} AS ${quoted(name)}`);
  const matches = columns.map(({ name, equals }) => equals(`target.${quoted(name)}`, `gone.${quoted(name)}`));
  const gone = `(SELECT ${values} FROM ${database.rowSource}) AS gone WHERE ${matches.join(' AND ')}`;
  yield { sql: `DELETE FROM ${table.name} AS target USING ${gone}`, rows };
  if (!table.mayIgnoreDeletes) return;
  yield {
    sql: `SELECT 1 FROM ${table.name} AS target, ${gone} LIMIT 1`,
    rows,
    problemIfFound:
      `Row security keeps the sink from deleting a row of ${table.name}. Give its user a policy FOR DELETE that ` +
      'covers its rows, and start the job again.',
  };
}

/** Groups the rows that have the same columns. */
export function byShape(rows: readonly Row[]): Iterable<Row[]> {
  return groupBy(rows, (row) => {
    let shape = '';
    for (let i = 0; i < row.length; i++) if (row[i] === ABSENT) shape += `${i},`;
    return shape;
  }).values();
}
