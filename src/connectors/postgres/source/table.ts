/** What the catalog says of a table that is read. */
import { MillraceError, show } from '../../../base/errors.js';
import { quoted, type Session } from '../../sql/database.js';
import { KINDS_OF_TABLES, noSuchTable } from '../catalog.js';
import { literal } from '../connection.js';
import { type BaseType, exactField, type Field, TEXT_FORM } from './values.js';

export interface SourceColumn {
  readonly name: string;
  readonly typeOid: number;
  /** As SQL, with no length, and followed by the column's collation if it has one. */
  readonly cast: string;
  readonly typeSchema: string;
  readonly isGenerated: boolean;
}

/** A table that holds rows: a partition, or the table itself. */
export interface Leaf {
  readonly oid: number;
  readonly name: string;
  readonly isLogged: boolean;
  /** The columns that the log has of a deleted row. Null stands for all. */
  readonly identity: readonly string[] | null;
}

export interface SourceTable {
  readonly oid: number;
  /** Quoted where it needs to be, and qualified by the schema. */
  readonly name: string;
  readonly isTable: boolean;
  readonly columns: readonly SourceColumn[];
  /** The columns of its replica identity, its primary key or another index that tells all rows apart. It may be empty. */
  readonly key: readonly string[];
  readonly leaves: readonly Leaf[];
}

const INDEXED = `ARRAY(
  SELECT attname FROM generate_series(0, indnkeyatts - 1) AS i
  JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[i] ORDER BY i
)`;

/** An index of a table that others inherit from does not cover their rows. */
const KEY = `
  SELECT ${INDEXED} FROM pg_index
  WHERE indrelid = c.oid AND indisunique AND indimmediate AND indisvalid AND indpred IS NULL AND indexprs IS NULL
    AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attname = ANY (${INDEXED}) AND NOT attnotnull)
    AND (c.relkind = 'p' OR NOT EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid))
  ORDER BY indisreplident DESC, indisprimary DESC, indexrelid LIMIT 1`;

const COLUMNS = `
  SELECT json_build_object(
    'name', attname, 'typeOid', atttypid::int8, 'isGenerated', attgenerated <> '',
    'typeSchema', typnamespace::regnamespace,
    'cast', format_type(atttypid, -1) || coalesce(' COLLATE ' || nullif(attcollation, 0)::regcollation, '')
  ) FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
  WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum`;

/** `pg_partition_tree` would wait for a lock on each partition. */
const LEAVES = `
  WITH RECURSIVE tree (id) AS (SELECT c.oid UNION SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = id)
  SELECT json_build_object(
    'oid', l.oid::int8, 'name', format('%s.%I', l.relnamespace::regnamespace, l.relname),
    'isLogged', l.relkind = 'r' AND l.relpersistence = 'p',
    'identity', CASE WHEN l.relreplident <> 'f' THEN coalesce((
      SELECT ${INDEXED} FROM pg_index WHERE indrelid = l.oid AND indimmediate
        AND (l.relreplident = 'd' AND indisprimary OR l.relreplident = 'i' AND indisreplident)
    ), '{}') END
  ) FROM tree JOIN pg_class l ON l.oid = id WHERE l.relkind <> 'p' ORDER BY l.oid`;

const TABLE = `
  SELECT json_build_object(
    'oid', c.oid::int8, 'name', format('%s.%I', relnamespace::regnamespace, relname), 'isTable', relkind IN ('r', 'p'),
    'columns', ARRAY(${COLUMNS}), 'key', coalesce((${KEY}), '{}'), 'leaves', ARRAY(${LEAVES})
  ) AS found FROM pg_class c WHERE c.oid = to_regclass($1) AND relkind::text = ANY ($2::text[])`;

/** Of the arrays, only those whose items are separated by commas and stand in braces are taken apart. */
const BASE_TYPES = `
  WITH RECURSIVE layers (asked, type, is_array, depth) AS (
    SELECT asked, asked, false, 0 FROM unnest($1::oid[]) AS asked
    UNION ALL
    SELECT asked, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END, is_array OR typtype <> 'd', depth + 1
    FROM layers JOIN pg_type t ON t.oid = type
    WHERE typtype = 'd' OR NOT is_array AND typoutput = 'array_out'::regproc AND typdelim = ','
  )
  SELECT DISTINCT ON (asked) asked, to_json(is_array) AS "isArray",
         CASE typnamespace WHEN 'pg_catalog'::regnamespace THEN typname ELSE '' END AS scalar
  FROM layers JOIN pg_type t ON t.oid = type ORDER BY asked, depth DESC`;

export async function describeSource(session: Session, table: string): Promise<SourceTable> {
  const [row] = await session.query<{ found: SourceTable }>(TABLE, [table, KINDS_OF_TABLES.read]);
  if (row === undefined) throw noSuchTable(table);
  return row.found;
}

export function columnOf(table: SourceTable, name: string): SourceColumn {
  const column = table.columns.find((each) => each.name === name);
  if (column !== undefined) return column;
  const names = table.columns.map((each) => each.name).join(', ');
  throw new MillraceError(`The table ${table.name} has no column ${show(name)}. Its columns are: ${names}.`);
}

/** The fields of these columns, for a job that has declared none. A type that has since been dropped stays text. */
export async function exactFields(
  session: Session,
  columns: readonly Pick<SourceColumn, 'name' | 'typeOid'>[],
): Promise<Field[]> {
  const oids = `{${columns.map(({ typeOid }) => typeOid)}}`;
  const types = await session.query<BaseType & { asked: string }>(BASE_TYPES, [oids]);
  return columns.map(({ name, typeOid }) =>
    exactField(name, types.find(({ asked }) => Number(asked) === typeOid) ?? { scalar: '', isArray: false }),
  );
}

/** The declared fields, which the table must have, or else all of its columns. */
export async function fieldsOf(
  session: Session,
  table: SourceTable,
  declared: readonly Field[] | undefined,
): Promise<readonly Field[]> {
  for (const { name } of declared ?? []) columnOf(table, name);
  return declared ?? exactFields(session, table.columns);
}

/**
 * Statements to go before a query of the table, in its transaction. The schemas of the columns' types join the search
 * path: otherwise `=` and `>` could be the operators of another type, and disagree with the table's index.
 */
export function readingSettings({ columns }: SourceTable): string {
  const schemas = new Set(columns.flatMap(({ typeSchema }) => (typeSchema === 'pg_catalog' ? [] : [typeSchema])));
  const path = `concat_ws(',', nullif(current_setting('search_path'), ''), ${literal([...schemas].join())})`;
  const settings = Object.entries(TEXT_FORM).map(([name, value]) => `set_config('${name}', '${value}', true)`);
  return `SELECT ${[...settings, ...(schemas.size > 0 ? [`set_config('search_path', ${path}, true)`] : [])]};`;
}

/** SQL for the values of these columns, which compare as the table's do. `textAt` gives SQL for the text of each. */
export function valuesOf(table: SourceTable, names: readonly string[], textAt: (index: number) => string): string {
  return `(${names.map((name, i) => `${textAt(i)}::${columnOf(table, name).cast}`)})`;
}

export function namesIn(alias: string, names: readonly string[]): string {
  return names.map((name) => `${alias}.${quoted(name)}`).join();
}
