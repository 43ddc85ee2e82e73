/** JSON Lines as a table's records. */

import type { CsvOptions } from '../../../connectors/files/csv.js';
import { jsonlFormat } from '../../../connectors/files/jsonl.js';
import type { Column } from '../../../connectors/paimon/format/schema.js';
import { BadCell } from '../../../formats/cells/bad-cell.js';
import { NUMERALS, Numeral } from '../../../formats/json/columns.js';
import type { JsonLayout } from '../../../formats/json/documents.js';
import type { Format } from '../../../formats/text/blocks.js';
import { misfit, readerOf } from '../values.js';
import { converted, type TableRecord, type Target, unknownField } from './records.js';
import { timeReaderOf } from './times.js';

/** As `show --json` spells the years before 1 and after 9999. */
const FAR_YEAR = /^(?:[+-]\d{6}|0000)-/;

export function jsonlRecords(target: Target, options: CsvOptions): Format<TableRecord, JsonLayout> {
  const format = jsonlFormat<unknown>({ encoding: options.encoding ?? 'utf-8', spread: true }, NUMERALS);
  const fields = target.columns.map((column) => ({ name: column.name, read: fieldReaderOf(column, options) }));
  const known = new Set(['_kind', ...target.columns.map(({ name }) => name)]);

  const recordOf = (json: unknown): TableRecord | string => {
    if (typeof json !== 'object' || json === null || Array.isArray(json) || json instanceof Numeral) {
      return 'Each record must be a JSON object with a field for each column.';
    }
    const given = json as TableRecord;
    if (!target.ignoresUnknown) {
      for (const name in given) if (!known.has(name)) return unknownField(target, 'record', name);
    }
    const record: TableRecord = { _kind: given._kind ?? '+I' };
    for (const { name, read } of fields) {
      const problem = read(Object.hasOwn(given, name) ? given[name] : undefined, record);
      if (problem !== undefined) return problem;
    }
    return record;
  };
  return { ...format, parse: (block) => converted(format.parse(block), recordOf) };
}

/** Sets the column in `record`, or says what is wrong. */
type FieldReader = (field: unknown, record: TableRecord) => string | undefined;

function fieldReaderOf(column: Column, options: CsvOptions): FieldReader {
  const { name, type, isNullable } = column;
  const reader = readerOf(column);
  const keepsDigits =
    ['decimal', 'float', 'double'].includes(type.kind) || (type.kind === 'integer' && type.bits === 64);
  const readTime = type.kind === 'date' || type.kind === 'timestamp' ? timeReaderOf(column, options) : undefined;
  return (given, record) => {
    let field = given;
    if (given instanceof Numeral) field = keepsDigits ? given.text : Number(given.text);
    try {
      if (readTime && typeof given === 'string' && !FAR_YEAR.test(given)) field = readTime(given.trim());
    } catch (error) {
      if (!(error instanceof BadCell)) throw error;
      return error.messageFor(name, given);
    }
    const value = field === undefined || field === null ? null : reader.read(field);
    if (value === undefined || (value === null && !isNullable)) return misfit(column, reader, field);
    record[name] = value;
    return undefined;
  };
}
