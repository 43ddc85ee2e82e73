/** All that the planner asks of the scalar functions, operators, casts and literals. */
import type { Expr } from '../expressions/expr.js';
import { ARITHMETIC } from './arithmetic.js';
import { Call } from './call.js';
import { COLLECTIONS } from './collections.js';
import { COMPARISONS } from './comparisons.js';
import { ENCODINGS } from './encodings.js';
import { JSON_FUNCTIONS } from './json.js';
import { LOGIC } from './logic.js';
import { NUMBERS } from './numbers.js';
import { PATTERNS } from './patterns.js';
import type { Site } from './site.js';
import { STRINGS } from './strings.js';
import { TIME_FORMATS } from './time-formats.js';
import { TIMES } from './times.js';

export { cast } from './casting/casts.js';
export { commonType } from './casting/coercion.js';
export { type Literal, literal } from './casting/literals.js';

const DEFINITIONS = new Map(
  [
    LOGIC,
    COMPARISONS,
    ARITHMETIC,
    NUMBERS,
    STRINGS,
    PATTERNS,
    ENCODINGS,
    TIMES,
    TIME_FORMATS,
    COLLECTIONS,
    JSON_FUNCTIONS,
  ].flatMap((family) => Object.entries(family)),
);

/** The names of the functions and operators, in capitals. */
export function functionNames(): Iterable<string> {
  return DEFINITIONS.keys();
}

/**
 * Checks and coerces the arguments of one of `functionNames()`. The planner looks into `AND`, `OR`, `NOT`, `IS NULL`,
 * the comparisons, and `+` and `-` of a time and an interval: those keep their names, and their arguments in order.
 * It folds constants itself.
 */
export function callFunction(name: string, args: readonly Expr[], site: Site): Expr {
  const call = new Call(name, args, site);
  return call.placed(() => DEFINITIONS.get(name)!(call));
}
