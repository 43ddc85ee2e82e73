/**
 * Values as the fields of a key, which cannot be null or NaN. This is a stored format.
 *
 * The engine refuses a join or a resume whose keys have had other types, so what stands for NULL has the type of the
 * values beside it: text that starts with the character 0, or one of the smallest doubles. Text that starts so gets
 * one more, and a value that is such a double becomes text. Booleans are numbers.
 */
import { quote } from '../../base/generate.js';
import type { FunctionCode } from '../expressions/code.js';
import { apply, type Expr } from '../expressions/expr.js';
import { isFloating, type SqlType } from '../types.js';

/** NULLs with different tags never meet. */
export type NullTag = '' | 'left' | 'right';

const NUMERIC_NULLS = { '': Number.MIN_VALUE, left: 2 * Number.MIN_VALUE, right: 3 * Number.MIN_VALUE };
const NOT_A_NUMBER = 4 * Number.MIN_VALUE;

const isText = ({ kind }: SqlType): boolean => kind === 'STRING' || kind === 'DECIMAL';
const nullOf = (type: SqlType, tag: NullTag): string => (isText(type) ? quote(`\0${tag}`) : String(NUMERIC_NULLS[tag]));

function encoded(value: string, type: SqlType): string {
  if (type.kind === 'STRING') return `${value}.charCodeAt(0) === 0 ? "\\0" + ${value} : ${value}`;
  if (!isFloating(type)) return type.kind === 'BOOLEAN' ? `+${value}` : value;
  return `${value} !== ${value} ? ${NOT_A_NUMBER} : ${value} > 0 && ${value} <= ${NOT_A_NUMBER} ? String(${value}) : ${value} + 0`;
}

function decoded(key: string, type: SqlType): string {
  if (type.kind === 'STRING') return `${key}.charCodeAt(0) === 0 ? ${key}.slice(1) : ${key}`;
  if (isFloating(type)) return `${key} === ${NOT_A_NUMBER} ? NaN : +${key}`;
  return type.kind === 'BOOLEAN' ? `${key} === 1` : key;
}

export function keyOf(value: Expr, tag: NullTag): Expr {
  return apply('KEY', [value], value.type, ([own], code) => {
    const local = code.local();
    return `(${local} = ${own}) === null ? ${nullOf(value.type, tag)} : ${encoded(local, value.type)}`;
  });
}

/** The code that undoes `keyOf`, for a key without a tag. */
export function valueOfKey(field: string, { type }: Expr, code: FunctionCode): string {
  const key = code.local();
  return `((${key} = ${field}) === ${nullOf(type, '')} ? null : ${decoded(key, type)})`;
}
