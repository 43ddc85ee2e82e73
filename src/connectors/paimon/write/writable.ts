import { MillraceError, show } from '../../../base/errors.js';
import { isNested, type Member } from '../../../formats/parquet/nesting.js';
import { isSameKey } from '../../changes.js';
import { refuseUnsupported } from '../format/options.js';
import type { Schema } from '../format/schema.js';
import type { Rows } from '../rows.js';
import type { Table } from '../table.js';
import { checkUpkeep } from '../upkeep/settings.js';

/** Refuses a table whose files Millrace could not write as Paimon does. */
export function checkWritable(table: Table): void {
  const { options, columns } = table.schema;
  refuseUnsupported(options.all, 'write');
  if (table.schema.crossesPartitions) throw new MillraceError(table.schema.crossingRefusal('write to'));
  if (table.schema.buckets > 1 && table.schema.bucketKey.length === 0)
    options.refuse('bucket', "An append-only table with buckets needs a 'bucket-key'");
  if (table.producer === 'full-compaction')
    options.refuse('changelog-producer', 'Millrace writes none, input and lookup');
  if (table.engine.name === 'first-row' && table.producer === 'input') {
    options.refuse('changelog-producer', 'A first-row table has none or lookup');
  }
  checkUpkeep(table);
  const fine = columns.find(hasNanoseconds);
  if (fine === undefined) return;
  throw new MillraceError(
    `Its column ${show(fine.name)} is a ${fine.typeName}, and Millrace writes up to microseconds.`,
  );
}

function hasNanoseconds({ type }: Member): boolean {
  return isNested(type) ? type.members.some(hasNanoseconds) : type.kind === 'timestamp' && type.precision > 6;
}

/** A column that the program leaves out is written as its default, or as null. */
export function checkDeclaresEnough({ schema }: Table, rows: Rows): void {
  const needed = schema.columns.find(({ name, isNullable }) => !rows.field(name) && !isNullable);
  if (needed === undefined) return;
  throw new MillraceError(`Its column ${show(needed.name)} is NOT NULL. Declare it, to write to the table.`);
}

/** Refuses a table that would not hold a true copy of a job's table with this key, which has merged its records already. */
export function checkCopies({ file, options }: Schema, key: readonly string[]): void {
  const advice = "The rows of a job's table are replaced whole, and deleted, so use a table without it";
  if (options.text('merge-engine').toLowerCase() !== 'deduplicate') options.refuse('merge-engine', advice);
  if (options.text('sequence.field') !== '') options.refuse('sequence.field', advice);
  if (options.flag('ignore-delete')) options.refuse('ignore-delete', advice);
  if (isSameKey(file.primaryKeys, key)) return;
  throw new MillraceError(
    `Its key is ${show(file.primaryKeys)}, but the job's table is keyed by ${show(key)}. Give both the same columns.`,
  );
}
