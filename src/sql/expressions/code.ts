import { generate, quote } from '../../base/generate.js';
import type { Code, ColumnRef, Expr } from './expr.js';

/** Gives the JavaScript that reads a column. */
export type Reader = (column: ColumnRef) => string;

/** Gathers the bindings and locals of one generated function. */
export class FunctionCode implements Code {
  readonly #bound = new Map<unknown, string>();
  readonly #locals: string[] = [];

  bind(value: unknown): string {
    if (!this.#bound.has(value)) this.#bound.set(value, `b${this.#bound.size}`);
    return this.#bound.get(value)!;
  }

  local(): string {
    this.#locals.push(`t${this.#locals.length}`);
    return this.#locals.at(-1)!;
  }

  /** The JavaScript of an expression. It can be an operand as it is. */
  of(expr: Expr, read: Reader): string {
    if (expr.kind === 'column') return read(expr);
    if (expr.kind === 'apply')
      return `(${expr.emit(
        expr.args.map((arg) => this.of(arg, read)),
        this,
      )})`;
    const { value } = expr;
    if (typeof value === 'string') return quote(value);
    if (typeof value === 'number' && !Object.is(value, -0)) return `(${value})`;
    return value === null || typeof value === 'boolean' ? String(value) : this.bind(value);
  }

  compile<Compiled>(parameters: string, body: string): Compiled {
    const bindings = Object.fromEntries([...this.#bound].map(([value, name]) => [name, value]));
    const locals = this.#locals.length === 0 ? '' : `let ${this.#locals.join(', ')};`;
    return generate(bindings, `return (${parameters}) => { ${locals}\n${body}\n};`);
  }
}

/** The value of an expression that reads no column. */
export function evaluate(expr: Expr): unknown {
  if (expr.kind === 'constant') return expr.value;
  const code = new FunctionCode();
  return code.compile<() => unknown>('', `return ${code.of(expr, () => 'null')};`)();
}
