/** Three-valued logic, and the functions that choose one of their arguments. */
import type { Expr } from '../expressions/expr.js';
import { BOOLEAN } from '../types.js';
import type { Call, Definition, Definitions } from './call.js';
import { comparable, equalityCode } from './comparisons.js';

/** `decisive` is the value of one operand that settles the result. */
function connective(decisive: boolean): Definition {
  return (call) =>
    call.inline(call.all(BOOLEAN), BOOLEAN, (values, code) => {
      const locals = values.map(() => code.local());
      const isSettled = values.map((value, i) => `(${locals[i]} = ${value}) === ${decisive}`).join(' || ');
      return `${isSettled} ? ${decisive} : ${locals.map((local) => `${local} === null`).join(' || ')} ? null : ${!decisive}`;
    });
}

/** The arguments are a condition and its result, any number of times, and then the result if none holds. */
function choice(call: Call): Expr {
  const isResult = (i: number) => i % 2 === 1 || i === call.args.length - 1;
  const { type } = call.unified(call.args.filter((_, i) => isResult(i)));
  const args = call.args.map((arg, i) => {
    if (isResult(i)) return call.as(arg, type);
    return arg.type.kind === 'BOOLEAN' || arg.type.kind === 'NULL'
      ? arg
      : call.mismatch('a condition before each result');
  });
  return call.inline(args, type, (values) =>
    values.map((value, i) => (isResult(i) ? value : `${value} === true ? `) + (i % 2 === 1 ? ' : ' : '')).join(''),
  );
}

function firstNotNull(least: number, most: number): Definition {
  return (call) => {
    const { values, type } = call.unified(call.count(least, most));
    return call.inline(values, type, (each) => each.join(' ?? '));
  };
}

export const LOGIC: Definitions = {
  AND: connective(false),
  OR: connective(true),
  NOT: (call) => call.strictInline(call.typed([BOOLEAN]), BOOLEAN, ([value]) => `!${value}`),
  'IS NULL': (call) => call.inline(call.count(1), BOOLEAN, ([value]) => `${value} === null`),
  'IS TRUE': (call) => call.inline(call.typed([BOOLEAN]), BOOLEAN, ([value]) => `${value} === true`),
  'IS FALSE': (call) => call.inline(call.typed([BOOLEAN]), BOOLEAN, ([value]) => `${value} === false`),
  CASE: choice,
  IF: (call) => {
    call.count(3);
    return choice(call);
  },
  COALESCE: firstNotNull(1, Infinity),
  IFNULL: firstNotNull(2, 2),
  NULLIF: (call) => {
    const [value] = call.count(2);
    const { values, type } = comparable(call, call.args);
    const isKept = values[0] === value;
    return call.inline(isKept ? values : [...values, value!], value!.type, ([a, b, own], code) => {
      const [x, y] = [code.local(), code.local()];
      return `(${x} = ${a}) === null || ((${y} = ${b}) !== null && ${equalityCode(type, x, y, code)}) ? null : ${own ?? x}`;
    });
  },
};
