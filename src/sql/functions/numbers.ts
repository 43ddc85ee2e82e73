/** Mathematical functions. */
import { decimalText, type Numeric, scaledOf } from '../../data/decimal.js';
import type { Expr } from '../expressions/expr.js';
import { BIGINT, DOUBLE, decimal, INT, isFloating, isInteger, isNumeric, STRING } from '../types.js';
import { negatorOf } from './arithmetic.js';
import { type Call, type Definition, type Definitions, plain } from './call.js';
import { bitsOf, isInterval, MOST_DIGITS } from './casting/coercion.js';
import { fitted, type Rounding, rounded } from './runtime/decimals.js';
import { type Long, lowBits, wrapped } from './runtime/integers.js';
import { bufferOf, bytesOf } from './runtime/text.js';
import { roundedTime } from './times.js';

const ofDouble = (fn: (value: number) => number): Definition => plain([DOUBLE], DOUBLE, fn);

/** The first argument, which may be of any numeric type. */
function operand(call: Call, most = 1): Expr {
  const value = call.count(1, most)[0]!;
  if (value.type.kind === 'NULL') return call.as(value, INT);
  return isNumeric(value.type) ? value : call.mismatch('a number');
}

function toWhole(rounding: 'FLOOR' | 'CEILING'): Definition {
  return (call) => {
    if (call.args.length === 2) return roundedTime(call, rounding === 'CEILING');
    const value = operand(call);
    const { type } = value;
    if (isInteger(type)) return value;
    if (type.kind !== 'DECIMAL') return call.strict([value], type, rounding === 'FLOOR' ? Math.floor : Math.ceil);
    return call.strict([value], decimal(type.precision, 0), (text: string) =>
      decimalText(rounded(scaledOf(text), 0, rounding)),
    );
  };
}

/** A double is rounded by the digits that it prints as, so 1.005 goes to 1.01. */
function roundedDouble(value: number, places: number, rounding: Rounding): number {
  if (!Number.isFinite(value)) return value;
  if (places >= 0 && places <= 15) {
    const one = Number(`1e${places}`);
    const size = Math.abs(value) * one + (rounding === 'HALF_UP' ? 0.5 : 0);
    const whole = Math.floor(size);
    // Away from a boundary, the error of the product cannot change the result.
    if (size < 1e12 && size - whole > 1e-3 && size - whole < 1 - 1e-3) return (Math.sign(value) * whole) / one + 0;
  }
  return Number(decimalText(rounded(scaledOf(value), places, rounding)));
}

function toPlaces(rounding: Rounding): Definition {
  return (call) => {
    const value = operand(call, 2);
    const { type } = value;
    const args = call.typed([type, INT], 1).with(0, value);
    if (isFloating(type)) {
      const narrow = type.kind === 'FLOAT' ? Math.fround : Number;
      return call.strict(args, type, (own: number, places: number = 0) => narrow(roundedDouble(own, places, rounding)));
    }
    const round = (own: Numeric, places: number) => rounded(scaledOf(own), places, rounding);
    if (type.kind !== 'DECIMAL') {
      return call.strict(args, type, (own: Long, places: number = 0) =>
        places >= 0 ? own : lowBits(wrapped(round(own, places).units), bitsOf(type)),
      );
    }
    const kept = args[1] === undefined ? 0 : args[1].kind === 'constant' ? Number(args[1].value) : type.scale;
    const scale = Math.max(0, Math.min(kept, type.scale));
    const digits =
      kept >= type.scale ? type : { precision: Math.min(MOST_DIGITS, 1 + type.precision - type.scale + scale), scale };
    return call.strict(args, decimal(digits.precision, digits.scale), (own: string, places: number = 0) =>
      fitted(round(own, places), digits),
    );
  };
}

/** The sequence of `java.util.Random`. */
function seeded(seed: number): (bits: number) => number {
  let state = BigInt.asUintN(48, BigInt(seed) ^ 0x5deece66dn);
  return (bits) => {
    state = BigInt.asUintN(48, state * 0x5deece66dn + 11n);
    return Number(state >> BigInt(48 - bits));
  };
}

type Bits = ReturnType<typeof seeded>;

function nextInt(next: Bits, bound: number): number {
  if ((bound & (bound - 1)) === 0) return Math.floor(next(31) / (2 ** 31 / bound));
  for (;;) {
    const bits = next(31);
    if (bits - (bits % bound) + bound <= 2 ** 31) return bits % bound;
  }
}

/** A constant seed starts one sequence. Any other seed starts a new one for each row. */
function random(isBounded: boolean): Definition {
  return (call) => {
    const args = isBounded ? call.typed([INT, INT], 1) : call.typed([INT], 0);
    const seed = args.length > Number(isBounded) ? args[0] : undefined;
    const sequence = seed?.kind === 'constant' ? seeded(Number(seed.value)) : undefined;
    const draw = (...values: number[]) => {
      const bound = isBounded ? values.at(-1)! : 1;
      if (bound < 1) call.fail('The bound of RAND_INTEGER must be above zero.');
      if (seed === undefined) return isBounded ? Math.floor(Math.random() * bound) : Math.random();
      const next = sequence ?? seeded(values[0]!);
      return isBounded ? nextInt(next, bound) : (next(26) * 2 ** 27 + next(27)) / 2 ** 53;
    };
    return { ...call.strict(args, isBounded ? INT : DOUBLE, draw), isVolatile: true };
  };
}

const unsignedText = (value: Long, radix: number): string =>
  BigInt.asUintN(64, BigInt(value)).toString(radix).toUpperCase();

export const NUMBERS: Definitions = {
  ABS: (call) => {
    const value = call.args.length === 1 && isInterval(call.args[0]!.type) ? call.args[0]! : operand(call);
    if (isFloating(value.type)) return call.strict([value], value.type, Math.abs);
    const negated = negatorOf(value.type);
    return call.strict([value], value.type, (own: never) => (Number(own) < 0 ? negated(own) : own));
  },
  SIGN: (call) => {
    const value = operand(call);
    const { type } = value;
    const sign = (own: Numeric) => Math.sign(Number(own));
    return call.strict(
      [value],
      type,
      type.kind === 'DECIMAL' ? (own: string) => fitted(scaledOf(sign(own)), type) : sign,
    );
  },
  FLOOR: toWhole('FLOOR'),
  CEIL: toWhole('CEILING'),
  CEILING: toWhole('CEILING'),
  ROUND: toPlaces('HALF_UP'),
  TRUNCATE: toPlaces('DOWN'),
  POWER: plain([DOUBLE, DOUBLE], DOUBLE, Math.pow),
  POW: plain([DOUBLE, DOUBLE], DOUBLE, Math.pow),
  SQRT: ofDouble(Math.sqrt),
  EXP: ofDouble(Math.exp),
  LN: ofDouble(Math.log),
  LOG10: ofDouble(Math.log10),
  LOG2: ofDouble((value) => Math.log(value) / Math.LN2),
  LOG: plain(
    [DOUBLE, DOUBLE],
    DOUBLE,
    (first: number, value?: number) => (value === undefined ? Math.log(first) : Math.log(value) / Math.log(first)),
    1,
  ),
  SIN: ofDouble(Math.sin),
  COS: ofDouble(Math.cos),
  TAN: ofDouble(Math.tan),
  COT: ofDouble((value) => 1 / Math.tan(value)),
  ASIN: ofDouble(Math.asin),
  ACOS: ofDouble(Math.acos),
  ATAN: ofDouble(Math.atan),
  ATAN2: plain([DOUBLE, DOUBLE], DOUBLE, Math.atan2),
  SINH: ofDouble(Math.sinh),
  COSH: ofDouble(Math.cosh),
  TANH: ofDouble(Math.tanh),
  DEGREES: ofDouble((value) => value * (180 / Math.PI)),
  RADIANS: ofDouble((value) => value * (Math.PI / 180)),
  PI: plain([], DOUBLE, () => Math.PI),
  E: plain([], DOUBLE, () => Math.E),
  RAND: random(false),
  RAND_INTEGER: random(true),
  BIN: plain([BIGINT], STRING, (value: Long) => unsignedText(value, 2)),
  HEX: (call) => {
    const kind = call.args[0]?.type.kind;
    if (kind !== 'STRING' && kind !== 'BYTES')
      return call.strict(call.typed([BIGINT]), STRING, (value: Long) => unsignedText(value, 16));
    return call.strict(call.count(1), STRING, (value: string | Uint8Array) =>
      bufferOf(typeof value === 'string' ? bytesOf(value) : value)
        .toString('hex')
        .toUpperCase(),
    );
  },
};
