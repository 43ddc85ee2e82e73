/** A job's table as rows of a Paimon table. What would not come back as it was is refused. */
import { isDeepStrictEqual } from 'node:util';
import { MillraceError, show } from '../../../base/errors.js';
import type { KeptChange, KeptRow, KeptTable } from '../../../contracts/internal/external-table.js';
import { KIND, PARTIAL, partialOfText } from '../../../formats/cells/row-fields.js';
import { isNested } from '../../../formats/parquet/nesting.js';
import type { Declaration, Opened } from '../declaration.js';
import { type Defaults, tryDefaults, writeDefaultsOf } from '../defaults.js';
import { DELETE, INSERT, type Tuple } from '../format/cells.js';
import type { Field, Rows } from '../rows.js';
import { checkCopies } from '../write/writable.js';

/** The column that says when a row's TTL began. */
const WRITTEN = '_written';
/** The types of column from which an aggregate's result comes back with its value. */
const AGGREGATE_TYPE = /^(?:int\d*|bigint|float|time|decimal\(.*\))\??$/;

export function checkKeeps(declaration: Declaration, { key, aggregates = [], hasTtl }: KeptTable): void {
  const schema = declaration.declaredSchema('`keptIn`');
  const columns = declaration.columns!;
  declaration.isWritten = true;
  declaration.about(() => {
    checkCopies(schema, key);
    const inexact = key.find((name) => /^(?:bytes|float32|decimal|timestamp|time-of-day)/.test(String(columns[name])));
    if (inexact !== undefined) {
      throw new MillraceError(
        `Its column ${show(inexact)} may come back spelled otherwise, so it cannot be a kept table's key. Use 'string'.`,
      );
    }
    const missing = aggregates.find((name) => !AGGREGATE_TYPE.test(String(columns[name])));
    if (missing !== undefined)
      throw new MillraceError(
        `It needs a column ${show(missing)} for that aggregate: 'int', 'bigint', 'float', 'decimal(p,s)' or 'time'.`,
      );
    const spare = Object.keys(columns).find((name) => ![...key, ...aggregates, WRITTEN].includes(name));
    if (aggregates.length > 0 && spare !== undefined && !schema.column(spare, '`keptIn`').isNullable) {
      throw new MillraceError(`Its column ${show(spare)} is no aggregate of the job's table. Leave it out.`);
    }
    if ((hasTtl || WRITTEN in columns) && columns[WRITTEN] !== 'time?') {
      throw new MillraceError(
        `A \`ttl\` runs from when each row was written. Add the column { ${WRITTEN}: 'time?' } to hold that.`,
      );
    }
  });
}

export class KeptRows {
  private readonly rows: Rows;
  private readonly names: ReadonlySet<string>;
  /** The nullable fields that a row must still have, if only as null. */
  private readonly optional: readonly string[];
  private readonly nested: readonly Field[];
  private readonly writtenPlace: number | undefined;
  /** Only those of columns that the program leaves out, since a null of its own must come back as null. */
  private readonly defaults: Defaults;

  constructor(
    private readonly kept: KeptTable,
    private readonly opened: Opened,
  ) {
    const fields = opened.rows.fields.filter(({ column }) => column.name !== WRITTEN && column.name !== PARTIAL);
    this.rows = opened.rows;
    this.nested = fields.filter(({ column }) => isNested(column.type));
    this.names = new Set(fields.map(({ column }) => column.name));
    const isWhole = !kept.isSparse && kept.aggregates === undefined;
    this.optional = fields.filter(({ isOptional }) => isOptional && isWhole).map(({ column }) => column.name);
    this.defaults = writeDefaultsOf(opened.table.schema).filter(({ column }) => !opened.rows.field(column.name));
    this.writtenPlace = opened.rows.field(WRITTEN)?.column.place;
  }

  /** Throws if the table cannot take the row, since leaving it out would lose it unseen. */
  tupleOf({ row, isGone, writtenAt }: KeptChange): Tuple {
    const given = this.rows.tupleOf(row, isGone ? DELETE : INSERT);
    const tuple = typeof given === 'string' ? given : tryDefaults(given, this.defaults);
    if (typeof tuple === 'string') return this.refuse(tuple, row);
    if (this.writtenPlace === undefined || !Number.isFinite(writtenAt)) return tuple;
    tuple[this.writtenPlace] = this.rows.field(WRITTEN).toCell(Math.ceil(writtenAt!)) ?? null;
    return tuple;
  }

  checkComesBack(row: Record<string, unknown>): void {
    for (const name in row) {
      if (this.names.has(name) || name === PARTIAL || row[name] === undefined) continue;
      // This only says how the row arrived. A deletion that a table keeps as a row would lose its meaning.
      if (name === KIND && (row[name] === '+I' || row[name] === '+U')) continue;
      this.refuse(`It has no column for the field ${show(name)}. Declare one, or take the field off with map.`, row);
    }
    for (const name of this.optional) {
      if (row[name] === undefined)
        this.refuse(`The field ${show(name)} is missing, and would come back as null. Set it to null.`, row);
    }
    for (const { column, toCell, toValue } of this.nested) {
      const value = row[column.name] ?? null;
      const cell = value === null ? undefined : toCell(value);
      if (cell === undefined || isDeepStrictEqual(toValue(cell), value)) continue;
      this.refuse(`The field ${show(column.name)} would come back as ${show(toValue(cell))}. Give it that form.`, row);
    }
  }

  keptRowOf(tuple: Tuple): KeptRow {
    const { [WRITTEN]: writtenAt = null, [PARTIAL]: partial = null, ...row } = this.rows.rowOf(tuple);
    if (partial !== null) row[PARTIAL] = partialOfText(partial);
    const sparse = this.kept.isSparse && Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null));
    return { row: sparse || row, writtenAt: writtenAt as number | null };
  }

  refuse(problem: string, row: unknown): never {
    const place = { step: this.kept.id, record: show(row) };
    throw new MillraceError(`The row cannot be kept in ${this.opened.table.location}. ${problem}`, place);
  }
}
