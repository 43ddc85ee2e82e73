/** JSON Lines as a table's records. */

import type { CsvOptions } from '../../../connectors/files/csv.js';
import { jsonlFormat } from '../../../connectors/files/jsonl.js';
import type { Column } from '../../../connectors/paimon/format/schema.js';
import { BadCell } from '../../../formats/cells/bad-cell.js';
import { NUMERALS, Numeral } from '../../../formats/json/columns.js';
import type { JsonLayout } from '../../../formats/json/documents.js';
import type { Format } from '../../../formats/text/blocks.js';
import { misfit } from '../values.js';
import { isJsonObject, type JsonOptions, jsonReaderOf } from './json-values.js';
import { converted, type TableRecord, type Target, unknownField } from './records.js';

export function jsonlRecords(target: Target, options: CsvOptions): Format<TableRecord, JsonLayout> {
  const format = jsonlFormat<unknown>({ encoding: options.encoding ?? 'utf-8', spread: true }, NUMERALS);
  const reading = { ...options, ignoresUnknown: target.ignoresUnknown };
  const fields = target.columns.map((column) => ({ name: column.name, read: fieldReaderOf(column, reading) }));
  const known = new Set(['_kind', ...target.columns.map(({ name }) => name)]);

  const recordOf = (given: unknown): TableRecord | string => {
    if (!isJsonObject(given)) return 'Each record must be a JSON object with a field for each column.';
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

function fieldReaderOf(column: Column, options: JsonOptions): FieldReader {
  const { name } = column;
  const reader = jsonReaderOf(column, options);
  return (given, record) => {
    try {
      record[name] = reader.read(given);
    } catch (error) {
      if (!(error instanceof BadCell)) throw error;
      return error.messageFor(name, given);
    }
    return record[name] === undefined
      ? misfit(column, reader, given instanceof Numeral ? given.text : given)
      : undefined;
  };
}
