/** JSON Lines as a table's records. */
import { type Block, bufferOf, type Format } from '../../connectors/files/blocks.js';
import { jsonlFormat } from '../../connectors/files/jsonl.js';
import type { Column } from '../../connectors/paimon/format/schema.js';
import { converted, type TableRecord, type Target, unknownField } from './records.js';
import { misfit, readerOf } from './values.js';

export function jsonlRecords(target: Target): Format<TableRecord, null> {
  const format = jsonlFormat<unknown>({});
  const fields = target.columns.map((column) => ({ column, reader: readerOf(column) }));
  const known = new Set(['_kind', ...target.columns.map(({ name }) => name)]);
  const keepDigits = digitKeeper(target.columns);

  const recordOf = (json: unknown): TableRecord | string => {
    if (typeof json !== 'object' || json === null || Array.isArray(json)) {
      return "Each line must be a JSON object with a field for each column. To take an array apart, use jq -c '.[]'.";
    }
    const given = json as TableRecord;
    if (!target.ignoresUnknown) {
      for (const name in given) if (!known.has(name)) return unknownField(target, 'record', name);
    }
    const record: TableRecord = { _kind: given._kind ?? '+I' };
    for (const { column, reader } of fields) {
      const field = Object.hasOwn(given, column.name) ? given[column.name] : undefined;
      const value = field === undefined || field === null ? null : reader.read(field);
      if (value === undefined || (value === null && !column.isNullable)) return misfit(column, reader, field);
      record[column.name] = value;
    }
    return record;
  };
  return { ...format, parse: (block) => converted(format.parse(keepDigits(block)), recordOf) };
}

/** JSON.parse would round the long numbers of BIGINT and decimal columns, so they are put in quotes first. */
function digitKeeper(columns: readonly Column[]): (block: Block<null>) => Block<null> {
  const names = columns
    .filter(({ type }) => type.kind === 'decimal' || (type.kind === 'integer' && type.bits === 64))
    .map(({ name }) => Buffer.from(JSON.stringify(name)).toString('hex').replace(/../g, '\\x$&'));
  if (names.length === 0) return (block) => block;
  // A string cannot hold this, as its quotes would be escaped.
  const longNumber = new RegExp(
    `([{,][ \\t]*(?:${names.join('|')})[ \\t]*:[ \\t]*)(-?[\\d.]{16,})(?=[ \\t]*[,}])`,
    'g',
  );
  return (block) => {
    const text = bufferOf(block).toString('latin1');
    const quoted = text.replace(longNumber, '$1"$2"');
    return quoted.length === text.length ? block : { ...block, bytes: Buffer.from(quoted, 'latin1') };
  };
}
