/** How the records of one key become its row: Paimon's four merge engines. */
import { isDeepStrictEqual } from 'node:util';
import { MillraceError, show } from '../../../base/errors.js';
import { isNested } from '../../../formats/parquet/nesting.js';
import {
  type Comparison,
  DELETE,
  INSERT,
  isRetraction,
  kindOf,
  sequenceOf,
  type Tuple,
  UPDATE_BEFORE,
} from '../format/cells.js';
import { FIELD_OPTION, namesIn } from '../format/options.js';
import { type Column, orderBy, type Schema } from '../format/schema.js';
import { type Aggregate, aggregateOf, LAST_VALUE } from './aggregates.js';
import type { Origin, Origins } from './origins.js';

const ENGINES = ['deduplicate', 'partial-update', 'aggregation', 'first-row'] as const;

/** Columns of a partial update that change together, when their own sequence has not gone back. */
interface Group {
  readonly sequence: readonly Column[];
  readonly members: readonly Column[];
  readonly compare: Comparison<Tuple>;
}

export class MergeEngine {
  readonly name: (typeof ENGINES)[number];
  /** A deletion empties a row that later records add to. So merging only some of a key's records would forget it. */
  readonly clearsOnDelete: boolean;
  readonly ignoresDeletes: boolean;
  readonly sequence: readonly Column[];
  /** Each column's aggregate function, if it has one. */
  readonly aggregates: readonly (Aggregate | undefined)[];
  private readonly compareSequences: Comparison<Tuple>;
  private readonly groups: readonly Group[];
  private readonly ungrouped: readonly Column[];
  /** The columns outside the key and the sequence fields, which a deletion empties. */
  private readonly emptied: readonly Column[];
  private readonly origins: Origins = new WeakMap();
  private readonly hasFormerAdd: boolean;

  constructor(
    private readonly schema: Schema,
    private readonly location: string,
  ) {
    const { options, columns } = schema;
    const name = schema.isAppendOnly ? 'deduplicate' : options.choice('merge-engine', ENGINES);
    this.name = name;
    this.ignoresDeletes = options.flag('ignore-delete');
    this.clearsOnDelete =
      (name === 'aggregation' || name === 'partial-update') && options.flag(`${name}.remove-record-on-delete`);
    this.sequence = options.list('sequence.field').map((field) => schema.column(field, "'sequence.field'"));
    if (name === 'first-row' && this.sequence.length > 0)
      options.refuse('sequence.field', 'A first-row table has none');
    const isDescending = options.choice('sequence.field.sort-order', ['ascending', 'descending']) === 'descending';
    this.compareSequences = orderBy(this.sequence, isDescending ? -1 : 1);
    this.groups = name === 'partial-update' ? groupsOf(schema) : [];
    const grouped = this.groups.flatMap(({ sequence, members }) => [...sequence, ...members]);
    const nested = [this, ...this.groups].flatMap(({ sequence }) => sequence).find(({ type }) => isNested(type));
    if (nested !== undefined)
      throw new MillraceError(`Millrace cannot order records by the nested column ${show(nested.name)}.`);
    this.ungrouped = columns.filter((column) => !grouped.includes(column));
    this.emptied = columns.filter((column) => !schema.isPrimary(column) && !this.sequence.includes(column));
    this.aggregates = columns.map((column) => this.aggregateOf(column));
    this.hasFormerAdd = this.aggregates.some((aggregate) => aggregate?.formerAdd);
  }

  /** Remembers which release wrote a file's records. It must be called before they are merged. */
  noteOrigin(records: readonly Tuple[], origin: Origin): void {
    const concernsAll = this.hasFormerAdd && origin === 'before 1.4';
    if (!concernsAll && !this.clearsOnDelete && this.groups.length === 0) return;
    for (const record of records) if (concernsAll || isRetraction(record)) this.origins.set(record, origin);
  }

  /** Why the table cannot take a record of that kind, which is -U or -D, if it cannot. */
  refusalOf(kind: number): string | undefined {
    const { name, clearsOnDelete } = this;
    if (this.ignoresDeletes) return undefined;
    if (this.schema.isAppendOnly) return "An append-only table takes no deletions, unless it has 'ignore-delete'.";
    if (name === 'deduplicate') return undefined;
    if (clearsOnDelete && kind === DELETE) {
      const stuck = this.emptied.find(({ place }) => this.aggregates[place] && !this.aggregates[place].clear)?.name;
      return (
        stuck &&
        `The aggregate of ${show(stuck)} would not start anew after a deletion. For that, a table needs a column that ` +
          'may be null, and first_non_null_value in place of first_value.'
      );
    }
    if (name === 'first-row') return "A first-row table takes no deletions, unless it has 'ignore-delete'.";
    const remedy = `'${name}.remove-record-on-delete' or 'ignore-delete'`;
    if (name === 'partial-update') {
      return clearsOnDelete || this.groups.length > 0 ? undefined : `This table takes deletions only with ${remedy}.`;
    }
    const stuck = this.schema.columns.find(({ place }) => this.aggregates[place]!.retract === undefined)?.name;
    return (
      stuck &&
      `The aggregate of ${show(stuck)} cannot take a value back. The table needs 'fields.${stuck}.ignore-retract', ${remedy}.`
    );
  }

  /** Whether a record of that kind could change nothing, and is left out of the files. */
  ignores(kind: number): boolean {
    if (kind !== UPDATE_BEFORE) return kind === DELETE && this.ignoresDeletes;
    const isIdle = this.name === 'partial-update' && this.clearsOnDelete;
    return isIdle || this.ignoresDeletes || this.schema.options.flag('ignore-update-before');
  }

  /** Whether the record leaves nothing of those before it. */
  removes(record: Tuple): boolean {
    return this.name === 'deduplicate' ? isRetraction(record) : this.clearsOnDelete && kindOf(record) === DELETE;
  }

  /** Takes one key's records, oldest first, and may reorder them. It changes none of them. */
  merge(records: Tuple[]): Tuple {
    if (records.length === 1) return records[0]!;
    this.inOrder(records);
    const counted = this.ignoresDeletes && !records.every(isRetraction) ? records.filter(isAddition) : records;
    if (this.name === 'deduplicate') return counted.at(-1)!;
    if (this.name === 'first-row') return counted[0]!;
    const row = this.fold(counted);
    if (this.clearsOnDelete && !isRetraction(row)) this.checkReleasesAgree(counted, row);
    const origin = this.clearsOnDelete && isRetraction(row) && this.origins.get(counted.at(-1)!);
    if (origin) this.origins.set(row, origin);
    row[row.length - 1] = sequenceOf(counted.at(-1)!);
    return row;
  }

  /** A deletion as it is stored where it empties a row, with nothing of that row for later records to add to. */
  cleared(deletion: Tuple): Tuple {
    const row = deletion.slice();
    for (const { place, isNullable } of this.emptied)
      row[place] = isNullable ? null : (this.aggregates[place]?.clear?.(row[place]!) ?? row[place]!);
    return row;
  }

  /** A deletion with only the values that later records go on from, for a holder that will not know its origin. */
  settled(deletion: Tuple): Tuple {
    return this.origins.get(deletion) === 'since 1.4' ? deletion : this.rowAfter(deletion, 'before 1.4');
  }

  /** Throws if a merged row holds what its column in a file cannot. */
  checkRanges(rows: readonly Tuple[]): void {
    for (const { place, name, typeName } of this.schema.columns) {
      const fits = this.aggregates[place]?.fits;
      const row = fits && rows.find((each) => !fits(each[place]!));
      if (row === undefined) continue;
      throw new MillraceError(
        `The aggregate of the column ${show(name)} has outgrown ${typeName}, so its row cannot be written. The table ` +
          "can still be read: copy it to one with a wider type, or take the excess back in a 'write-only' program.",
        { key: this.keyText(row) },
      );
    }
  }

  /** Sorts them by their sequence fields. */
  inOrder(records: Tuple[]): Tuple[] {
    return this.sequence.length > 0 ? records.sort(this.compareSequences) : records;
  }

  private keyText(row: Tuple): string {
    return show(Object.fromEntries(this.schema.key.map((column) => [column.name, row[column.place]])));
  }

  private fold(records: readonly Tuple[]): Tuple {
    return this.name === 'aggregation' ? this.aggregate(records) : this.update(records);
  }

  /** The row that later records go on from after a retraction. */
  private rowAfter(retraction: Tuple, origin: Origin | undefined = this.origins.get(retraction)): Tuple {
    const row = retraction.slice();
    if (origin === 'before 1.4') for (const { place, isNullable } of this.emptied) if (isNullable) row[place] = null;
    return row;
  }

  /** Throws if the row depends on which release reads it, and its writer does not settle that. */
  private checkReleasesAgree(records: readonly Tuple[], row: Tuple): void {
    const at = records.findLastIndex((record) => this.removes(record));
    if (at < 0 || this.origins.get(records[at]!) !== 'unknown') return;
    const former = this.fold(records.with(at, this.rowAfter(records[at]!, 'before 1.4')));
    const differing = this.emptied.find(({ place }) => !isDeepStrictEqual(row[place], former[place]));
    if (differing === undefined) return;
    throw new MillraceError(
      `A row of the table ${this.location} follows a deletion that has a value for ${show(differing.name)}. Paimon ` +
        'drops that value up to 1.3 and keeps it from 1.4, and the file does not say which release wrote it. Compact ' +
        'the table fully with the release that you read it with, which settles the row.',
      { key: this.keyText(row) },
    );
  }

  private aggregate(records: readonly Tuple[]): Tuple {
    const { schema, aggregates } = this;
    let row: Tuple = records[0]!.map(() => null);
    let isFirst = true;
    for (const record of records) {
      if (this.clearsOnDelete && kindOf(record) === DELETE) {
        row = this.rowAfter(record);
        continue;
      }
      const retracts = isRetraction(record);
      const isFormer = this.hasFormerAdd && this.origins.get(record) === 'before 1.4';
      for (let place = 0; place < schema.columns.length; place++) {
        const aggregate = aggregates[place]!;
        const { retract } = aggregate;
        const add = (isFormer && aggregate.formerAdd) || aggregate.add;
        if (retracts && retract === undefined) throw new MillraceError(this.refusalOf(UPDATE_BEFORE)!);
        row[place] = retracts ? retract!(row[place]!, record[place]!) : add(row[place]!, record[place]!, isFirst);
      }
      row[row.length - 2] = INSERT;
      isFirst &&= retracts;
    }
    return row;
  }

  private update(records: readonly Tuple[]): Tuple {
    const first = records[0]!;
    let row = isRetraction(first) ? this.rowAfter(first) : first.map(() => null);
    let additions = 0;
    let isDeleted = false;
    for (const record of records) {
      isDeleted = this.clearsOnDelete && kindOf(record) === DELETE;
      for (const group of this.groups) this.updateGroup(row, record, group);
      if (isDeleted) {
        row = this.rowAfter(record);
      } else if (isAddition(record)) {
        for (const { place } of this.ungrouped) {
          row[place] = this.aggregates[place]?.add(row[place]!, record[place]!, false) ?? record[place] ?? row[place]!;
        }
        additions++;
      } else if (this.refusalOf(kindOf(record)) !== undefined) {
        throw new MillraceError(this.refusalOf(kindOf(record))!);
      }
    }
    row[row.length - 2] = isDeleted || additions === 0 ? DELETE : INSERT;
    return row;
  }

  private updateGroup(row: Tuple, record: Tuple, { sequence, members, compare }: Group): void {
    if (sequence.every(({ place }) => record[place] === null)) return;
    const isNewer = compare(record, row) >= 0;
    const adds = isAddition(record);
    for (const { place, name } of members) {
      const aggregate = this.aggregates[place];
      const [held, cell] = [row[place]!, record[place]!];
      if (aggregate === undefined) row[place] = isNewer ? (adds ? cell : null) : held;
      else if (adds) row[place] = aggregate.add(held, cell, false);
      else if (aggregate.retract) row[place] = aggregate.retract(held, cell);
      else throw new MillraceError(`The aggregate of ${show(name)} cannot take a value back.`);
    }
    if (isNewer) for (const { place } of sequence) row[place] = record[place]!;
  }

  private aggregateOf(column: Column): Aggregate | undefined {
    const { options } = this.schema;
    const own = options.text(`fields.${column.name}.aggregate-function`);
    const name = own || options.text('fields.default-aggregate-function');
    if (this.name === 'aggregation') {
      if (this.sequence.includes(column)) return LAST_VALUE;
      if (this.schema.isPrimary(column)) return { add: LAST_VALUE.add, retract: (_, cell) => cell };
      return aggregateOf(column, name || 'last_non_null_value', options);
    }
    if (this.name !== 'partial-update' || !name || (name === 'last_non_null_value' && this.ungrouped.includes(column)))
      return undefined;
    if (this.schema.isPrimary(column) || this.groups.some(({ sequence }) => sequence.includes(column)))
      return undefined;
    // A group's records may come out of their order, which makes no difference to these.
    if (['sum', 'product', 'min', 'max', 'bool_and', 'bool_or', 'rbm32'].includes(name)) {
      return aggregateOf(column, name, options);
    }
    throw new MillraceError(
      `Millrace does not support the aggregate function ${show(name)} in a partial-update table.`,
    );
  }
}

function isAddition(tuple: Tuple): boolean {
  return !isRetraction(tuple);
}

function groupsOf(schema: Schema): Group[] {
  return Object.entries(schema.options.all).flatMap(([option, value]) => {
    const names = option.endsWith('.sequence-group') ? FIELD_OPTION.exec(option)?.[1] : undefined;
    if (names === undefined) return [];
    const columnsOf = (list: string): Column[] => namesIn(list).map((name) => schema.column(name, `'${option}'`));
    const sequence = columnsOf(names);
    return { sequence, members: columnsOf(value), compare: orderBy(sequence) };
  });
}
