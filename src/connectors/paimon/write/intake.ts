/** Checks each record on its way into a table, while it can still be rejected. */
import { show } from '../../../base/errors.js';
import { type Defaults, tryDefaults, writeDefaultsOf } from '../defaults.js';
import { INSERT, isRetraction, kindOf, ROW_KINDS, type Tuple } from '../format/cells.js';
import { partitionLevel } from '../format/paths.js';
import type { Column } from '../format/schema.js';
import type { Rows } from '../rows.js';
import type { Table } from '../table.js';

const MAX_FOLDER_NAME_BYTES = 255;
/** No value this short makes too long a name, however it is escaped. */
const SHORT_CHARACTERS = 40;

export class Intake {
  private readonly checked: readonly Column[];
  private readonly defaults: Defaults;
  private readonly refusals: readonly (string | undefined)[];
  private readonly ignored: readonly boolean[];

  constructor(
    private readonly table: Table,
    private readonly rows: Rows,
    /** The place of every record if the table has no buckets. A sink gives that of its own worker. */
    private readonly ownPlace: number = 0,
  ) {
    const { schema, engine } = table;
    this.checked = schema.columns.filter(({ place }) => engine.aggregates[place]?.check);
    this.defaults = writeDefaultsOf(schema);
    this.ignored = ROW_KINDS.map((_, kind) => engine.ignores(kind));
    this.refusals = ROW_KINDS.map((_, kind) =>
      kind % 2 === 0 || this.ignored[kind] ? undefined : engine.refusalOf(kind),
    );
  }

  /** Returns the record's tuple, or a message that says what is wrong with the record. */
  tupleOf(record: unknown): Tuple | string {
    if (typeof record !== 'object' || record === null)
      return "A table's record is an object with a field for each column.";
    const { _kind } = record as { _kind?: never };
    const kind = _kind === undefined ? INSERT : ROW_KINDS.indexOf(_kind);
    if (kind < 0) return `\`_kind\` is ${show(_kind)}. Give it ${ROW_KINDS.map(show).join(', ')}, or leave it out.`;
    const tuple = this.refusals[kind] ?? this.rows.tupleOf(record, kind);
    return typeof tuple === 'string' ? tuple : tryDefaults(tuple, this.defaults);
  }

  /** Returns what a sink's `route` does: a number from 0 to 1, or the reason to reject the record. */
  placeOf(tuple: Tuple | string): number | string {
    if (typeof tuple === 'string') return tuple;
    const { schema, engine } = this.table;
    for (const column of schema.partition) {
      const cell = tuple[column.place]!;
      if (typeof cell !== 'string' || cell.length < SHORT_CHARACTERS) continue;
      if (Buffer.byteLength(partitionLevel(schema, column, cell)) <= MAX_FOLDER_NAME_BYTES) continue;
      return `The value of ${show(column.name)} is too long for the name of a partition's folder, ${MAX_FOLDER_NAME_BYTES} bytes.`;
    }
    for (const { name, place } of this.checked) {
      const problem = tuple[place] === null ? undefined : engine.aggregates[place]!.check!(tuple[place]!);
      if (problem !== undefined) return `The column ${show(name)} cannot be aggregated. ${problem}`;
    }
    return schema.isUnbucketed ? this.ownPlace : this.table.placeOfRow(tuple);
  }

  isIgnored(tuple: Tuple): boolean {
    return isRetraction(tuple) && this.ignored[kindOf(tuple)]!;
  }
}
