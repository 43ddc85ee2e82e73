/** Moves each condition as near to the sources as it can go. */
import type { ColumnRef, Expr } from '../expressions/expr.js';
import { columnsIn, hasColumn, isColumn, isVolatile, readsOnly, replaced } from '../expressions/tools.js';
import { isInteger } from '../types.js';
import { columnsOf, filtered, hasPairs, type Join, ownColumnsOf, type Rank, type Rel } from './relations.js';

const SWAPPED = { '=': '=', '<>': '<>', '<': '>', '<=': '>=', '>': '<', '>=': '<=' } as const;
export type Comparator = keyof typeof SWAPPED;

/** A comparison as it is written, and with its sides swapped. It is empty for any other expression. */
export function readingsOf(expr: Expr): { operator: Comparator; left: Expr; right: Expr }[] {
  if (expr.kind !== 'apply' || !Object.hasOwn(SWAPPED, expr.name)) return [];
  const [operator, [a, b]] = [expr.name as Comparator, expr.args as [Expr, Expr]];
  return [
    { operator, left: a, right: b },
    { operator: SWAPPED[operator], left: b, right: a },
  ];
}

/** `conditions` come from above, in the order in which they must be tested. */
export function pushDown(rel: Rel, conditions: readonly Expr[] = []): Rel {
  const through = (own: Extract<Rel, { input: Rel }>, passes: (condition: Expr) => boolean, all = conditions): Rel => {
    const [below, above] = split(all, passes);
    return filtered({ ...own, input: pushDown(own.input, below) }, above);
  };
  const readsInput = (condition: Expr): boolean =>
    !columnsIn([condition]).some((column) => hasColumn(ownColumnsOf(rel), column));
  switch (rel.kind) {
    case 'scan':
      return filtered({ ...rel, filters: conditions }, conditions);
    case 'filter':
      return pushDown(rel.input, [...rel.conditions, ...conditions]);
    case 'extend':
    case 'unnest':
      return through(rel, readsInput);
    case 'window':
      return through(rel, (condition) => rel.shape.kind !== 'SESSION' && readsInput(condition));
    case 'upsert':
      return through(rel, (condition) => readsOnly(condition, rel.key));
    case 'over':
    case 'match':
      return through(rel, (condition) => readsOnly(condition, rel.partitionBy));
    case 'aggregate': {
      // A condition on a window's bounds stays above, so that the window and the groups can be one step.
      const keys = rel.keys.filter(
        ({ column, value }) => isColumn(value, column) && !column.name.startsWith('window_'),
      );
      return through(rel, (condition) =>
        readsOnly(
          condition,
          keys.map(({ column }) => column),
        ),
      );
    }
    case 'rank': {
      const rest: Expr[] = [];
      const limited = conditions.reduce(
        (rank, condition) => limitedBy(rank, condition) ?? ((rest.push(condition) && rank) as Rank),
        rel,
      );
      return through(limited, (condition) => readsOnly(condition, rel.partitionBy), rest);
    }
    case 'union': {
      const [below, above] = split(conditions, () => true);
      const inputs = rel.inputs.map(({ rel: input, values }) => {
        const own = (part: Expr): Expr | undefined => values[rel.columns.findIndex((column) => isColumn(part, column))];
        return {
          rel: pushDown(
            input,
            below.map((condition) => replaced(condition, own)),
          ),
          values,
        };
      });
      return filtered({ ...rel, inputs }, above);
    }
    case 'join':
      return intoJoin(rel, conditions);
  }
}

/** A condition that can change its mind stays where it was written. */
function split(conditions: readonly Expr[], passes: (condition: Expr) => boolean): [Expr[], Expr[]] {
  const passing = conditions.filter((condition) => !isVolatile(condition) && passes(condition));
  return [passing, conditions.filter((condition) => !passing.includes(condition))];
}

function intoJoin(join: Join, conditions: readonly Expr[]): Rel {
  const { type } = join;
  const only = (columns: readonly ColumnRef[], may: boolean) => (condition: Expr) =>
    may && readsOnly(condition, columns);
  const [left, right] = [columnsOf(join.left), columnsOf(join.right)];
  const [whereLeft, others] = split(conditions, only(left, type !== 'RIGHT' && type !== 'FULL'));
  const [whereRight, rest] = split(others, only(right, type === 'INNER' || type === 'RIGHT'));
  const [joining, above] = split(rest, () => type === 'INNER');
  const [onLeft, onOthers] = split(join.on, only(left, type === 'INNER' || type === 'RIGHT' || type === 'SEMI'));
  const [onRight, on] = split(onOthers, only(right, type === 'INNER' || type === 'LEFT' || !hasPairs(join)));
  return filtered(
    {
      ...join,
      left: pushDown(join.left, [...onLeft, ...whereLeft]),
      right: pushDown(join.right, [...onRight, ...whereRight]),
      on: [...on, ...joining],
    },
    above,
  );
}

/** Returns the rank with narrower limits, if the condition compares its number with a constant. */
function limitedBy(rank: Rank, condition: Expr): Rank | undefined {
  for (const { operator, left, right } of readingsOf(condition)) {
    if (operator === '<>' || !isColumn(left, rank.column) || right.kind !== 'constant') continue;
    if (!isInteger(right.type) || typeof right.value !== 'number') continue;
    const from = operator.startsWith('<') ? 0 : operator === '>' ? right.value : right.value - 1;
    const to = operator.startsWith('>') ? Infinity : operator === '<' ? right.value - 1 : right.value;
    return { ...rank, from: Math.max(rank.from, from), to: Math.max(0, Math.min(rank.to, to)) };
  }
  return undefined;
}
