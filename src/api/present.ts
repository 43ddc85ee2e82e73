import { MillraceError, show } from '../base/errors.js';
import { generate, quote } from '../base/generate.js';
import type { Flat } from './types.js';

/** `T` with values in the fields `F`. */
type With<T, F extends PropertyKey> = T extends unknown
  ? Flat<T & { [Name in F & keyof T]-?: NonNullable<T[Name]> }> & T
  : never;

/** For `filter`: keeps the records in which none of the fields is null or missing, and narrows their type. */
export function present<T, const F extends keyof T & string>(
  ...fields: readonly [F, ...F[]]
): (record: T) => record is With<T, F> & T {
  if (fields.length === 0 || !fields.every((field) => typeof field === 'string')) {
    throw new MillraceError(`present was given ${show(fields)}. Name one or more fields: filter(present('customer')).`);
  }
  return generate({}, `return (record) => ${fields.map((field) => `record?.[${quote(field)}] != null`).join(' && ')};`);
}
