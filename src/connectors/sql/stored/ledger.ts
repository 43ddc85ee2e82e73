/** The sink's own two tables, which lie in the schema of the user's. They are a stored format. */
import { MillraceError } from '../../../base/errors.js';
import type { Database, Session, Table } from '../database.js';

const VERSION = 1;
export const COMMITS = 'millrace_commits';
export const REFUSED = 'millrace_refused';

const OWNER = 'version integer NOT NULL, run text NOT NULL, step text NOT NULL';
const COMMITS_COLUMNS = `${OWNER}, checkpoint bigint NOT NULL, rows_left bigint NOT NULL, written_at timestamptz NOT NULL, PRIMARY KEY (run, step)`;
const REFUSED_COLUMNS = `${OWNER}, target text NOT NULL, is_delete boolean NOT NULL, cells text NOT NULL, reason text NOT NULL, written_at timestamptz NOT NULL`;

/** How far a sink's output is in the table: all of the checkpoints up to this, but for its last `rowsLeft` rows. */
export interface Marker {
  readonly checkpoint: number;
  readonly rowsLeft: number;
}

export interface Refused {
  readonly isDelete: boolean;
  readonly cells: Readonly<Record<string, unknown>>;
  readonly reason: string;
}

/** The sink's own tables, each with its columns. */
export function ownTables(setsAside: boolean): [name: string, columns: string][] {
  return Object.entries({ [COMMITS]: COMMITS_COLUMNS, ...(setsAside && { [REFUSED]: REFUSED_COLUMNS }) });
}

/** The user's table and the sink's own, as SQL names them. */
export function writtenTables({ name, schema }: Table, setsAside: boolean): string[] {
  return [name, ...ownTables(setsAside).map(([own]) => `${schema}.${own}`)];
}

/** The entries of one step in one run. */
export class Ledger {
  private readonly commits: string;
  private readonly owner: readonly string[];

  constructor(
    private readonly session: Session,
    private readonly table: Table,
    { run, step }: { readonly run: string; readonly step: string },
  ) {
    this.commits = `${table.schema}.${COMMITS}`;
    // A step's id is any text, and a database does not take every character.
    this.owner = [run, JSON.stringify(step).slice(1, -1)];
  }

  async read(lockClause: string = ''): Promise<Marker> {
    const [found] = await this.session.query<{ version: number; checkpoint: string; rows_left: string }>(
      `SELECT * FROM ${this.commits} WHERE run = $1 AND step = $2 ${lockClause}`,
      this.owner,
    );
    if (found !== undefined && found.version > VERSION) {
      throw new MillraceError(
        `${this.commits} has this sink's marker in format ${found.version}, from a later Millrace. Upgrade Millrace.`,
      );
    }
    return { checkpoint: Number(found?.checkpoint ?? 0), rowsLeft: Number(found?.rows_left ?? 0) };
  }

  /** Waits for a commit that a killed process has left running, even if that is the first and so has no marker yet. */
  async lock({ lockClause }: Database): Promise<Marker> {
    await this.session.query(
      `INSERT INTO ${this.commits} (version, run, step, checkpoint, rows_left, written_at)
       VALUES (${VERSION}, $1, $2, 0, 0, now()) ON CONFLICT DO NOTHING`,
      this.owner,
    );
    return this.read(lockClause);
  }

  async write({ checkpoint, rowsLeft }: Marker): Promise<void> {
    await this.session.query(
      `UPDATE ${this.commits} SET checkpoint = $3, rows_left = $4, written_at = now() WHERE run = $1 AND step = $2`,
      [...this.owner, String(checkpoint), String(rowsLeft)],
    );
  }

  async setAside({ isDelete, cells, reason }: Refused): Promise<void> {
    await this.session.query(
      `INSERT INTO ${this.table.schema}.${REFUSED} (version, run, step, target, is_delete, cells, reason, written_at)
       VALUES (${VERSION}, $1, $2, $3, $4, $5, $6, now())`,
      [...this.owner, this.table.name, String(isDelete), asciiJson(cells), reason],
    );
  }
}

/** The row may have been refused for a character that the database's encoding lacks. */
function asciiJson(value: unknown): string {
  return JSON.stringify(value).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
