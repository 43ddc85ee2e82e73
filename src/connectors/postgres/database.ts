import type { Client } from 'pg';
import { unlessAborted } from '../../base/abort.js';
import { MillraceError } from '../../base/errors.js';
import type { Service } from '../../base/outage-retry.js';
import { importPeer } from '../peer.js';
import { type Database, quoted, type Session, type Table, type Violation } from '../sql/database.js';
import type { Slice, StoredSlice } from '../sql/stored/prepared.js';
import type { Address } from './address.js';
import { describe } from './catalog.js';
import { copyTextOf } from './copy.js';
import { checkDurable } from './durability.js';
import { adviceOn, isRefusal, stateOf } from './errors.js';
import { vet } from './vet.js';

export interface PostgresSettings {
  readonly address: Address;
  readonly table: string;
  readonly timeoutMs: number;
  readonly retryForMs: number;
}

interface Connection extends Session {
  readonly isOpen: boolean;
  copy(sql: string, bytes: Buffer): Promise<void>;
  close(): void;
}

/** The part of the client's connection that answers a `COPY ... FROM STDIN`. */
interface CopyChannel {
  sendCopyFromChunk(bytes: Buffer): void;
  endCopyFrom(): void;
}

/** The client's own parsers are global, so a job may have changed them. Each query casts its results to suit these. */
const INT4 = 23;
const JSON_TYPE = 114;
const TYPES = { getTypeParser: (oid: number) => (oid === INT4 || oid === JSON_TYPE ? JSON.parse : String) };

export class PostgresDatabase implements Database {
  readonly service: Service;
  readonly lockClause = 'FOR UPDATE';
  readonly rowSource = 'jsonb_array_elements($1::jsonb) AS source (cells)';
  readonly isRefusal = isRefusal;
  readonly checkDurable = checkDurable;
  /** The connection that is kept between commits. It closes when the signal that it was made under aborts. */
  private idle: { readonly connection: Connection; readonly signal: AbortSignal } | undefined;

  constructor(private readonly settings: PostgresSettings) {
    const { address, retryForMs } = settings;
    const secrets = () => [...address.secrets, process.env.PGPASSWORD];
    this.service = { name: `PostgreSQL at ${address.host}`, retryForMs, secrets, adviceOn };
  }

  async use<T>(access: 'read' | 'write', signal: AbortSignal, work: (session: Session) => Promise<T>): Promise<T> {
    const kept = this.idle?.signal === signal ? this.idle.connection : undefined;
    if (kept !== undefined) this.idle = undefined;
    const connection = kept?.isOpen ? kept : await this.connect(signal);
    try {
      const result = await work(connection);
      if (access === 'read') connection.close();
      else {
        this.idle?.connection.close();
        this.idle = { connection, signal };
      }
      return result;
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  describe(session: Session): Promise<Table> {
    return describe(session, this.settings.table);
  }

  vet(session: Session, table: Table, slice: Slice): Promise<Violation | undefined> {
    return vet(this, session, table, slice);
  }

  async load(session: Session, table: Table, { columns, lines }: StoredSlice): Promise<boolean> {
    const text = copyTextOf(lines);
    const names = columns.filter((_, i) => text?.present[i]);
    const isWritable = (name: string): boolean => table.columns.some((each) => each.name === name && !each.isGenerated);
    if (text === undefined || !names.every(isWritable)) return false;
    await (session as Connection).copy(`COPY ${table.name} (${names.map(quoted)}) FROM STDIN`, text.bytes);
    return true;
  }

  async createOwn(session: Session, { schema }: Table, name: string, columns: string): Promise<void> {
    const table = `${schema}.${name}`;
    // Even `IF NOT EXISTS` needs the right to create, and fails if another job runs it at the same time.
    if ((await session.query('SELECT WHERE to_regclass($1) IS NOT NULL', [table])).length > 0) return;
    await this.begin(session);
    await session.query('SELECT pg_advisory_xact_lock(hashtext($1))', [table]);
    await session.query(`CREATE TABLE IF NOT EXISTS ${table} (${columns})`).catch((error: unknown) => {
      if (stateOf(error) !== '42501') throw error;
      throw new MillraceError(
        `The sink needs the table ${table}, and its user may not create it. Grant CREATE on the schema, or grant ` +
          `SELECT, INSERT and UPDATE on it after: CREATE TABLE ${table} (${columns})`,
      );
    });
    await session.query('COMMIT');
  }

  /**
   * The timeouts free the marker of a client that has vanished. The planner overrates the query of `checkDurable`, and
   * would spend 20 ms of each commit compiling it. All settings are local, which suits a pooler.
   */
  async begin(session: Session): Promise<void> {
    const { timeoutMs } = this.settings;
    await session.query(
      `BEGIN ISOLATION LEVEL READ COMMITTED;
       SET LOCAL statement_timeout = ${timeoutMs};
       SET LOCAL idle_in_transaction_session_timeout = ${timeoutMs};
       SET LOCAL jit = off;
       SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`,
    );
  }

  cellAt(index: number): string {
    return `(cells ->> ${index})`;
  }

  private async connect(signal: AbortSignal): Promise<Connection> {
    const { address, timeoutMs } = this.settings;
    const pg = await importPeer('postgres()', 'pg', () => import('pg'));
    signal.throwIfAborted();
    const client: Client = new pg.Client({
      connectionString: address.url,
      ...(address.tls && { ssl: address.tls }),
      fallback_application_name: 'millrace',
      connectionTimeoutMillis: timeoutMs,
      query_timeout: timeoutMs,
      keepAlive: true,
      types: TYPES,
    });
    const connection = {
      isOpen: true,
      query: async <Row>(sql: string, parameters: readonly string[] = []) =>
        (await client.query(sql, [...parameters])).rows as Row[],
      copy: (sql: string, bytes: Buffer) =>
        new Promise<void>((resolve, reject) => {
          const handleCopyInResponse = (channel: CopyChannel): void => {
            channel.sendCopyFromChunk(bytes);
            channel.endCopyFrom();
          };
          const query = new pg.Query(sql, (error) => (error ? reject(error) : resolve()));
          client.query(Object.assign(query, { handleCopyInResponse }));
        }),
      close(): void {
        connection.isOpen = false;
        signal.removeEventListener('abort', connection.close);
        // `end` says goodbye, and would then wait for a server that may be silent.
        client.end().catch(() => {});
        client.connection.stream.destroy();
      },
    };
    client.on('error', connection.close);
    signal.addEventListener('abort', connection.close);
    await unlessAborted(client.connect(), signal).catch((error: unknown) => {
      connection.close();
      throw error;
    });
    return connection;
  }
}
