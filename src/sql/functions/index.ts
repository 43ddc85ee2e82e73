/** All that the planner asks of the scalar functions, operators, casts and literals. */
import { unsupported } from '../errors.js';
import type { Expr } from '../expressions/expr.js';
import type { Expression } from '../syntax/tree.js';
import type { SqlType } from '../types.js';
import type { Site } from './site.js';

export type Literal = Extract<
  Expression,
  { kind: 'number' | 'string' | 'bytes' | 'boolean' | 'null' | 'symbol' | 'time' | 'interval' }
>;

/** The constant that a literal stands for. */
export function literal(node: Literal, site: Site): Expr {
  return unsupported(site.at, node.kind);
}

/** The names of the functions and operators, in capitals. */
export function functionNames(): Iterable<string> {
  return [];
}

/**
 * Checks and coerces the arguments of one of `functionNames()`. The planner looks into `AND`, `OR`, `NOT`, `IS NULL`,
 * the comparisons, and `+` and `-` of a time and an interval: those keep their names, and their arguments in order.
 * It folds constants itself.
 */
export function callFunction(name: string, _args: readonly Expr[], site: Site): Expr {
  return unsupported(site.at, name);
}

/** Returns `value` itself if it has the type. Otherwise it is named CAST, or TRY_CAST, and has one argument. */
export function cast(_value: Expr, _type: SqlType, site: Site, _isTry = false): Expr {
  return unsupported(site.at, 'CAST');
}

/** The narrowest type that holds all of these, as for the branches of a CASE or a UNION. It refuses if there is none. */
export function commonType(_types: readonly SqlType[], site: Site): SqlType {
  return unsupported(site.at, 'UNION');
}
