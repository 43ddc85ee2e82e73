/** Refuses a table whose rows would not be kept or lost together with the sink's marker. */
import { MillraceError } from '../../base/errors.js';
import type { Session } from '../sql/database.js';

interface Unsafe {
  readonly name: string;
  readonly kind: 'unlogged' | 'temporary' | 'foreign';
}

/**
 * Rows may end in a table's partitions and children, and in the tables that a view or an `INSTEAD` rule names. A foreign
 * table among those may be an archive that gets no rows, so it counts only once this transaction has written to it.
 */
const UNSAFE = `
  WITH RECURSIVE reached (relation, is_named) AS (
    SELECT to_regclass(name)::oid, true FROM json_array_elements_text($1::json) AS name
    UNION
    SELECT beneath, false FROM reached, LATERAL (
      SELECT inhrelid FROM pg_inherits WHERE inhparent = relation
      UNION ALL
      SELECT refobjid FROM pg_rewrite r JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = r.oid
      WHERE ev_class = relation AND is_instead AND refclassid = 'pg_class'::regclass
    ) AS next (beneath)
  )
  SELECT format('%s.%I', relnamespace::regnamespace, relname) AS name,
         CASE relpersistence WHEN 'u' THEN 'unlogged' WHEN 't' THEN 'temporary' ELSE 'foreign' END AS kind
  FROM reached JOIN pg_class c ON c.oid = reached.relation
  WHERE relkind = 'r' AND relpersistence <> 'p' OR relkind = 'f' AND (is_named OR c.oid IN (
    SELECT l.relation FROM pg_locks l WHERE pid = pg_backend_pid() AND mode = 'RowExclusiveLock'
  ))
  LIMIT 1`;

const PROBLEMS: Readonly<Record<Unsafe['kind'], (name: string) => string>> = {
  unlogged: (name) =>
    'is unlogged, so a crash of the server or a failover would empty it, and the job would not write its rows again. ' +
    `Start the job again after: ALTER TABLE ${name} SET LOGGED`,
  temporary: () => 'is temporary, so its rows end with its session. Write to an ordinary table.',
  foreign: () =>
    "is a foreign table. Its server commits apart from the sink's marker, so a crash could repeat rows. " +
    'Give `url` and `table` the database and the table that hold its rows.',
};

/** `tables` are names as SQL has them. */
export async function checkDurable(session: Session, tables: readonly string[]): Promise<void> {
  const [unsafe] = await session.query<Unsafe>(UNSAFE, [JSON.stringify(tables)]);
  if (unsafe === undefined) return;
  throw new MillraceError(`The table ${unsafe.name} ${PROBLEMS[unsafe.kind](unsafe.name)}`);
}
