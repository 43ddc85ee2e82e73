/** SQL's values from the text that PostgreSQL sends. */
import { MillraceError } from '../../../base/errors.js';
import {
  arrayOf,
  type Field,
  type Parse,
  parseBytes,
  parseDocument,
} from '../../../connectors/postgres/source/values.js';
import { BadCell } from '../../../formats/cells/bad-cell.js';
import { zoneNamed } from '../../../formats/cells/zone.js';
import type { Column, SqlType } from '../../types.js';
import { jsonRowReader, NUMERALS } from './json.js';
import { misfitOf, textReaderOf } from './text-values.js';

/** The sink writes a time without a zone in UTC too. */
const STYLE = { zone: zoneNamed(undefined) };

export function postgresFields(columns: readonly Column[]): Field[] {
  return columns.map((column) => ({ name: column.name, isNullable: true, parse: parserOf(column.type, column) }));
}

function parserOf(type: SqlType, column: Column): Parse {
  if (type.kind === 'BYTES') return parseBytes;
  if (type.kind === 'ARRAY') return arrayOf(parserOf(type.element, column));
  const read = type.kind === 'MAP' || type.kind === 'ROW' ? documentReaderOf(type) : textReaderOf(type, STYLE);
  return (text) => {
    const value = type.kind === 'BOOLEAN' && (text === 't' || text === 'f') ? text === 't' : read(text);
    if (value === undefined) throw new BadCell(misfitOf(column, undefined));
    return value;
  };
}

function documentReaderOf(type: SqlType): Parse {
  const rowOf = jsonRowReader([{ name: 'value', type }], STYLE);
  return (text) => {
    try {
      return rowOf({ value: parseDocument(text, NUMERALS) }).value;
    } catch (error) {
      if (error instanceof MillraceError) return undefined;
      throw error;
    }
  };
}
