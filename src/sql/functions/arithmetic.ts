/** The operators on numbers, times and intervals. Integers wrap around, as Java's do. */
import type { Code, Expr } from '../expressions/expr.js';
import {
  DOUBLE,
  decimal,
  INT,
  INTERVAL,
  isFloating,
  isInteger,
  isNumeric,
  isTimestamp,
  type SqlType,
} from '../types.js';
import type { Call, Definitions } from './call.js';
import { bitsOf, digitsOf, isInterval, isPointInTime, MOST_DIGITS, widerOf } from './casting/coercion.js';
import { DAY_MS, floorMod, plusMonths } from './runtime/calendar.js';
import { type Digits, decimalOperation, negatedDecimal, type Operator } from './runtime/decimals.js';
import { type Long, lowBits, WIDE } from './runtime/integers.js';
import { timeZone } from './runtime/zones.js';

/** The decimals that a result keeps when it has to give some up for the digits before its point. */
const LEAST_SCALE = 6;

function resultDigits(operator: Operator, a: Digits, b: Digits): Digits {
  const [wholeA, wholeB, finer] = [a.precision - a.scale, b.precision - b.scale, Math.max(a.scale, b.scale)];
  let [whole, scale] = [Math.max(wholeA, wholeB) + 1, finer];
  if (operator === '*') [whole, scale] = [wholeA + wholeB + 1, a.scale + b.scale];
  if (operator === '/') [whole, scale] = [wholeA + b.scale, Math.max(LEAST_SCALE, a.scale + b.precision + 1)];
  if (operator === '%') whole = finer === 0 ? wholeB : Math.min(wholeA, wholeB);
  if (whole + scale <= MOST_DIGITS) return { precision: whole + scale, scale };
  return { precision: MOST_DIGITS, scale: Math.max(MOST_DIGITS - whole, Math.min(scale, LEAST_SCALE)) };
}

function integerCode(operator: Operator, bits: number, a: string, b: string, code: Code): string {
  if (bits < 64) {
    const result = operator === '*' ? `Math.imul(${a}, ${b})` : `(${a} ${operator} ${b})`;
    return bits === 32 ? `${result} | 0` : `${result} << ${32 - bits} >> ${32 - bits}`;
  }
  // Adding zero turns -0 into 0. The quotient of two safe integers never rounds up to the next whole number.
  const quick = operator === '/' ? `Math.trunc(${a} / ${b}) + 0` : `${a} ${operator} ${b} + 0`;
  const result = code.local();
  const isQuick = `typeof ${a} === 'number' && typeof ${b} === 'number' && Math.abs(${result} = ${quick}) <= ${Number.MAX_SAFE_INTEGER}`;
  return `${isQuick} ? ${result} : ${code.bind(WIDE[operator])}(${a}, ${b})`;
}

function onNumbers(call: Call, operator: Operator, left: Expr, right: Expr): Expr {
  const type = widerOf(left.type, right.type)!;
  if (isFloating(type)) {
    const args = [call.as(left, type), call.as(right, type)];
    return call.strictInline(
      args,
      type,
      ([a, b]) => `${type.kind === 'FLOAT' ? 'Math.fround' : ''}(${a} ${operator} ${b})`,
    );
  }
  const byZero = () => call.fail('Division by zero. NULLIF(divisor, 0) makes the result NULL instead.');
  const mayFail = (operator === '/' || operator === '%') && !(right.kind === 'constant' && Number(right.value) !== 0);
  const guard = (b: string, code: Code) => (mayFail ? `Number(${b}) === 0 ? ${code.bind(byZero)}() : ` : '');
  if (isInteger(type)) {
    const result = operator === '%' ? right.type : type;
    return call.strictInline(
      [left, right],
      result,
      ([a, b], code) => guard(b!, code) + integerCode(operator, bitsOf(type), a!, b!, code),
    );
  }
  const [x, y] = [digitsOf(left.type), digitsOf(right.type)];
  const digits = resultDigits(operator, x, y);
  const operate = decimalOperation(operator, x.scale, y.scale, digits);
  return call.strictInline(
    [left, right],
    decimal(digits.precision, digits.scale),
    ([a, b], code) => `${guard(b!, code)}${code.bind(operate)}(${a}, ${b})`,
  );
}

/** Adds or subtracts an interval. The time may be either operand of a sum. */
export function shifted(call: Call, operator: '+' | '-', args: readonly Expr[]): Expr {
  const at = isInterval(args[0]!.type) ? 1 : 0;
  const [{ type }, interval] = [args[at]!, args[1 - at]!];
  const { toWall, toInstant } = timeZone(type.kind === 'TIMESTAMP_LTZ' ? call.site.zone : 'UTC');
  const plusLocalMonths = (timeMs: number, months: number) => toInstant(plusMonths(toWall(timeMs), months));
  return call.strictInline(args, type, (values, code) => {
    const [time, size] = [values[at]!, values[1 - at]!];
    if (interval.type.kind === 'INTERVAL_MONTHS')
      return type.kind === 'TIME' ? time : `${code.bind(plusLocalMonths)}(${time}, ${operator}${size})`;
    if (type.kind === 'TIME') return `${code.bind(floorMod)}(${time} ${operator} ${size}, ${DAY_MS})`;
    return `${time} ${operator} ${type.kind === 'DATE' ? `Math.trunc(${size} / ${DAY_MS}) * ${DAY_MS}` : size}`;
  });
}

const isTime = (type: SqlType): boolean => isPointInTime(type) || type.kind === 'TIME';

function operation(call: Call, operator: Operator): Expr {
  const given = call.count(2);
  const known = given.find(({ type }) => type.kind !== 'NULL')?.type ?? INT;
  const args = given.map((arg) => (arg.type.kind === 'NULL' ? call.as(arg, isTime(known) ? INTERVAL : known) : arg));
  const [left, right] = args as [Expr, Expr];
  const [a, b] = [left.type, right.type];
  if (isNumeric(a) && isNumeric(b)) return onNumbers(call, operator, left, right);
  if (operator === '+' || operator === '-') {
    if (isInterval(a) && a.kind === b.kind) return call.strictInline(args, a, ([x, y]) => `${x} ${operator} ${y}`);
    if ((isTime(a) && isInterval(b)) || (operator === '+' && isInterval(a) && isTime(b)))
      return shifted(call, operator, args);
    if (isTimestamp(a) && isTimestamp(b))
      call.fail('Two times cannot be added or subtracted. Use TIMESTAMPDIFF(SECOND, earlier, later).');
    return call.mismatch('two numbers, or a time and an interval');
  }
  const isScaled =
    (isInterval(a) && isNumeric(b) && operator !== '%') || (operator === '*' && isNumeric(a) && isInterval(b));
  if (!isScaled) call.mismatch('two numbers');
  const whole = (size: number) =>
    Number.isFinite(size) ? Math.trunc(size) + 0 : call.fail('This interval has no finite length.');
  const factors = args.map((arg) => (isNumeric(arg.type) ? call.as(arg, DOUBLE) : arg));
  return call.strictInline(
    factors,
    isInterval(a) ? a : b,
    ([x, y], code) => `${code.bind(whole)}(${x} ${operator} ${y})`,
  );
}

export function negatorOf(type: SqlType): (value: never) => unknown {
  if (type.kind === 'DECIMAL') return negatedDecimal;
  if (isFloating(type)) return (value: number) => -value;
  const bits = isInteger(type) ? bitsOf(type) : 64;
  return (value: Long) => lowBits(typeof value === 'number' ? 0 - value : -value, bits);
}

export const ARITHMETIC: Definitions = {
  '+': (call) => operation(call, '+'),
  '-': (call) => operation(call, '-'),
  '*': (call) => operation(call, '*'),
  '/': (call) => operation(call, '/'),
  '%': (call) => operation(call, '%'),
  MOD: (call) => operation(call, '%'),
  NEGATE: (call) => {
    const { type } = call.count(1)[0]!;
    if (!isNumeric(type) && !isInterval(type) && type.kind !== 'NULL') call.mismatch('a number or an interval');
    return call.strict(call.args, type, negatorOf(type));
  },
};
