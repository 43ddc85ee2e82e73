/** Functions that measure, cut, join and change strings. */
import { randomUUID } from 'node:crypto';
import type { Expr } from '../expressions/expr.js';
import { arrayOf } from '../expressions/tools.js';
import { BIGINT, BOOLEAN, INT, isInteger, isNumeric, STRING, SYMBOL, typeName } from '../types.js';
import { type Call, type Definition, type Definitions, plain } from './call.js';
import { writerOf } from './casting/conversions.js';
import { parseDouble } from './runtime/doubles.js';
import type { Long } from './runtime/integers.js';
import { formatted } from './runtime/printf.js';
import {
  bytesOf,
  lengthOf,
  occurrence,
  position,
  reversed,
  sliceOf,
  splitIndex,
  substring,
  trimmed,
} from './runtime/text.js';

/** The most characters that REPEAT, LPAD and RPAD make. */
const MOST_CHARACTERS = 1 << 26;

function checkLength(call: Call, length: number): void {
  if (length > MOST_CHARACTERS)
    call.fail(`${call.name} would make ${length} characters. The most is ${MOST_CHARACTERS}.`);
}

/** Joins strings, and casts values of other types to strings first. */
function concatenation(call: Call): Expr {
  return call.strictInline(
    call.count(1, Infinity).map((arg) => call.as(arg, STRING)),
    STRING,
    (values) => values.join(' + '),
  );
}

function padding(isLeft: boolean): Definition {
  return (call) =>
    call.strict(call.typed([STRING, INT, STRING]), STRING, (text: string, length: number, pad: string) => {
      if (length < 0 || pad === '') return null;
      checkLength(call, length);
      return (isLeft ? text.padStart(length, pad) : text.padEnd(length, pad)).slice(0, length);
    });
}

const trimming = (side: string): Definition =>
  plain([STRING, STRING], STRING, (text: string, characters: string = ' ') => trimmed(text, characters, side), 1);

function overlay(text: string, other: string, from: number, length: number = other.length): string {
  if (from <= 0 || from > text.length) return text;
  return (
    text.slice(0, from - 1) + other + (length > 0 && from + length <= text.length ? text.slice(from - 1 + length) : '')
  );
}

function translated(text: string, from: string, to: string | null): string {
  const [sources, targets] = [[...from], [...(to ?? '')]];
  return [...text]
    .map((character) => (sources.includes(character) ? (targets[sources.indexOf(character)] ?? '') : character))
    .join('');
}

/** These are false for NULL. A number passes if `holdsForNumbers`. */
function classifier(test: (text: string) => boolean, holdsForNumbers: boolean): Definition {
  return (call) => {
    const { type } = call.count(1)[0]!;
    return call.lenient(
      call.args,
      BOOLEAN,
      (value: string | null) =>
        value !== null && (type.kind === 'STRING' ? test(value) : holdsForNumbers && isNumeric(type)),
    );
  };
}

const characterCount = plain([STRING], INT, lengthOf);
const substringOf = plain([STRING, INT, INT], STRING, substring, 2);
const positionOf = plain([STRING, STRING, INT], INT, position, 2);

export const STRINGS: Definitions = {
  '||': concatenation,
  CONCAT: concatenation,
  CONCAT_WS: (call) =>
    call.lenient(
      call.count(1, Infinity).map((arg) => call.as(arg, STRING)),
      STRING,
      (separator: string | null, ...values: (string | null)[]) =>
        separator === null ? null : values.filter((value) => value !== null).join(separator),
    ),
  CHAR_LENGTH: characterCount,
  CHARACTER_LENGTH: characterCount,
  UPPER: plain([STRING], STRING, (text: string) => text.toUpperCase()),
  LOWER: plain([STRING], STRING, (text: string) => text.toLowerCase()),
  INITCAP: plain([STRING], STRING, (text: string) =>
    text.replace(/[a-z\d]+/gi, (word) => word[0]!.toUpperCase() + word.slice(1).toLowerCase()),
  ),
  SUBSTRING: substringOf,
  SUBSTR: substringOf,
  LEFT: plain([STRING, INT], STRING, (text: string, length: number) => (length > 0 ? sliceOf(text, 0, length) : '')),
  RIGHT: plain([STRING, INT], STRING, (text: string, length: number) => (length > 0 ? sliceOf(text, -length) : '')),
  POSITION: positionOf,
  LOCATE: positionOf,
  INSTR: plain([STRING, STRING, INT, INT], INT, occurrence, 2),
  STARTSWITH: plain([STRING, STRING], BOOLEAN, (text: string, start: string) => text.startsWith(start)),
  ENDSWITH: plain([STRING, STRING], BOOLEAN, (text: string, end: string) => text.endsWith(end)),
  TRIM: plain([SYMBOL, STRING, STRING], STRING, (side: string, characters: string, text: string) =>
    trimmed(text, characters, side),
  ),
  BTRIM: trimming('BOTH'),
  LTRIM: trimming('LEADING'),
  RTRIM: trimming('TRAILING'),
  LPAD: padding(true),
  RPAD: padding(false),
  REPEAT: (call) =>
    call.strict(call.typed([STRING, INT]), STRING, (text: string, times: number) => {
      checkLength(call, text.length * times);
      return text.repeat(Math.max(0, times));
    }),
  REPLACE: plain([STRING, STRING, STRING], STRING, (text: string, old: string, other: string) =>
    text.replaceAll(old, () => other),
  ),
  OVERLAY: plain([STRING, STRING, INT, INT], STRING, overlay, 3),
  TRANSLATE: (call) =>
    call.lenient(
      call.typed([STRING, STRING, STRING]),
      STRING,
      (text: string | null, from: string | null, to: string | null) => text && translated(text, from ?? '', to),
    ),
  REVERSE: plain([STRING], STRING, reversed),
  SPLIT: plain([STRING, STRING], arrayOf(STRING), (text: string, separator: string) =>
    separator === '' ? [...text] : text.split(separator),
  ),
  SPLIT_INDEX: (call) => {
    if (call.args[1] === undefined || !isInteger(call.args[1].type))
      return call.strict(call.typed([STRING, STRING, INT]), STRING, splitIndex);
    return call.strict(call.typed([STRING, INT, INT]), STRING, (text: string, code: number, index: number) =>
      code < 1 || code > 255 ? null : splitIndex(text, String.fromCharCode(code), index),
    );
  },
  ASCII: plain([STRING], INT, (text: string) => ((bytesOf(text.slice(0, 2))[0] ?? 0) << 24) >> 24),
  CHR: plain([BIGINT], STRING, (code: Long) => (code < 0 ? '' : String.fromCharCode(Number(BigInt(code) & 255n)))),
  ELT: (call) => {
    const [index, ...rest] = call.count(2, Infinity);
    if (!isInteger(index!.type) && index!.type.kind !== 'NULL') call.mismatch('a whole number, and then the values');
    const { values, type } = call.unified(rest);
    return call.inline([index!, ...values], type, ([at, ...each]) => `[null, ${each.join(', ')}][${at}] ?? null`);
  },
  PRINTF: (call) => {
    const [format, ...rest] = call.count(1, Infinity);
    const parameters = rest.map(({ type }) => ({ type, write: writerOf(type, call.site.zone) }));
    return call.lenient(
      [call.as(format!, STRING), ...rest],
      STRING,
      (text: string | null, ...values: unknown[]) => text && formatted(text, values, parameters),
    );
  },
  IS_ALPHA: classifier((text) => /^\p{L}+$/u.test(text), false),
  IS_DIGIT: classifier((text) => /^\p{Nd}+$/u.test(text), true),
  IS_DECIMAL: classifier((text) => parseDouble(text) !== undefined, true),
  UUID: (call) => ({ ...call.strict(call.typed([]), STRING, randomUUID), isVolatile: true }),
  TYPEOF: (call) => {
    const name = typeName(call.count(1)[0]!.type);
    return call.lenient(call.args, STRING, () => name);
  },
};
