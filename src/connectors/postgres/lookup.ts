/** Finds rows by key in a table that is too large to copy into a job. */

import { outlasting } from '../../base/async/outage-retry.js';
import { checkCount, checkOptions } from '../../base/check.js';
import { type Duration, durationMs } from '../../base/duration.js';
import { MillraceError, show } from '../../base/errors.js';
import type { FileColumns } from '../../formats/parquet/types.js';
import { ANY_DECIMAL } from '../sql/decimal.js';
import type { Kind } from '../sql/kinds.js';
import { checkNames, partsOf } from '../sql/options.js';
import { describe } from './catalog.js';
import { type Connection, Server } from './connection.js';
import { isRefusal } from './errors.js';
import { RowCache } from './row-cache.js';
import { FetchSize, isOfTypes, rowsByKey, sizeOf } from './source/by-key.js';
import type { RowOf } from './source/options.js';
import { columnOf, describeSource, fieldsOf, type SourceTable } from './source/table.js';
import { declaredFields, type Field, RowReader } from './source/values.js';
import { type Cell, CONNECTION_OPTIONS, type PostgresConnection } from './types.js';

/** Which table to ask, by which columns, and how long to trust its answers. */
export interface PostgresLookupOptions<Columns extends FileColumns, Key extends readonly string[]>
  extends PostgresConnection {
  /** As it is written in SQL, such as `orders` or `sales."Big Orders"`. */
  table: string;
  /** The columns by which a row is found. They should have an index, and no two rows may be the same in them. */
  key: Key;
  /** The columns to read, with their types. Without it, rows have all columns, each in a form that holds it exactly. */
  columns?: Columns;
  /** How long an answer is used again, also that there is no such row. The default is `'10s'`, and `'0s'` caches none. */
  cacheFor?: Duration;
  /** The size of each worker's cache. The default is 16 MB. */
  cacheBytes?: number;
}

/** A table to ask from the function of a `mapAsync`. It connects on first use. */
export interface PostgresLookup<Row, Key extends readonly unknown[]> {
  /** Takes a value for each column of the key. Calls that are made at about the same time share one query. */
  get(...key: Key): Promise<Row | undefined>;
}

type KeyValues<Row, Key extends readonly string[]> = {
  -readonly [At in keyof Key]: Key[At] extends keyof Row ? Row[Key[At]] | null | undefined : unknown;
};

const OPTIONS = [...CONNECTION_OPTIONS, 'table', 'key', 'columns', 'cacheFor', 'cacheBytes'];
/** A connection that is unused for this long is closed. */
const IDLE_MS = 10_000;

/** Looks rows up in a PostgreSQL table or view, through a cache. */
export function postgresLookup<const Key extends readonly string[], const Columns extends FileColumns = FileColumns>(
  options: PostgresLookupOptions<Columns, Key>,
): PostgresLookup<RowOf<Columns>, KeyValues<RowOf<Columns>, Key>> {
  checkOptions('postgresLookup()', options, OPTIONS);
  const lookup = new Lookup(options, declaredFields('postgresLookup()', options.columns));
  return { get: (...key) => lookup.get(key) as Promise<RowOf<Columns> | undefined> };
}

/** The cells are kept, and not the record, so that each call gets a record that it may change. */
interface Answer {
  readonly cells: readonly Cell[] | undefined;
  readonly reader: RowReader;
}

interface Question {
  readonly key: readonly unknown[];
  readonly answer: Promise<Answer>;
  settle(answer: Answer | Promise<never>): void;
}

interface Opened {
  readonly connection: Connection;
  readonly table: SourceTable;
  readonly kinds: readonly Kind[];
  readonly columns: readonly string[];
  readonly reader: RowReader;
}

export class Lookup {
  private readonly server: Server;
  private readonly table: string;
  private readonly key: readonly string[];
  private readonly cache: RowCache<Answer>;
  /** The keys that have no answer yet, oldest first. */
  private readonly questions = new Map<string, Question>();
  private readonly fetchSize = new FetchSize();
  private readonly signal = new AbortController().signal;
  private opened: Opened | undefined = undefined;
  private idleTimer: NodeJS.Timeout | undefined = undefined;

  constructor(
    options: PostgresLookupOptions<FileColumns, readonly string[]>,
    private readonly fields: readonly Field[] | undefined,
  ) {
    partsOf(options.table);
    this.server = new Server('postgresLookup()', options);
    this.table = options.table;
    this.key = checkNames('`key`', options.key ?? null)!;
    const lifeMs = durationMs('`cacheFor`', options.cacheFor ?? '10s', 'not negative');
    this.cache = new RowCache(checkCount('`cacheBytes`', options.cacheBytes ?? 16 << 20, 0), lifeMs);
  }

  async get(key: readonly unknown[]): Promise<Record<string, unknown> | undefined> {
    if (key.length !== this.key.length) {
      throw new MillraceError(
        `A lookup in ${this.table} takes a value for each of ${show(this.key)}, and got ${show(key)}.`,
      );
    }
    if (key.some((value) => value === null || value === undefined)) return undefined;
    const id = JSON.stringify(key, (_, value) => (typeof value === 'bigint' ? String(value) : value));
    const { cells, reader } = this.cache.get(id) ?? (await this.ask(id, key));
    try {
      return cells && reader.read(cells, undefined);
    } catch (error) {
      const { message, record, position } = reader.rejectOf(error, cells!, this.table);
      throw new MillraceError(message, { record: show(record), position });
    }
  }

  private ask(id: string, key: readonly unknown[]): Promise<Answer> {
    if (!this.questions.has(id)) {
      let settle!: Question['settle'];
      const answer = new Promise<Answer>((resolve) => {
        settle = resolve;
      });
      this.questions.set(id, { key, answer, settle });
      if (this.questions.size === 1) setImmediate(() => void this.answerAll());
    }
    return this.questions.get(id)!.answer;
  }

  /** One query is under way at a time, and the next takes the keys that have come meanwhile. */
  private async answerAll(): Promise<void> {
    clearTimeout(this.idleTimer);
    this.opened?.connection.keepProcessAlive(true);
    while (this.questions.size > 0) {
      const batch: [string, Question][] = [];
      for (const entry of this.questions) if (batch.push(entry) === this.fetchSize.rows) break;
      const action = `look rows up in the table ${this.table}`;
      const keys = batch.map(([, { key }]) => key);
      const askedAt = performance.now();
      const answers = await outlasting(this.server.service, action, this.signal, () => this.fetch(keys)).catch(
        (error: Error) => keys.map(() => error),
      );
      for (const [i, [id, { settle }]] of batch.entries()) {
        const answer = answers[i]!;
        if (!(answer instanceof Error)) this.cache.set(id, answer, sizeOf(answer.cells ?? []), askedAt);
        settle(answer instanceof Error ? Promise.reject(answer) : answer);
        this.questions.delete(id);
      }
    }
    this.opened?.connection.keepProcessAlive(false);
    this.idleTimer = setTimeout(() => this.opened?.connection.close(), IDLE_MS).unref();
  }

  private async fetch(keys: readonly (readonly unknown[])[]): Promise<(Answer | Error)[]> {
    const connection = this.opened?.connection.isOpen ? this.opened.connection : await this.server.connect(this.signal);
    try {
      if (this.opened?.connection !== connection) this.opened = await this.open(connection);
      const { kinds, reader } = this.opened;
      const texts = keys.map((key) => key.map((value, i) => textOf(kinds[i]!, value)));
      const found = await this.rowsOf(this.opened, texts);
      this.fetchSize.adjust(Math.max(...found.map(([cells = []]) => sizeOf(cells))));
      return found.map(([cells, another], i) => (another ? this.ambiguity(keys[i]!) : { cells, reader }));
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  /** Only the server knows which values some types take. A key that it refuses finds no row, and spoils no other. */
  private async rowsOf({ connection, table, columns }: Opened, keys: readonly Cell[][]): Promise<Cell[][][]> {
    const ask = (some: readonly Cell[][]) => rowsByKey(connection, table, { key: this.key, columns }, some);
    try {
      return await ask(keys);
    } catch (error) {
      if (!isRefusal(error)) throw error;
      const fits = await Promise.all(keys.map((key) => isOfTypes(connection, table, this.key, key)));
      const found = await ask(keys.filter((_, i) => fits[i]));
      return fits.map((isAsked) => (isAsked ? found.shift()! : []));
    }
  }

  private async open(connection: Connection): Promise<Opened> {
    const table = await describeSource(connection, this.table);
    for (const name of this.key) columnOf(table, name);
    const written = await describe(connection, this.table, 'read');
    const kinds = this.key.map((name) => {
      const { type, kind } = written.columns.find((column) => column.name === name)!;
      // The sink rounds to the column's scale, and a rounded key would find another's row.
      return /^numeric\(.*\)$/.test(type) ? ANY_DECIMAL : kind;
    });
    const fields = await fieldsOf(connection, table, this.fields);
    const columns = fields.map(({ name }) => name);
    return { connection, table, kinds, columns, reader: new RowReader(fields, columns, false) };
  }

  private ambiguity(key: readonly unknown[]): MillraceError {
    return new MillraceError(
      `Several rows of ${this.table} have ${show(key)} in ${show(this.key)}. Look them up by columns that tell all rows apart.`,
    );
  }
}

/** Null, which equals nothing, if the column cannot hold the value. A number also finds the text of its digits. */
function textOf(kind: Kind, value: unknown): Cell {
  const isNumber = typeof value === 'number' || typeof value === 'bigint';
  return kind.spell(value) ?? (isNumber ? kind.spell(String(value)) : undefined) ?? null;
}
