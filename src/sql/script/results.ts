/** Plans a SELECT whose result is shown, and adds it to a job. */
import { valueState } from '../../api/state.js';
import type { Flow, Output, Stream } from '../../api/stream.js';
import type { Table } from '../../api/table.js';
import { isDeletion } from '../../connectors/changes.js';
import { jsonText } from '../../formats/json/lines.js';
import type { BuiltQuery, PlannedQuery } from '../contracts.js';
import { refuse } from '../errors.js';
import { identityOf } from '../expressions/tools.js';
import type { ResultNeeds } from '../lower/lowering.js';
import type { Planner } from '../planner.js';
import type { Expression, Ordered, Query } from '../syntax/tree.js';
import type { Column, Row } from '../types.js';
import { jsonRowWriter } from './formats/json.js';
import { namesOf } from './tables/connector.js';

const QUERY_ID = 'query';

/** A query, and what is left for the reader of its rows to do. */
export interface Selection {
  readonly query: PlannedQuery;
  /** The query may have more, by which it is sorted. */
  readonly columns: readonly Column[];
  readonly offset: number;
  readonly limit: number;
}

/** Equal rows of a result, or the row of one key. */
export interface Entry {
  readonly id: string;
  readonly row: Row;
  readonly copies: number;
}

/**
 * - `rows`: the rows, which for a query that changes them are the final ones.
 * - `lines`: the same as JSON text, so that the workers share that work.
 * - `changes`: JSON text of each change, with its `_kind`.
 */
export type Delivery = 'rows' | 'lines' | 'changes';

export interface ResultPorts {
  readonly output: Output<Row | string>;
  /** The present rows of a query that changes them. */
  readonly table?: Table<Entry, readonly ['id']>;
}

/** `forReader` leaves ORDER BY and LIMIT to a reader that sees all the rows, where that spares the job a ranking. */
export function planSelection(query: Query, planner: Planner): { whole: Selection; forReader: Selection } {
  const plain = planner.plan(query);
  const { columns } = plain;
  const ordered = orderedIn(query);
  const all = { columns, offset: 0, limit: Infinity };
  if (ordered === undefined) return { whole: { ...all, query: plain }, forReader: { ...all, query: plain } };
  const isSorted = ordered.orderBy.length > 0;
  const sortable = isSorted && plain.compare === undefined ? withSortColumns(ordered, namesOf(columns)) : ordered;
  const whole = { ...all, query: sortable === ordered ? plain : planner.plan(withOrdered(query, sortable)) };
  if (isSorted && whole.query.compare === undefined)
    refuse(ordered.at, 'To be sorted, this result needs a column for each value of ORDER BY. Select them.');
  const [offset, limit] = [countOf(ordered.offset, 0), countOf(ordered.limit, Infinity)];
  const unlimited = planner.plan(withOrdered(query, { ...sortable, limit: null, offset: null }));
  // The job ranks rows that never change with little state, and the reader then gets few of them.
  const isForJob =
    Number.isNaN(offset + limit) || (isSorted && (unlimited.isAppendOnly || unlimited.compare === undefined));
  return { whole, forReader: isForJob ? whole : { query: unlimited, columns, offset, limit } };
}

function orderedIn(query: Query): Ordered | undefined {
  return query.kind === 'with' ? orderedIn(query.query) : query.kind === 'ordered' ? query : undefined;
}

function withOrdered(query: Query, ordered: Ordered): Query {
  return query.kind === 'with' ? { ...query, query: withOrdered(query.query, ordered) } : ordered;
}

function countOf(count: Expression | null, otherwise: number): number {
  return count === null ? otherwise : count.kind === 'number' ? Number(count.text) : Number.NaN;
}

function withSortColumns(ordered: Ordered, names: readonly string[]): Ordered {
  const { query, at } = ordered;
  if (query.kind !== 'select' || query.isDistinct) return ordered;
  const isSelected = (value: Expression): boolean =>
    value.kind === 'number' ||
    (value.kind === 'name' && value.parts.length === 1 && names.includes(value.parts[0]!.name));
  const added = ordered.orderBy.flatMap(({ value }, i) =>
    isSelected(value) ? [] : { value, alias: { name: `#order ${i}`, at } },
  );
  const orderBy = ordered.orderBy.map((ordering, i) =>
    isSelected(ordering.value)
      ? ordering
      : { ...ordering, value: { kind: 'name', at, parts: [{ name: `#order ${i}`, at }] } as const },
  );
  return { ...ordered, orderBy, query: { ...query, items: [...query.items, ...added] } };
}

export function lineWriterOf(columns: readonly Column[]): (row: Row, kind?: unknown) => string {
  const jsonOf = jsonRowWriter(columns);
  return (row, kind) => jsonText(kind === undefined ? jsonOf(row) : { ...jsonOf(row), _kind: kind });
}

export function addSelection(
  flow: Flow,
  planner: Planner,
  { query, columns }: Selection,
  { delivery, ...needs }: { delivery: Delivery } & ResultNeeds,
): ResultPorts {
  const built = planner.build(flow, [{ id: QUERY_ID, query }], needs)[0]!;
  const lineOf = lineWriterOf(columns);
  if (delivery === 'changes') {
    const changes = query.isAppendOnly
      ? built.stream()
      : query.key === undefined
        ? retractionsOf(built)
        : built.upserts(query.key);
    return {
      output: changes.map<Row | string>((row) => lineOf(row, query.isAppendOnly ? '+I' : row._kind)).output('output'),
    };
  }
  const table = query.isAppendOnly ? undefined : currentRowsOf(query, built, QUERY_ID);
  const rows = table?.finalRows().flatMap(({ row, copies }) => Array<Row>(copies).fill(row)) ?? built.stream();
  const output = (delivery === 'lines' ? rows.map((row) => lineOf(row)) : rows).output('output');
  return { output, ...(table && { table }) };
}

export function retractionsOf(built: BuiltQuery): Stream<Row> {
  return built
    .updates()
    .flatMap(({ before, after }) => [
      ...(before === undefined ? [] : [{ ...before, _kind: after === undefined ? '-D' : '-U' }]),
      ...(after === undefined ? [] : [{ ...after, _kind: before === undefined ? '+I' : '+U' }]),
    ]);
}

/** Keeps the result of a query whose rows change. */
export function currentRowsOf(
  { key, columns }: PlannedQuery,
  built: BuiltQuery,
  id: string,
): Table<Entry, readonly ['id']> {
  // An upsert's own `_kind` would overwrite a column of that name.
  const entries: Stream<Entry> =
    key === undefined || namesOf(columns).includes('_kind')
      ? built
          .updates()
          .flatMap(({ before, after }) =>
            [before, after].flatMap((row, i) => (row ? { id: identityOf(row), row, copies: i === 0 ? -1 : 1 } : [])),
          )
          .keyBy('id')
          .process(`${id}-copies`, {
            state: { count: valueState<number>() },
            onRecord(entry, { state: { count } }, emit: (entry: Entry) => void) {
              const copies = (count.get() ?? 0) + entry.copies;
              if (copies === 0) count.clear();
              else count.set(copies);
              emit({ ...entry, copies });
            },
          })
      : built
          .upserts(key)
          .map((row) => ({ id: identityOf(key.map((name) => row[name])), row, copies: isDeletion(row) ? 0 : 1 }));
  return entries.keyBy('id').latest(`${id}-rows`, { deleteIf: ({ copies }) => copies <= 0 });
}
