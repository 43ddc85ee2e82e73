import { compareNumerics } from '../../data/decimal.js';
import type { Code, Expr } from '../expressions/expr.js';
import { comparatorOf } from '../expressions/order.js';
import { identityOf } from '../expressions/tools.js';
import {
  BOOLEAN,
  DOUBLE,
  decimal,
  isComposite,
  isFloating,
  isNumeric,
  isTimestamp,
  type Row,
  type SqlType,
  TIMESTAMP,
} from '../types.js';
import type { Call, Definition, Definitions } from './call.js';
import { digitsOf } from './casting/coercion.js';

/** Brings values to one form. A string among values of another type is read as one of those. */
export function comparable(call: Call, args: readonly Expr[]): { values: Expr[]; type: SqlType } {
  const other = args.find(({ type }) => type.kind !== 'STRING' && type.kind !== 'NULL')?.type;
  if (other === undefined || isComposite(other)) return call.unified(args);
  const types = args.map(({ type }) => type).filter(({ kind }) => kind !== 'NULL');
  if (types.some(({ kind }) => kind === 'DECIMAL') && types.every((type) => isNumeric(type) && !isFloating(type))) {
    // Unlike the common type, this one may pass 38 digits, so that no operand is rounded.
    const scale = types.reduce((most, type) => Math.max(most, digitsOf(type).scale), 0);
    const type = decimal(
      types.reduce((most, own) => Math.max(most, digitsOf(own).precision - digitsOf(own).scale), 0) + scale,
      scale,
    );
    return { values: args.map((arg) => call.as(arg, type)), type };
  }
  const wide = isNumeric(other) ? DOUBLE : isTimestamp(other) ? { ...TIMESTAMP, kind: other.kind } : other;
  return call.unified(args.map((arg) => (arg.type.kind === 'STRING' ? call.as(arg, wide as SqlType) : arg)));
}

/** A value that is `===` for equal values of the type, and so can be the key of a Set or a Map. */
export const identifierOf = (type: SqlType): ((value: unknown) => unknown) =>
  isComposite(type) ? identityOf : (value) => value;

/** For two names whose values are not NULL. */
export function equalityCode(type: SqlType, a: string, b: string, code: Code): string {
  return isComposite(type) ? `${code.bind(identityOf)}(${a}) === ${code.bind(identityOf)}(${b})` : `${a} === ${b}`;
}

type Order = (a: never, b: never) => number;

/** Orders any values of a type. NULL is the lowest. */
export function orderOf(type: SqlType, call: Call): (a: unknown, b: unknown) => number {
  const compare = presentOrderOf(type, call);
  return (a, b) =>
    a === null || b === null ? Number(b === null) - Number(a === null) : compare(a as never, b as never);
}

function presentOrderOf(type: SqlType, call: Call): Order {
  if (type.kind === 'MAP') call.fail('Maps have no order.');
  if (type.kind === 'BYTES') return Buffer.compare;
  if (type.kind === 'ROW') {
    const fields = type.fields.map(({ name, type }) => ({ name, compare: orderOf(type, call) }));
    return (a: Row, b: Row) => fields.reduce((order, { name, compare }) => order || compare(a[name], b[name]), 0);
  }
  if (type.kind !== 'ARRAY') return comparatorOf(type);
  const compare = orderOf(type.element, call);
  return (a: unknown[], b: unknown[]) =>
    a.slice(0, b.length).reduce<number>((order, value, i) => order || compare(value, b[i]), 0) || a.length - b.length;
}

const equality: Definition = (call) => {
  const { values, type } = comparable(call, call.count(2));
  return call.strictInline(
    values,
    BOOLEAN,
    ([a, b], code) => `${call.name === '=' ? '' : '!'}(${equalityCode(type, a!, b!, code)})`,
  );
};

const ordering: Definition = (call) => {
  const { values, type } = comparable(call, call.count(2));
  const operator = call.name;
  if (type.kind === 'DECIMAL' && call.args.every((arg) => isNumeric(arg.type) && !isFloating(arg.type))) {
    // Doubles keep the order of decimals, so only a tie needs the digits. The operands need no common scale.
    return call.strictInline(call.args, BOOLEAN, ([a, b], code) => {
      const [x, y] = [code.local(), code.local()];
      return `(${x} = Number(${a})) !== (${y} = Number(${b})) ? ${x} ${operator} ${y} : ${code.bind(compareNumerics)}(${a}, ${b}) ${operator} 0`;
    });
  }
  const compare = isComposite(type) ? presentOrderOf(type, call) : undefined;
  return call.strictInline(values, BOOLEAN, ([a, b], code) =>
    compare ? `${code.bind(compare)}(${a}, ${b}) ${operator} 0` : `${a} ${operator} ${b}`,
  );
};

/** A longer list of constants is looked up in a set. */
const MOST_COMPARED = 8;

const membership: Definition = (call) => {
  const { values, type } = comparable(call, call.count(2, Infinity));
  const constants = values.slice(1).flatMap((value) => (value.kind === 'constant' ? [value.value] : []));
  const set =
    constants.length === values.length - 1 &&
    constants.length > MOST_COMPARED &&
    !isComposite(type) &&
    new Set(constants);
  return call.inline(values, BOOLEAN, ([value, ...list], code) => {
    const own = code.local();
    if (set)
      return `(${own} = ${value}) === null ? null : ${code.bind(set)}.has(${own}) || ${set.has(null) ? null : false}`;
    const [item, otherwise] = [code.local(), code.local()];
    const tests = list.map(
      (each) => `((${item} = ${each}) === null ? ${otherwise} = null : ${equalityCode(type, own, item, code)})`,
    );
    return `(${own} = ${value}) === null ? null : (${otherwise} = false, ${tests.join(' || ')} || ${otherwise})`;
  });
};

function extreme(sign: 1 | -1): Definition {
  return (call) => {
    const { values, type } = call.unified(call.count(1, Infinity));
    const compare = presentOrderOf(type, call);
    const better = (a: never, b: never) => (sign * compare(b, a) > 0 ? b : a);
    return call.strictInline(values, type, (each, code) =>
      each.reduce((best, value) => `${code.bind(better)}(${best}, ${value})`),
    );
  };
}

export const COMPARISONS: Definitions = {
  '=': equality,
  '<>': equality,
  '<': ordering,
  '<=': ordering,
  '>': ordering,
  '>=': ordering,
  IN: membership,
  GREATEST: extreme(1),
  LEAST: extreme(-1),
  'IS DISTINCT FROM': (call) => {
    const { values, type } = comparable(call, call.count(2));
    return call.inline(values, BOOLEAN, ([a, b], code) => `!(${equalityCode(type, a!, b!, code)})`);
  },
};
