/** Checks that a server and a table can be followed, and makes the publication. Each refusal says what to run. */
import { MillraceError, show } from '../../../base/errors.js';
import { quoted, type Session } from '../../sql/database.js';
import { stateOf } from '../errors.js';
import { READ_ANEW } from '../stored/position.js';
import type { SourceSettings } from './options.js';
import { columnOf, type SourceTable } from './table.js';

const SERVER = `
  SELECT current_setting('wal_level') AS "walLevel", to_json(pg_is_in_recovery()) AS "isStandby",
         least(current_setting('max_replication_slots')::int, current_setting('max_wal_senders')::int) AS slots`;

/** With `publish_via_partition_root`, the log hides a partition's truncation and misstates its replica identity. */
const PUBLICATION = `
  SELECT to_json(pubinsert AND pubupdate AND pubdelete AND pubtruncate) AS "hasAllKinds",
         to_json(pubviaroot) AS "isViaRoot",
         to_json(ARRAY(
           SELECT format('%I.%I', schemaname, tablename) FROM pg_publication_tables t
           WHERE t.pubname = p.pubname AND to_jsonb(t) ->> 'rowfilter' IS NULL
         )) AS tables
  FROM pg_publication p WHERE pubname = $1`;

interface Publication {
  readonly hasAllKinds: boolean;
  readonly isViaRoot: boolean;
  readonly tables: readonly string[];
}

export async function checkServer(session: Session): Promise<void> {
  const [found] = await session.query<{ walLevel: string; isStandby: boolean; slots: number }>(SERVER);
  if (found!.isStandby) {
    throw new MillraceError('The server is a standby, and `follow` needs the primary. Give `url` its address.');
  }
  const needed = [
    ...(found!.walLevel === 'logical' ? [] : ['wal_level = logical']),
    ...(found!.slots >= 2 ? [] : ['max_replication_slots = 10', 'max_wal_senders = 10']),
  ];
  if (needed.length === 0) return;
  throw new MillraceError(
    'The server is not set up for logical replication, which `follow` needs. On a hosted database, turn that on in ' +
      `its settings. Otherwise restart it after: ${needed.map((setting) => `ALTER SYSTEM SET ${setting};`).join(' ')}`,
  );
}

/** This comes before the table is published, since the server refuses to update a published table that has no identity. */
export function checkFollowable(table: SourceTable, { fields, follow }: SourceSettings): void {
  const { name, key, leaves } = table;
  const refuse = (problem: string): never => {
    throw new MillraceError(`Cannot follow ${name}: ${problem}`);
  };
  if (!table.isTable)
    refuse('it is a view or a foreign table, whose changes are not logged. Follow the tables beneath it.');
  if (key.length === 0) {
    refuse(
      'nothing tells its rows apart. It needs a primary key that is not deferrable, and no table that inherits from it.',
    );
  }
  for (const leaf of leaves) {
    if (!leaf.isLogged) refuse(`the changes of ${leaf.name} are not logged. Run: ALTER TABLE ${leaf.name} SET LOGGED`);
    if (key.every((column) => leaf.identity?.includes(column) ?? true)) continue;
    refuse(`the log would not say which row is deleted. Run: ALTER TABLE ${leaf.name} REPLICA IDENTITY FULL`);
  }
  for (const column of key) {
    if (columnOf(table, column).isGenerated)
      refuse(`its key has the generated column ${show(column)}, which the log lacks.`);
    if (fields?.every((field) => field.name !== column)) {
      refuse(`a deletion names its row by ${show(key)}. Add ${show(column)} to the columns that are read.`);
    }
  }
  const declared = follow?.key ?? key;
  if (declared.length !== key.length || !key.every((column) => declared.includes(column))) {
    refuse(`its key is ${show(key)}, and not ${show(declared)}. Declare that as the primary key.`);
  }
}

export function defaultPublicationOf({ name }: SourceTable): string {
  return `millrace_${name.replace(/\W+/g, '_').toLowerCase()}`.slice(0, 63);
}

export async function createPublication(session: Session, table: SourceTable, name: string): Promise<void> {
  if ((await session.query(PUBLICATION, [name])).length > 0) return;
  const statement = `CREATE PUBLICATION ${quoted(name)} FOR TABLE ${table.name}`;
  await session.query(statement).catch((error: unknown) => {
    const state = stateOf(error);
    if (state === '42501') {
      throw new MillraceError(
        `The source needs a publication, and its user may not create it. Have the table's owner run: ${statement}`,
      );
    }
    // Another source has just created it.
    if (state !== '42710' && state !== '23505') throw error;
  });
}

/** Once the source is `running`, partitions may come and go between two queries, so one that is published is enough. */
export async function checkPublication(
  session: Session,
  table: SourceTable,
  name: string,
  stage: 'new' | 'running',
): Promise<void> {
  const [found] = await session.query<Publication>(PUBLICATION, [name]);
  const published = new Set(found?.tables);
  const missing = table.leaves.filter((leaf) => !published.has(leaf.name));
  const isMissing = missing.length > 0 && (stage === 'new' || missing.length === table.leaves.length);
  if (found?.hasAllKinds && !isMissing) return;
  const problem =
    found === undefined
      ? 'does not exist'
      : !found.hasAllKinds
        ? 'leaves out some of inserts, updates, deletions and truncations'
        : `does not have all the rows of ${missing[0]!.name}${found.isViaRoot ? ', or has publish_via_partition_root' : ''}`;
  const advice =
    stage === 'new'
      ? `Give \`publication\` another name, or one that was made by: CREATE PUBLICATION … FOR TABLE ${table.name}`
      : `Changes may have been missed. ${READ_ANEW}`;
  throw new MillraceError(`The publication ${quoted(name)} ${problem}. ${advice}`);
}
