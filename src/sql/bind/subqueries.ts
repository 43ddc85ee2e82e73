/** Turns IN, ANY, EXISTS and scalar subqueries into joins. */
import { addCall, isCount, unboxed } from '../aggregates/calls.js';
import { type Place, refuse, unsupported } from '../errors.js';
import { apply, type ColumnRef, constant, type Expr } from '../expressions/expr.js';
import { arrayOf, boxed, columnsIn, hasColumn, isColumn, isNull, onlyIf, replaced } from '../expressions/tools.js';
import { readingsOf } from '../plan/push-down.js';
import {
  type Aggregate,
  type AggregateCall,
  expressionsOf,
  filtered,
  inputsOf,
  type Join,
  peel,
  type Rel,
} from '../plan/relations.js';
import type { Expression, Query } from '../syntax/tree.js';
import { BIGINT, BOOLEAN } from '../types.js';
import type { ExpressionBinder } from './expressions.js';
import { bindQuery } from './queries.js';
import type { Scope } from './scope.js';
import type { Growing } from './select.js';

type Membership = Extract<Expression, { kind: 'in' }>;

/** A subquery without its references to the query around it. Those are in `on`, for the join. */
interface Detached {
  readonly rel: Rel;
  readonly on: readonly Expr[];
}

interface Subquery {
  readonly at: Place;
  readonly rel: Rel;
  readonly columns: readonly ColumnRef[];
  /** Whether an expression reads any column of the query around it. */
  isOuter(expr: Expr): boolean;
}

export class Subqueries {
  constructor(
    private readonly growing: Growing,
    private readonly scope: Scope,
    private readonly grouped: (value: Expr, node: Expression) => Expr,
  ) {}

  /** Keeps the rows for which the condition holds, if it is IN or EXISTS or the NOT of one. Returns whether it was. */
  restrict(condition: Expression, binder: ExpressionBinder): boolean {
    const isNegated = condition.kind === 'call' && condition.name === 'NOT';
    const node = isNegated ? condition.args[0]! : condition;
    if (node.kind !== 'exists' && node.kind !== 'in') return false;
    const { at } = node;
    const subquery = this.#bound(node.query, at);
    if (isTotal(subquery.rel)) {
      const test = this.#testOfTotal(node, subquery, binder);
      this.growing.rel = filtered(
        this.growing.rel,
        [isNegated ? this.scope.binding.call('NOT', [test], at) : test],
        at,
      );
      return true;
    }
    const type = isNegated ? 'ANTI' : 'SEMI';
    this.#join(type, node.kind === 'in' ? this.#equal(node, subquery, binder) : detached(subquery), at);
    if (node.kind === 'in' && isNegated) this.#join(type, this.#inDoubt(node, binder), at);
    return true;
  }

  bind(node: Expression, binder: ExpressionBinder): Expr | undefined {
    if (node.kind !== 'exists' && node.kind !== 'in' && node.kind !== 'subquery') return undefined;
    const { at } = node;
    const subquery = this.#bound(node.query, at);
    if (node.kind === 'subquery') return this.#scalar(subquery);
    if (isTotal(subquery.rel)) return this.#testOfTotal(node, subquery, binder);
    if (node.kind !== 'in') return this.#mark(detached(subquery), at);
    const marks = [this.#mark(this.#equal(node, subquery, binder), at), this.#mark(this.#inDoubt(node, binder), at)];
    return apply('IN', marks, BOOLEAN, ([isFound, isInDoubt]) => `${isFound} || (${isInDoubt} ? null : false)`);
  }

  #join(type: Join['type'], { rel: right, on }: Detached, at: Place, mark?: ColumnRef): void {
    const conditions = on.map((condition) => this.grouped(condition, { kind: 'null', at }));
    this.growing.rel = { kind: 'join', at, type, left: this.growing.rel, right, on: conditions, mark };
  }

  #mark(subquery: Detached, at: Place): Expr {
    const mark = this.scope.binding.column('EXISTS', BOOLEAN);
    this.#join('MARK', subquery, at, mark);
    return mark;
  }

  #bound(query: Query, at: Place): Subquery {
    const firstOwn = this.scope.binding.nextId;
    const isOuter = (expr: Expr): boolean => columnsIn([expr]).some(({ id }) => id < firstOwn);
    const { rel, fields } = bindQuery(query, this.scope.inner());
    return { at, rel, isOuter, columns: fields.map(({ column }) => column) };
  }

  /** Each value to the left of an IN, with the column that it is compared with. */
  #pairs(node: Membership, columns: readonly Expr[], binder: ExpressionBinder): (readonly [Expr, Expr])[] {
    const nodes = node.value.kind === 'call' && node.value.name === 'ROW' ? node.value.args : [node.value];
    if (nodes.length > 1 && node.operator !== '=') unsupported(node.at, 'Comparing a row with ALL or ANY');
    if (columns.length !== nodes.length)
      refuse(node.at, `IN compares ${nodes.length} with a subquery of ${columns.length} columns.`);
    return nodes.map((own, i) => [this.grouped(binder.bind(own), own), columns[i]!]);
  }

  #comparisons(node: Membership, columns: readonly Expr[], binder: ExpressionBinder): Expr[] {
    return this.#pairs(node, columns, binder).map((pair) => this.scope.binding.call(node.operator, pair, node.at));
  }

  #equal(node: Membership, subquery: Subquery, binder: ExpressionBinder): Detached {
    const { rel, on } = detached(subquery);
    return { rel, on: [...on, ...this.#comparisons(node, subquery.columns, binder)] };
  }

  /**
   * Joins the aggregate of a total, and computes the rest after the join, so that a COUNT over no rows is 0. The values
   * are NULL where a HAVING has dropped the row.
   */
  #total(subquery: Subquery): { exists: Expr; values: Expr[] } {
    const { at } = subquery;
    const { binding } = this.scope;
    const { chain, base } = peel(subquery.rel);
    this.#join('LEFT', detached({ ...subquery, rel: base }), at);
    const counts = (base as Aggregate).calls.filter(isCount).map((call) => call.column);
    const orZero = (part: Expr): Expr | undefined =>
      part.kind === 'column' && hasColumn(counts, part)
        ? binding.call('COALESCE', [part, constant(0, BIGINT)], at)
        : undefined;
    let isKept: Expr | undefined;
    const afterJoin = (expr: Expr): Expr => {
      const value = this.grouped(replaced(expr, orZero), { kind: 'null', at });
      return isKept === undefined ? value : onlyIf(isKept, value);
    };
    for (const node of chain) {
      if (node.kind === 'filter') for (const condition of node.conditions) isKept = afterJoin(condition);
      else this.growing.rel = { ...node, input: this.growing.rel, value: afterJoin(node.value) };
    }
    const exists = binding.call('IS TRUE', [isKept ?? constant(true, BOOLEAN)], at);
    return { exists, values: subquery.columns.map(afterJoin) };
  }

  #testOfTotal(node: Expression, subquery: Subquery, binder: ExpressionBinder): Expr {
    const { exists, values } = this.#total(subquery);
    const comparisons = node.kind === 'in' ? this.#comparisons(node, values, binder) : [];
    return comparisons.reduce((all, own) => this.scope.binding.call('AND', [all, own], node.at), exists);
  }

  /** The rows that a NULL keeps from being known to differ. */
  #inDoubt(node: Membership, binder: ExpressionBinder): Detached {
    const { at } = node;
    const { binding } = this.scope;
    const subquery = this.#bound(node.query, at);
    const { rel, on } = detached(subquery);
    const pairs = this.#pairs(node, subquery.columns, binder);
    if (pairs.length > 1) {
      const mayBeEqual = (pair: readonly Expr[]): Expr =>
        binding.call('NOT', [binding.call('IS FALSE', [binding.call('=', pair, at)], at)], at);
      return { rel, on: [...on, ...pairs.map(mayBeEqual)] };
    }
    // All that matters of the subquery is whether it has NULLs and other values, which is two rows at most.
    const [value, column] = pairs[0]!;
    const hasNull = binding.column('has NULL', BOOLEAN);
    const own = columnsIn(on).filter((each) => !subquery.isOuter(each));
    const keys = [{ column: hasNull, value: isNull(column) }, ...own.map((each) => ({ column: each, value: each }))];
    return {
      rel: { kind: 'aggregate', at, input: rel, keys, calls: [] },
      on: [...on, binding.call('OR', [hasNull, isNull(value)], at)],
    };
  }

  #scalar(subquery: Subquery): Expr {
    const { binding } = this.scope;
    const { at, columns, isOuter } = subquery;
    const [column, other] = columns as [ColumnRef, ColumnRef?];
    if (other !== undefined)
      refuse(at, `A subquery that stands for a value has one column, but this has ${columns.length}.`);
    if (isTotal(subquery.rel)) return this.#total(subquery).values[0]!;
    const { rel, on } = detached(subquery);
    if (isOuter(column)) refuseOuterUse(at);
    const keys = on.map((condition) => equatedColumnOf(condition, isOuter));
    if (keys.includes(undefined))
      unsupported(at, "A scalar subquery that is not tied to the outer query's columns by equalities");
    const calls: AggregateCall[] = [];
    const box = addCall(
      calls,
      { name: 'SINGLE_VALUE', value: boxed(column), isDistinct: false },
      arrayOf(column.type),
      binding,
    );
    this.#join(
      'LEFT',
      {
        rel: {
          kind: 'aggregate',
          at,
          input: rel,
          keys: columnsIn(keys as ColumnRef[]).map((key) => ({ column: key, value: key })),
          calls,
        },
        on,
      },
      at,
    );
    return unboxed(box, column.type);
  }
}

/** Whether it is an aggregate without GROUP BY, which in SQL has a row even if it takes none. */
function isTotal(rel: Rel): boolean {
  const { chain, base } = peel(rel);
  return base.kind === 'aggregate' && base.keys.length === 0 && chain.every(({ kind }) => kind !== 'unnest');
}

function detached({ at, rel, isOuter }: Subquery): Detached {
  const refersOut = (own: Rel): boolean => expressionsOf(own).some(isOuter) || inputsOf(own).some(refersOut);
  const hasOuterTotal = (own: Rel): boolean =>
    (own.kind === 'aggregate' && isTotal(own) && refersOut(own)) || inputsOf(own).some(hasOuterTotal);
  if (inputsOf(rel).some(hasOuterTotal)) {
    unsupported(
      at,
      "An aggregate without GROUP BY that uses the outer query's columns, below another aggregate or a join,",
      'Make it a subquery of its own.',
    );
  }
  const result = detach(rel, isOuter);
  return refersOut(result.rel) ? refuseOuterUse(at) : result;
}

function refuseOuterUse(at: Place): never {
  return unsupported(
    at,
    "This use of the outer query's columns",
    'A subquery can use them in its WHERE, but not with LIMIT, and under an aggregate only in equalities.',
  );
}

/** The inner column of `inner = outer`. */
function equatedColumnOf(condition: Expr, isOuter: (expr: Expr) => boolean): ColumnRef | undefined {
  for (const { operator, left, right } of readingsOf(condition)) {
    const inner = left.kind === 'apply' && left.name === 'CAST' ? left.args[0]! : left;
    if (operator === '=' && inner.kind === 'column' && !isOuter(inner) && columnsIn([right]).every(isOuter))
      return inner;
  }
  return undefined;
}

/** Pulls up the conditions that read the outer query's columns, as far as that keeps the meaning. */
function detach(rel: Rel, isOuter: (expr: Expr) => boolean): Detached {
  const isOwn = (expr: Expr): boolean => !isOuter(expr);
  if (rel.kind === 'join' && rel.type !== 'RIGHT' && rel.type !== 'FULL') {
    const left = detach(rel.left, isOuter);
    if (rel.type !== 'INNER') return { rel: { ...rel, left: left.rel }, on: left.on };
    const right = detach(rel.right, isOuter);
    return {
      rel: { ...rel, left: left.rel, right: right.rel, on: rel.on.filter(isOwn) },
      on: [...left.on, ...right.on, ...rel.on.filter(isOuter)],
    };
  }
  if (rel.kind !== 'filter' && rel.kind !== 'extend' && rel.kind !== 'unnest' && rel.kind !== 'aggregate')
    return { rel, on: [] };
  const { rel: input, on } = detach(rel.input, isOuter);
  if (rel.kind === 'filter')
    return {
      rel: filtered(input, rel.conditions.filter(isOwn), rel.at),
      on: [...on, ...rel.conditions.filter(isOuter)],
    };
  if (rel.kind !== 'aggregate') return { rel: { ...rel, input }, on };
  const equated = on.map((condition) => equatedColumnOf(condition, isOuter));
  if (equated.includes(undefined)) return { rel, on: [] };
  const added = columnsIn(equated as ColumnRef[]).filter(
    (column) => !rel.keys.some((key) => isColumn(key.column, column)),
  );
  return { rel: { ...rel, input, keys: [...rel.keys, ...added.map((column) => ({ column, value: column }))] }, on };
}
