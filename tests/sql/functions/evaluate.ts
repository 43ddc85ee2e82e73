/** Computes one expression, without a planner. */
import { evaluate } from '../../../src/sql/expressions/code.js';
import { apply, constant, type Expr } from '../../../src/sql/expressions/expr.js';
import { callFunction, cast, literal } from '../../../src/sql/functions/index.js';
import { parseScript } from '../../../src/sql/syntax/parse.js';
import type { Expression, Select } from '../../../src/sql/syntax/tree.js';
import { STRING, typeName } from '../../../src/sql/types.js';

interface Options {
  readonly zone?: string;
  /** Literals are treated as values that come with a row, except where a function needs a constant. */
  readonly hidesLiterals?: boolean;
}

const CONSTANT_ARGUMENTS: Readonly<Record<string, number>> = { ROUND: 1, TRUNCATE: 1, LIKE: 2 };

const hidden = (value: Expr): Expr =>
  value.kind === 'constant' && value.type.kind !== 'SYMBOL'
    ? apply('COLUMN', [constant(value.value, value.type)], value.type, ([own]) => own!)
    : value;

function bind(node: Expression, options: Options): Expr {
  const site = { at: node.at, zone: options.zone ?? 'UTC' };
  if (node.kind === 'cast') return cast(bind(node.value, options), node.type, site, node.isTry);
  if (node.kind !== 'call') {
    const value = literal(node as Parameters<typeof literal>[0], site);
    return options.hidesLiterals ? hidden(value) : value;
  }
  const args = node.args.map((arg, i) =>
    bind(arg, CONSTANT_ARGUMENTS[node.name] === i ? { ...options, hidesLiterals: false } : options),
  );
  return callFunction(node.name, args, site);
}

/** The expression's type, and its value as a cast to STRING gives it. */
export function answerTo(expression: string, options: Options = {}): { type: string; text: string | null } {
  const [statement] = parseScript({ text: `SELECT ${expression}` });
  const node = (statement as { query: Select }).query.items[0]!.value;
  const value = bind(node, options);
  const text = evaluate(cast(value, STRING, { at: node.at, zone: options.zone ?? 'UTC' })) as string | null;
  return { type: typeName(value.type), text };
}
