/** Rows from Avro's values and to them, and the schema that Flink derives from a table's columns. */
import { isFields } from '../../../connectors/kafka/debezium/connect-json.js';
import { Numeral } from '../../../formats/json/columns.js';
import { type Column, isTimestamp, type Row, type SqlType, typeName } from '../../types.js';
import { type JsonReading, jsonRowReader } from './json.js';
import { type Convert, rowConverter } from './rows.js';
import { timeSpellerOf } from './text-values.js';

export const AVRO_NAMESPACE = 'org.apache.flink.avro.generated';
const YEAR_10000_MS = Date.UTC(10_000, 0);

type Refuse = (problem: string) => never;
type AvroColumn = Column & { readonly isNotNull?: boolean };

/** Reads values that have their logical types, with long numbers as `Numeral`s. Fields are found by name. */
export function typedRowReader(columns: readonly Column[], reading: JsonReading): (value: unknown) => Row {
  const [spell, rowOf] = [spellerOf({ kind: 'ROW', fields: columns }), jsonRowReader(columns, reading)];
  return (value) => rowOf(spell(value));
}

/** Spells a value as JSON would have it, so that one set of rules says what fits a column. */
function spellerOf(type: SqlType): (value: unknown) => unknown {
  if (type.kind === 'ROW') {
    const rowOf = rowConverter(type.fields, (field) => spellerOf(field.type));
    return (value) => (isFields(value) ? rowOf(value) : plainOf(value));
  }
  if (type.kind === 'ARRAY') {
    const element = spellerOf(type.element);
    return (value) => (Array.isArray(value) ? value.map(element) : value);
  }
  if (type.kind === 'MAP') {
    const own = spellerOf(type.value);
    return (value) =>
      isFields(value) ? Object.fromEntries(Object.entries(value).map(([key, it]) => [key, own(it)])) : plainOf(value);
  }
  const isTime = isTimestamp(type);
  return (value) => {
    if (isTime && Number.isInteger(value) && Math.abs(value as number) < YEAR_10000_MS) {
      return new Date(value as number).toISOString();
    }
    return plainOf(value);
  };
}

/** A `STRING` column takes nested values too. */
function plainOf(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof Numeral) return value.text;
  if (value instanceof Uint8Array) return Buffer.from(value).toString('base64');
  if (Array.isArray(value)) return value.map(plainOf);
  return Object.fromEntries(Object.entries(value).map(([name, own]) => [name, plainOf(own)]));
}

/** Gives rows of the values that a schema from `avroSchemaOf` takes. */
export function avroRowWriter(columns: readonly Column[]): (row: Row) => Row {
  return rowConverter(columns, ({ type }) => avroWriterOf(type));
}

function avroWriterOf(type: SqlType): Convert | undefined {
  if (type.kind === 'ROW') return avroRowWriter(type.fields);
  if (type.kind === 'DATE' || type.kind === 'TIME') return timeSpellerOf(type);
  if (type.kind !== 'ARRAY' && type.kind !== 'MAP') return undefined;
  const write = avroWriterOf(type.kind === 'ARRAY' ? type.element : type.value);
  if (write === undefined) return undefined;
  const orNull = (value: unknown): unknown => (value === null ? null : write(value as never));
  if (type.kind === 'ARRAY') return (values: unknown[]) => values.map(orNull);
  return (map: Map<unknown, unknown>) => new Map([...map].map(([key, value]) => [key, orNull(value)]));
}

/** `refuse` continues "The option 'format' …". */
export function avroSchemaOf(columns: readonly AvroColumn[], name: string, refuse: Refuse): object {
  const fields = columns.map((column) => {
    if (!/^[A-Za-z_]\w*$/.test(column.name)) refuse(`is Avro, in which no field can be named \`${column.name}\`.`);
    const type = avroTypeOf(column.type, `${name}_${column.name}`, refuse);
    return column.isNotNull ? { name: column.name, type } : { name: column.name, type: ['null', type], default: null };
  });
  return { type: 'record', name, namespace: AVRO_NAMESPACE, fields };
}

const PLAIN_TYPES: Readonly<Record<string, unknown>> = {
  ...{ BOOLEAN: 'boolean', TINYINT: 'int', SMALLINT: 'int', INT: 'int', BIGINT: 'long' },
  ...{ FLOAT: 'float', DOUBLE: 'double', STRING: 'string', BYTES: 'bytes' },
  DATE: { type: 'int', logicalType: 'date' },
  TIME: { type: 'int', logicalType: 'time-millis' },
  TIMESTAMP: { type: 'long', logicalType: 'timestamp-millis' },
  TIMESTAMP_LTZ: { type: 'long', logicalType: 'timestamp-millis' },
};

function avroTypeOf(type: SqlType, name: string, refuse: Refuse): unknown {
  if (type.kind === 'DECIMAL')
    return { type: 'bytes', logicalType: 'decimal', precision: type.precision, scale: type.scale };
  if (type.kind === 'ROW') return avroSchemaOf(type.fields, name, refuse);
  if (type.kind === 'ARRAY') return { type: 'array', items: ['null', avroTypeOf(type.element, name, refuse)] };
  if (type.kind === 'MAP' && type.key.kind === 'STRING') {
    return { type: 'map', values: ['null', avroTypeOf(type.value, name, refuse)] };
  }
  return PLAIN_TYPES[type.kind] ?? refuse(`is Avro, which has no ${typeName(type)}.`);
}
