/** The publication, which decides whose changes the server sends. */
import { MillraceError } from '../../../base/errors.js';
import { quoted, type Session } from '../../sql/database.js';
import { stateOf } from '../errors.js';
import { type Followed, READ_ANEW } from '../stored/position.js';
import type { SourceTable } from './table.js';
import type { Field } from './values.js';

const PUBLICATION = `
  SELECT to_json(pubinsert AND pubupdate AND pubdelete AND pubtruncate) AS "hasAllKinds",
         to_json(pubviaroot) AS "isViaRoot", to_json(puballtables OR r.oid IS NOT NULL) AS "namesTable",
         concat_ws('/', p.oid, r.oid) AS listing
  FROM pg_publication p LEFT JOIN pg_publication_rel r ON prpubid = p.oid AND prrelid = $2 WHERE pubname = $1`;

/** This view waits for a lock on each table of the publication. Before version 15 it has no filters and column lists. */
const PUBLISHED = `
  SELECT format('%I.%I', schemaname, tablename) AS name FROM pg_publication_tables t
  WHERE pubname = $1 AND to_jsonb(t) ->> 'rowfilter' IS NULL AND coalesce(to_jsonb(t) -> 'attnames' @> $2, true)`;

interface Publication {
  readonly hasAllKinds: boolean;
  /** With `publish_via_partition_root`, the log hides a partition's truncation and misstates its replica identity. */
  readonly isViaRoot: boolean;
  /** False if it has the table only through its schema, its parent or its partitions, or not at all. */
  readonly namesTable: boolean;
  readonly listing: Followed['listing'];
}

export function defaultPublicationOf({ name }: SourceTable): string {
  return `millrace_${name.replace(/\W+/g, '_').toLowerCase()}`.slice(0, 63);
}

/**
 * Creates the publication if it is missing. One that has the default name also gets the table if it lacks it, since
 * similar names share a default, and a table that is dropped and created again has left its publication.
 */
export async function publish(session: Session, table: SourceTable, name: string, version: number): Promise<void> {
  const found = await findPublication(session, table, name);
  if (found !== undefined && (found.namesTable || name !== defaultPublicationOf(table))) return;
  // Without this, version 18 refuses to update a table that has a generated column and the full replica identity.
  const options = version >= 18 ? ' WITH (publish_generated_columns = stored)' : '';
  const statement =
    found === undefined
      ? `CREATE PUBLICATION ${quoted(name)} FOR TABLE ${table.name}${options}`
      : `ALTER PUBLICATION ${quoted(name)} ADD TABLE ${table.name}`;
  await session.query(statement).catch((error: unknown) => {
    const state = stateOf(error);
    if (state === '42501') {
      throw new MillraceError(
        `The source needs a publication, and its user may not create it. Have the table's owner run: ${statement}`,
      );
    }
    // This error is retried.
    throw state === '42710' || state === '23505' ? new Error('another source is making the publication') : error;
  });
}

/** For a source that has read nothing. Resolves with the `listing` of its position. */
export async function checkNewPublication(
  session: Session,
  table: SourceTable,
  name: string,
  fields: readonly Field[],
): Promise<Followed['listing']> {
  const found = await findPublication(session, table, name);
  const isWanted = (name: string): boolean => fields.some((field) => field.name === name);
  const columns = table.columns.flatMap(({ name, generated }) => (isWanted(name) && !generated ? [name] : []));
  const [missing] = await unpublished(session, table, name, columns);
  const problem = problemOf(found, table) ?? (missing && `does not have all the rows and wanted columns of ${missing}`);
  if (problem === undefined) return found!.listing;
  throw new MillraceError(
    `The publication ${quoted(name)} ${problem}. Give \`publication\` a new name, or one that was made by: ` +
      `CREATE PUBLICATION … FOR TABLE ${table.name}`,
  );
}

/** The server says nothing of the changes that it leaves out while a table is not published. */
export async function checkStillPublished(session: Session, table: SourceTable, from: Followed): Promise<void> {
  const found = await findPublication(session, table, from.publication);
  // Partitions may come and go between two queries, so one that is published is enough.
  const hasLeft = async (): Promise<boolean> =>
    table.leaves.length > 0 && (await unpublished(session, table, from.publication, [])).length === table.leaves.length;
  const isSame = found?.listing === from.listing && (found.namesTable || !(await hasLeft()));
  const problem = problemOf(found, table) ?? (isSame ? undefined : `has not had ${table.name} all the time`);
  if (problem === undefined) return;
  throw new MillraceError(
    `The publication ${quoted(from.publication)} ${problem}. Changes may have been missed. ${READ_ANEW}`,
  );
}

async function findPublication(session: Session, table: SourceTable, name: string): Promise<Publication | undefined> {
  return (await session.query<Publication>(PUBLICATION, [name, String(table.oid)]))[0];
}

function problemOf(found: Publication | undefined, { oid, leaves }: SourceTable): string | undefined {
  if (found === undefined) return 'does not exist';
  if (!found.hasAllKinds) return 'leaves out some of inserts, updates, deletions and truncations';
  return found.isViaRoot && leaves[0]?.oid !== oid ? 'has publish_via_partition_root' : undefined;
}

/** The names of the table's leaves of which the publication lacks some rows, or one of `columns`. */
async function unpublished(
  session: Session,
  { leaves }: SourceTable,
  publication: string,
  columns: readonly string[],
): Promise<string[]> {
  const found = await session.query<{ name: string }>(PUBLISHED, [publication, JSON.stringify(columns)]);
  const published = new Set(found.map(({ name }) => name));
  return leaves.flatMap(({ name }) => (published.has(name) ? [] : [name]));
}
