/** Gives the values in Kafka Connect's JSON the forms that they have when they come as Avro. */
import { MillraceError, show } from '../../../base/errors.js';
import { decimalText, isNumeric, rescaled, scaledOf } from '../../../data/decimal.js';
import { CONNECT_DECIMAL, connectTypeOf, type LogicalType } from '../../../formats/avro/logical-types.js';
import { Numeral } from '../../../formats/json/columns.js';

export type Fields = Record<string, unknown>;

/** A schema as the JSON converter writes it. It comes from a message, so no part of it is sure to be there. */
export interface ConnectSchema {
  readonly type?: string;
  readonly name?: string;
  readonly parameters?: { readonly scale?: string };
  /** The name of the field that has this schema. */
  readonly field?: string;
  readonly fields?: readonly ConnectSchema[];
  readonly items?: ConnectSchema;
  readonly values?: ConnectSchema;
}

const TIME_TYPES = ['Date', 'Time', 'MicroTime', 'NanoTime', 'Timestamp', 'MicroTimestamp', 'NanoTimestamp'];

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

/** With `schemas.enable`, each key and value is a `{ schema, payload }`. */
export function unwrapped(json: unknown): { schema: ConnectSchema | undefined; payload: unknown } {
  const isWrapped = isFields(json) && 'payload' in json && 'schema' in json && Object.keys(json).length === 2;
  if (!isWrapped || !(json.schema === null || isFields(json.schema))) return { schema: undefined, payload: json };
  return { schema: json.schema ?? undefined, payload: json.payload };
}

export function fieldSchemaOf(schema: ConnectSchema | undefined, name: string): ConnectSchema | undefined {
  return Array.isArray(schema?.fields) ? schema.fields.find((each) => each?.field === name) : undefined;
}

/** The schema that the option `logicalTypes` stands for. */
export function declaredSchemaOf(types: Readonly<Record<string, string>>): ConnectSchema {
  const fields = Object.entries(types).map(([field, type]): ConnectSchema => {
    const scale = /^Decimal\((\d{1,3})\)$/.exec(type)?.[1];
    if (scale !== undefined) return { field, name: CONNECT_DECIMAL, parameters: { scale } };
    if (type === 'VariableScaleDecimal') return { field, name: `io.debezium.data.${type}` };
    if (type === 'Bytes') return { field, type: 'bytes' };
    if (TIME_TYPES.includes(type)) return { field, name: `io.debezium.time.${type}` };
    throw new MillraceError(
      `The logical type of ${show(field)} is ${show(type)}. Give it one of Decimal(scale), VariableScaleDecimal, Bytes, ${TIME_TYPES.join(', ')}.`,
    );
  });
  return { type: 'struct', fields };
}

/** Changes structs in place. Long numbers are `Numeral`s, and stay so unless they have a logical type. */
export function withLogicalTypes(value: unknown, schema: ConnectSchema | undefined, place: string): unknown {
  if (value === null || !schema) return value;
  const logical = schema.name === undefined ? undefined : connectTypeOf(schema.name, schema.parameters);
  if (logical !== undefined || schema.type === 'bytes') {
    const converted = logical === undefined ? bytesOf(value) : logicalValueOf(value, logical, schema);
    if (converted !== undefined) return converted;
    throw new MillraceError(
      `The field ${show(place)} holds ${show(value instanceof Numeral ? value.text : value)}, which is not how Debezium writes a ${logical?.name ?? 'binary value'}. Check its logical type.`,
    );
  }
  if (Array.isArray(value))
    return schema.items ? value.map((item) => withLogicalTypes(item, schema.items, place)) : value;
  if (!isFields(value)) return value;
  if (schema.type === 'map') {
    for (const key of Object.keys(value)) value[key] = withLogicalTypes(value[key], schema.values, place);
  }
  for (const own of Array.isArray(schema.fields) ? schema.fields : []) {
    const name = own?.field;
    if (Object.hasOwn(value, name)) value[name] = withLogicalTypes(value[name], own, name);
  }
  return value;
}

/** Undefined if it does not fit. */
function logicalValueOf(value: unknown, logical: LogicalType, { parameters }: ConnectSchema): unknown {
  const number = value instanceof Numeral ? value.text : typeof value === 'number' ? value : undefined;
  let stored: unknown;
  if (logical.stored === 'integer') {
    stored = Number.isSafeInteger(number) ? number : /^-?\d{1,19}$/.test(`${number}`) ? BigInt(number!) : undefined;
  } else if (logical.stored === 'scaled') {
    const bytes = isFields(value) ? decimalBytesOf(value.value) : undefined;
    stored = bytes && { scale: (value as Fields).scale, value: bytes };
  } else if (isNumeric(number)) {
    // The converter's decimal.format is NUMERIC.
    const scaled = scaledOf(number);
    return decimalText(rescaled(scaled, Math.max(scaled.scale, Math.min(Number(parameters?.scale) || 0, 1000))));
  } else {
    stored = decimalBytesOf(value);
  }
  try {
    return stored === undefined ? undefined : logical.read(stored as never);
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

function decimalBytesOf(value: unknown): Uint8Array | undefined {
  return value === '' ? undefined : bytesOf(value);
}

function bytesOf(value: unknown): Uint8Array | undefined {
  if (typeof value !== 'string') return undefined;
  const bytes = Buffer.from(value, 'base64');
  // Node passes over what is not base64.
  return bytes.toString('base64') === value ? new Uint8Array(bytes) : undefined;
}
