import { isStamp, type KeyColumn, quoted, type Session, type SqlColumn, type Table } from '../sql/database.js';
import { decimal } from '../sql/decimal.js';
import { BOOLEAN, bytes, float, integer, json, type Kind, list, oneOf, text, UUID } from '../sql/kinds.js';
import { partsOf } from '../sql/options.js';
import { DATE, hasMoreDigitsThan, TIMESTAMP } from '../sql/times.js';
import { nested } from './nested.js';

interface FoundColumn extends Omit<SqlColumn, 'kind' | 'cast' | 'isStamped'> {
  readonly column_default: string | null;
  readonly database_name: string;
  readonly schema_name: string;
  readonly table_name: string;
  /** Whether any column of the table has a collation. The catalog does not say which. */
  readonly hasCollation: boolean;
}

/** DuckDB ignores the case of names, even in quotes. */
const OF_TABLE =
  'database_name = current_database() AND lower(schema_name) = lower($1) AND lower(table_name) = lower($2)';

const COLUMNS = `
  SELECT database_name, schema_name, table_name, column_name AS name, data_type AS type, is_nullable AS isNullable,
         column_default, column_default IS NOT NULL AS hasDefault, is_generated AS isGenerated, hasCollation
  FROM duckdb_columns() JOIN (SELECT table_oid, sql LIKE '% COLLATE %' AS hasCollation FROM duckdb_tables()) USING (table_oid)
  WHERE ${OF_TABLE}
  ORDER BY column_index`;

const INDEXES = `
  SELECT constraint_column_names AS names, false AS isSql FROM duckdb_constraints()
  WHERE ${OF_TABLE} AND constraint_type IN ('PRIMARY KEY', 'UNIQUE')
  UNION ALL SELECT expressions::VARCHAR[], true FROM duckdb_indexes() WHERE ${OF_TABLE} AND is_unique`;

export async function find(session: Session, table: string): Promise<Table | undefined> {
  const [schemaName = 'main', tableName] = partsOf(table);
  const found = await session.query<FoundColumn>(COLUMNS, [schemaName, tableName]);
  const [first] = found;
  if (first === undefined) return undefined;
  const indexes = await session.query<{ names: string[]; isSql: boolean }>(INDEXES, [schemaName, tableName]);
  // The database is named after its file, and a schema of the same name would be ambiguous.
  const schema = `${quoted(first.database_name)}.${quoted(first.schema_name)}`;
  const columnIn = (sql: string): string => found.find(({ name }) => quoted(name) === sql)?.name ?? sql;
  const columns = found.map((column) => ({
    ...column,
    isStamped: isStamp(column.column_default),
    kind: kindOf(column.type),
    cast: (cell: string) => `CAST(${sourceOf(column.type, cell)} AS ${column.type})`,
  }));
  // An index on an expression has a part that is no column, and no upsert can use it.
  const uniqueIndexes = indexes
    .map(({ names, isSql }) => (isSql ? names.map(columnIn) : names))
    .map((names) => names.map((name) => columns.find((column) => column.name === name)))
    .filter((index) => index.every((column) => column !== undefined))
    .map((index) => index.map(keyColumnOf));
  const name = `${schema}.${quoted(first.table_name)}`;
  return { schema, name, columns, uniqueIndexes, mayIgnoreDeletes: false, rules: [] };
}

const TIMESTAMP_DIGITS = new Map([
  ['TIMESTAMP_S', 0],
  ['TIMESTAMP_MS', 3],
  ['TIMESTAMP_NS', 9],
]);

function keyColumnOf(column: SqlColumn & FoundColumn): KeyColumn {
  const equals = (own: string, value: string): string => `${own} = ${value}`;
  return { name: column.name, stored: column.cast, equals, isAmbiguous: ambiguityOf(column) };
}

function ambiguityOf({ type, kind, hasCollation }: SqlColumn & FoundColumn): KeyColumn['isAmbiguous'] {
  if (kind === TIMESTAMP) return hasMoreDigitsThan(TIMESTAMP_DIGITS.get(type) ?? 6);
  const isSpelledOneWay = type === 'VARCHAR' ? !hasCollation : kind !== TEXT && !NESTED.test(type);
  return isSpelledOneWay ? undefined : () => true;
}

/** A list of a type without parts. Its items are checked and spelled as cells are. */
const FLAT_LIST = /^(?!STRUCT\(|MAP\()(.*[^\]])\[\d*\]$/s;
const NESTED = /^(STRUCT|MAP)\(|\]$/;
const JSON_KIND = json({ allowsNul: true });
const TEXT = text({ allowsNul: true });

/** JSON spells bytes as a list of numbers, and DuckDB would store the text of that list. */
const JSON_FOR_BLOBS: Kind = {
  takes: `${JSON_KIND.takes}, and no Uint8Array. Give bytes a BLOB column of their own`,
  spell(value) {
    // This comes first, since it refuses a value that holds itself.
    const spelled = JSON_KIND.spell(value);
    return spelled === undefined || hasBytes(value) ? undefined : spelled;
  },
};

function hasBytes(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (value instanceof Uint8Array) return true;
  if ('toJSON' in value) return false;
  return (value instanceof Map || value instanceof Set ? [...value.values()] : Object.values(value)).some(hasBytes);
}

const KINDS = new Map<string, Kind>([
  ['BOOLEAN', BOOLEAN],
  ...['TINYINT', 'SMALLINT', 'INTEGER', 'BIGINT', 'HUGEINT'].flatMap((type, i): [string, Kind][] => [
    [type, integer(8 << i)],
    [`U${type}`, integer(8 << i, false)],
  ]),
  ['FLOAT', float(32)],
  ['DOUBLE', float(64)],
  ['UUID', UUID],
  ['DATE', DATE],
  ['JSON', JSON_KIND],
  ['BLOB', bytes((hex) => hex.replace(/../g, '\\x$&'))],
]);

/** A type that is not known here takes its own text form. */
function kindOf(type: string): Kind {
  const item = FLAT_LIST.exec(type)?.[1];
  if (item !== undefined) return list(kindOf(item), JSON.stringify);
  if (NESTED.test(type)) return nested(type, /\bBLOB\b/.test(type) ? JSON_FOR_BLOBS : JSON_KIND, kindOf);
  if (type.startsWith('TIMESTAMP')) return TIMESTAMP;
  if (type.startsWith('ENUM(')) {
    return oneOf([...type.matchAll(/'((?:[^']|'')*)'/g)].map((match) => match[1]!.replaceAll("''", "'")));
  }
  const digits = /^DECIMAL\((\d+), ?(\d+)\)$/.exec(type);
  return digits === null ? (KINDS.get(type) ?? TEXT) : decimal(Number(digits[1]), Number(digits[2]));
}

function sourceOf(type: string, cell: string): string {
  if (FLAT_LIST.test(type)) return `from_json(${cell}, '["VARCHAR"]')`;
  return NESTED.test(type) ? `${cell}::JSON` : cell;
}
