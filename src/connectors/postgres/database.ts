import type { Service } from '../../base/async/outage-retry.js';
import { MillraceError } from '../../base/errors.js';
import type { Database, Loader, Session, Table, Violation } from '../sql/database.js';
import type { Slice } from '../sql/stored/prepared.js';
import { describe } from './catalog.js';
import type { Connection, Server } from './connection.js';
import { checkDurable } from './durability.js';
import { isRefusal, stateOf } from './errors.js';
import { copyLoader } from './loader.js';
import { vet } from './vet.js';

export class PostgresDatabase implements Database {
  readonly service: Service;
  readonly lockClause = 'FOR UPDATE';
  readonly rowSource = 'jsonb_array_elements($1::jsonb) AS source (cells)';
  readonly isRefusal = isRefusal;
  readonly checkDurable = checkDurable;
  /** The connection that is kept between commits. It closes when the signal that it was made under aborts. */
  private idle: { readonly connection: Connection; readonly signal: AbortSignal } | undefined;

  constructor(
    private readonly server: Server,
    private readonly table: string,
  ) {
    this.service = server.service;
  }

  async use<T>(access: 'read' | 'write', signal: AbortSignal, work: (session: Session) => Promise<T>): Promise<T> {
    const kept = this.idle?.signal === signal ? this.idle.connection : undefined;
    if (kept !== undefined) this.idle = undefined;
    const connection = kept?.isOpen ? kept : await this.server.connect(signal);
    try {
      const result = await work(connection);
      if (access === 'read' && connection !== kept) connection.close();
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
    return describe(session, this.table);
  }

  vet(session: Session, table: Table, slice: Slice): Promise<Violation | undefined> {
    return vet(this, session, table, slice);
  }

  loaderOf(session: Session, table: Table): Loader {
    return copyLoader(session as Connection, table);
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
    const { timeoutMs } = this.server;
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
}
