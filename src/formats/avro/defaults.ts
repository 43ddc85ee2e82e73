import { MillraceError, show } from '../../base/errors.js';
import { type AvroType, type Field, typeName } from './schema.js';

/** A field's default as a reader would give it. Each call makes new objects. Undefined if the field has none. */
export function defaultOf(field: Field): unknown {
  if (field.default === undefined) return undefined;
  const value = fromJson(field.type, field.default);
  if (value !== undefined) return value;
  throw new MillraceError(
    `The default of the field ${show(field.name)} is no ${typeName(field.type)}. Mend the Avro schema.`,
  );
}

/** Undefined if it does not fit. */
function fromJson(type: AvroType, json: unknown): unknown {
  const stored = storedOf(type, json);
  return stored === undefined || type.logical === undefined ? stored : type.logical.read(stored as never);
}

function storedOf(type: AvroType, json: unknown): unknown {
  const isObject = typeof json === 'object' && json !== null && !Array.isArray(json);
  switch (type.kind) {
    case 'null':
      return json === null ? null : undefined;
    case 'boolean':
    case 'string':
      return typeof json === type.kind ? json : undefined;
    case 'int':
    case 'long':
      return Number.isSafeInteger(json) ? json : undefined;
    case 'float':
    case 'double':
      return typeof json === 'number' || /^(?:NaN|-?Infinity)$/.test(String(json)) ? Number(json) : undefined;
    case 'enum':
      return type.symbols.find((symbol) => symbol === json);
    case 'bytes':
    case 'fixed':
      return typeof json === 'string' ? new Uint8Array(Buffer.from(json, 'latin1')) : undefined;
    case 'union':
      return type.branches.map((branch) => fromJson(branch, json)).find((value) => value !== undefined);
    case 'array': {
      const items = Array.isArray(json) ? json.map((item) => fromJson(type.element, item)) : [undefined];
      return items.includes(undefined) ? undefined : items;
    }
    case 'map':
      return isObject
        ? objectOf(Object.entries(json).map(([key, it]) => [key, fromJson(type.element, it)]))
        : undefined;
    case 'record': {
      if (!isObject) return undefined;
      const given = new Map(Object.entries(json));
      const fieldValue = (field: Field): unknown =>
        given.has(field.name) ? fromJson(field.type, given.get(field.name)) : defaultOf(field);
      return objectOf(type.fields.map((field) => [field.name, fieldValue(field)]));
    }
  }
}

function objectOf(entries: readonly (readonly [string, unknown])[]): object | undefined {
  return entries.some(([, value]) => value === undefined) ? undefined : Object.fromEntries(entries);
}
