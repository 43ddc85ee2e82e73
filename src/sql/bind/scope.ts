/** The names that a part of a query can see. */
import type { PlannerSettings, ReadableTable } from '../contracts.js';
import { type Place, refuse, type SqlText, unknown } from '../errors.js';
import { evaluate } from '../expressions/code.js';
import { type ColumnRef, constant, type Expr } from '../expressions/expr.js';
import { textOf } from '../expressions/tools.js';
import { callFunction, cast } from '../functions/index.js';
import type { Rel } from '../plan/relations.js';
import type { Name, NamedQuery, Query } from '../syntax/tree.js';
import type { SqlType } from '../types.js';

export interface Field {
  readonly name: string;
  readonly table: string | undefined;
  readonly column: ColumnRef;
  /** It can be named only with its table, as one side's column of a USING. */
  readonly isHidden?: boolean;
}

export interface Bound {
  readonly rel: Rel;
  readonly fields: readonly Field[];
}

/** A view is bound anew wherever it is used, among the views that there were when it was made. */
export interface View extends NamedQuery {
  readonly views: ReadonlyMap<string, View>;
}

/** What an interpolation stands for. */
export type Parameter =
  | { readonly kind: 'value'; readonly value: Expr }
  | { readonly kind: 'list'; readonly values: readonly Expr[] }
  | { readonly kind: 'table'; readonly table: ReadableTable }
  | { readonly kind: 'query'; readonly query: Query };

/** The interpolated values of each text that has any. */
export const PARAMETERS = new WeakMap<SqlText, readonly Parameter[]>();

/** Views that use each other twice over grow a plan exponentially. */
const MOST_COLUMNS = 50_000;
const LONGEST_NAME = 80;

/** What all the parts of one query share. */
export class Binding {
  /** The id of the next column. */
  nextId = 0;
  readonly settings: Readonly<PlannerSettings>;

  constructor(
    settings: PlannerSettings,
    private readonly start: Place,
  ) {
    this.settings = settings;
  }

  column(name: string, type: SqlType): ColumnRef {
    if (this.nextId >= MOST_COLUMNS)
      refuse(this.start, `With its views written out, this query has over ${MOST_COLUMNS} columns.`);
    return { kind: 'column', id: this.nextId++, name, type };
  }

  /** A column that is named after its value. */
  columnFor(value: Expr): ColumnRef {
    return value.kind === 'column' ? value : this.column(textOf(value).slice(0, LONGEST_NAME), value.type);
  }

  /** Makes the value a column of the relation, unless it is one. */
  extended(input: Rel, value: Expr, name: string, at: Place): { rel: Rel; column: ColumnRef } {
    if (value.kind === 'column') return { rel: input, column: value };
    const column = this.column(name, value.type);
    return { rel: { kind: 'extend', at, input, column, value }, column };
  }

  call(name: string, args: readonly Expr[], at: Place): Expr {
    return folded(callFunction(name, args, { at, zone: this.settings.zone }));
  }

  cast(value: Expr, type: SqlType, at: Place, isTry = false): Expr {
    return folded(cast(value, type, { at, zone: this.settings.zone }, isTry));
  }
}

/** Computes a function of constants now. One that fails is left to fail if a row ever reaches it. */
function folded(expr: Expr): Expr {
  if (expr.kind !== 'apply' || expr.isVolatile || !expr.args.every(({ kind }) => kind === 'constant')) return expr;
  try {
    return constant(evaluate(expr), expr.type);
  } catch {
    return expr;
  }
}

export class Scope {
  constructor(
    readonly binding: Binding,
    readonly views: ReadonlyMap<string, View>,
    readonly fields: readonly Field[] = [],
    /** The scope of the query that this is a subquery of. */
    readonly outer?: Scope,
  ) {}

  with(fields: readonly Field[]): Scope {
    return new Scope(this.binding, this.views, fields, this.outer);
  }

  /** The scope in which a subquery begins. */
  inner(): Scope {
    return new Scope(this.binding, this.views, [], this);
  }

  /** Finds the column that the name begins with. The rest of its parts are fields of that column. */
  resolve(parts: readonly Name[]): { column: ColumnRef; rest: readonly Name[] } {
    const [first, second] = parts as [Name, Name | undefined];
    const visible: Field[] = [];
    for (let scope: Scope | undefined = this; scope !== undefined; scope = scope.outer) {
      const own = second === undefined ? [] : scope.fields.filter(({ table }) => table === first.name);
      if (own.length > 0) {
        return {
          column:
            only(own, second!) ??
            unknown(
              second!.at,
              'column',
              second!.name,
              own.map(({ name }) => name),
            ),
          rest: parts.slice(2),
        };
      }
      const column = only(
        scope.fields.filter(({ isHidden }) => !isHidden),
        first,
      );
      if (column !== undefined) return { column, rest: parts.slice(1) };
      visible.push(...scope.fields);
    }
    if (second === undefined)
      unknown(
        first.at,
        'column',
        first.name,
        visible.map(({ name }) => name),
      );
    return unknown(
      first.at,
      'table',
      first.name,
      visible.flatMap(({ table }) => table ?? []),
    );
  }

  has(name: string): boolean {
    return this.fields.some((field) => field.name === name);
  }
}

function only(fields: readonly Field[], { name, at }: Name): ColumnRef | undefined {
  const [found, ...others] = fields.filter((field) => field.name === name);
  const rival = others.find(({ column }) => column !== found!.column);
  if (rival === undefined) return found?.column;
  const [a, b] = [found!.table, rival.table];
  return refuse(
    at,
    `${name} is ambiguous. ${a && b && a !== b ? `Write ${a}.${name} or ${b}.${name}.` : 'Give the columns different names with AS.'}`,
  );
}
