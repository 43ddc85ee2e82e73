/** Queries in a job. */
import { FlowBuilder } from '../api/builder/flow.js';
import { StreamBuilder } from '../api/builder/stream.js';
import type { Flow, Stream } from '../api/stream.js';
import type { Table, TableOptions } from '../api/table.js';
import type { Carries } from '../api/types.js';
import { checkOptions } from '../base/check.js';
import { type Duration, durationMs } from '../base/duration.js';
import { MillraceError, show } from '../base/errors.js';
import { periodFinder } from '../base/periods.js';
import { PARAMETERS, type Parameter } from './bind/scope.js';
import type { BuiltQuery, PlannedQuery, UserFunction } from './contracts.js';
import { type Place, refuse, type SqlText, unsupported } from './errors.js';
import { Planner } from './planner.js';
import { type Relation, RelationHandle, type SqlFunction, userFunctionOf } from './relation.js';
import { parseScript } from './syntax/parse.js';
import type { Query as QueryTree } from './syntax/tree.js';
import { constantOf } from './values.js';

/** A value that can be interpolated. A `Date` is a TIMESTAMP, by the clock of UTC. */
type SqlValue = string | number | bigint | boolean | Date | Uint8Array | null;

/** A query that has not yet been added to the job. Each method adds it anew, as steps whose ids begin with `id`. */
export interface Query<Row> extends Carries<{ query: Row }> {
  /** The rows of a query that only adds rows. Their event time is that of the first time attribute among them. */
  toStream(id: string): Stream<Row>;
  /** The rows as they are now, by a key of which no column is ever NULL. Of rows with one key, it has the latest. */
  toTable<const K extends readonly (keyof Row & string)[]>(id: string, key: K, options?: TableOptions): Table<Row, K>;
  /** One record for each row that comes, changes or goes. It needs no key, and rows may repeat. */
  changes(id: string): Stream<{ before: Row | undefined; after: Row | undefined }>;
  /** The plan, as text for people. */
  explain(): string;
}

/** The settings of queries. */
export interface SqlOptions {
  /** The zone in which a TIMESTAMP_LTZ is read, and its windows begin. The default is UTC. */
  zone?: string;
  /** How long, by the wall clock, state that no window bounds is kept after its last change. The default is for ever. */
  ttl?: Duration;
  /** Scalar functions, by the names that queries call them by. */
  functions?: Record<string, SqlFunction>;
}

/** The tag of a query. `Row` is your word for the type of its rows, which is not checked. */
export interface Sql {
  <Row = Record<string, unknown>>(
    text: TemplateStringsArray,
    ...values: (SqlValue | readonly SqlValue[] | Relation | Query<unknown>)[]
  ): Query<Row>;
  /** Returns a tag with these options added. */
  with(options: SqlOptions): Sql;
}

class QueryHandle {
  readonly #tree: QueryTree;
  readonly #options: SqlOptions;
  /** Any one of the streams that it reads. */
  readonly #input: StreamBuilder | undefined;

  constructor(parts: readonly string[], values: readonly unknown[], options: SqlOptions) {
    const source: SqlText = { text: parts.join('?') };
    const offsets = values.map((_, i) => parts.slice(0, i + 1).join('?').length);
    const [statement, extra] = parseScript(source, offsets);
    if (statement?.kind !== 'query' || extra !== undefined) {
      refuse(
        (extra ?? statement)?.at ?? { source, offset: 0 },
        'A job takes one query here. Scripts are for `millrace sql`.',
      );
    }
    PARAMETERS.set(
      source,
      values.map((value, i) => QueryHandle.#parameterOf(value, { source, offset: offsets[i]! })),
    );
    this.#tree = statement.query;
    // A query has the functions of the queries in it.
    const inner = values.filter((value) => value instanceof QueryHandle);
    this.#options = {
      ...options,
      functions: Object.assign({}, ...inner.map((query) => query.#options.functions), options.functions),
    };
    this.#input =
      values.find((value) => value instanceof RelationHandle)?.stream ??
      inner.map((query) => query.#input).find(Boolean);
  }

  static #parameterOf(value: unknown, at: Place): Parameter {
    if (value instanceof QueryHandle) return { kind: 'query', query: value.#tree };
    if (value instanceof RelationHandle) return { kind: 'table', table: value.table };
    const constant = (own: unknown) =>
      constantOf(own) ??
      refuse(
        at,
        `${show(own)} cannot be interpolated. Give a string, number, bigint, boolean, Date or null, or for a stream or table, relation(it, columns).`,
      );
    return Array.isArray(value)
      ? { kind: 'list', values: value.map(constant) }
      : { kind: 'value', value: constant(value) };
  }

  toStream(id: string): unknown {
    return this.#build(id).stream();
  }

  toTable(id: string, key: readonly string[], options?: TableOptions): unknown {
    if (Array.isArray(key) && key.length > 0) return this.#build(id).table(key, options);
    throw new MillraceError(
      `The key is ${show(key)}. Name one or more of the query's columns: toTable(id, ['customer']).`,
    );
  }

  changes(id: string): unknown {
    return this.#build(id).updates();
  }

  explain(): string {
    return this.#plan()[1].explain();
  }

  #plan(): [Planner, PlannedQuery] {
    const { zone = 'UTC', ttl, functions = {} } = this.#options;
    const planner = new Planner({
      zone,
      ttlMs: ttl && durationMs('`ttl`', ttl, 'positive'),
      findTable: () => undefined,
      tableNames: () => [],
      functions: new Map<string, UserFunction>(
        Object.entries(functions).map(([name, own]) => [name.toUpperCase(), userFunctionOf(name, own)]),
      ),
    });
    const query = planner.plan(this.#tree);
    if (query.unsortedAt !== undefined)
      unsupported(
        query.unsortedAt,
        'On a stream, ORDER BY without LIMIT',
        'Only a time attribute, ascending, needs none.',
      );
    return [planner, query];
  }

  #build(id: string): BuiltQuery {
    if (typeof id !== 'string' || id === '')
      throw new MillraceError(`The query's id is ${show(id)}. Give it a name of your choice, such as 'totals'.`);
    const [planner, query] = this.#plan();
    if (this.#input === undefined)
      refuse(this.#tree.at, 'This query reads no stream or table of the job. Interpolate a relation(...) in its FROM.');
    return planner.build(new FlowBuilder(StreamBuilder.draftOf(this.#input)) as unknown as Flow, [{ id, query }])[0]!;
  }
}

function tagOf(options: SqlOptions): Sql {
  const tag = (text: TemplateStringsArray, ...values: unknown[]): unknown => {
    if (!Array.isArray(text?.raw))
      throw new MillraceError('sql is a tag, so that values stay values. Write sql`SELECT ...`, without parentheses.');
    // Backslashes are SQL's own, as in a regular expression. Only those that the template needs are taken out.
    return new QueryHandle(
      text.raw.map((part) => part.replace(/\\(`|\$(?=\{))/g, '$1')),
      values,
      options,
    );
  };
  const extended = (more: SqlOptions): Sql => {
    checkOptions('sql.with', more, ['zone', 'ttl', 'functions']);
    if (more.zone !== undefined) periodFinder('day', more.zone);
    return tagOf({ ...options, ...more, functions: { ...options.functions, ...more.functions } });
  };
  return Object.assign(tag, { with: extended }) as Sql;
}

/** A query in Flink's dialect. Interpolate a `relation` or another query where a table goes. All else is a value. */
export const sql: Sql = tagOf({});
