/** Typed expressions, whose names have been resolved. They are immutable, and are compiled by `code.ts`. */
import type { SqlType } from '../types.js';

export type Expr = ColumnRef | Constant | Apply;

/** `id` is unique in a plan. */
export interface ColumnRef {
  readonly kind: 'column';
  readonly id: number;
  readonly name: string;
  readonly type: SqlType;
}

export interface Constant {
  readonly kind: 'constant';
  readonly value: unknown;
  readonly type: SqlType;
}

/** What an expression's code may ask of the function that it is compiled into. */
export interface Code {
  /** The name under which the code finds a value or a function. Users' text enters code only in this way. */
  bind(value: unknown): string;
  /** The name of a new local variable. */
  local(): string;
}

export interface Apply {
  readonly kind: 'apply';
  /** Two expressions are the same if their names, types and arguments are. Operators have the syntax tree's names. */
  readonly name: string;
  readonly args: readonly Expr[];
  readonly type: SqlType;
  /**
   * Returns a JavaScript expression. Each of `args` is an expression that may be null and may be costly, so it is used
   * once at most, or is assigned to a local. The planner may swap the arguments for others of the same types.
   */
  readonly emit: (args: readonly string[], code: Code) => string;
  /** Set if equal arguments can give different results, as with RAND. */
  readonly isVolatile?: boolean;
}

export const constant = (value: unknown, type: SqlType): Constant => ({ kind: 'constant', value, type });

export function apply(name: string, args: readonly Expr[], type: SqlType, emit: Apply['emit']): Apply {
  return { kind: 'apply', name, args, type, emit };
}

/** Is NULL if an argument is. Otherwise `emit` gets the arguments as names or literals, which it may repeat. */
export function strict(name: string, args: readonly Expr[], type: SqlType, emit: Apply['emit']): Apply {
  return apply(name, args, type, (values, code) => {
    const tests: string[] = [];
    const names = values.map((value, index) => {
      const arg = args[index]!;
      if (arg.kind === 'constant' && arg.value !== null) return value;
      const local = code.local();
      tests.push(`(${local} = ${value}) === null`);
      return local;
    });
    return tests.length === 0 ? emit(names, code) : `${tests.join(' || ')} ? null : ${emit(names, code)}`;
  });
}

/** Is NULL if an argument is, and otherwise calls `fn`. */
export function strictCall(
  name: string,
  args: readonly Expr[],
  type: SqlType,
  fn: (...values: never[]) => unknown,
): Apply {
  return strict(name, args, type, (values, code) => `${code.bind(fn)}(${values.join(', ')})`);
}
