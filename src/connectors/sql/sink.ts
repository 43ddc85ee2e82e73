/** Rows wait in the checkpoint. Once that is complete, the first worker commits those of all, with a marker. */

import { outlasting, redacted } from '../../base/async/outage-retry.js';
import { MillraceError, show } from '../../base/errors.js';
import type { ConnectorContext, Sink, SinkWriter } from '../../contracts/connector.js';
import { ByteBuffer } from '../../formats/write/byte-buffer.js';
import { aheadOfJob, commit } from './commit.js';
import type { Database, Session, Table } from './database.js';
import { Intake } from './intake.js';
import { type Settings, settingsForTable } from './options.js';
import { Ledger, ownTables, writtenTables } from './stored/ledger.js';
import { cellsOf, Output, type PreparedRows, VERSION } from './stored/prepared.js';

const MAX_BUFFER_BYTES = 8 << 20;

/** What the first worker knows of one step, since the job last started. */
interface Progress {
  readonly signal: AbortSignal;
  isSetUp?: boolean;
  /** The last checkpoint of this run whose rows are in the table. */
  committed?: number;
}

export class SqlSink implements Sink<unknown, PreparedRows> {
  readonly guarantee = 'exactly-once';
  readonly #database: Database;
  readonly #settings: Settings;
  /** Progress is kept by step, since several steps may be given the same sink. */
  readonly #progress = new Map<string, Progress>();
  #intake!: Intake;
  #ownPlace = 0;

  constructor(database: Database, settings: Settings) {
    this.#database = database;
    this.#settings = settings;
  }

  /** `submit` refuses such a sink. */
  get isOnOneMachine(): boolean {
    return this.#database.isOnOneMachine === true;
  }

  readonly forTable = (key: readonly string[]): SqlSink =>
    new SqlSink(this.#database, settingsForTable(this.#settings, key));

  readonly route = (record: unknown): number | string => {
    const intake = this.#intake;
    return intake.check(record) ?? (this.#settings.key.length === 0 ? this.#ownPlace : intake.placeOf(record));
  };

  /** Nothing is ever left to discard. But this is the one call that comes before every `open`. */
  async abandon(context: ConnectorContext): Promise<void> {
    await this.#use('write', context, (session) => this.#setUp(session, context));
  }

  async open(context: ConnectorContext): Promise<SinkWriter<unknown, PreparedRows>> {
    const progress = context.worker === 0 ? this.#progressOf(context) : undefined;
    const table = await this.#use('read', context, async (session) => {
      const described = await this.#database.describe(session);
      if (progress) progress.committed ??= (await new Ledger(session, described, context).read()).checkpoint;
      return described;
    });
    const intake = new Intake(table, this.#settings);
    this.#intake = intake;
    this.#ownPlace = (context.worker + 0.5) / context.workers;
    const limitBytes = Math.min(context.bufferBytes, MAX_BUFFER_BYTES);
    let packed = new ByteBuffer();
    return {
      write(records) {
        for (const record of records) {
          const problem = intake.add(record, packed);
          // It was on its way when the job or the table changed.
          if (problem !== undefined) throw new MillraceError(problem, { record: show(record) });
        }
      },
      get isFull() {
        return packed.length >= limitBytes;
      },
      prepare: async (checkpoint) => {
        const after = progress?.committed ?? 0;
        if (checkpoint <= after) throw aheadOfJob(this.#settings, after);
        // Even without rows, `after` lets a restart see that the database has lost some.
        if (packed.length === 0 && after === 0) return undefined;
        const rows = Buffer.from(packed.written);
        if (packed.isWorthKeeping) packed.length = 0;
        else packed = new ByteBuffer();
        const prepared = { version: VERSION, run: context.run, checkpoint, after, ...intake.layout, rows };
        if (table.rules.length > 0 && !this.#settings.setsAside) await this.#vet(table, prepared, context);
        return prepared;
      },
      close: () => this.#database.close?.(context.signal),
    };
  }

  async commitAll(prepared: readonly PreparedRows[], context: ConnectorContext): Promise<void> {
    if (prepared.length === 0) return;
    const output = new Output(prepared);
    const progress = this.#progressOf(context);
    if (output.length === 0 && progress.committed === output.after) return;
    await this.#use('write', context, async (session) => {
      await this.#setUp(session, context);
      // The table may have been altered since the start, and its types decide which keys are the same.
      const table = await this.#database.describe(session);
      await commit({ database: this.#database, session, table, settings: this.#settings, context }, output);
    });
    if (output.run === context.run) progress.committed = output.checkpoint;
  }

  async #vet(table: Table, prepared: PreparedRows, context: ConnectorContext): Promise<void> {
    const database = this.#database;
    const output = new Output([prepared]);
    for (const slice of output.slices(0, output.length)) {
      const violation = await this.#use('write', context, async (session) => database.vet?.(session, table, slice));
      if (violation === undefined) continue;
      throw new MillraceError(
        `The table ${this.#settings.table} would refuse a row (${redacted(violation.reason, database.service.secrets())}). ` +
          "Filter or mend it before the sink, or give the sink `onRefusal: 'set-aside'`.",
        { record: show(cellsOf(slice, violation.row)) },
      );
    }
  }

  async #setUp(session: Session, context: ConnectorContext): Promise<void> {
    const progress = this.#progressOf(context);
    if (progress.isSetUp) return;
    const { setsAside } = this.#settings;
    await this.#database.create?.(session);
    const table = await this.#database.describe(session);
    if (this.#database.checkDurable !== undefined) {
      // A transaction has the settings under which this is quick.
      await this.#database.begin(session);
      await this.#database.checkDurable(session, writtenTables(table, setsAside));
      await session.query('ROLLBACK');
    }
    for (const [name, columns] of ownTables(setsAside)) await this.#database.createOwn(session, table, name, columns);
    progress.isSetUp = true;
  }

  #progressOf({ step, signal }: ConnectorContext): Progress {
    if (this.#progress.get(step)?.signal !== signal) this.#progress.set(step, { signal });
    return this.#progress.get(step)!;
  }

  #use<T>(access: 'read' | 'write', { signal }: ConnectorContext, work: (session: Session) => Promise<T>): Promise<T> {
    const database = this.#database;
    const action = `write to the table ${this.#settings.table}`;
    return outlasting(database.service, action, signal, () => database.use(access, signal, work));
  }
}
