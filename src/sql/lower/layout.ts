/** How a relation's columns lie in records, and the code that makes one kind of record from another. */
import { property, quote } from '../../base/generate.js';
import { FunctionCode } from '../expressions/code.js';
import { type ColumnRef, constant, type Expr } from '../expressions/expr.js';
import { columnsIn, isSame, textOf } from '../expressions/tools.js';
import type { Stateless } from '../plan/relations.js';
import { INT, type Row } from '../types.js';
import { keyOf, type NullTag } from './keys.js';

/** Gives the code that takes a column from the record with the name `row`. */
export type Read = (row: string, column: ColumnRef, code: FunctionCode) => string;

export interface Field {
  readonly name: string;
  readonly value: Expr;
}

/** The engine's own fields, which it puts beside keys and aggregates. */
const TAKEN = ['start', 'end', 'final', 'watermark', 'at', 'before', 'after', '_kind', '_partial', '__proto__'];
const LONGEST_NAME = 200;

/** The fields of one kind of record. They are named after their values, so a checkpoint says what it holds. */
export class Layout {
  readonly fields: Field[] = [];
  readonly #names = new Set(TAKEN);

  constructor(columns: readonly ColumnRef[] = []) {
    for (const column of columns) this.add(column);
  }

  /** Returns the name of the field with this value, which is added if there is none. */
  add(value: Expr): string {
    return this.fields.find((field) => isSame(field.value, value))?.name ?? this.addAs(textOf(value), value);
  }

  addAs(wanted: string, value: Expr): string {
    const name = this.reserve(wanted);
    this.fields.push({ name, value });
    return name;
  }

  /** Returns a name that no field has or will have. */
  reserve(wanted: string): string {
    const stem = wanted.slice(0, LONGEST_NAME);
    let name = stem;
    for (let i = 2; this.#names.has(name) || /^\d/.test(name); i++) name = `${/^\d/.test(stem) ? '=' : ''}${stem} ${i}`;
    this.#names.add(name);
    return name;
  }

  /** Adds the fields of a key, and returns their names. Without values, all records have one key. */
  addKey(values: readonly Expr[], nullTags: readonly NullTag[] = []): string[] {
    if (values.length === 0) return [this.addAs('all', constant(0, INT))];
    return values.map((value, i) => this.addAs(`by ${textOf(value)}`, keyOf(value, nullTags[i] ?? '')));
  }

  readonly read: Read = (row, column) => {
    const { name } = this.fields.find(({ value }) => value.kind === 'column' && value.id === column.id)!;
    return fieldIn(row, name);
  };

  /** Lists the fields, for the name of a state, so that a checkpoint of other rows is not taken for these. */
  toString(): string {
    return `(${this.fields.map(({ name }) => name).join(', ')})`;
  }
}

export const fieldIn = (row: string, name: string): string => `${row}[${quote(name)}]`;

export const objectOf = (entries: readonly (readonly [name: string, code: string])[]): string =>
  `{ ${entries.map(([name, code]) => `${property(name)}: ${code}`).join(', ')} }`;

/** One function for a chain of stateless nodes. It gives an array if `isMany`, and otherwise a record or undefined. */
export interface Projection {
  readonly isMany: boolean;
  readonly mayDrop: boolean;
  readonly apply: (row: Row) => unknown;
}

/** Each column is read or computed once, just before its first use, so a dropped row costs only its conditions. */
export function projectionOf(chain: readonly Stateless[], read: Read, fields: readonly Field[]): Projection {
  const code = new FunctionCode();
  const isMany = chain.some(({ kind }) => kind === 'unnest');
  const definitions = new Map(chain.flatMap((node) => (node.kind === 'extend' ? [[node.column.id, node.value]] : [])));
  const declared = new Set<number>();
  const lines: string[] = [];
  const of = (expr: Expr): string => {
    for (const column of columnsIn([expr])) {
      if (declared.has(column.id)) continue;
      const definition = definitions.get(column.id);
      const value = definition === undefined ? read('row', column, code) : of(definition);
      lines.push(`const c${column.id} = ${value};`);
      declared.add(column.id);
    }
    return code.of(expr, ({ id }) => `c${id}`);
  };
  let depth = 0;
  for (const node of chain) {
    if (node.kind === 'filter') {
      const drop = depth > 0 ? 'continue' : isMany ? 'return rows' : 'return undefined';
      for (const condition of node.conditions) {
        const test = of(condition);
        lines.push(`if (${test} !== true) ${drop};`);
      }
    } else if (node.kind === 'unnest') {
      const [items, list, index] = [of(node.value), `list${depth}`, `i${depth++}`];
      lines.push(`const ${list} = ${items} ?? [];
        for (let ${index} = 0; ${index} < ${node.isOuter ? `Math.max(${list}.length, 1)` : `${list}.length`}; ${index}++) {
        const c${node.column.id} = ${list}[${index}] ?? null, c${node.ordinal.id} = ${index} < ${list}.length ? ${index} + 1 : null;`);
      declared.add(node.column.id).add(node.ordinal.id);
    }
  }
  const record = objectOf(fields.map(({ name, value }) => [name, of(value)]));
  const body = isMany
    ? `const rows = []; ${lines.join('\n')} rows.push(${record}); ${'}'.repeat(depth)} return rows;`
    : `${lines.join('\n')} return ${record};`;
  return { isMany, mayDrop: chain.some(({ kind }) => kind === 'filter'), apply: code.compile('row', body) };
}

/** Compiles a function of one record. */
export function getterOf<Value>(value: Expr, read: Read): (row: Row) => Value {
  const code = new FunctionCode();
  return code.compile('row', `return ${code.of(value, (column) => read('row', column, code))};`);
}
