/** The objects that Millrace can carry. `bytes` is an ArrayBuffer or any view on one. */
export type Kind = 'object' | 'array' | 'map' | 'set' | 'date' | 'regexp' | 'bytes';

const BYTES_TYPES = [
  ArrayBuffer,
  Buffer,
  DataView,
  Int8Array,
  Uint8Array,
  Uint8ClampedArray,
  Int16Array,
  Uint16Array,
  Int32Array,
  Uint32Array,
  Float32Array,
  Float64Array,
  BigInt64Array,
  BigUint64Array,
];

const KINDS = new Map<unknown, Kind>([
  [Map.prototype, 'map'],
  [Set.prototype, 'set'],
  [Date.prototype, 'date'],
  [RegExp.prototype, 'regexp'],
  ...BYTES_TYPES.map((type): [unknown, Kind] => [type.prototype, 'bytes']),
]);

/** Matches the exact prototype, since a subclass would be decoded as its base. An object of no kind needs a codec. */
export function kindOf(value: object): Kind | undefined {
  const prototype: unknown = Object.getPrototypeOf(value);
  if (prototype === Object.prototype) return 'object';
  if (prototype === Array.prototype) return Array.isArray(value) ? 'array' : undefined;
  return KINDS.get(prototype);
}

/** Whether an array is its elements and nothing more: no holes, and no named properties as on a RegExp match. */
export function isDense(array: readonly unknown[]): boolean {
  // Object.keys would make a string of every index.
  if (Object.values(array).length !== array.length) return false;
  for (let index = 0; index < array.length; index++) {
    if (array[index] === undefined && !(index in array)) return false;
  }
  return true;
}

/** Returns the first enumerable symbol key. No encoding keeps such a property. */
export function symbolKeyOf(value: object): symbol | undefined {
  const keys = Object.getOwnPropertySymbols(value);
  return keys.length === 0 ? undefined : keys.find((key) => Object.prototype.propertyIsEnumerable.call(value, key));
}
