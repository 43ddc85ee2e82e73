/** The arguments of `keyBy` and `groupBy`: the names of fields, and objects of functions that compute one each. */

import { synchronous } from '../../base/callback.js';
import { MillraceError, show } from '../../base/errors.js';
import { generate, property } from '../../base/generate.js';
import type { Accessor } from '../../plan/logical.js';
import { clashIn } from './columns.js';

export type KeySpecs = readonly (readonly [name: string, of: Accessor])[];

export function checkKeys(method: string, given: readonly unknown[]): KeySpecs {
  const keys = given.flatMap((each): [string, unknown][] =>
    typeof each === 'object' && each !== null && !Array.isArray(each) ? Object.entries(each) : [[each as string, each]],
  );
  const isValid = keys.every(
    ([name, of]) => typeof name === 'string' && (typeof of === 'function' || (of === name && given.includes(of))),
  );
  if (keys.length > 0 && isValid && clashIn(keys.map(([name]) => name)) === undefined) return keys as KeySpecs;
  throw new MillraceError(
    `${method} was given ${show(given)}. Name one or more fields, each once. Give a computed one a name: ${method}({ city: (record) => record.address.city }).`,
  );
}

/** Returns the function that adds the computed fields to a record, if there are any. */
export function computedFieldsOf(keys: KeySpecs): ((record: unknown) => unknown) | undefined {
  const computed = keys.filter(([, of]) => typeof of === 'function');
  if (computed.length === 0) return undefined;
  const fields = computed.map(([name], i) => `${property(name)}: synchronous(of${i}(record))`);
  return generate(
    { ...Object.fromEntries(computed.map(([, of], i) => [`of${i}`, of])), checkRecord, synchronous },
    `return (record) => ({ ...checkRecord(record), ${fields.join(', ')} });`,
  );
}

function checkRecord(record: unknown): unknown {
  if (typeof record === 'object' && record !== null && Object.getPrototypeOf(record) === Object.prototype)
    return record;
  throw new MillraceError(
    'A computed key becomes a field of its record, so that must be a plain object. Map it to one first.',
  );
}
