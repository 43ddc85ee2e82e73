import { MillraceError, show } from '../../base/errors.js';

/** Deep enough for any real record, and shallow enough to meet a cycle before the stack ends. */
const MAX_DEPTH = 500;
/** Twice what a file's reader takes. A part that is reached twice counts twice, as it is written twice. */
const MAX_RECORD_MIB = 128;
const VALUE_BYTES = 8;

/** How much of its size limit the current record has left. */
let leftBytes = 0;

/** How -0 is spelled. Both are JSON, but some parsers take `-0` for no integer, and a key must not depend on the sign. */
export type NegativeZero = '0' | '-0';

/** One line of JSON for each record. Nothing is lost in silence: a value is given a spelling, or is refused. */
export function jsonLines(records: readonly unknown[], negativeZero: NegativeZero = '0'): string {
  let text = '';
  for (const record of records) {
    leftBytes = MAX_RECORD_MIB * 2 ** 20;
    text += `${record !== undefined && isPlain(record, 0) ? JSON.stringify(record) : spellRecord(record, negativeZero)}\n`;
  }
  return text;
}

/** One value as JSON, spelled as `jsonLines` spells it. */
export function jsonText(value: unknown): string {
  return jsonLines([value]).slice(0, -1);
}

/** Whether `JSON.stringify` says all of a value. Looking first is several times cheaper than passing it a replacer. */
function isPlain(value: unknown, depth: number): boolean {
  if (!fits(value)) return false;
  if (typeof value === 'number') return Number.isFinite(value) && !Object.is(value, -0);
  if (typeof value !== 'object') return typeof value === 'string' || typeof value === 'boolean' || value === undefined;
  if (value === null) return true;
  if (depth >= MAX_DEPTH) return false;
  if (Array.isArray(value)) return value.every((item) => isPlain(item, depth + 1));
  if (Object.getPrototypeOf(value) !== Object.prototype) return false;
  for (const field in value) {
    if (!isPlain((value as Record<string, unknown>)[field], depth + 1)) return false;
  }
  return true;
}

/** Counts a value towards its record's size. An array's places are counted here, since a walk skips the empty ones. */
function fits(value: unknown): boolean {
  leftBytes -= typeof value === 'string' || Array.isArray(value) ? VALUE_BYTES + value.length : VALUE_BYTES;
  return leftBytes >= 0;
}

function spellRecord(record: unknown, negativeZero: NegativeZero): string {
  const refuse = (what: string, fix: string): never => {
    throw new MillraceError(`Cannot write ${what} as JSON. ${fix}`, { record: show(record) });
  };

  const tooLarge = (): never => refuse(`a record of more than ${MAX_RECORD_MIB} MiB`, 'Split it with flatMap.');
  if (leftBytes < 0) tooLarge();
  leftBytes = MAX_RECORD_MIB * 2 ** 20;

  const spellFields = (fields: Iterable<[string, unknown]>, depth: number): string => {
    const parts: string[] = [];
    for (const [name, value] of fields) {
      const text = spell(value, depth + 1);
      if (text !== undefined) parts.push(`${JSON.stringify(name)}:${text}`);
    }
    return `{${parts.join(',')}}`;
  };

  const fieldsOfMap = (map: Map<unknown, unknown>): Map<string, unknown> => {
    const fields = new Map<string, unknown>();
    for (const [key, value] of map) {
      const isScalar = ['string', 'number', 'bigint', 'boolean'].includes(typeof key);
      if (!isScalar) refuse(`a Map with the key ${show(key)}`, 'Use strings or numbers as keys, or write [...map].');
      if (fields.has(String(key))) refuse(`a Map with two keys spelled ${show(String(key))}`, 'Write [...map].');
      fields.set(String(key), value);
    }
    return fields;
  };

  const spellObject = (value: object, depth: number): string | undefined => {
    if (depth >= MAX_DEPTH) refuse(`a record that holds itself or is over ${MAX_DEPTH} levels deep`, 'Flatten it.');
    if (Array.isArray(value) || value instanceof Set || (ArrayBuffer.isView(value) && Symbol.iterator in value)) {
      return `[${Array.from(value as Iterable<unknown>, (item) => spell(item, depth + 1) ?? 'null').join(',')}]`;
    }
    if (value instanceof Map) return spellFields(fieldsOfMap(value), depth);
    if (value instanceof Date && Number.isNaN(value.getTime())) refuse('an invalid Date', 'Mend it, or use null.');
    if ('toJSON' in value && typeof value.toJSON === 'function') return spell(value.toJSON(), depth + 1);
    // An Error, RegExp, Promise or iterator keeps its content out of its fields, and would come out as {}.
    const kind = Object.prototype.toString.call(value).slice('[object '.length, -1);
    if (kind !== 'Object') refuse(`a value of the type ${kind}`, 'Turn it into plain data before the sink.');
    return spellFields(Object.entries(value), depth);
  };

  const spell = (value: unknown, depth: number): string | undefined => {
    if (!fits(value)) tooLarge();
    switch (typeof value) {
      case 'bigint':
        return String(value);
      case 'number':
        if (Object.is(value, -0)) return negativeZero;
        return Number.isFinite(value) ? String(value) : `"${value}"`;
      case 'function':
      case 'symbol':
        return refuse(`a ${typeof value}`, 'Leave it out of the record before the sink.');
      case 'object':
        return value === null ? 'null' : spellObject(value, depth);
      default:
        return JSON.stringify(value);
    }
  };

  return (
    spell(record, 0) ??
    refuse('undefined', 'Does a callback before the sink lack a return? If it is meant, filter it out.')
  );
}
