import { synchronous } from '../../base/callback.js';
import { MillraceError, show } from '../../base/errors.js';
import { KIND, PARTIAL, partialAsText } from '../../formats/cells/row-fields.js';
import { hashMember } from '../../sketches/hash.js';
import type { SqlColumn, Table } from './database.js';
import { keyColumnsOf } from './keys.js';
import type { Settings } from './options.js';
import { ABSENT, type Row, type RowLayout } from './stored/prepared.js';

/** Turns records into the rows of one table, or says why it cannot. */
export class Intake {
  readonly layout: RowLayout;
  /** The columns to write, with those of the key first. */
  private readonly columns: readonly SqlColumn[];
  private readonly names: ReadonlySet<string>;
  /** The cells that choose a row's worker: those of the key that have one spelling for each value. */
  private readonly placing: readonly number[];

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
  }

  rowOf(record: unknown): Row | string {
    if (typeof record !== 'object' || record === null || Array.isArray(record)) {
      return `A row of ${this.settings.table} is made of an object. Map the record to one, with a field for each column.`;
    }
    const { columns, settings } = this;
    const values = record as Record<string, unknown>;
    const keyLength = settings.key.length;
    const isDelete = settings.deleteIf !== undefined && synchronous(settings.deleteIf(record));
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
        if (this.names.has(field) || values[field] === undefined) continue;
        if (field === PARTIAL || (field === KIND && settings.isCopy)) continue;
        return `${this.noColumn(field)} Add the column, or leave the field out by a map or by \`fields\`.`;
      }
    }
    return present > 0 ? row : `The record has no field for any column of ${settings.table}. Filter it out.`;
  }

  /** A number from 0 up to 1 that picks the row's worker, and is the same for all rows of one key. */
  placeOf(row: Row): number {
    const { placing } = this;
    const text = placing.length === 1 ? row[placing[0]!] : placing.map((i) => row[i]).join();
    return (hashMember(text)[0]! >>> 0) / 2 ** 32;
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
