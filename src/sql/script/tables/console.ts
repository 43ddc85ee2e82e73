/** `'connector' = 'print'` and `'blackhole'`. */
import { stdout } from '../../../connectors/stdout/index.js';
import { jsonWriterOf } from '../formats/json.js';
import { rowConverter } from '../formats/rows.js';
import {
  type Connector,
  refuseMetadata,
  storedColumnsOf,
  type TableDefinition,
  type TableWriter,
} from './connector.js';

export function print(table: TableDefinition): Connector {
  const convert = rowConverter(storedColumnsOf(table), ({ type }) => jsonWriterOf(type), true);
  return writtenBy(table, (rows, id) => rows.map(convert).to(id, stdout()));
}

export function blackhole(table: TableDefinition): Connector {
  return writtenBy(table, (rows, id) => rows.to(id, { guarantee: 'idempotent', open: () => ({ write() {} }) }));
}

function writtenBy(table: TableDefinition, write: TableWriter['write']): Connector {
  table.options.only(['connector']);
  refuseMetadata(table);
  return { reader: () => 'This table can only be written to.', writer: () => ({ takes: 'retractions', write }) };
}
