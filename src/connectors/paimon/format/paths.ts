/** Where a bucket's files lie. Manifests hold bare names, so this must agree with Paimon to the character. */

import type { Cell, Integer } from '../../../formats/parquet/cells.js';
import { dateText, decimalText } from '../../../formats/parquet/spelling.js';
import { deserializeRow } from './binary-row.js';
import type { Column, Schema } from './schema.js';

// biome-ignore lint/suspicious/noControlCharactersInRegex: Paimon escapes them
const ESCAPED = /[\0-\x1f\x7f"#%'*/:=?\\{}[\]^]/g;
/** What Java takes for white space, which leaves out the no-break spaces. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: four of them are separators
const BLANK = /^[\t-\r\x1c-\x20\u1680\u2000-\u2006\u2008-\u200a\u2028\u2029\u205f\u3000]*$/;

function escaped(text: string): string {
  return text.replace(ESCAPED, (found) => `%${found.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`);
}

export function partitionText({ type }: Column, cell: Cell, spellsDates: boolean): string {
  if (cell === null) return '';
  if (type.kind === 'decimal') return decimalText(cell as Integer, type.scale);
  return type.kind === 'date' && spellsDates ? dateText(cell as number) : String(cell);
}

export function partitionLevel({ options }: Schema, column: Column, cell: Cell): string {
  const text = partitionText(column, cell, !options.flag('partition.legacy-name'));
  return `${escaped(column.name)}=${escaped(BLANK.test(text) ? options.text('partition.default-name') : text)}`;
}

export function bucketFolder(schema: Schema, partition: Uint8Array, bucket: number): string {
  const cells = deserializeRow(schema.partition, partition);
  const levels = schema.partition.map((column) => partitionLevel(schema, column, cells[column.place]!));
  return [...levels, `bucket-${bucket}`].join('/');
}
