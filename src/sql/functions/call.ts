/** Checks the arguments of a function. */
import { MillraceError } from '../../base/errors.js';
import { refuse, SqlError } from '../errors.js';
import { type Apply, apply, type Expr, strict, strictCall } from '../expressions/expr.js';
import { isInteger, isNumeric, type SqlType, typeName } from '../types.js';
import { coerced } from './casting/casts.js';
import { commonType, isPointInTime } from './casting/coercion.js';
import { remembering } from './runtime/remembering.js';
import type { Site } from './site.js';

export type Definition = (call: Call) => Expr;
export type Definitions = Readonly<Record<string, Definition>>;
export type Implementation = (...values: never[]) => unknown;

/** Whether an argument is converted to a parameter's type without a CAST. */
function isAccepted(own: SqlType, wanted: SqlType): boolean {
  if (own.kind === 'NULL' || own.kind === wanted.kind) return true;
  if (isNumeric(wanted)) return isInteger(wanted) ? isInteger(own) : isNumeric(own);
  if (isPointInTime(wanted)) return isPointInTime(own) || own.kind === 'STRING';
  return wanted.kind === 'BYTES' && own.kind === 'STRING';
}

export class Call {
  constructor(
    readonly name: string,
    readonly args: readonly Expr[],
    readonly site: Site,
  ) {}

  /** Also for a value that a row brings: the message then shows where the query calls the function. */
  fail(problem: string): never {
    return refuse(this.site.at, problem);
  }

  /** `wanted` says what the function takes, such as 'two numbers'. */
  mismatch(wanted: string): never {
    const given = this.args.filter(({ type }) => type.kind !== 'SYMBOL').map(({ type }) => typeName(type));
    return this.fail(`${this.name} takes ${wanted}, but is given (${given.join(', ')}).`);
  }

  count(least: number, most = least): readonly Expr[] {
    if (this.args.length >= least && this.args.length <= most) return this.args;
    const range = least === most ? least : most === Infinity ? `${least} or more` : `${least} to ${most}`;
    return this.mismatch(`${range} argument${range === 1 ? '' : 's'}`);
  }

  /** The arguments as these types. Those after the first `least` may be left out. */
  typed(types: readonly SqlType[], least = types.length): Expr[] {
    const { args } = this;
    if (args.length < least || args.length > types.length || args.some(({ type }, i) => !isAccepted(type, types[i]!))) {
      const names = types.map((type, i) => (i < least ? type.kind : `[${type.kind}]`));
      this.mismatch(`(${names.filter((name) => name !== 'SYMBOL').join(', ')})`);
    }
    return args.map((arg, i) => this.as(arg, types[i]!));
  }

  /** Any number of arguments of one type. */
  all(type: SqlType, least = 1): Expr[] {
    return this.typed(this.count(least, Infinity).map(() => type));
  }

  as(value: Expr, type: SqlType): Expr {
    return coerced(value, type, this.site);
  }

  /** The values as the type that holds them all. */
  unified(values: readonly Expr[]): { values: Expr[]; type: SqlType } {
    const type = commonType(
      values.map((value) => value.type),
      this.site,
    );
    return { values: values.map((value) => this.as(value, type)), type };
  }

  /** The value of an argument that must be known before any row comes. */
  constant(value: Expr, what: string): unknown {
    return value.kind === 'constant' && value.value !== null
      ? value.value
      : this.fail(`${what} of ${this.name} must be a constant.`);
  }

  /** The word of the syntax at this position, such as a unit of time. */
  word(index: number): string {
    const arg = this.args[index];
    return arg?.kind === 'constant' && arg.type.kind === 'SYMBOL'
      ? (arg.value as string)
      : this.mismatch('a keyword, such as a unit of time without quotes');
  }

  /** Gives the errors of `work` the place of the call. */
  placed<Result>(work: () => Result): Result {
    try {
      return work();
    } catch (error) {
      if (error instanceof MillraceError && !(error instanceof SqlError)) this.fail(error.message);
      throw error;
    }
  }

  /** For an argument such as a pattern: compiles each text once, and a constant now, so that a fault in it is refused. */
  prepared<Made>(value: Expr | undefined, make: (text: string) => Made): (text: string) => Made {
    const made = remembering((text) => this.placed(() => make(text)));
    if (value?.kind === 'constant' && typeof value.value === 'string') made(value.value);
    return made;
  }

  /** See `apply`. */
  inline(args: readonly Expr[], type: SqlType, emit: Apply['emit']): Apply {
    return apply(this.name, args, type, emit);
  }

  /** See `strict`. */
  strictInline(args: readonly Expr[], type: SqlType, emit: Apply['emit']): Apply {
    return strict(this.name, args, type, emit);
  }

  /** Is NULL if an argument is, and otherwise calls `fn`. */
  strict(args: readonly Expr[], type: SqlType, fn: Implementation): Apply {
    return strictCall(this.name, args, type, fn);
  }

  /** Calls `fn`, also with NULLs. */
  lenient(args: readonly Expr[], type: SqlType, fn: Implementation): Apply {
    return this.inline(args, type, (values, code) => `${code.bind(fn)}(${values.join(', ')})`);
  }
}

/** A function of fixed types that is NULL if an argument is. Those after the first `least` may be left out. */
export function plain(
  types: readonly SqlType[],
  result: SqlType,
  fn: Implementation,
  least = types.length,
): Definition {
  return (call) => call.strict(call.typed(types, least), result, fn);
}
