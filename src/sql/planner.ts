import type { Flow } from '../api/stream.js';
import { ExpressionBinder } from './bind/expressions.js';
import { bindQuery, bindView } from './bind/queries.js';
import { Binding, Scope, type View } from './bind/scope.js';
import type { BuiltQuery, PlannedQuery, PlannerSettings } from './contracts.js';
import { type Place, refuse } from './errors.js';
import type { Expr } from './expressions/expr.js';
import { rowComparatorOf } from './expressions/order.js';
import { isSame, isVolatile, replaced } from './expressions/tools.js';
import { type Field, fieldIn, getterOf } from './lower/layout.js';
import { Lowering, type ResultNeeds } from './lower/lowering.js';
import { Result } from './lower/result.js';
import { sourcesOf } from './lower/sources.js';
import { explain } from './plan/explain.js';
import { Needs } from './plan/needs.js';
import { pushDown } from './plan/push-down.js';
import { peel, type Rel, type SortKey } from './plan/relations.js';
import { timeOf, traitsOf } from './plan/traits.js';
import { withinDepth } from './syntax/parse.js';
import type { CreateView, Expression, Name, Query } from './syntax/tree.js';
import { BIGINT, type Column, isNumeric, isTimestamp, type Row, type SqlType, typeName } from './types.js';

interface Plan extends PlannedQuery {
  readonly at: Place;
  readonly rel: Rel;
  readonly fields: readonly Field[];
  readonly needs: Needs;
  readonly ttlMs: number | undefined;
}

/** Checks queries against tables and views, and adds their steps to a job. It reads `settings` anew for each query. */
export class Planner {
  #views: ReadonlyMap<string, View> = new Map();

  constructor(readonly settings: PlannerSettings) {}

  createView(view: CreateView): void {
    const { name, at } = view.name;
    if (this.#views.has(name)) {
      if (view.ifNotExists) return;
      refuse(at, `There is a view named ${name} already.`);
    }
    const own = { ...view, views: this.#views };
    withinDepth(at, () => bindView(own, this.#scope(at)));
    this.#views = new Map([...this.#views, [name, own]]);
  }

  /** Returns whether there was such a view. */
  dropView({ name }: Name): boolean {
    const views = new Map(this.#views);
    this.#views = views;
    return views.delete(name);
  }

  /** With `into`, the result's columns are cast to those, by position, and take their names. */
  plan(query: Query, into?: readonly Column[]): PlannedQuery {
    return withinDepth(query.at, () => this.#plan(query, into));
  }

  /** Compiles a condition on rows with these columns, as for DELETE. */
  predicate(condition: Expression, columns: readonly Column[]): (row: Row) => boolean {
    const scope = this.#scope(condition.at);
    const fields = columns.map(({ name, type }) => ({
      name,
      table: undefined,
      column: scope.binding.column(name, type),
    }));
    const test = getterOf(
      new ExpressionBinder(scope.with(fields), 'WHERE').condition(condition),
      (row, { name }) => `(${fieldIn(row, name)} ?? null)`,
    );
    return (row) => test(row) === true;
  }

  /**
   * Adds all of a job's queries at once, so that they share their sources. A query's steps have ids that begin with its
   * own.
   */
  build(flow: Flow, queries: readonly { id: string; query: PlannedQuery }[], results: ResultNeeds = {}): BuiltQuery[] {
    const plans = queries.map(({ id, query }) => ({ id, ...(query as Plan) }));
    const sourceOf = sourcesOf(
      flow,
      plans.map(({ id, needs }) => ({ id, scans: needs.scans })),
    );
    // A lookup sees its table as it is at the time, so that must have every change at once.
    const looksUp = plans.some(({ needs }) => needs.scans.some(({ isLookedUp }) => isLookedUp));
    const wanted = looksUp ? { ...results, changes: undefined } : results;
    return plans.map(
      ({ id, rel, fields, needs, ttlMs, at }) =>
        new Result(rel, fields, new Lowering(id, needs, ttlMs, sourceOf, wanted), at),
    );
  }

  #scope(at: Place): Scope {
    return new Scope(new Binding(this.settings, at), this.#views);
  }

  #plan(query: Query, into: readonly Column[] | undefined): Plan {
    const { at } = query;
    const scope = this.#scope(at);
    const bound = bindQuery(query, scope);
    if (into !== undefined && into.length !== bound.fields.length) {
      refuse(
        at,
        `The query gives ${bound.fields.length} columns, but the table takes ${into.length}: ${into.map(({ name }) => name).join(', ')}.`,
      );
    }
    let rel = bound.rel;
    const names = into?.map(({ name }) => name) ?? distinctNames(bound.fields.map(({ name }) => name));
    const fields = bound.fields.map(({ column }, i): Field => {
      const { name, type } = into?.[i] ?? { ...column, name: names[i]! };
      if (!isAssignable(column.type, type))
        refuse(
          at,
          `The column ${name} is of type ${typeName(type)}, but the query gives ${typeName(column.type)}. Use CAST.`,
        );
      return { name, value: scope.binding.cast(column, type, at) };
    });

    const { order = [] } = bound;
    const isLimited = rel.kind === 'rank' && rel.orderBy === order;
    const isByTime = (own: Rel): boolean =>
      order.length === 1 &&
      !order[0]!.isDescending &&
      timeOf(own, order[0]!.value) !== undefined &&
      !traitsOf(own).isChanging;
    rel = pushDown(rel);
    const isSorted = order.length === 0 || isLimited || isByTime(rel);
    if (!isLimited && isByTime(rel)) {
      rel = {
        kind: 'rank',
        at,
        input: rel,
        partitionBy: [],
        orderBy: order,
        column: scope.binding.column('row', BIGINT),
        from: 0,
        to: Infinity,
      };
    }
    const needs = new Needs(
      rel,
      fields.map(({ value }) => value),
    );
    const { isChanging, key } = traitsOf(rel);
    const keyNames = key?.map((column) => fields.find(({ value }) => isSame(value, column))?.name);
    return {
      ...{ at, rel, fields, needs, ttlMs: this.settings.ttlMs },
      columns: fields.map(({ name, value }, i) => ({ name, type: into?.[i]?.type ?? value.type })),
      isAppendOnly: !isChanging,
      key: keyNames?.includes(undefined) ? undefined : (keyNames as string[] | undefined),
      compare: comparatorOfResult(order, fields, rel),
      unsortedAt: isSorted ? undefined : at,
      explain: () => explain(rel, names, needs),
    };
  }
}

/** A second `id` becomes `id0`, as in Flink. */
function distinctNames(names: readonly string[]): string[] {
  const taken = new Set<string>();
  return names.map((name) => {
    let own = name;
    for (let i = 0; taken.has(own) || (own !== name && names.includes(own)); i++) own = `${name}${i}`;
    taken.add(own);
    return own;
  });
}

function isAssignable(from: SqlType, to: SqlType): boolean {
  return (
    from.kind === 'NULL' ||
    from.kind === to.kind ||
    (isNumeric(from) && isNumeric(to)) ||
    (isTimestamp(from) && isTimestamp(to))
  );
}

/** It is undefined unless each key of the order is a column of the result. */
function comparatorOfResult(order: readonly SortKey[], fields: readonly Field[], rel: Rel): Plan['compare'] {
  const { chain } = peel(rel.kind === 'rank' ? rel.input : rel);
  const writtenOut = (value: Expr): Expr =>
    replaced(
      value,
      (part) =>
        chain.flatMap((node) =>
          node.kind === 'extend' && isSame(node.column, part) && !isVolatile(node.value) ? [node.value] : [],
        )[0],
    );
  const names = order.map((key) => fields.find(({ value }) => isSame(writtenOut(value), writtenOut(key.value)))?.name);
  return order.length === 0 || names.includes(undefined) ? undefined : rowComparatorOf(order, names as string[]);
}
