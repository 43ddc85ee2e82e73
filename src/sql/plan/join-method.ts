/** Reads a join's conditions, and chooses the step that computes it. */
import { refuse, unsupported } from '../errors.js';
import type { ColumnRef, Expr } from '../expressions/expr.js';
import { columnsIn, isColumn, isVolatile, readsOnly } from '../expressions/tools.js';
import { isComposite, isInteger, isSameType, isTimestamp } from '../types.js';
import { readingsOf } from './push-down.js';
import { columnsOf, hasPairs, type Join, peel, type Rel } from './relations.js';
import { rankMethodOf, TIME_ADVICE, timeOf, traitsOf } from './traits.js';

/** Values that must be equal. Equal ones have the same form on both sides. */
export interface KeyPair {
  readonly left: Expr;
  readonly right: Expr;
  /** Whether NULL is equal to NULL. */
  readonly isNullSafe: boolean;
}

interface Terms {
  readonly keys: readonly KeyPair[];
  /** The conditions that the keys and the method do not see to. */
  readonly rest: readonly Expr[];
}

/** `fromMs <= right's time - left's time <= toMs`. */
interface Interval {
  readonly kind: 'interval';
  readonly clock: 'event' | 'wall';
  readonly leftTime: ColumnRef;
  readonly rightTime: ColumnRef;
  readonly fromMs: number;
  readonly toMs: number;
}

/** The rows of `input` are the versions of `key`. The right side's stateless nodes apply to the version that is found. */
interface Temporal {
  readonly kind: 'temporal';
  readonly versions: { readonly input: Rel; readonly time?: Expr; readonly isDeletion?: Expr } | undefined;
}

export type JoinMethod = Terms & ({ readonly kind: 'regular' | 'window' | 'lookup' } | Interval | Temporal);

const known = new WeakMap<Join, JoinMethod>();

export function joinMethodOf(join: Join): JoinMethod {
  if (!known.has(join)) known.set(join, choose(join));
  return known.get(join)!;
}

function choose(join: Join): JoinMethod {
  const terms = termsOf(join, join.on);
  if (join.asOf !== undefined) return asOf(join, terms);
  const [left, right] = [traitsOf(join.left), traitsOf(join.right)];
  if (left.isChanging || right.isChanging) return { kind: 'regular', ...terms };
  const pairs = (a: ColumnRef, b: ColumnRef): boolean =>
    terms.keys.some((pair) => isColumn(pair.left, a) && isColumn(pair.right, b));
  if (left.windows.some((a) => right.windows.some((b) => pairs(a.start, b.start) && pairs(a.end, b.end))))
    return { kind: 'window', ...terms };
  return (hasPairs(join) ? intervalOf(join) : undefined) ?? { kind: 'regular', ...terms };
}

function termsOf(join: Join, conditions: readonly Expr[]): Terms {
  const [left, right] = [columnsOf(join.left), columnsOf(join.right)];
  const reads = (expr: Expr, columns: readonly ColumnRef[]): boolean =>
    columnsIn([expr]).length > 0 && readsOnly(expr, columns);
  const keys: KeyPair[] = [];
  const rest = conditions.filter((condition) => {
    const negated = condition.kind === 'apply' && condition.name === 'NOT' ? condition.args[0]! : undefined;
    const isNullSafe = negated?.kind === 'apply' && negated.name === 'IS DISTINCT FROM';
    const pair = readingsOf(isNullSafe ? { ...negated, name: '=' } : condition).find(
      (each) =>
        each.operator === '=' &&
        reads(each.left, left) &&
        reads(each.right, right) &&
        haveOneForm(each.left, each.right),
    );
    if (pair === undefined || isVolatile(condition)) return true;
    keys.push({ left: pair.left, right: pair.right, isNullSafe });
    return false;
  });
  return { keys, rest };
}

function haveOneForm({ type: a }: Expr, { type: b }: Expr): boolean {
  if (a.kind === 'DECIMAL' && b.kind === 'DECIMAL') return a.scale === b.scale;
  return !isComposite(a) && (a.kind === b.kind || isSameType(a, b) || (isInteger(a) && isInteger(b)));
}

/** Reads `column + constant`. */
function shiftedColumnOf(expr: Expr): { column: ColumnRef; byMs: number } | undefined {
  if (expr.kind === 'column') return { column: expr, byMs: 0 };
  if (expr.kind !== 'apply' || !isTimestamp(expr.type)) return undefined;
  const [a, b] = expr.args as [Expr, Expr | undefined];
  const keepsMilliseconds = 'precision' in expr.type && expr.type.precision >= 3;
  if (expr.name === 'CAST' && a.type.kind === expr.type.kind && keepsMilliseconds) return shiftedColumnOf(a);
  if (b === undefined || (expr.name !== '+' && expr.name !== '-')) return undefined;
  const [time, shift] = a.kind === 'constant' ? [b, a] : [a, b];
  const inner = shiftedColumnOf(time);
  if (inner === undefined || shift.kind !== 'constant' || shift.type.kind !== 'INTERVAL' || shift.value === null)
    return undefined;
  return { column: inner.column, byMs: inner.byMs + (shift.value as number) * (expr.name === '+' ? 1 : -1) };
}

function intervalOf(join: Join): JoinMethod | undefined {
  let found: Interval | undefined;
  const others = join.on.filter((condition) => {
    for (const { operator, left, right } of readingsOf(condition)) {
      const [later, earlier] = [shiftedColumnOf(left), shiftedColumnOf(right)];
      const clock = timeOf(join.right, later?.column)?.clock;
      if (operator === '<>' || clock === undefined || clock !== timeOf(join.left, earlier?.column)?.clock) continue;
      found ??= {
        kind: 'interval',
        clock,
        leftTime: earlier!.column,
        rightTime: later!.column,
        fromMs: -Infinity,
        toMs: Infinity,
      };
      if (!isColumn(found.leftTime, earlier!.column) || !isColumn(found.rightTime, later!.column)) continue;
      const boundMs = earlier!.byMs - later!.byMs;
      const fromMs = operator.startsWith('<') ? -Infinity : boundMs + Number(operator === '>');
      const toMs = operator.startsWith('>') ? Infinity : boundMs - Number(operator === '<');
      found = { ...found, fromMs: Math.max(found.fromMs, fromMs), toMs: Math.min(found.toMs, toMs) };
      return false;
    }
    return true;
  });
  const isBounded = found !== undefined && Number.isFinite(found.toMs - found.fromMs) && found.fromMs <= found.toMs;
  return isBounded ? { ...found!, ...termsOf(join, others) } : undefined;
}

/** Puts the pairs in the order of the table's key. It is undefined unless each column of the key has one. */
export function byKey(join: Join, terms: Terms, key: readonly Expr[]): Terms | undefined {
  const keys = key.flatMap(
    (column) =>
      (column.kind === 'column' && terms.keys.find((pair) => isColumn(pair.right, column) && !pair.isNullSafe)) || [],
  );
  if (keys.length < key.length || key.length === 0) return undefined;
  const isKey = (condition: Expr): boolean =>
    readingsOf(condition).some(
      ({ operator, left, right }) =>
        operator === '=' && keys.some((pair) => pair.left === left && pair.right === right),
    );
  return { keys, rest: join.on.filter((condition) => !isKey(condition)) };
}

function asOf(join: Join, terms: Terms): JoinMethod {
  const { at, type } = join;
  if (type !== 'INNER' && type !== 'LEFT') unsupported(at, `A ${type} join with FOR SYSTEM_TIME AS OF`);
  if (traitsOf(join.left).isChanging) unsupported(at, 'FOR SYSTEM_TIME AS OF for rows that change');
  const time =
    timeOf(join.left, join.asOf) ??
    refuse(at, `FOR SYSTEM_TIME AS OF needs a time attribute of the join's left side. ${TIME_ADVICE}`);
  if (time.clock === 'wall') return { kind: 'lookup', ...terms };
  const { base } = peel(join.right);
  const versioned = (key: readonly Expr[], versions: Temporal['versions']): JoinMethod => ({
    kind: 'temporal',
    versions,
    ...(byKey(join, terms, key) ??
      refuse(at, "The condition of a temporal join must equate each column of the right side's primary key.")),
  });
  const isTimed = (rel: Rel): boolean => [...traitsOf(rel).times.values()].some(({ clock }) => clock === 'event');
  if (base.kind === 'scan' && base.table.mode === 'changes') return versioned(base.key!, undefined);
  if (base.kind === 'scan' && base.key !== undefined && isTimed(base)) return versioned(base.key, { input: base });
  if (base.kind === 'upsert' && isTimed(base.input)) return versioned(base.key, base);
  if (base.kind === 'rank' && rankMethodOf(base) === 'latest' && isTimed(base.input)) {
    return versioned(base.partitionBy, { input: base.input, time: base.orderBy[0]!.value });
  }
  if (base.kind === 'rank' && rankMethodOf(base) === 'count' && base.to === 1 && isTimed(base)) {
    return versioned(base.partitionBy, { input: base });
  }
  return refuse(
    at,
    'The right side of a temporal join needs versions: a table with a PRIMARY KEY and a WATERMARK, or a view that keeps the latest row of each key.',
  );
}

/** The scan that a lookup join can ask by its key, without reading it, and the terms by which it does. */
export function askedTableOf(join: Join): { scan: Rel & { kind: 'scan' }; terms: Terms } | undefined {
  const method = joinMethodOf(join);
  if (method.kind !== 'lookup' && (method.kind !== 'temporal' || method.versions !== undefined)) return undefined;
  const { base } = peel(join.right);
  const scan = base.kind === 'upsert' ? peel(base.input).base : base;
  if (scan.kind !== 'scan' || scan.table.external === undefined || scan.key === undefined) return undefined;
  const terms = byKey(join, method, scan.key);
  return terms && { scan, terms };
}
