/**
 * A join of two tables, which is a table itself. It is lowered to two steps:
 *
 *     the changes of both -> by the join key: pair the rows -> by the result's key: the table of results
 *
 * A row with a null in its join key pairs with nothing, and goes straight to the results.
 */

import { synchronous } from '../../base/callback.js';
import { MillraceError, show } from '../../base/errors.js';
import { generate, property, quote } from '../../base/generate.js';
import { kindOf } from '../../data/codec/kind.js';
import type { Scalar } from '../../data/stored/key.js';
import type { OperatorStep } from '../../plan/logical.js';
import { scalarText } from '../../plan/state-view.js';
import { joinText } from '../shared/words.js';

/** The key field of a result that no one table's key identifies. */
export const PAIR_KEY = '_key';

export interface JoinedSide {
  /** The key of its table, and the fields that it is joined on. */
  readonly key: readonly string[];
  readonly on: readonly string[];
  /** Whether a row of it gives a result also when it has no partner. */
  readonly isOuter: boolean;
}

export interface JoinSpec {
  readonly kind: 'join';
  readonly sides: readonly [left: JoinedSide, right: JoinedSide];
  readonly join: (left: unknown, right: unknown) => unknown;
}

export interface PairsStep extends OperatorStep {
  readonly spec: JoinSpec;
}

/** A row that enters the pairs of a join key, or leaves them. The record also has the fields of that key. */
export interface SideChange {
  /** It tells the row from the others of its table. */
  readonly '#id': Scalar;
  readonly '#row': unknown;
}

/** Sets or removes what one join key gives for a key of the results. The record also has the fields of that key. */
export interface JoinResult {
  /** The hash of the join key. Two keys with one hash are in one partition, and so need no telling apart. */
  readonly '#origin': number;
  readonly '#row': unknown;
  /** For a row without a join key, the results' table calls the function, so that a throw can remove the old result. */
  readonly '#unpaired'?: { readonly left: unknown; readonly right: unknown } | undefined;
}

/** The origin of the results of rows that have no join key. It is no hash. */
export const NO_JOIN_KEY = 0.5;

/** The left table's key, if each of its rows gives at most one result and no other row gives any. */
export function resultKeyOf([left, right]: JoinSpec['sides']): readonly string[] {
  return hasLeftKey([left, right]) ? left.key : [PAIR_KEY];
}

function hasLeftKey([, right]: JoinSpec['sides']): boolean {
  return !right.isOuter && right.key.every((field) => right.on.includes(field));
}

/** Makes the record for a pair of rows, of which one may be undefined. Unless `isThere`, it removes the pair's result. */
export type ResultMaker = (origin: number, left: unknown, right: unknown, isThere: boolean) => JoinResult;

export function resultMakerOf({ sides, join }: JoinSpec): ResultMaker {
  const keyOf = (row: string, { key }: JoinedSide): string =>
    `${row} === undefined ? null : [${key.map((field) => `${row}[${quote(field)}]`)}]`;
  const names = resultKeyOf(sides);
  const values = hasLeftKey(sides)
    ? names.map((name) => `left[${quote(name)}]`)
    : [`keyText([${keyOf('left', sides[0])}, ${keyOf('right', sides[1])}])`];
  const key = names.map((name, i) => `${property(name)}: key${i}`).join(', ');
  // The key is also first, so that it leads the row's fields.
  return generate(
    { join, keyText, checkRow },
    `return (origin, left, right, isThere) => {
      ${values.map((value, i) => `const key${i} = ${value};`).join(' ')}
      const row = isThere ? { ${key}, ...checkRow(join(left, right)), ${key} } : undefined;
      return { ${key}, '#origin': origin, '#row': row };
    };`,
  );
}

function checkRow(row: unknown): unknown {
  if (typeof synchronous(row) === 'object' && row !== null && kindOf(row as object) === 'object') return row;
  throw new MillraceError(
    `The join's function returned ${show(row)}. Return a plain object, with the fields of the result.`,
  );
}

/** It is JSON, but for bigints, which end in `n`, and infinities. It is a stored format. */
export function keyText(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(keyText).join()}]`;
  return value === null ? 'null' : scalarText(value as Scalar);
}

export function describeSides([left, right]: JoinSpec['sides']): string {
  return `${joinText(left.isOuter, right.isOuter)} of tables on ${left.on.map((field, i) => `${field} = ${right.on[i]}`).join(', ')}`;
}
