/** Looks into expressions, and makes the few that the planner needs of its own. */
import { BOOLEAN, type SqlType, typeName } from '../types.js';
import { apply, type ColumnRef, type Expr } from './expr.js';

export function* partsOf(expr: Expr): Generator<Expr> {
  for (const pending = [expr]; pending.length > 0; ) {
    const part = pending.pop()!;
    yield part;
    if (part.kind === 'apply') for (let i = part.args.length - 1; i >= 0; i--) pending.push(part.args[i]!);
  }
}

/** Each column once, in the order of first use. */
export function columnsIn(exprs: Iterable<Expr>): ColumnRef[] {
  const columns = new Map<number, ColumnRef>();
  for (const expr of exprs) for (const part of partsOf(expr)) if (part.kind === 'column') columns.set(part.id, part);
  return [...columns.values()];
}

export const isColumn = (expr: Expr, column: ColumnRef): boolean => expr.kind === 'column' && expr.id === column.id;

export const hasColumn = (exprs: readonly Expr[], column: ColumnRef): boolean =>
  exprs.some((expr) => isColumn(expr, column));

/** Whether the expression reads no column but these. */
export const readsOnly = (expr: Expr, columns: readonly Expr[]): boolean =>
  columnsIn([expr]).every((column) => hasColumn(columns, column));

export const isVolatile = (expr: Expr): boolean =>
  [...partsOf(expr)].some((part) => part.kind === 'apply' && part.isVolatile);

/** Replaces the outermost parts for which `replacement` returns something. */
export function replaced(expr: Expr, replacement: (part: Expr) => Expr | undefined): Expr {
  const own = replacement(expr);
  if (own !== undefined || expr.kind !== 'apply') return own ?? expr;
  return { ...expr, args: expr.args.map((arg) => replaced(arg, replacement)) };
}

export function conjunctsOf(expr: Expr): Expr[] {
  if (expr.kind === 'apply' && expr.name === 'AND') return expr.args.flatMap(conjunctsOf);
  return expr.kind === 'constant' && expr.value === true ? [] : [expr];
}

export function isSame(a: Expr, b: Expr): boolean {
  if (a.kind === 'column') return isColumn(b, a);
  if (typeName(a.type) !== typeName(b.type)) return false;
  if (a.kind === 'constant') return b.kind === 'constant' && textOf(a) === textOf(b);
  return (
    b.kind === 'apply' &&
    a.name === b.name &&
    a.args.length === b.args.length &&
    a.args.every((arg, i) => isSame(arg, b.args[i]!))
  );
}

/** The expression for people to read, in plans and as the name of stored fields. */
export function textOf(expr: Expr): string {
  if (expr.kind === 'column') return expr.name;
  if (expr.kind === 'constant') {
    const { value, type } = expr;
    if (value === null) return 'NULL';
    if (type.kind === 'STRING') return `'${(value as string).replaceAll("'", "''")}'`;
    if (type.kind === 'INTERVAL') return `${value}ms`;
    return typeof value === 'object' ? identityOf(value) : String(value);
  }
  const { name, args, type } = expr;
  if (name.endsWith('CAST')) return `${name}(${textOf(args[0]!)} AS ${typeName(type)})`;
  if (!isOperator(expr)) return `${name}(${args.map(textOf).join(', ')})`;
  const operands = args.map((arg) => (isOperator(arg) ? `(${textOf(arg)})` : textOf(arg)));
  return args.length === 1 ? `${operands[0]} ${name}` : operands.join(` ${name} `);
}

const isOperator = (expr: Expr): boolean => expr.kind === 'apply' && /^(?:\W+$|AND$|OR$|IS )/.test(expr.name);

/** Text that is equal for two values of one type exactly if they are. */
export function identityOf(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value !== 'object' || value === null) return String(value);
  if (value instanceof Uint8Array) return Buffer.from(value).toString('hex');
  if (value instanceof Map) return `{${[...value].map(identityOf).sort().join()}}`;
  return `[${Object.values(value).map(identityOf).join()}]`;
}

export const isNull = (value: Expr): Expr => apply('IS NULL', [value], BOOLEAN, ([own]) => `${own} === null`);

export const isNotNull = (value: Expr): Expr => apply('IS NOT NULL', [value], BOOLEAN, ([own]) => `${own} !== null`);

/** NULL unless the condition is true. */
export const onlyIf = (condition: Expr, value: Expr): Expr =>
  apply('FILTER', [value, condition], value.type, ([own, test]) => `${test} === true ? ${own} : null`);

/** An array of one value, so that a NULL can pass where NULLs are skipped. */
export const boxed = (value: Expr): Expr => apply('ARRAY', [value], arrayOf(value.type), ([own]) => `[${own}]`);

export const arrayOf = (element: SqlType): SqlType => ({ kind: 'ARRAY', element });
