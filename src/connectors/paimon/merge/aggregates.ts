/** The values of `fields.<name>.aggregate-function`, as Paimon computes them. */
import { MillraceError, show } from '../../../base/errors.js';
import { type Cell, type Integer, integerOf, rangeCheckOf } from '../../../formats/parquet/cells.js';
import { type ColumnType, isNested } from '../../../formats/parquet/nesting.js';
import { Bitmap } from '../../../sketches/bitmap.js';
import { comparisonOf } from '../format/cells.js';
import type { OptionReader } from '../format/options.js';
import type { Column } from '../format/schema.js';

type Fold = (held: Cell, cell: Cell) => Cell;

export interface Aggregate {
  /** `isFirst` says that nothing has been added yet. */
  add(held: Cell, cell: Cell, isFirst: boolean): Cell;
  /** In place of `add` for a record that a release before Paimon 1.4 wrote, if those add otherwise. */
  readonly formerAdd?: Fold;
  /** Undefined if it cannot take a value back. */
  readonly retract?: Fold | undefined;
  /**
   * Paimon goes on from a deletion's own values, until a compaction drops it. This gives one for it to hold, from which
   * later records start anew. Undefined if there is none.
   */
  readonly clear?: ((deleted: Cell) => Cell) | undefined;
  /** Returns what is wrong with a value that could not be added later. */
  check?(cell: Cell): string | undefined;
  /** For one whose result may outgrow its column. Such a row can be read, but not written to a file. */
  readonly fits?: ((result: Cell) => boolean) | undefined;
}

export const LAST_VALUE: Aggregate = { add: (_, cell) => cell, retract: () => null, clear: (deleted) => deleted };

const NUMERIC: readonly ColumnType['kind'][] = ['integer', 'decimal', 'float', 'double'];

function skippingNulls<T extends Cell>(fold: (held: T, cell: T) => Cell): Fold {
  return (held, cell) => (held === null ? cell : cell === null ? held : fold(held as T, cell as T));
}

export function aggregateOf(column: Column, name: string, options: OptionReader): Aggregate {
  const plain = functionOf(column, name, options);
  if (plain !== undefined) {
    // To `first_value` a null is a value like any other.
    const aggregate = column.isNullable && name !== 'first_value' ? { ...plain, clear: () => null } : plain;
    return options.flag(`fields.${column.name}.ignore-retract`) ? { ...aggregate, retract: (held) => held } : aggregate;
  }
  throw new MillraceError(
    `Millrace has no aggregate function ${show(name)} for the column ${show(column.name)}, a ${column.typeName}.`,
  );
}

function functionOf(column: Column, name: string, options: OptionReader): Aggregate | undefined {
  const { kind } = column.type;
  const compare = comparisonOf(column.type);
  if (isNested(column.type) && !/^(?:first|last)_/.test(name)) return undefined;
  switch (name) {
    case 'last_value':
      return LAST_VALUE;
    case 'last_non_null_value':
      return {
        ...LAST_VALUE,
        add: (held, cell) => cell ?? held,
        retract: (held, cell) => (cell === null ? held : null),
      };
    case 'first_value':
      return { add: (held, cell, isFirst) => (isFirst ? cell : held) };
    case 'first_non_null_value':
    case 'first_not_null_value':
      return { add: (held, cell) => held ?? cell };
    case 'min':
      return { add: skippingNulls((held, cell) => (compare(held, cell) < 0 ? held : cell)) };
    case 'max':
      return { add: skippingNulls((held, cell) => (compare(held, cell) < 0 ? cell : held)) };
    case 'bool_and':
      return kind === 'boolean' ? { add: skippingNulls((held, cell) => held && cell), clear: () => true } : undefined;
    case 'bool_or':
      return kind === 'boolean' ? { add: skippingNulls((held, cell) => held || cell), clear: () => false } : undefined;
    case 'sum':
      return NUMERIC.includes(kind) ? sum(column) : undefined;
    case 'product':
      return NUMERIC.includes(kind) && kind !== 'decimal' ? product(column) : undefined;
    case 'listagg':
      return kind === 'string' ? listagg(column, options) : undefined;
    default:
      return name === 'rbm32' && kind === 'bytes' ? BITMAP_UNION : undefined;
  }
}

type Operation = <T extends Integer>(a: T, b: T) => T;

/** Integers stay exact, also beyond their column's range. */
function arithmetic({ type }: Column, operation: Operation): (a: Integer, b: Integer) => Integer {
  if (type.kind === 'double') return operation;
  if (type.kind === 'float') return (a, b) => Math.fround(operation(a as number, b as number));
  return (a, b) => {
    const quick = typeof a === 'number' && typeof b === 'number' ? operation(a, b) + 0 : Number.NaN;
    return Number.isSafeInteger(quick) ? quick : integerOf(operation(BigInt(a), BigInt(b)));
  };
}

function rangeOf({ type }: Column): Aggregate['fits'] {
  if (type.kind !== 'integer' && type.kind !== 'decimal') return undefined;
  const fits = rangeCheckOf(type);
  return (result) => result === null || fits(result as Integer);
}

function sum(column: Column): Aggregate {
  const subtract = arithmetic(column, (a, b) => (a - b) as typeof a);
  return {
    add: skippingNulls(arithmetic(column, (a, b) => ((a as number) + (b as number)) as typeof a)),
    retract: (held, cell) => (cell === null ? held : subtract((held ?? 0) as Integer, cell as Integer)),
    clear: () => 0,
    fits: rangeOf(column),
  };
}

function product(column: Column): Aggregate {
  const divide = arithmetic(column, (a, b) => (a / b) as typeof a);
  return {
    add: skippingNulls(arithmetic(column, (a, b) => (a * b) as typeof a)),
    retract: (held, cell) => (held === null || cell === null ? held : divide(held as Integer, cell as Integer)),
    clear: () => 1,
    fits: rangeOf(column),
  };
}

function listagg({ name }: Column, options: OptionReader): Aggregate {
  const delimiter = options.all[`fields.${name}.list-agg-delimiter`] ?? ',';
  const isDistinct = options.flag(`fields.${name}.distinct`);
  const add = (held: string | null, cell: string | null): Cell => {
    if (!cell?.trim()) return held;
    if (!held?.trim()) return cell;
    if (!isDistinct) return held + delimiter + cell;
    const known = new Set(held.split(delimiter));
    return [held, ...new Set(cell.split(delimiter).filter((item) => item.trim() && !known.has(item)))].join(delimiter);
  };
  const formerAdd = skippingNulls<string>((held, cell) => held + delimiter + cell);
  // Those releases have no `distinct`, so a table with it asks for what the later ones do.
  return { add: add as Fold, ...(!isDistinct && { formerAdd }), clear: () => '' };
}

const BITMAP_UNION: Aggregate = {
  add: skippingNulls<Uint8Array>((held, cell) => Bitmap.fromBytes(held).merge(Bitmap.fromBytes(cell)).toBytes()),
  clear: () => new Bitmap().toBytes(),
  check(cell) {
    try {
      return void Bitmap.fromBytes(cell as Uint8Array);
    } catch (error) {
      return (error as Error).message;
    }
  },
};
