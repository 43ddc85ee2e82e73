/** The replication slot, which makes the server keep its log until a checkpoint holds it. */
import { randomUUID } from 'node:crypto';
import { MillraceError } from '../../../base/errors.js';
import type { Session } from '../../sql/database.js';
import type { Connection, Server } from '../connection.js';
import { stateOf } from '../errors.js';
import { READ_ANEW } from '../stored/position.js';
import { lsnText, parseLsn } from './pgoutput.js';
import { TEXT_FORM } from './values.js';

export interface Slot {
  /** Changes that committed before this place can no longer be read. */
  readonly confirmed: bigint;
  /** The present end of the server's log. */
  readonly end: bigint;
  /** How much of the log the server keeps for this slot. */
  readonly retainedBytes: number;
  readonly isInUse: boolean;
  readonly isLost: boolean;
}

type Found = Pick<Slot, 'isInUse' | 'isLost'> & Record<'confirmed' | 'end' | 'retained', string> & { isOwn: boolean };

const SLOT = `
  SELECT coalesce(confirmed_flush_lsn, '0/0') AS confirmed, pg_current_wal_flush_lsn() AS "end",
         coalesce(pg_current_wal_lsn() - restart_lsn, 0) AS retained, to_json(active) AS "isInUse",
         to_json(wal_status IS NOT DISTINCT FROM 'lost' OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL) AS "isLost",
         to_json(plugin = 'pgoutput' AND database = current_database()) AS "isOwn"
  FROM pg_replication_slots s WHERE slot_name = $1`;

export async function findSlot(session: Session, name: string): Promise<Slot | undefined> {
  const [found] = await session.query<Found>(SLOT, [name]);
  if (found === undefined) return undefined;
  if (!found.isOwn) {
    throw new MillraceError(
      `The slot ${name} is of another database, or is not for pgoutput. Give \`slot\` another name.`,
    );
  }
  const { confirmed, end, retained, isInUse, isLost } = found;
  return { confirmed: parseLsn(confirmed), end: parseLsn(end), retainedBytes: Number(retained), isInUse, isLost };
}

/** The server would start at the slot's own place without a word, if that were later than what has been read. */
export async function slotThatHas(session: Session, name: string, readUpTo: () => bigint): Promise<Slot> {
  // The job reads on, and confirms that, while the server answers.
  const [lsnBefore, slot, lsn] = [readUpTo(), await findSlot(session, name), readUpTo()];
  const refuse = (problem: string): never => {
    throw new MillraceError(`The slot ${name} ${problem} ${READ_ANEW}`);
  };
  if (slot === undefined) {
    return refuse(
      'does not exist, so the changes since the checkpoint are lost. Was it dropped, or has the server failed over?',
    );
  }
  if (slot.isLost)
    refuse('has been given up by the server, as happens when it holds more than max_slot_wal_keep_size.');
  if (slot.confirmed > lsn) {
    refuse(
      `has moved on to ${lsnText(slot.confirmed)}, and the job needs the changes from ${lsnText(lsn)}. Does another ` +
        'reader use it, or is this an old checkpoint or savepoint? Start from the latest, or give `slot` a copy of it ' +
        'that was made in time.',
    );
  }
  if (slot.end < lsnBefore)
    refuse('is on a server whose log ends before what the job has read. Was it restored from a backup?');
  return slot;
}

export async function connectForReplication(server: Server, signal: AbortSignal): Promise<Connection> {
  const connection = await server.connect(signal, 'replication').catch((error: unknown) => {
    if (stateOf(error) !== '42501') throw error;
    throw new MillraceError(
      'The user may not start replication, which `follow` needs. Run: ALTER ROLE … REPLICATION. A hosted database has ' +
        'a role to grant for it, such as rds_replication.',
    );
  });
  // The server then gives up making a slot before the client does, which would leave it waiting.
  const limits = { lock_timeout: Math.ceil(server.timeoutMs * 0.9), idle_in_transaction_session_timeout: 0 };
  const settings = Object.entries({ ...TEXT_FORM, ...limits }).map(([name, value]) => `SET ${name} = '${value}';`);
  await connection.query(settings.join(' '));
  return connection;
}

/** For a source that has read nothing. Any slot will do then, since the table is read at a later moment. */
export async function prepareSlot(session: Session, replication: Connection, name: string): Promise<void> {
  const slot = await findSlot(session, name);
  // It may be a killed process's, which the server has yet to notice. So this error is retried.
  if (slot?.isInUse) throw new Error(`the slot ${name} is in use, and each source needs its own`);
  if (slot?.isLost) await replication.query(`DROP_REPLICATION_SLOT "${name}"`);
  if (slot === undefined || slot.isLost) await create(replication, `"${name}" LOGICAL pgoutput NOEXPORT_SNAPSHOT`);
}

/**
 * Exports a snapshot that has just the transactions that committed before `lsn`. Only the making of a slot gives such a
 * pair. The snapshot can be imported until the connection is closed, which drops that slot.
 */
export function exportSnapshot(replication: Connection): Promise<{ lsn: bigint; snapshot: string }> {
  return create(replication, `millrace_${randomUUID().replaceAll('-', '')} TEMPORARY LOGICAL pgoutput EXPORT_SNAPSHOT`);
}

async function create(replication: Connection, definition: string): Promise<{ lsn: bigint; snapshot: string }> {
  const [made] = await replication.cells(`CREATE_REPLICATION_SLOT ${definition}`).catch((error: unknown) => {
    if (stateOf(error) === '55P03') {
      throw new Error('a slot can be made only once the open transactions have ended. End them, or raise `timeout`');
    }
    if (stateOf(error) !== '53400') throw error;
    throw new Error('no replication slot is free, and a start needs two. Drop one, or raise max_replication_slots');
  });
  return { lsn: parseLsn(made![1]!), snapshot: made![2]! };
}
