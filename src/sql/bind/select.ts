/** Binds one SELECT, clause by clause. */
import { isAggregate } from '../aggregates/calls.js';
import { refuse, unknown } from '../errors.js';
import type { Expr } from '../expressions/expr.js';
import { conjunctsOf, readsOnly } from '../expressions/tools.js';
import { filtered, type Rel } from '../plan/relations.js';
import type { Expression, Ordering, Select, SelectItem } from '../syntax/tree.js';
import { checkKey, childrenOf, ExpressionBinder, type Special, sortKeyOf } from './expressions.js';
import { bindFrom } from './from.js';
import { Groups } from './groups.js';
import { OverWindows } from './over.js';
import { type BoundQuery, bindValues, distinct, itemAt } from './queries.js';
import type { Field, Scope } from './scope.js';
import { Subqueries } from './subqueries.js';

/** The relation so far. Binding an expression adds to it the joins of its subqueries and the steps of its OVERs. */
export interface Growing {
  rel: Rel;
}

/** An item of the list, or one column of a `*`. */
interface Item {
  readonly name: string;
  readonly node: Expression;
  readonly column?: Expr;
}

export function bindSelect(select: Select, outer: Scope, orderBy: readonly Ordering[]): BoundQuery {
  const { binding } = outer;
  const from = select.from === null ? bindValues([[]], outer, select.at) : bindFrom(select.from, outer);
  const scope = outer.with(from.fields);
  const growing: Growing = { rel: from.rel };
  const items = select.items.flatMap((item, i) => itemsOf(item, i, scope));
  const aliased = (node: Expression): Item | undefined =>
    node.kind === 'name' && node.parts.length === 1 && !scope.has(node.parts[0]!.name)
      ? items.find(({ name }) => name === node.parts[0]!.name)
      : undefined;

  let groups: Groups | undefined;
  const grouped = (value: Expr, node: Expression): Expr => groups?.regrouped(value, node) ?? value;
  const binderOf = (clause: string, ...specials: Special[]): ExpressionBinder => {
    const binder: ExpressionBinder = new ExpressionBinder(scope, clause, (node) => {
      for (const special of [...specials, (own: Expression) => subqueries.bind(own, binder)]) {
        const value = special(node);
        if (value !== undefined) return value;
      }
      return undefined;
    });
    return binder;
  };
  const subqueries = new Subqueries(growing, scope, grouped);
  const restrict = (node: Expression | null, binder: ExpressionBinder): void => {
    for (const part of node === null ? [] : partsOfAnd(node)) {
      if (subqueries.restrict(part, binder)) continue;
      const conditions = conjunctsOf(grouped(binder.condition(part), part));
      growing.rel = filtered(growing.rel, conditions, part.at);
    }
  };

  restrict(select.where, binderOf('WHERE'));

  const later = [
    ...items.map(({ node }) => node),
    ...orderBy.map(({ value }) => value),
    ...(select.qualify ? [select.qualify] : []),
  ];
  const isAggregated = (node: Expression): boolean =>
    (node.kind === 'call' && !node.over && isAggregate(node.name) && !binding.settings.functions.has(node.name)) ||
    childrenOf(node).some(isAggregated);
  if (select.groupBy !== null || select.having !== null || later.some(isAggregated)) {
    const binder = new ExpressionBinder(scope, 'GROUP BY');
    groups = new Groups(growing, select, binder, (node) => {
      const item = itemAt(node, items) ?? aliased(node);
      return item?.column ?? binder.bind(item?.node ?? node);
    });
  }
  const aggregate: Special = (node) => groups?.bind(node);
  const havingAlias: Special = (node) => {
    const item = aliased(node);
    return item && binderOf('HAVING', aggregate).bind(item.node);
  };
  restrict(select.having, binderOf('HAVING', aggregate, havingAlias));

  const overs = new OverWindows(
    growing,
    select.windows,
    new ExpressionBinder(scope, 'the arguments of OVER', aggregate),
    grouped,
  );
  const over: Special = (node) => overs.bind(node);
  const binder = binderOf('SELECT', over, aggregate);
  // All the OVERs come first, so that those with one window are one step.
  const values = items.map(({ node, column }) => grouped(column ?? binder.bind(node), node));
  const fields = items.map(({ name, node }, i): Field => {
    const { rel, column } = binding.extended(growing.rel, values[i]!, name, node.at);
    growing.rel = rel;
    return { name, table: undefined, column };
  });
  const resultAlias: Special = (node) => fields[items.indexOf(aliased(node)!)]?.column;
  restrict(select.qualify, binderOf('QUALIFY', over, aggregate, resultAlias));

  const order = orderBy.map((ordering) => {
    const { value: node } = ordering;
    const named =
      node.kind === 'name' && node.parts.length === 1
        ? fields.find(({ name }) => name === node.parts[0]!.name)
        : undefined;
    const value =
      (itemAt(node, fields) ?? named)?.column ??
      grouped(binderOf('ORDER BY', over, aggregate, resultAlias).bind(node), node);
    if (
      select.isDistinct &&
      !readsOnly(
        value,
        fields.map(({ column }) => column),
      )
    )
      refuse(node.at, 'With DISTINCT, ORDER BY can use only the columns of the result.');
    return sortKeyOf(checkKey(value, node.at), ordering);
  });
  const bound = { rel: growing.rel, fields };
  return { ...(select.isDistinct ? distinct(bound, select.at) : bound), order };
}

function itemsOf({ value: node, alias }: SelectItem, index: number, scope: Scope): Item[] {
  if (node.kind !== 'star') {
    const own = node.kind === 'name' ? node.parts.at(-1)! : node.kind === 'field' ? node.field : undefined;
    return [{ name: (alias ?? own)?.name ?? `EXPR$${index}`, node }];
  }
  const table = node.parts.at(-1);
  const fields = scope.fields.filter((field) => (table === undefined ? !field.isHidden : field.table === table.name));
  if (fields.length > 0) return fields.map(({ name, column }) => ({ name, node, column }));
  if (table === undefined) refuse(node.at, 'There are no columns for * to stand for. Add a FROM.');
  const row = scope.has(table.name) ? scope.resolve([table]).column.type : undefined;
  if (row?.kind !== 'ROW')
    unknown(
      table.at,
      'table',
      table.name,
      scope.fields.flatMap((field) => field.table ?? []),
    );
  return row.fields.map(({ name }) => ({
    name,
    node: { kind: 'name', at: node.at, parts: [...node.parts, { name, at: node.at }] },
  }));
}

function partsOfAnd(node: Expression): Expression[] {
  return node.kind === 'call' && node.name === 'AND' ? node.args.flatMap(partsOfAnd) : [node];
}
