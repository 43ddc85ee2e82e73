/** Checks the calls of aggregates, and writes each in terms of those that `accumulators.ts` computes. */
import { decimalText, dividedBy, scaledOf } from '../../data/decimal.js';
import type { ExpressionBinder } from '../bind/expressions.js';
import type { Binding } from '../bind/scope.js';
import { refuse, unsupported } from '../errors.js';
import { apply, constant, type Expr, strict, strictCall } from '../expressions/expr.js';
import { arrayOf, boxed, identityOf, isSame, onlyIf, textOf } from '../expressions/tools.js';
import type { AggregateCall } from '../plan/relations.js';
import type { Call } from '../syntax/tree.js';
import {
  BIGINT,
  BOOLEAN,
  DOUBLE,
  decimal,
  INT,
  isComposite,
  isFloating,
  isInteger,
  isNumeric,
  type SqlType,
  STRING,
  typeName,
} from '../types.js';

/** The argument of COUNT(*). */
export const EVERY_ROW: Expr = constant(true, BOOLEAN);

const AVERAGE_SCALE = 6;

/** One call, while it is being bound. */
interface Use {
  readonly node: Call;
  readonly args: readonly Expr[];
  /** Returns the column of a basic aggregate, with the call's DISTINCT and FILTER. */
  basic(name: string, value: Expr, type: SqlType, parameter?: unknown): Expr;
  call(name: string, ...args: Expr[]): Expr;
  cast(value: Expr, type: SqlType): Expr;
}

interface Signature {
  /** The least and the most arguments. */
  readonly takes: readonly [number, number];
  readonly isNumeric?: boolean;
  bind(value: Expr, use: Use): Expr;
}

const widest = (type: SqlType): SqlType => (type.kind === 'DECIMAL' ? decimal(38, type.scale) : type);
const sum = (value: Expr, use: Use): Expr => use.basic('SUM', value, widest(value.type));
const count = (value: Expr, use: Use): Expr => use.basic('COUNT', value, BIGINT);
const plain = (name: string): Signature => ({
  takes: [1, 1],
  bind: (value, use) => use.basic(name, value, value.type),
});
const numeric = (bind: Signature['bind']): Signature => ({ takes: [1, 1], isNumeric: true, bind });

function average(value: Expr, use: Use): Expr {
  const { type } = value;
  if (type.kind === 'DECIMAL') {
    const scale = Math.max(AVERAGE_SCALE, type.scale);
    const divide = (total: string, rows: number): string =>
      decimalText(dividedBy(scaledOf(total), scaledOf(rows), scale));
    return strictCall('/', [sum(value, use), count(value, use)], decimal(38, scale), divide);
  }
  const wide = use.cast(value, isInteger(type) ? BIGINT : DOUBLE);
  return use.cast(use.call('/', sum(wide, use), count(value, use)), type);
}

/** The result has the type of the values, so that of whole numbers is computed in whole numbers, as Flink does. */
function spread(of: 'VAR_POP' | 'VAR_SAMP', isRoot: boolean): Signature {
  return numeric((value, use) => {
    const { type } = value;
    let variance: Expr;
    if (isInteger(type)) {
      const wide = use.cast(value, BIGINT);
      const [total, rows] = [sum(wide, use), count(value, use)];
      const squares = use.call(
        '-',
        sum(use.call('*', wide, wide), use),
        use.call('/', use.call('*', total, total), rows),
      );
      const divisor =
        of === 'VAR_POP' ? rows : use.call('NULLIF', use.call('-', rows, constant(1, INT)), constant(0, INT));
      variance = use.call('/', squares, divisor);
    } else variance = use.basic(of, use.cast(value, DOUBLE), DOUBLE);
    const result = isRoot
      ? strict('SQRT', [use.cast(variance, DOUBLE)], DOUBLE, ([own]) => `Math.sqrt(${own})`)
      : variance;
    return use.cast(result, type.kind === 'DECIMAL' ? decimal(38, Math.max(AVERAGE_SCALE, type.scale)) : type);
  });
}

function constantArgument(use: Use, fallback: unknown, accepts: (type: SqlType) => boolean, wanted: string): unknown {
  const given = use.args[1];
  if (given === undefined) return fallback;
  if (given.kind === 'constant' && given.value !== null && accepts(given.type)) return given.value;
  return refuse(use.node.args[1]!.at, `The second argument of ${use.node.name} must be ${wanted}.`);
}

export const unboxed = (box: Expr, type: SqlType, otherwise: Expr = constant(null, type)): Expr =>
  apply('ELEMENT', [box, otherwise], type, ([own, other], code) => {
    const local = code.local();
    return `(${local} = ${own}) === null ? ${other} : ${local}[0]`;
  });

/** It skips NULLs unless RESPECT NULLS is written. */
const edge = (name: string): Signature => ({
  takes: [1, 1],
  bind: (value, use) =>
    use.node.nulls === 'RESPECT'
      ? unboxed(use.basic(name, boxed(value), arrayOf(value.type)), value.type)
      : use.basic(name, value, value.type),
});

const SIGNATURES: Readonly<Record<string, Signature>> = {
  COUNT: {
    takes: [1, Infinity],
    bind(value, use) {
      const isScalar = use.args.length === 1 && !isComposite(value.type);
      return count(
        isScalar ? value : strictCall('ROW', use.args, STRING, (...values: unknown[]) => identityOf(values)),
        use,
      );
    },
  },
  APPROX_COUNT_DISTINCT: { takes: [1, 1], bind: (value, use) => use.basic('APPROX_COUNT_DISTINCT', value, BIGINT) },
  SUM: numeric(sum),
  SUM0: numeric((value, use) => use.call('COALESCE', sum(value, use), use.cast(constant(0, INT), widest(value.type)))),
  AVG: numeric(average),
  MIN: plain('MIN'),
  MAX: plain('MAX'),
  VAR_POP: spread('VAR_POP', false),
  VAR_SAMP: spread('VAR_SAMP', false),
  VARIANCE: spread('VAR_SAMP', false),
  STDDEV_POP: spread('VAR_POP', true),
  STDDEV_SAMP: spread('VAR_SAMP', true),
  STDDEV: spread('VAR_SAMP', true),
  FIRST_VALUE: edge('FIRST_VALUE'),
  LAST_VALUE: edge('LAST_VALUE'),
  LISTAGG: {
    takes: [1, 2],
    bind: (value, use) =>
      use.basic(
        'LISTAGG',
        use.cast(value, STRING),
        STRING,
        constantArgument(use, ',', ({ kind }) => kind === 'STRING', 'a constant string'),
      ),
  },
  ARRAY_AGG: {
    takes: [1, 1],
    bind(value, use) {
      const type = arrayOf(value.type);
      if (use.node.nulls === 'IGNORE') return use.basic('ARRAY_AGG', value, type);
      return strictCall('FLATTEN', [use.basic('ARRAY_AGG', boxed(value), arrayOf(type))], type, (boxes: unknown[][]) =>
        boxes.flat(),
      );
    },
  },
  COLLECT: {
    takes: [1, 1],
    bind: (value, use) => use.basic('COLLECT', value, { kind: 'MAP', key: value.type, value: INT }),
  },
  PERCENTILE: {
    takes: [2, 2],
    isNumeric: true,
    bind(value, use) {
      const wanted = 'a constant from 0 to 1';
      const fraction = Number(constantArgument(use, 0, isNumeric, wanted));
      if (!(fraction >= 0 && fraction <= 1))
        refuse(use.node.args[1]!.at, `The second argument of PERCENTILE must be ${wanted}.`);
      return use.basic('PERCENTILE', use.cast(value, DOUBLE), DOUBLE, fraction);
    },
  },
};

export const isAggregate = (name: string): boolean => Object.hasOwn(SIGNATURES, name);
/** Over no rows, such a basic aggregate is 0, and any other is NULL. */
export const isCount = ({ name }: AggregateCall): boolean => name === 'COUNT' || name === 'APPROX_COUNT_DISTINCT';
export const aggregateNames = (): string[] => Object.keys(SIGNATURES);

/** Adds a basic aggregate to the list, unless it is there, and returns its column. */
export function addCall(
  calls: AggregateCall[],
  call: Omit<AggregateCall, 'column'>,
  type: SqlType,
  binding: Binding,
): Expr {
  const { name, value, isDistinct, parameter } = call;
  const same = calls.find(
    (own) =>
      own.name === name && own.isDistinct === isDistinct && own.parameter === parameter && isSame(own.value, value),
  );
  if (same !== undefined) return same.column;
  const text = `${isDistinct ? 'DISTINCT ' : ''}${value === EVERY_ROW ? '*' : textOf(value)}${parameter === undefined ? '' : `, ${JSON.stringify(parameter)}`}`;
  const column = binding.column(`${name}(${text})`, type);
  calls.push({ ...call, column });
  return column;
}

/** `binder` binds the arguments. The basic aggregates that the result reads are added to `calls`. */
export function bindAggregate(node: Call, binder: ExpressionBinder, calls: AggregateCall[]): Expr {
  const { name, at } = node;
  const { binding } = binder.scope;
  const { takes, isNumeric: needsNumber, bind } = SIGNATURES[name]!;
  const isOfRows = name === 'COUNT' && !node.isDistinct && (node.args.length === 0 || node.args[0]!.kind === 'star');
  const args = isOfRows ? [EVERY_ROW] : node.args.map((arg) => binder.bind(arg));
  if (args.length < takes[0] || args.length > takes[1]) {
    refuse(
      at,
      `${name} takes ${takes[0]}${takes[1] > takes[0] ? ` or ${takes[1] === Infinity ? 'more' : takes[1]} arguments` : takes[0] > 1 ? ' arguments' : ' argument'}, but is given ${args.length}.`,
    );
  }
  const value = args[0]!;
  if (needsNumber && !isNumeric(value.type))
    refuse(node.args[0]!.at, `${name} needs a number, but this is of type ${typeName(value.type)}.`);
  const isExtreme = name === 'MIN' || name === 'MAX';
  if (isComposite(value.type) && (isExtreme || name === 'COLLECT' || name.startsWith('APPROX')))
    unsupported(at, `${name} of a value of type ${typeName(value.type)}`);
  if (node.isDistinct && /^(?:VAR|STDDEV)/.test(name) && !isFloating(value.type))
    unsupported(at, `${name}(DISTINCT) of exact numbers`, 'Cast them to DOUBLE.');
  const filter = node.filter ? binder.condition(node.filter) : undefined;
  const isDistinct = node.isDistinct === true && !isExtreme;
  return bind(value, {
    node,
    args,
    basic: (name, own, type, parameter) =>
      addCall(calls, { name, value: filter ? onlyIf(filter, own) : own, isDistinct, parameter }, type, binding),
    call: (name, ...own) => binding.call(name, own, at),
    cast: (own, type) => binding.cast(own, type, at),
  });
}
