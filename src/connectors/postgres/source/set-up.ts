/** Checks that a server and a table can be followed. Each refusal says what to run. */
import { MillraceError, show } from '../../../base/errors.js';
import { isSameKey } from '../../changes.js';
import type { Session } from '../../sql/database.js';
import type { SourceSettings } from './settings.js';
import { columnOf, type SourceTable } from './table.js';

const SERVER = `
  SELECT current_setting('wal_level') AS "walLevel", to_json(pg_is_in_recovery()) AS "isStandby",
         least(current_setting('max_replication_slots')::int, current_setting('max_wal_senders')::int) AS slots,
         current_setting('server_version_num')::int / 10000 AS version,
         current_setting('synchronous_standby_names') AS standbys`;

interface Found {
  readonly walLevel: string;
  readonly isStandby: boolean;
  readonly slots: number;
  readonly version: number;
  readonly standbys: string;
}

/** Resolves with the server's major version. `isNew` says that the source has read nothing yet. */
export async function checkServer(session: Session, isNew: boolean): Promise<number> {
  const [found] = await session.query<Found>(SERVER);
  if (found!.isStandby) {
    throw new MillraceError('The server is a standby, and `follow` needs the primary. Give `url` its address.');
  }
  // A cluster's manager may set this for a moment, which should not stop a job that runs.
  if (isNew && found!.standbys.includes('*')) {
    throw new MillraceError(
      "The server's synchronous_standby_names has *, so it could take the source for a standby, and make every commit " +
        "wait for the job's next checkpoint. List the standbys by name there.",
    );
  }
  const needed = [
    ...(found!.walLevel === 'logical' ? [] : ['wal_level = logical']),
    ...(found!.slots >= 2 ? [] : ['max_replication_slots = 10', 'max_wal_senders = 10']),
  ];
  if (needed.length === 0) return found!.version;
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
  const virtual = table.columns.find(({ generated }) => generated === 'virtual');
  for (const leaf of leaves) {
    if (virtual !== undefined && leaf.identity === null) {
      refuse(
        `it has the virtual column ${show(virtual.name)} and the full replica identity, so the server would refuse ` +
          `to update it once it is published. Run: ALTER TABLE ${leaf.name} REPLICA IDENTITY DEFAULT`,
      );
    }
    if (!leaf.isLogged) refuse(`the changes of ${leaf.name} are not logged. Run: ALTER TABLE ${leaf.name} SET LOGGED`);
    if (follow?.isTimed && leaf.identity !== null) {
      refuse(`the log would not have the time of a deleted row. Run: ALTER TABLE ${leaf.name} REPLICA IDENTITY FULL`);
    }
    if (key.every((column) => leaf.identity?.includes(column) ?? true)) continue;
    refuse(`the log would not say which row is deleted. Run: ALTER TABLE ${leaf.name} REPLICA IDENTITY FULL`);
  }
  for (const column of key) {
    if (columnOf(table, column).generated)
      refuse(`its key has the generated column ${show(column)}, which the log lacks.`);
    if (fields?.every((field) => field.name !== column)) {
      refuse(`a deletion names its row by ${show(key)}. Add ${show(column)} to the columns that are read.`);
    }
  }
  const declared = follow?.key ?? key;
  if (!isSameKey(declared, key)) {
    refuse(`its key is ${show(key)}, and not ${show(declared)}. Declare that as the primary key.`);
  }
}
