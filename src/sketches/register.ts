import { inspect } from 'node:util';
import { MillraceError } from '../base/errors.js';
import { addCodec, OWN_CODEC_PREFIX } from '../data/codec/registry.js';

interface Sketch {
  readonly sizeBytes: number;
  toBytes(): Uint8Array;
}

/**
 * Makes a class a value that can be stored, sent, weighed and shown. `name` is a stored format. The two hooks are set
 * here, and not in the class, to keep them out of its declared type.
 */
export function registerSketch<T extends Sketch>(
  name: string,
  type: { readonly prototype: T; fromBytes(bytes: Uint8Array): T },
  summarise: (sketch: T) => string,
): void {
  addCodec(type.prototype, {
    name: OWN_CODEC_PREFIX + name,
    encode: (value) => (value as T).toBytes(),
    decode: (bytes) => type.fromBytes(bytes),
    weigh: (value) => (value as T).sizeBytes,
  });
  function describe(this: T): string {
    return `${name} { ${summarise(this)} }`;
  }
  // All fields are private, so JSON would have `{}` in its place.
  function toJSON(): never {
    const answer = 'size' in type.prototype ? 'its `size`' : 'what `has` answers';
    throw new MillraceError(`A ${name} cannot be written as JSON. Emit ${answer}, or its \`toBytes()\`, instead.`);
  }
  Object.defineProperties(type.prototype, {
    [inspect.custom]: { value: describe, writable: true, configurable: true },
    toJSON: { value: toJSON, writable: true, configurable: true },
  });
}
