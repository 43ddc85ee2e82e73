/** From parsed JSON to a column's value. A nested column has JSON in CSV too. */

import type { CsvOptions } from '../../../connectors/files/csv.js';
import { usualTypeOf } from '../../../connectors/paimon/columns.js';
import { Numeral } from '../../../formats/json/columns.js';
import { isNested, type Member, type NestedType } from '../../../formats/parquet/nesting.js';
import { typeText } from '../type-text.js';
import { readerOf, type ValueReader } from '../values.js';
import { timeReaderOf } from './times.js';

/** As `show --json` spells the years before 1 and after 9999. */
const FAR_YEAR = /^(?:[+-]\d{6}|0000)-/;

export interface JsonOptions extends CsvOptions {
  readonly ignoresUnknown: boolean;
}

type Read = ValueReader['read'];

/** Its `read` also takes null, and undefined for a field that is missing. It may throw `BadCell`. */
export function jsonReaderOf(member: Member, options: JsonOptions): ValueReader {
  const { type, isNullable } = member;
  const { read, wanted } = isNested(type)
    ? { read: nestedReaderOf(type, options), wanted: `JSON of the type ${typeText(usualTypeOf(member))}` }
    : plainReaderOf(member, options);
  const absent = isNullable ? null : undefined;
  return { read: (json) => (json === undefined || json === null ? absent : read(json)), wanted };
}

function plainReaderOf(member: Member, options: CsvOptions): ValueReader {
  const { type } = member;
  const { read, wanted } = readerOf(member);
  const keepsDigits =
    ['decimal', 'float', 'double'].includes(type.kind) || (type.kind === 'integer' && type.bits === 64);
  const readTime = type.kind === 'date' || type.kind === 'timestamp' ? timeReaderOf(member, options) : undefined;
  return {
    read(json) {
      if (json instanceof Numeral) return read(keepsDigits ? json.text : Number(json.text));
      return read(readTime && typeof json === 'string' && !FAR_YEAR.test(json) ? readTime(json.trim()) : json);
    },
    wanted,
  };
}

export function isJsonObject(json: unknown): json is Record<string, unknown> {
  return typeof json === 'object' && json !== null && !Array.isArray(json) && !(json instanceof Numeral);
}

/** A map is an array of pairs, or an object. */
function nestedReaderOf({ kind, members }: NestedType, options: JsonOptions): Read {
  const reads = members.map((member) => jsonReaderOf(member, options).read);
  const whole = <Item>(items: (Item | undefined)[]) => (items.includes(undefined) ? undefined : (items as Item[]));
  if (kind === 'array') return (json) => (Array.isArray(json) ? whole(json.map(reads[0]!)) : undefined);
  if (kind === 'map') {
    const pairOf = (pair: unknown) =>
      Array.isArray(pair) && pair.length === 2 ? whole(reads.map((read, i) => read(pair[i]))) : undefined;
    return (json) => {
      const given = isJsonObject(json) ? Object.entries(json) : json;
      const pairs = Array.isArray(given) ? whole(given.map(pairOf)) : undefined;
      return pairs && new Map(pairs as [unknown, unknown][]);
    };
  }
  const names = members.map(({ name }) => name);
  return (json) => {
    if (!isJsonObject(json)) return undefined;
    if (!options.ignoresUnknown && Object.keys(json).some((name) => !names.includes(name))) return undefined;
    const values = whole(names.map((name, i) => reads[i]!(Object.hasOwn(json, name) ? json[name] : undefined)));
    return values && Object.fromEntries(names.map((name, i) => [name, values[i]]));
  };
}
