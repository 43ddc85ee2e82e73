import { synchronous } from '../../base/callback.js';
import { MillraceError, show } from '../../base/errors.js';
import { KIND, PARTIAL, partialAsText } from '../../formats/cells/row-fields.js';
import type { ByteBuffer } from '../../formats/write/byte-buffer.js';
import { hashMember } from '../../sketches/hash.js';
import type { SqlColumn, Table } from './database.js';
import { keyColumnsOf } from './keys.js';
import type { Settings } from './options.js';
import { type RowCode, rowCodeOf } from './row-code.js';
import { ABSENT, addRow, type Row } from './stored/packed.js';
import type { RowLayout } from './stored/prepared.js';

/** Turns records into the rows of one table, or says why it cannot. */
export class Intake {
  readonly layout: RowLayout;
  /** The columns to write, with those of the key first. */
  private readonly columns: readonly SqlColumn[];
  private readonly names: ReadonlySet<string>;
  /** The cells that choose a row's worker: those of the key that have one spelling for each value. */
  private readonly placing: readonly number[];
  private readonly code: RowCode;

  constructor(
    private readonly table: Table,
    private readonly settings: Settings,
  ) {
    const { key, fields } = settings;
    const writable = table.columns.filter(({ isGenerated }) => !isGenerated);
    this.names = new Set(fields ?? [...key, ...writable.map(({ name }) => name)]);
    this.columns = [...this.names].map((name) => {
      const column = writable.find((each) => each.name === name);
      if (column === undefined)
        throw new MillraceError(`${this.noColumn(name)} Mend the table, \`key\` or \`fields\`.`);
      return column;
    });
    this.layout = { columns: [...this.names], key };
    const needed = writable.find((column) => isNeeded(column) && !this.names.has(column.name));
    if (needed !== undefined) throw new MillraceError(`${this.about(needed)} needs a value. Add it to \`fields\`.`);
    this.placing = keyColumnsOf(table, key, settings.table).flatMap(({ isAmbiguous }, i) => (isAmbiguous ? [] : [i]));
    this.code = rowCodeOf({
      columns: this.columns,
      mayBeNull: (i) => i >= key.length && this.columns[i]!.isNullable,
      mayBeAbsent: (i) => i >= key.length && !isNeeded(this.columns[i]!),
      allows: fields === undefined ? (field) => this.allows(field) : undefined,
    });
  }

  /** Says why the record cannot be a row, if it cannot. */
  check(record: unknown): string | undefined {
    const isDelete = this.isDelete(record);
    if (!isDelete && isObject(record) && this.code.fits(record)) return undefined;
    const row = this.rowOf(record, isDelete);
    return typeof row === 'string' ? row : undefined;
  }

  /** Adds the record's row as `PreparedRows` has it, or says why it cannot. */
  add(record: unknown, out: ByteBuffer): string | undefined {
    const isDelete = this.isDelete(record);
    const start = out.length;
    if (!isDelete && isObject(record) && this.code.add(record, out)) return undefined;
    out.length = start;
    const row = this.rowOf(record, isDelete);
    if (typeof row === 'string') return row;
    addRow(out, row);
    return undefined;
  }

  rowOf(record: unknown, isDelete: boolean): Row | string {
    if (!isObject(record)) {
      return `A row of ${this.settings.table} is made of an object. Map the record to one, with a field for each column.`;
    }
    const { columns, settings } = this;
    const values = record as Record<string, unknown>;
    const keyLength = settings.key.length;
    const row: Row = [];
    let present = 0;
    for (const column of columns) {
      const isKey = row.length < keyLength;
      const value = isKey || !isDelete ? fieldOf(values, column.name) : undefined;
      if (value === undefined || value === null) {
        const isMissed = isKey || (value === null ? !column.isNullable : !isDelete && isNeeded(column));
        if (isMissed) return `${this.about(column)} needs a value, and the record's is ${value}. Give it one.`;
        row.push(value === null ? null : ABSENT);
      } else {
        const cell = column.kind.spell(value) ?? partialCellOf(column, value);
        if (cell === undefined)
          return `${this.about(column)} cannot hold ${show(value)}. It takes ${column.kind.takes}.`;
        row.push(cell);
      }
      if (value !== undefined) present++;
    }
    if (isDelete) return [...row, true];
    if (settings.fields === undefined) {
      for (const field in values) {
        if (this.allows(field) || values[field] === undefined) continue;
        return `${this.noColumn(field)} Add the column, or leave the field out by a map or by \`fields\`.`;
      }
    }
    return present > 0 ? row : `The record has no field for any column of ${settings.table}. Filter it out.`;
  }

  /** A number from 0 up to 1 that picks the worker of a record that `check` has passed. It is the same for one key. */
  placeOf(record: unknown): number {
    const { placing } = this;
    const text =
      placing.length === 1 ? this.cellOf(record, placing[0]!) : placing.map((i) => this.cellOf(record, i)).join();
    return (hashMember(text)[0]! >>> 0) / 2 ** 32;
  }

  private cellOf(record: unknown, index: number): string | undefined {
    const { name, kind } = this.columns[index]!;
    return kind.spell((record as Record<string, unknown>)[name]);
  }

  private isDelete(record: unknown): boolean {
    const { deleteIf } = this.settings;
    return deleteIf !== undefined && isObject(record) && Boolean(synchronous(deleteIf(record)));
  }

  private allows(field: string): boolean {
    return this.names.has(field) || field === PARTIAL || (field === KIND && this.settings.isCopy);
  }

  private about({ name, type }: SqlColumn): string {
    return `The column ${show(name)} (${type}) of ${this.settings.table}`;
  }

  private noColumn(name: string): string {
    const names = this.table.columns.map((column) => column.name);
    return names.includes(name)
      ? `The column ${show(name)} of ${this.settings.table} is generated, and takes no value.`
      : `The table ${this.settings.table} has no column ${show(name)}. Its columns are: ${names.join(', ')}.`;
  }
}

function isObject(record: unknown): record is object {
  return typeof record === 'object' && record !== null && !Array.isArray(record);
}

/** A class's getter counts, but not what else is inherited: a column may be named `constructor`. */
function fieldOf(values: Record<string, unknown>, name: string): unknown {
  const value = values[name];
  return (typeof value !== 'function' && name !== '__proto__') || Object.hasOwn(values, name) ? value : undefined;
}

function partialCellOf({ name, kind }: SqlColumn, value: unknown): string | undefined {
  return name === PARTIAL ? kind.spell(partialAsText(value)) : undefined;
}

function isNeeded({ isNullable, hasDefault }: SqlColumn): boolean {
  return !isNullable && !hasDefault;
}
