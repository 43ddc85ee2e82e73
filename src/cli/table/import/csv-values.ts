/** A column's cells in CSV. The types that `csv()` lacks are read as text, and then by its rules for numbers and times. */

import { baseTypeOf } from '../../../connectors/paimon/columns.js';
import type { Column } from '../../../connectors/paimon/format/schema.js';
import { BadCell } from '../../../formats/cells/bad-cell.js';
import { type CsvColumnType, isNullMarker } from '../../../formats/cells/column-types.js';
import { numberStyleOf, parseExactText } from '../../../formats/cells/number-text.js';
import { NUMERALS } from '../../../formats/json/columns.js';
import { parseJson } from '../../../formats/json/text.js';
import { readerOf } from '../values.js';
import { type JsonOptions, jsonReaderOf } from './json-values.js';
import { timeReaderOf } from './times.js';

export interface CellReader {
  readonly type: CsvColumnType;
  /** Set for a column that is read as text. It throws `BadCell`. */
  readonly convert?: (text: string | null) => unknown;
}

export function cellReaderOf(column: Column, options: JsonOptions, separator: number): CellReader {
  const { type, isNullable } = column;
  const mark = isNullable ? '?' : '';
  const fromText = (parse: (text: string) => unknown): CellReader => ({
    type: `string${mark}`,
    convert(cell) {
      const text = cell?.trim() ?? '';
      if (isNullable && (text === '' || (type.kind !== 'bytes' && isNullMarker(text)))) return null;
      if (text === '' && type.kind !== 'bytes') throw new BadCell('is empty, and the column cannot be null.');
      return parse(text);
    },
  });
  switch (type.kind) {
    case 'string':
    case 'boolean':
      return { type: `${type.kind}${mark}` };
    case 'integer':
      return { type: `${type.bits === 64 ? 'bigint' : 'int'}${mark}` };
    case 'float':
    case 'double':
      return { type: `float${mark}` };
    case 'decimal': {
      const numbers = numberStyleOf(options.decimal, separator);
      return fromText((text) => parseExactText(text, numbers));
    }
    case 'date':
    case 'timestamp':
      return baseTypeOf(column) === 'time' ? { type: `time${mark}` } : fromText(timeReaderOf(column, options));
    case 'timeOfDay':
      return fromText(String);
    case 'array':
    case 'map':
    case 'row': {
      const { read, wanted } = jsonReaderOf(column, options);
      return fromText((text) => read(parsedJson(text)) ?? refuse(`is not ${wanted}.`));
    }
    case 'bytes': {
      const { read, wanted } = readerOf(column);
      return fromText((text) => read(text) ?? refuse(`is not ${wanted}.`));
    }
  }
}

function parsedJson(text: string): unknown {
  try {
    return parseJson(text, NUMERALS);
  } catch {
    return undefined;
  }
}

function refuse(problem: string): never {
  throw new BadCell(problem);
}
