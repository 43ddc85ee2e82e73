/**
 * Structs, maps and lists of lists reach DuckDB as JSON. Its conversion from JSON rounds a fraction for an integer and
 * drops a time's offset, so the numbers and times in such a value are first checked and spelled as cells are.
 */
import type { Kind } from '../sql/kinds.js';

/** Gives the value for JSON to spell, or `MISFIT`. It is never given null or undefined. */
type Conform = (value: unknown) => unknown;

const MISFIT = Symbol('misfit');
const SPELLED = /^(U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)$|DECIMAL|DATE$|TIMESTAMP)/;
const FIELD = /^(?:"((?:[^"]|"")*)"|(\S+)) (.*)$/s;

/** `json` spells the whole value, and `kindOf` gives the kind of a type without parts. */
export function nested(type: string, json: Kind, kindOf: (type: string) => Kind): Kind {
  const conform = conformerOf(type, kindOf);
  return {
    takes: `${json.takes}. Each number and time in it must be what a column of its type takes`,
    spell(value) {
      // This comes first, since it refuses a value that holds itself.
      if (json.spell(value) === undefined) return undefined;
      const conformed = conform(value);
      return conformed === MISFIT ? undefined : json.spell(conformed);
    },
  };
}

/** A value of another shape than its type is left as it is, for DuckDB to refuse. */
function conformerOf(type: string, kindOf: (type: string) => Kind): Conform {
  const of = (part: string): Conform => {
    const conform = conformerOf(part, kindOf);
    return (value) => (value === null || value === undefined ? value : conform(value));
  };
  const item = /^(.*)\[\d*\]$/s.exec(type)?.[1];
  if (item !== undefined) return listOf(of(item));
  const [, container, inside = ''] = /^(STRUCT|MAP)\((.*)\)$/s.exec(type) ?? [];
  if (container === 'MAP') {
    const [key, value] = splitAtCommas(inside).map(of);
    return objectOf(key!, () => value);
  }
  if (container === 'STRUCT') {
    const fields = new Map<unknown, Conform>();
    for (const field of splitAtCommas(inside)) {
      const [, inQuotes, bare, fieldType = ''] = FIELD.exec(field) ?? [];
      fields.set(inQuotes?.replaceAll('""', '"') ?? bare, of(fieldType));
    }
    return objectOf(String, (name) => fields.get(name));
  }
  if (!SPELLED.test(type)) return (value) => value;
  const kind = kindOf(type);
  return (value) => kind.spell(plainOf(value)) ?? MISFIT;
}

/** Applies `toJSON` as JSON would, except to a `Buffer`, which stays a list. */
function plainOf(value: unknown): unknown {
  const { toJSON } = Object(value) as { toJSON?: unknown };
  return typeof toJSON === 'function' && !ArrayBuffer.isView(value) ? toJSON.call(value) : value;
}

function listOf(item: Conform): Conform {
  return (given) => {
    const value = plainOf(given);
    if (!Array.isArray(value) && !(value instanceof Set) && !ArrayBuffer.isView(value)) return value;
    const items = Array.from(value as Iterable<unknown>, item);
    return items.includes(MISFIT) ? MISFIT : items;
  };
}

function objectOf(key: Conform, partOf: (key: unknown) => Conform | undefined): Conform {
  return (given) => {
    const value = plainOf(given);
    if (typeof value !== 'object' || value === null || (Symbol.iterator in value && !(value instanceof Map)))
      return value;
    const entries = new Map<unknown, unknown>();
    for (const [name, part] of value instanceof Map ? value : Object.entries(value)) {
      const conform = partOf(name);
      const [ownName, ownPart] = [key(name), conform === undefined ? part : conform(part)];
      if (ownName === MISFIT || ownPart === MISFIT || entries.has(ownName)) return MISFIT;
      entries.set(ownName, ownPart);
    }
    return entries;
  };
}

/** Leaves the commas that are in brackets, names or labels. */
function splitAtCommas(text: string): string[] {
  const parts = [''];
  let depth = 0;
  for (const [token] of text.matchAll(/"[^"]*"|'[^']*'|./gs)) {
    depth += Number(token === '(') - Number(token === ')');
    if (token === ',' && depth === 0) parts.push('');
    else parts[parts.length - 1] += token;
  }
  return parts.map((part) => part.trim());
}
