/** Turns IN, ANY, EXISTS and scalar subqueries into joins. */
import { addCall, unboxed } from '../aggregates/calls.js';
import { type Place, refuse, unsupported } from '../errors.js';
import { apply, type ColumnRef, constant, type Expr } from '../expressions/expr.js';
import { arrayOf, boxed, columnsIn, hasColumn, isColumn, isNull, replaced } from '../expressions/tools.js';
import { readingsOf } from '../plan/push-down.js';
import {
  type AggregateCall,
  expressionsOf,
  filtered,
  inputsOf,
  type Join,
  peel,
  type Rel,
  stacked,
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

interface Subquery extends Detached {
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
    const type = isNegated ? 'ANTI' : 'SEMI';
    if (node.kind === 'exists') this.#join(type, this.#detached(node.query, node.at), node.at);
    if (node.kind !== 'in') return node.kind === 'exists';
    this.#join(type, this.#equal(node, binder), node.at);
    if (isNegated) this.#join(type, this.#inDoubt(node, binder), node.at);
    return true;
  }

  bind(node: Expression, binder: ExpressionBinder): Expr | undefined {
    const { at } = node;
    if (node.kind === 'exists') return this.#mark(this.#detached(node.query, at), at);
    if (node.kind === 'subquery') return this.#scalar(node.query, at);
    if (node.kind !== 'in') return undefined;
    const marks = [this.#mark(this.#equal(node, binder), at), this.#mark(this.#inDoubt(node, binder), at)];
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

  #detached(query: Query, at: Place): Subquery {
    const firstOwn = this.scope.binding.nextId;
    const isOuter = (expr: Expr): boolean => columnsIn([expr]).some(({ id }) => id < firstOwn);
    const { rel, fields } = bindQuery(query, this.scope.inner());
    const detached = detach(rel, isOuter);
    const refersOut = (own: Rel): boolean => expressionsOf(own).some(isOuter) || inputsOf(own).some(refersOut);
    if (refersOut(detached.rel)) {
      unsupported(
        at,
        "This use of the outer query's columns",
        'A subquery can use them in its WHERE, and under a GROUP BY only in equalities.',
      );
    }
    return { ...detached, isOuter, columns: fields.map(({ column }) => column) };
  }

  /** The subquery of an IN, and each value to its left with the column that it is compared with. */
  #compared(
    node: Membership,
    binder: ExpressionBinder,
  ): Subquery & { readonly pairs: readonly (readonly [Expr, Expr])[] } {
    const nodes = node.value.kind === 'call' && node.value.name === 'ROW' ? node.value.args : [node.value];
    if (nodes.length > 1 && node.operator !== '=') unsupported(node.at, 'Comparing a row with ALL or ANY');
    const values = nodes.map((own) => this.grouped(binder.bind(own), own));
    const subquery = this.#detached(node.query, node.at);
    const { columns } = subquery;
    if (columns.length !== values.length)
      refuse(node.at, `IN compares ${values.length} with a subquery of ${columns.length} columns.`);
    return { ...subquery, pairs: values.map((value, i) => [value, columns[i]!]) };
  }

  #equal(node: Membership, binder: ExpressionBinder): Detached {
    const { rel, on, pairs } = this.#compared(node, binder);
    return { rel, on: [...on, ...pairs.map((pair) => this.scope.binding.call(node.operator, pair, node.at))] };
  }

  /** The rows that a NULL keeps from being known to differ. */
  #inDoubt(node: Membership, binder: ExpressionBinder): Detached {
    const { at } = node;
    const { binding } = this.scope;
    const { rel, on, pairs, isOuter } = this.#compared(node, binder);
    if (pairs.length > 1) {
      const mayBeEqual = (pair: readonly Expr[]): Expr =>
        binding.call('NOT', [binding.call('IS FALSE', [binding.call('=', pair, at)], at)], at);
      return { rel, on: [...on, ...pairs.map(mayBeEqual)] };
    }
    // All that matters of the subquery is whether it has NULLs and other values, which is two rows at most.
    const [value, column] = pairs[0]!;
    const hasNull = binding.column('has NULL', BOOLEAN);
    const own = columnsIn(on).filter((each) => !isOuter(each));
    const keys = [{ column: hasNull, value: isNull(column) }, ...own.map((each) => ({ column: each, value: each }))];
    return {
      rel: { kind: 'aggregate', at, input: rel, keys, calls: [] },
      on: [...on, binding.call('OR', [hasNull, isNull(value)], at)],
    };
  }

  #scalar(query: Query, at: Place): Expr {
    const { binding } = this.scope;
    const { rel, on, columns, isOuter } = this.#detached(query, at);
    const [column, other] = columns as [ColumnRef, ColumnRef?];
    if (other !== undefined)
      refuse(at, `A subquery that stands for a value has one column, but this has ${columns.length}.`);
    const { chain, base } = peel(rel);
    const correlated = columnsIn(on);
    if (
      base.kind === 'aggregate' &&
      base.keys.every((key) => hasColumn(correlated, key.column)) &&
      chain.every(({ kind }) => kind === 'extend')
    ) {
      // The rest is computed after the join, so that a COUNT over no rows is 0.
      this.#join('LEFT', { rel: base, on }, at);
      const counts = base.calls.filter(({ name }) => name === 'COUNT').map((call) => call.column);
      const orZero = (part: Expr): Expr | undefined =>
        counts.some((count) => isColumn(part, count))
          ? binding.call('COALESCE', [part, constant(0, BIGINT)], at)
          : undefined;
      this.growing.rel = stacked(
        chain.map((node) => (node.kind === 'extend' ? { ...node, value: replaced(node.value, orZero) } : node)),
        this.growing.rel,
      );
      return replaced(column, orZero);
    }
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
