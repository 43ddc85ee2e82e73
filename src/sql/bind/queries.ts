/** Binds whole queries: WITH, VALUES, set operations, and ORDER BY with LIMIT. */
import { EVERY_ROW } from '../aggregates/calls.js';
import type { ReadableTable } from '../contracts.js';
import { type Place, refuse } from '../errors.js';
import { evaluate } from '../expressions/code.js';
import { constant, type Expr, strictCall } from '../expressions/expr.js';
import { arrayOf, columnsIn, onlyIf } from '../expressions/tools.js';
import { commonType } from '../functions/index.js';
import { filtered, type Rel, type SortKey } from '../plan/relations.js';
import type { Expression, Name, Ordered, Query, SetOperation } from '../syntax/tree.js';
import { BIGINT, BOOLEAN, INT, NULL, type Row, type SqlType } from '../types.js';
import { checkKey, ExpressionBinder, sortKeyOf } from './expressions.js';
import { type Binding, type Bound, Scope, type View } from './scope.js';
import { bindSelect } from './select.js';

/** `order` is that of an ORDER BY at the top. */
export interface BoundQuery extends Bound {
  readonly order?: readonly SortKey[];
}

export function bindQuery(query: Query, scope: Scope): BoundQuery {
  switch (query.kind) {
    case 'select':
      return bindSelect(query, scope, []);
    case 'values':
      return bindValues(
        query.rows.map((row) => (row.kind === 'call' && row.name === 'ROW' ? row.args : [row])),
        scope,
        query.at,
      );
    case 'ordered':
      return bindOrdered(query, scope);
    case 'with': {
      const views = new Map(scope.views);
      for (const named of query.views) {
        const view = { ...named, views: new Map(views) };
        // This finds the faults of a view that is never used.
        bindView(view, scope);
        views.set(view.name.name, view);
      }
      return bindQuery(query.query, new Scope(scope.binding, views, [], scope.outer));
    }
    default:
      return bindSetOperation(query, scope);
  }
}

export function bindView({ name, columns, query, views }: View, { binding }: Scope): Bound {
  return renamed(bindQuery(query, new Scope(binding, views)), name, columns);
}

/** Gives a relation a name, and perhaps its columns too. */
export function renamed({ rel, fields }: Bound, table: Name, columns: readonly Name[] | null): Bound {
  const shown = fields.filter(({ isHidden }) => !isHidden);
  if (columns !== null && columns.length !== shown.length)
    refuse(table.at, `${table.name} names ${columns.length} columns, but has ${shown.length}.`);
  return {
    rel,
    fields: shown.map(({ name, column }, i) => ({
      name: columns?.[i]?.name ?? name,
      table: table.name.split('.').at(-1),
      column,
    })),
  };
}

export function bindValues(rows: readonly (readonly Expression[])[], scope: Scope, at: Place): Bound {
  const { binding } = scope;
  const binder = new ExpressionBinder(new Scope(binding, scope.views), 'VALUES');
  const bound = rows.map((row) => {
    if (row.length !== rows[0]!.length)
      refuse(row[0]?.at ?? at, `This row has ${row.length} values, and the first has ${rows[0]!.length}.`);
    return row.map((value) => binder.bind(value));
  });
  const columns = bound[0]!.map((_, i) =>
    binding.column(
      `EXPR$${i}`,
      typeOfAll(
        bound.map((row) => row[i]!),
        binding,
        at,
      ),
    ),
  );
  const values = bound.map((row) => row.map((value, i) => binding.cast(value, columns[i]!.type, at)));
  const records = (): Row[] =>
    values.map((row) => Object.fromEntries(row.map((value, i) => [columns[i]!.name, evaluate(value)])));
  const table: ReadableTable = {
    name: 'values',
    mode: 'append',
    columns: [],
    primaryKey: null,
    watermark: null,
    read: ({ flow, id }) =>
      flow.from<Row>(id, {
        splits: () => ['values'],
        read: (_split, from) => (from === undefined ? [{ records: records(), position: values.length }] : []),
      }),
  };
  const rel: Rel = { kind: 'scan', at, table, columns, key: undefined, time: undefined, options: [], filters: [] };
  return { rel, fields: columns.map((column) => ({ name: column.name, table: undefined, column })) };
}

function typeOfAll(values: readonly Expr[], binding: Binding, at: Place): SqlType {
  return commonType(
    values.map(({ type }) => type),
    { at, zone: binding.settings.zone },
  );
}

function bindOrdered(node: Ordered, scope: Scope): BoundQuery {
  const { query, orderBy, at } = node;
  const {
    rel,
    fields,
    order = [],
  } = query.kind === 'select' ? bindSelect(query, scope, orderBy) : sorted(bindQuery(query, scope), node, scope);
  if (node.limit === null && node.offset === null) return { rel, fields, order };
  const binder = new ExpressionBinder(scope, 'LIMIT');
  const from = node.offset === null ? 0 : binder.count(node.offset);
  const to = node.limit === null ? Infinity : from + binder.count(node.limit);
  const column = scope.binding.column('row', BIGINT);
  return { rel: { kind: 'rank', at, input: rel, partitionBy: [], orderBy: order, column, from, to }, fields, order };
}

function sorted(bound: Bound, { orderBy }: Ordered, scope: Scope): BoundQuery {
  const binder = new ExpressionBinder(scope.with(bound.fields), 'ORDER BY');
  const order = orderBy.map((ordering) =>
    sortKeyOf(
      checkKey(itemAt(ordering.value, bound.fields)?.column ?? binder.bind(ordering.value), ordering.value.at),
      ordering,
    ),
  );
  return { ...bound, order };
}

/** The item of a SELECT that a number stands for. */
export function itemAt<Item>(node: Expression, items: readonly Item[]): Item | undefined {
  if (node.kind !== 'number') return undefined;
  return (
    items[Number(node.text) - 1] ??
    refuse(node.at, `There is no column number ${node.text}. The query has ${items.length}.`)
  );
}

export function distinct({ rel, fields }: Bound, at: Place): Bound {
  const keys = columnsIn(fields.map(({ column }) => checkKey(column, at))).map((column) => ({ column, value: column }));
  return { rel: { kind: 'aggregate', at, input: rel, keys, calls: [] }, fields };
}

/** INTERSECT and EXCEPT count each row on both sides, in one GROUP BY over their union. */
function bindSetOperation({ kind, isAll, at, ...node }: SetOperation, scope: Scope): Bound {
  const { binding } = scope;
  const sides = [bindQuery(node.left, scope), bindQuery(node.right, scope)] as const;
  const [left, right] = sides;
  if (left.fields.length !== right.fields.length) {
    refuse(
      at,
      `The left side of ${kind} has ${left.fields.length} columns, and the right side ${right.fields.length}.`,
    );
  }
  const columns = left.fields.map(({ name }, i) =>
    binding.column(
      name,
      typeOfAll(
        sides.map(({ fields }) => fields[i]!.column),
        binding,
        at,
      ),
    ),
  );
  const fields = columns.map((column) => ({ name: column.name, table: undefined, column }));
  const isLeft = binding.column('isLeft', BOOLEAN);
  const inputs = sides.map((side) => ({
    rel: side.rel,
    values: [
      ...side.fields.map(({ column }, i) => binding.cast(column, columns[i]!.type, at)),
      constant(side === left, BOOLEAN),
    ],
  }));
  const union: Rel = { kind: 'union', at, columns: [...columns, isLeft], inputs };
  if (kind === 'UNION') return isAll ? { rel: union, fields } : distinct({ rel: union, fields }, at);
  const calls = [isLeft, binding.call('NOT', [isLeft], at)].map((condition, i) => ({
    name: 'COUNT',
    value: onlyIf(condition, EVERY_ROW),
    isDistinct: false,
    column: binding.column(i === 0 ? 'left rows' : 'right rows', BIGINT),
  }));
  const keys = columns.map((column) => ({ column, value: checkKey(column, at) }));
  const input: Rel = { kind: 'aggregate', at, input: union, keys, calls };
  const copies = (a: number, b: number): number =>
    kind === 'INTERSECT' ? Math.min(a, b) : isAll ? Math.max(a - b, 0) : b === 0 ? a : 0;
  const counts = calls.map(({ column }) => column);
  if (!isAll)
    return {
      rel: filtered(input, [strictCall(kind, counts, BOOLEAN, (a: number, b: number) => copies(a, b) > 0)]),
      fields,
    };
  const value = strictCall(kind, counts, arrayOf(NULL), (a: number, b: number) => new Array(copies(a, b)).fill(null));
  return {
    rel: {
      kind: 'unnest',
      at,
      input,
      value,
      column: binding.column('copy', NULL),
      ordinal: binding.column('copy', INT),
      isOuter: false,
    },
    fields,
  };
}
