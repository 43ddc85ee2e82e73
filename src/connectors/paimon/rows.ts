/** Converts between a program's rows and a table's tuples. */
import { MillraceError, show } from '../../base/errors.js';
import { generate, property, quote } from '../../base/generate.js';
import type { Cell } from '../../formats/parquet/cells.js';
import type { Converter } from '../../formats/parquet/converters.js';
import { declaredOf, usualTypeOf } from './columns.js';
import { kindOf, ROW_KINDS, type Tuple } from './format/cells.js';
import type { Column, Schema } from './format/schema.js';
import type { PaimonColumns } from './types.js';
import { converterFor } from './values.js';

export interface Field extends Converter {
  readonly column: Column;
  /** The program expects nulls in it. */
  readonly isOptional: boolean;
}

export function misfit({ column, wanted }: Field, value: unknown): string {
  const advice = value === null || value === undefined ? 'Give it one, or filter such records out' : 'Convert it first';
  return `The column ${show(column.name)} needs ${wanted}, but the value is ${show(value)}. ${advice}.`;
}

export class Rows {
  readonly fields: readonly Field[];
  readonly rowOf: (tuple: Tuple) => Record<string, unknown>;
  readonly changeOf: (tuple: Tuple, snapshot: number) => Record<string, unknown>;
  /** Takes an object, and gives its tuple with no sequence number yet, or says what is wrong with it. */
  readonly tupleOf: (record: unknown, kind: number) => Tuple | string;

  /** Without `declared`, rows have every column. */
  constructor(schema: Schema, declared: PaimonColumns | undefined, location: string) {
    const types = declared ?? Object.fromEntries(schema.columns.map((column) => [column.name, usualTypeOf(column)]));
    const fields = Object.entries(types).map(([name, type]): Field => {
      const column = schema.column(name, 'The program');
      const converter = converterFor(type, column);
      if (converter !== undefined) return { column, isOptional: declaredOf(type, name).isOptional, ...converter };
      throw new MillraceError(
        `Its column ${show(name)} is a ${column.typeName}, and not ${show(type)}. Declare it as ${show(usualTypeOf(column))}.`,
      );
    });
    const unreadable = ({ column }: Field, cell: Cell): never => {
      throw new MillraceError(
        `The column ${show(column.name)} of the table ${location} holds ${show(cell)}, which its declared type cannot. ` +
          `Declare it as ${show(usualTypeOf(column))}.`,
      );
    };
    const reads = fields.map(({ column: { name, place }, isOptional }, i) => {
      const value = `f${i}.toValue(tuple[${place}]) ?? unreadable(f${i}, tuple[${place}])`;
      return `${property(name)}: tuple[${place}] === null ? ${isOptional ? null : `unreadable(f${i}, null)`} : ${value}`;
    });
    const writes = fields.map(({ column, isOptional }, i) => {
      const absent = isOptional && column.isNullable ? null : undefined;
      return `const v${i} = record[${quote(column.name)}];
        const c${i} = v${i} === null || v${i} === undefined ? ${absent} : f${i}.toCell(v${i});
        if (c${i} === undefined) return misfit(f${i}, v${i});`;
    });
    const cells = schema.columns.map((column) => fields.findIndex((field) => field.column === column));
    const compiled = generate<Pick<Rows, 'rowOf' | 'changeOf' | 'tupleOf'>>(
      { ...Object.fromEntries(fields.map((field, i) => [`f${i}`, field])), unreadable, misfit, kindOf, ROW_KINDS },
      `return {
        rowOf: (tuple) => ({ ${reads.join(', ')} }),
        changeOf: (tuple, _snapshot) => ({ ${reads.join(', ')}, _kind: ROW_KINDS[kindOf(tuple)], _snapshot }),
        tupleOf(record, kind) {
          ${writes.join('\n')}
          return [${cells.map((i) => (i < 0 ? 'null' : `c${i}`)).join(', ')}, kind, 0];
        },
      };`,
    );
    this.fields = fields;
    this.rowOf = compiled.rowOf;
    this.changeOf = compiled.changeOf;
    this.tupleOf = compiled.tupleOf;
  }

  field(name: string): Field {
    return this.fields.find(({ column }) => column.name === name)!;
  }
}
