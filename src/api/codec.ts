import { checkFunction } from '../base/check.js';
import { MillraceError, show } from '../base/errors.js';
import { kindOf } from '../data/codec/kind.js';
import { addCodec, OWN_CODEC_PREFIX } from '../data/codec/registry.js';
import { MAX_NAME_BYTES } from '../data/codec/stand-in.js';

/**
 * Lets instances of exactly this class cross threads and be stored, under a name that never changes. Call it at the
 * top of the job's module, so that it runs on every thread.
 *
 * `encode` may return a buffer that it reuses, and `decode` may keep the bytes that it is given. Each name is for one
 * class: after a second registration of a name, its values are all decoded by the second codec.
 */
export function registerCodec<T>(
  name: string,
  type: new (...args: never[]) => T,
  codec: { encode(value: T): Uint8Array; decode(bytes: Uint8Array): T },
): void {
  checkName(name);
  if (name.startsWith(OWN_CODEC_PREFIX)) {
    throw new MillraceError(
      `The name of a codec is ${show(name)}, but names that start with ${show(OWN_CODEC_PREFIX)} are Millrace's own. ` +
        'Give it another.',
    );
  }
  const prototype = prototypeOf(type);
  checkFunction(`\`encode\` of the codec ${show(name)}`, codec?.encode);
  checkFunction(`\`decode\` of the codec ${show(name)}`, codec?.decode);
  addCodec(prototype, { name, encode: (value) => codec.encode(value as T), decode: (bytes) => codec.decode(bytes) });
}

function checkName(name: unknown): void {
  if (typeof name === 'string' && name !== '' && name.isWellFormed() && Buffer.byteLength(name) <= MAX_NAME_BYTES)
    return;
  throw new MillraceError(
    `The name of a codec is ${show(name)}. Give it text of 1 to ${MAX_NAME_BYTES} bytes that will never change.`,
  );
}

function prototypeOf(type: unknown): object {
  const prototype: unknown = typeof type === 'function' ? type.prototype : undefined;
  if (typeof prototype !== 'object' || prototype === null) {
    throw new MillraceError(`The second argument of registerCodec is ${show(type)}. Give it a class.`);
  }
  if (prototype === Array.prototype || kindOf(Object.create(prototype)) !== undefined) {
    throw new MillraceError(
      `The second argument of registerCodec is ${show(type)}, which needs no codec. Give it a class of your own.`,
    );
  }
  return prototype;
}
