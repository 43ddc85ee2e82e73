import { redacted, type Service } from '../../base/async/outage-retry.js';
import { MillraceError } from '../../base/errors.js';
import type { Database, Session, Table } from '../sql/database.js';
import { find } from './catalog.js';
import { DuckdbProcess } from './process.js';

export interface DuckdbSettings {
  readonly path: string;
  readonly table: string;
  readonly create: string | undefined;
  readonly retryForMs: number;
}

/** The client gives an error's kind only as the start of its message. */
const OF_A_ROW = /^(Constraint|Conversion|Invalid Input|Out of Range) Error|^Transaction\w* Error.*constraint/i;
const PASSING = /^(IO|Out of Memory|FATAL|Transaction\w*) Error|^Its process has ended/;
const OF_THE_PATH = /^E(ACCES|ISDIR|NOTDIR|PERM|ROFS)\b|Permission denied|Read-only file system/;

const messageOf = (error: unknown): string => String((Object(error) as Error).message);

function adviceOn(error: unknown): string | undefined {
  if (OF_THE_PATH.test(messageOf(error))) return 'Check `path`, and the permissions of the file and its folder.';
  if (/^(Binder|Catalog) Error/.test(messageOf(error))) return 'If the table has changed, start the job again.';
  return PASSING.test(messageOf(error)) ? undefined : 'Check the file, and the installation of @duckdb/node-api.';
}

export class DuckdbDatabase implements Database {
  readonly service: Service;
  readonly isOnOneMachine = true;
  /** Whoever has the file open for writing is alone in it. */
  readonly lockClause = '';
  readonly rowSource = `(SELECT unnest(from_json($1, '[["VARCHAR"]]')) AS cells) AS source`;

  constructor(private readonly settings: DuckdbSettings) {
    this.service = { name: `DuckDB at ${settings.path}`, retryForMs: settings.retryForMs, secrets: () => [], adviceOn };
  }

  use<T>(access: 'read' | 'write', signal: AbortSignal, work: (session: Session) => Promise<T>): Promise<T> {
    const { path, create } = this.settings;
    const mayCreate = access === 'write' && create !== undefined;
    return DuckdbProcess.of(signal).withFile({ kind: 'open', path, access: mayCreate ? 'create' : access }, work);
  }

  close(signal: AbortSignal): Promise<void> {
    return DuckdbProcess.of(signal).close();
  }

  async describe(session: Session): Promise<Table> {
    const { path, table, create } = this.settings;
    const found = await find(session, table);
    if (found !== undefined) return found;
    const advice = create === undefined ? 'Give `create` its CREATE TABLE statement' : 'Let `create` make that table';
    throw new MillraceError(`${path} has no table ${table}. ${advice}, or mend \`table\`.`);
  }

  async create(session: Session): Promise<void> {
    const { table, create } = this.settings;
    if (create === undefined || (await find(session, table)) !== undefined) return;
    await this.begin(session);
    await session.query(create).catch((error: unknown) => {
      if (PASSING.test(messageOf(error))) throw error;
      throw new MillraceError(`DuckDB refuses \`create\` (${redacted(messageOf(error), [])}). Mend that SQL.`);
    });
    // If it has made some other table, that must not be in the way once it is mended.
    await this.describe(session);
    await session.query('COMMIT');
  }

  async createOwn(session: Session, { schema }: Table, name: string, columns: string): Promise<void> {
    await session.query(`CREATE TABLE IF NOT EXISTS ${schema}.${name} (${columns})`);
  }

  async begin(session: Session): Promise<void> {
    await session.query('BEGIN');
  }

  cellAt(index: number): string {
    return `cells[${index + 1}]`;
  }

  isRefusal(error: unknown): boolean {
    return OF_A_ROW.test(messageOf(error));
  }
}
