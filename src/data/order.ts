import { encodeValue } from './stored/value.js';

/**
 * A total order of the values that can be stored, in which only equal values tie. Records are ordered by their first
 * field that differs. It breaks ties in a way that does not depend on the order of arrival.
 */
export function compareValues(a: unknown, b: unknown): number {
  if (Object.is(a, b)) return 0;
  if (typeof a !== typeof b) return typeof a < typeof b ? -1 : 1;
  if (a === null || b === null) return a === null ? -1 : 1;
  if (typeof a !== 'object')
    return (a as number) < (b as number) || Number.isNaN(a) || (a === b && 1 / (a as number) < 0) ? -1 : 1;
  if (isPlain(a) !== isPlain(b as object)) return isPlain(a) ? -1 : 1;
  // Equal collections may be encoded differently, as when one holds the same object twice.
  const [aKind, bKind] = [collectionKindOf(a), collectionKindOf(b as object)];
  if (aKind !== bKind) return aKind - bKind;
  if (aKind > 0) return compareValues([...(a as Set<unknown>)], [...(b as Set<unknown>)]);
  if (!isPlain(a)) return Buffer.compare(Buffer.from(encodeValue(a)), encodeValue(b));
  const [own, other] = [Object.keys(a), Object.keys(b as object)];
  for (let i = 0; i < own.length && i < other.length; i++) {
    const name = own[i] as keyof object;
    const order = compareValues(name, other[i]) || compareValues(a[name], (b as object)[name]);
    if (order !== 0) return order;
  }
  return own.length - other.length;
}

function isPlain(value: object): boolean {
  return Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
}

function collectionKindOf(value: object): number {
  return value instanceof Map ? 1 : value instanceof Set ? 2 : 0;
}
