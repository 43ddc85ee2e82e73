/** What the readers of both formats share. */

import { show } from '../../../base/errors.js';
import type { Column } from '../../../connectors/paimon/format/schema.js';
import type { Decoded, Undecodable } from '../../../contracts/connector.js';

export type TableRecord = Record<string, unknown>;

/** The table that files are read for. It crosses threads, so it is plain data. */
export interface Target {
  readonly columns: readonly Column[];
  readonly ignoresUnknown: boolean;
}

export function unknownField({ columns }: Target, what: string, name: string): string {
  return (
    `The ${what} has ${show(name)}, which is none of the table's columns: ${columns.map(({ name }) => name).join(', ')}. ` +
    'Rename it, or leave it out with --ignore-unknown.'
  );
}

/** `convert` gives a record for the table, or says what is wrong. The first such problem ends the block. */
export function converted<Row>(
  decoded: Decoded<Row>,
  convert: (row: Row) => TableRecord | string,
): Decoded<TableRecord> {
  const records: TableRecord[] = [];
  for (const row of decoded.records) {
    const record = convert(row);
    if (typeof record === 'string') {
      const reject = { message: record, record: row, position: decoded.locate!(records.length) };
      return { records: [], rejects: [reject, ...(decoded.rejects ?? [])].sort((a, b) => lineOf(a) - lineOf(b)) };
    }
    records.push(record);
  }
  return { ...decoded, records };
}

function lineOf({ position = '' }: Undecodable): number {
  return Number(position.slice(position.lastIndexOf(':') + 1));
}
