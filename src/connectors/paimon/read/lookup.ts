/** A table as the target of a lookup. A record goes to the worker that has its key's hash, in every partition. */
import { isDeepStrictEqual } from 'node:util';
import { MillraceError, show } from '../../../base/errors.js';
import type { ConnectorContext } from '../../../contracts/connector.js';
import type { ExternalLookup, IndexPosition, IndexUpdate } from '../../../contracts/internal/external-table.js';
import type { Scalar } from '../../../data/stored/key.js';
import type { Cell } from '../../../formats/parquet/cells.js';
import type { Declaration } from '../declaration.js';
import { withDefaults } from '../defaults.js';
import { isRetraction, type Tuple } from '../format/cells.js';
import { type Column, namesOf } from '../format/schema.js';
import { type Field, misfit, type Rows } from '../rows.js';
import type { Table } from '../table.js';
import { KeyedUpdates } from './index-updates.js';

export function scalarOf(cell: Cell): Scalar {
  if (typeof cell === 'object') return Buffer.from(cell as Uint8Array).toString('latin1');
  return Number.isNaN(cell) ? 'NaN' : cell;
}

/** Reads the fields of a stream's key as cells of some columns. */
export class KeyReader {
  /** Those of the last record, each at its column's place. */
  readonly cells: Cell[];

  constructor(
    private readonly names: readonly string[],
    private readonly fields: readonly Field[],
  ) {
    this.cells = new Array<Cell>(Math.max(...fields.map(({ column }) => column.place)) + 1).fill(null);
  }

  /** Also puts them in `key`, in the index's form. Returns what is wrong with them, if anything is. */
  read(record: unknown, key: Scalar[]): string | undefined {
    const { names, fields, cells } = this;
    for (let i = 0; i < names.length; i++) {
      const field = fields[i]!;
      const value = (record as Record<string, unknown> | undefined)?.[names[i]!];
      const cell = value === null || value === undefined ? undefined : field.toCell(value);
      if (cell === undefined) return misfit(field, value);
      cells[field.column.place] = cell;
      key[i] = scalarOf(cell);
    }
    return undefined;
  }
}

export class PaimonLookup implements ExternalLookup {
  readonly fields: number;
  /** The key's columns, with those that the lookup gives first. */
  private readonly keyNames: readonly string[];
  private table!: Table;
  private rows!: Rows;
  private updates!: KeyedUpdates;
  private key!: readonly Column[];
  private given!: KeyReader;

  constructor(
    private readonly declaration: Declaration,
    private readonly names: readonly string[],
  ) {
    const { file, bucketKey } = declaration.declaredSchema('A lookup');
    const { primaryKeys } = file;
    const isByName = names.every((name) => primaryKeys.includes(name));
    const given = isByName ? names : primaryKeys.slice(0, names.length);
    const misfits = (problem: string): never => {
      throw new MillraceError(`The key ${show(names)} does not fit the table ${declaration.location}, ${problem}`);
    };
    if (names.some((name, i) => given[i] === undefined || (primaryKeys.includes(name) && name !== given[i]))) {
      misfits(
        `whose key is ${show(primaryKeys)}. Give keyBy fields that are named as those columns are, or are in their order.`,
      );
    }
    if (!bucketKey.every(({ name }) => given.includes(name))) {
      misfits(
        `whose bucket key is ${namesOf(bucketKey)}: no one worker would have its rows. Add those fields to keyBy, or give the ` +
          "table a 'bucket-key' that the lookup has.",
      );
    }
    this.keyNames = [...new Set([...given, ...primaryKeys])];
    this.fields = primaryKeys.length;
  }

  async open({ signal }: ConnectorContext): Promise<void> {
    const { table, rows } = await this.declaration.open(signal);
    if (table.schema.crossesPartitions)
      throw new MillraceError(`The table ${table.location}: ${table.schema.crossingRefusal('look rows up in')}`);
    this.table = table;
    this.rows = rows;
    this.updates = new KeyedUpdates(table, this.keyNames);
    this.key = this.keyNames.map((name) => rows.field(name).column);
    this.given = new KeyReader(
      this.names,
      this.names.map((_, i) => rows.field(this.keyNames[i]!)),
    );
  }

  readKey(record: unknown, key: Scalar[]): string | undefined {
    return this.given.read(record, key);
  }

  keyGroup(): number {
    return this.table.keyGroupOfRow(this.given.cells);
  }

  entryKey(entry: unknown, key: Scalar[]): number {
    for (let i = 0; i < this.key.length; i++) key[i] = scalarOf((entry as Tuple)[this.key[i]!.place]!);
    return this.table.keyGroupOfRow(entry as Tuple);
  }

  /** A deletion is kept where it bears on later records: by its sequence, or by values that they go on from. */
  merge(held: unknown, entry: unknown): unknown {
    const { engine } = this.table;
    const clears = (record: Tuple): boolean => engine.clearsOnDelete && engine.removes(record);
    const record = clears(entry as Tuple) ? engine.settled(entry as Tuple) : (entry as Tuple);
    const row = held === undefined ? record : engine.merge([held as Tuple, record]);
    if (!engine.removes(row) || engine.sequence.length > 0) return row;
    return clears(row) && !isDeepStrictEqual(row, engine.cleared(row)) ? row : undefined;
  }

  rowOf(entry: unknown): unknown {
    return isRetraction(entry as Tuple)
      ? undefined
      : this.rows.rowOf(withDefaults(entry as Tuple, this.table.readDefaults));
  }

  updatesSince(position: IndexPosition | undefined, keyGroups: ReadonlySet<number>): AsyncIterable<IndexUpdate> {
    return this.updates.since(position, keyGroups);
  }

  pause(): Promise<void> {
    return this.table.pause();
  }
}
