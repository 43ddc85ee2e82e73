/** Plans INSERT statements, and adds them to a job. */
import type { Flow, Stream } from '../../api/stream.js';
import type { BuiltQuery, PlannedQuery } from '../contracts.js';
import { type Place, refuse, unknown, unsupported } from '../errors.js';
import type { Planner } from '../planner.js';
import type { Insert } from '../syntax/tree.js';
import type { Row } from '../types.js';
import { connectorOf } from './catalog.js';
import { about } from './options.js';
import { currentRowsOf, retractionsOf } from './results.js';
import { namesOf, storedColumnsOf, type TableDefinition, type TableWriter } from './tables/connector.js';

export interface PlannedInsert {
  readonly at: Place;
  readonly table: TableDefinition;
  readonly location: string | undefined;
  readonly writer: TableWriter;
  readonly query: PlannedQuery;
}

export function planInsert(
  { at, isOverwrite, columns: names, query }: Insert,
  table: TableDefinition,
  planner: Planner,
): PlannedInsert {
  if (isOverwrite) unsupported(at, 'INSERT OVERWRITE', 'Use DELETE, and then INSERT INTO.');
  const writable = table.columns
    .filter((column) => column.kind !== 'computed')
    .filter((column) => column.kind === 'physical' || !column.isVirtual);
  const columns =
    names?.map(
      ({ name, at }) => writable.find((own) => own.name === name) ?? unknown(at, 'column', name, namesOf(writable)),
    ) ?? writable;
  const twice = names?.find((_, index) => columns.indexOf(columns[index]!) < index);
  if (twice !== undefined) refuse(twice.at, `The column ${twice.name} is named twice.`);
  const needed = storedColumnsOf(table).find(
    (own) => (own.isNotNull || namesOf(table.primaryKey).includes(own.name)) && !columns.includes(own),
  );
  if (needed !== undefined) refuse(at, `The column ${needed.name} cannot be NULL, so the INSERT must name it.`);
  const connector = connectorOf(table);
  const into = columns.map(({ name, type }) => ({ name, type }));
  return {
    at,
    table,
    location: connector.location,
    writer: about(table.at, () => connector.writer()),
    query: planner.plan(query, into),
  };
}

/**
 * A statement's steps are named after the table that it writes, so statements can be added and moved without losing
 * state. All those that write one table share its sink.
 */
export function addInserts(flow: Flow, planner: Planner, inserts: readonly PlannedInsert[]): void {
  const siblingsOf = ({ table }: PlannedInsert): PlannedInsert[] =>
    inserts.filter((other) => other.table.name === table.name);
  const ids = inserts.map((insert) => {
    const index = siblingsOf(insert).indexOf(insert);
    return `insert-${insert.table.name}${index === 0 ? '' : `-${index + 1}`}`;
  });
  const built = planner.build(
    flow,
    inserts.map(({ query }, i) => ({ id: ids[i]!, query })),
  );
  const streams = new Map(inserts.map((insert, i) => [insert, rowsFor(insert, built[i]!, ids[i]!)]));
  for (const insert of inserts.filter((each) => siblingsOf(each)[0] === each)) {
    const rows = siblingsOf(insert)
      .map((each) => streams.get(each)!)
      .reduce((all, more) => all.union(more));
    about(insert.table.at, () => insert.writer.write(rows, `into-${insert.table.name}`));
  }
}

function rowsFor({ at, table, writer, query }: PlannedInsert, built: BuiltQuery, id: string): Stream<Row> {
  const rows = query.isAppendOnly
    ? built.stream()
    : writer.takes === 'upserts'
      ? built.upserts(namesOf(table.primaryKey))
      : writer.takes === 'retractions'
        ? retractionsOf(built)
        : currentRowsOf(query, built, id)
            .finalRows()
            .flatMap(({ row, copies }) => Array.from({ length: copies }, () => ({ ...row })));
  const required = namesOf(storedColumnsOf(table).filter(({ isNotNull }) => isNotNull));
  return required.length === 0
    ? rows
    : rows.map((row) => {
        const name = required.find((each) => row[each] === null);
        return name === undefined || row._kind === '-D'
          ? row
          : refuse(at, `The column ${name} is NOT NULL, and the query gives it NULL.`);
      });
}
