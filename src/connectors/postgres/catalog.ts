import { MillraceError } from '../../base/errors.js';
import { isStamp, type KeyColumn, quoted, type Session, type SqlColumn, type Table } from '../sql/database.js';
import { ANY_DECIMAL, decimal } from '../sql/decimal.js';
import { BOOLEAN, bytes, float, integer, json, type Kind, list, oneOf, text, UUID } from '../sql/kinds.js';
import { DATE, hasMoreDigitsThan, TIMESTAMP } from '../sql/times.js';

interface Found {
  readonly schema: string;
  readonly name: string;
  readonly indexes: Indexed[][] | null;
  readonly mayIgnoreDeletes: boolean;
  readonly takesBulk: boolean;
  readonly mayLock: boolean;
  readonly columns: FoundColumn[] | null;
  readonly checks: { name: string; columns: string[]; condition: string }[] | null;
}

interface FoundColumn extends Omit<SqlColumn, 'kind' | 'cast' | 'isStamped'> {
  readonly isIdentity: boolean;
  /** As SQL. */
  readonly default: string | null;
  /** Beneath any domains and with no length, because a cast cuts short what an insert would refuse. */
  readonly base: string;
  readonly isArray: boolean;
  readonly hasDomain: boolean;
  /** These three are of the base type or, for an array, of its items. */
  readonly scalar: string;
  readonly declared: string;
  readonly labels: string[] | null;
}

/** A column of an index. */
interface Indexed {
  readonly name: string;
  /** The index's own operator, as SQL. A bare `=` is another one if the type's schema is not on the search path. */
  readonly operator: string | null;
  /** As SQL, and only if it takes some different texts for equal. */
  readonly collation: string | null;
}

const COLUMNS = `
  WITH RECURSIVE layers AS (
    SELECT attnum, atttypid AS type, atttypmod AS modifier, attnotnull AS is_needed, atthasdef AS has_default,
           NULL::oid AS array_type, false AS has_domain
    FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT attnum, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END, greatest(modifier, typtypmod),
           is_needed OR typnotnull AND array_type IS NULL,
           has_default OR typdefaultbin IS NOT NULL AND array_type IS NULL,
           CASE typtype WHEN 'd' THEN array_type ELSE t.oid END, has_domain OR typtype = 'd'
    FROM layers JOIN pg_type t ON t.oid = type WHERE typtype = 'd' OR typcategory = 'A' AND array_type IS NULL
  )
  SELECT json_agg(json_build_object(
    'name', attname, 'type', format_type(atttypid, atttypmod), 'isNullable', NOT is_needed,
    'hasDefault', has_default OR attidentity <> '', 'isGenerated', attgenerated <> '' OR attidentity = 'a',
    'isIdentity', attidentity <> '',
    'default', (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = c.oid AND adnum = a.attnum),
    'base', format_type(coalesce(array_type, type), -1), 'isArray', array_type IS NOT NULL,
    'scalar', CASE typnamespace WHEN 'pg_catalog'::regnamespace THEN typname ELSE '' END,
    'declared', format_type(type, modifier), 'hasDomain', has_domain,
    'labels', (SELECT json_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = type)
  ) ORDER BY a.attnum)
  FROM layers JOIN pg_type t ON t.oid = type JOIN pg_attribute a ON attrelid = c.oid AND a.attnum = layers.attnum
  WHERE typtype <> 'd' AND (typcategory <> 'A' OR array_type IS NOT NULL)`;

/** The third strategy of a B-tree's operator class is equality. Of two indexes, the one that joins more keys decides. */
const INDEXES = `
  SELECT json_agg(columns ORDER BY collations DESC)
  FROM pg_index, LATERAL (
    SELECT count(l.oid) AS collations, json_agg(json_build_object(
      'name', attname,
      'collation', l.collnamespace::regnamespace || '.' || quote_ident(l.collname),
      'operator', (
        SELECT format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname)
        FROM pg_opclass k JOIN pg_amop ON amopfamily = opcfamily JOIN pg_operator o ON o.oid = amopopr
        WHERE k.oid = indclass[i] AND amoplefttype = opcintype AND amoprighttype = opcintype AND amopstrategy = 3
      )
    )) AS columns
    FROM generate_series(0, indnkeyatts - 1) AS i JOIN pg_attribute ON attrelid = c.oid AND attnum = indkey[i]
    LEFT JOIN pg_collation l ON l.oid = indcollation[i] AND NOT collisdeterministic
  ) AS keyed
  WHERE indrelid = c.oid AND indisunique AND indimmediate AND indisvalid AND indpred IS NULL AND indexprs IS NULL`;

/** A rule or a trigger before a delete may keep the row on purpose, to mark it as deleted. */
const MAY_IGNORE_DELETES = `
  row_security_active(c.oid) AND NOT relhasrules
  AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgtype & 10 = 10)`;

/** A trigger or a rule may mend a row before it is checked, and a column's own collation may change the outcome. */
const CHECKS = `
  SELECT json_agg(json_build_object('name', conname, 'columns', names, 'condition', pg_get_expr(conbin, conrelid)))
  FROM pg_constraint, LATERAL (
    SELECT array_agg(attname) AS names FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
    WHERE attrelid = c.oid AND attnum = ANY (conkey) AND attnum > 0 AND attcollation = typcollation
  ) AS used
  WHERE conrelid = c.oid AND contype = 'c' AND cardinality(names) = cardinality(conkey)
    AND relkind = 'r' AND NOT relhasrules AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgtype & 2 > 0)`;

/** `COPY` passes over rules, and is refused by views and under row security. */
const TAKES_BULK = `relkind IN ('r', 'p') AND NOT relhasrules AND NOT relrowsecurity`;

const TABLE = `
  SELECT nspname AS schema, relname AS name, (${COLUMNS}) AS columns, (${INDEXES}) AS indexes, (${CHECKS}) AS checks,
         to_json(${MAY_IGNORE_DELETES}) AS "mayIgnoreDeletes", to_json(${TAKES_BULK}) AS "takesBulk",
         to_json(has_table_privilege(c.oid, 'INSERT')) AS "mayLock"
  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
  WHERE c.oid = to_regclass($1) AND relkind::text = ANY ($2::text[])`;

/** Tables, partitioned tables, views and foreign tables. Materialized views can only be read. */
export const KINDS_OF_TABLES = { write: '{r,p,v,f}', read: '{r,p,v,f,m}' } as const;

export function noSuchTable(table: string): MillraceError {
  return new MillraceError(
    `The database has no table ${table}. Create it, or mend \`table\`: name its schema if that is not on the ` +
      'search path, and put a name with capitals in double quotes.',
  );
}

export async function describe(session: Session, table: string, use: 'read' | 'write' = 'write'): Promise<Table> {
  const [found] = await session.query<Found>(TABLE, [table, KINDS_OF_TABLES[use]]);
  if (found === undefined) throw noSuchTable(table);
  const schema = quoted(found.schema);
  const columns = (found.columns ?? []).map((column) => ({
    ...column,
    isStamped: column.isIdentity || isStamp(column.default),
    kind: column.isArray ? list(kindOf(column) ?? OTHER, arrayText) : (kindOf(column) ?? OTHER),
    cast: (cell: string) => `${cell}::${column.base}`,
  }));
  const rules = [
    ...columns
      .filter((column) => column.hasDomain || kindOf(column) === undefined)
      .map(({ name, type }) => ({ name: type, columns: [name], holds: `count(${quoted(name)}) >= 0` })),
    ...(found.checks ?? []).map(({ name, columns, condition }) => ({ name, columns, holds: `bool_and(${condition})` })),
  ];
  const uniqueIndexes = (found.indexes ?? []).map((index) =>
    index.map((indexed) => keyColumnOf(columns.find(({ name }) => name === indexed.name)!, indexed)),
  );
  const { mayIgnoreDeletes, takesBulk, mayLock } = found;
  return {
    schema,
    name: `${schema}.${quoted(found.name)}`,
    columns,
    uniqueIndexes,
    mayIgnoreDeletes,
    takesBulk,
    mayLock,
    rules,
  };
}

/** A cast to one of these with its length cuts a value short, where an insert would refuse it. */
const OF_A_LENGTH = /^(varchar|bpchar|bit|varbit)$/;
/** The types whose values each have only one spelling as a cell. */
const SPELLED_ONE_WAY = /^(bool|int[248]|float[48]|uuid|date|bytea|text|varchar|name)$/;

function keyColumnOf(column: FoundColumn, { name, operator, collation }: Indexed): KeyColumn {
  const { base, declared, scalar, isArray } = column;
  const rounding = OF_A_LENGTH.test(scalar) ? '' : `::${declared}${isArray ? '[]' : ''}`;
  const collating = collation === null ? '' : ` COLLATE ${collation}`;
  return {
    name,
    stored: (cell) => `${cell}::${base}${rounding}${collating}`,
    // A domain over an enum has no operators of its own.
    equals: (own, value) => `${own}${column.hasDomain ? `::${base}` : ''} ${operator ?? '='} ${value}${collating}`,
    isAmbiguous: isArray || collation !== null ? () => true : ambiguityOf(column),
  };
}

function ambiguityOf({ scalar, declared, labels }: FoundColumn): KeyColumn['isAmbiguous'] {
  const [size] = sizesIn(declared);
  if (labels !== null || SPELLED_ONE_WAY.test(scalar) || (scalar === 'numeric' && size !== undefined)) return undefined;
  if (KINDS.get(scalar) === TIMESTAMP) return hasMoreDigitsThan(size ?? 6);
  return scalar === 'bpchar' ? (cell) => cell.endsWith(' ') : () => true;
}

/** The length, or the precision and the scale, of a built-in type. */
function sizesIn(declared: string): number[] {
  return declared.match(/-?\d+/g)?.map(Number) ?? [];
}

/** A type that is not known here takes its own text form. */
const OTHER = text({ allowsNul: false });

/** For the two types that cut longer text short without an error. */
function textOfBytes(limit: number): Kind {
  return {
    takes: `${OTHER.takes}, whose size in bytes is at most ${limit}`,
    spell: (value) => (typeof value === 'string' && Buffer.byteLength(value) <= limit ? OTHER.spell(value) : undefined),
  };
}

const KINDS = new Map<string, Kind>([
  ['bool', BOOLEAN],
  ['int2', integer(16)],
  ['int4', integer(32)],
  ['int8', integer(64)],
  ['float4', float(32)],
  ['float8', float(64)],
  ['uuid', UUID],
  ['date', DATE],
  ['timestamp', TIMESTAMP],
  ['timestamptz', TIMESTAMP],
  ['json', json({ allowsNul: true })],
  ['jsonb', json({ allowsNul: false })],
  ['bytea', bytes((hex) => `\\x${hex}`)],
  ['name', textOfBytes(63)],
  ['char', textOfBytes(1)],
]);

function kindOf({ scalar, declared, labels }: FoundColumn): Kind | undefined {
  if (labels !== null) return oneOf(labels);
  const [size, scale] = sizesIn(declared);
  if (scalar === 'numeric') return size === undefined ? ANY_DECIMAL : decimal(size, scale ?? 0);
  return /^(text|varchar|bpchar)$/.test(scalar) ? text({ allowsNul: false, length: size }) : KINDS.get(scalar);
}

function arrayText(items: readonly (string | null)[]): string {
  return `{${items.map((item) => (item === null ? 'NULL' : `"${item.replace(/["\\]/g, '\\$&')}"`))}}`;
}
