import { Key, KeyExtender, type Scalar } from '../../data/stored/key.js';

const NO_KEY = new Key();
const checkedNames = new KeyExtender();
/** A longer name is checked against the limit on keys. */
const SHORT_NAME = 1024;

/**
 * The hash of a map's key in a list. Stored items hold it, so it never changes. It is not 0, which an item has once it
 * has been encoded anew. It throws for what cannot be a map's key.
 */
export function hashOfName(name: Scalar): number {
  if (typeof name === 'number' && !Number.isNaN(name)) return name | 0 || 1;
  if (typeof name !== 'string' || name.length > SHORT_NAME) return checkedNames.of(NO_KEY, name).hash | 1;
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = (Math.imul(hash, 31) + name.charCodeAt(i)) | 0;
  return hash || 1;
}
