/** The classes that have a codec on this thread, and the calls into their codecs. */
import { types } from 'node:util';
import { MillraceError, placed, show } from '../../base/errors.js';

export interface ClassCodec {
  readonly name: string;
  encode(value: object): unknown;
  decode(bytes: Uint8Array): unknown;
  /** Estimates an instance's memory in constant time. Without it, instances are walked and some are encoded. */
  weigh?(value: object): number;
}

/** This prefix is reserved for the names of Millrace's own codecs. */
export const OWN_CODEC_PREFIX = 'millrace.';

interface Registry {
  readonly byName: Map<string, ClassCodec>;
  readonly byPrototype: WeakMap<object, ClassCodec>;
}

/** The registry is a global, so that a second copy of the package in the same thread sees it too. */
const REGISTRY = Symbol.for('millrace.codecs');
const thread = globalThis as { [REGISTRY]?: Registry };
thread[REGISTRY] ??= { byName: new Map(), byPrototype: new WeakMap() };
const { byName, byPrototype } = thread[REGISTRY];

/** A loader may evaluate a module twice. So a name's earlier classes still encode, and its latest one decodes. */
export function addCodec(prototype: object, codec: ClassCodec): void {
  const { name } = byPrototype.get(prototype) ?? codec;
  if (name !== codec.name) {
    throw new MillraceError(
      `The class given to registerCodec as ${show(codec.name)} is already registered as ${show(name)}. ` +
        'Register it under one name: the one that its stored values have.',
    );
  }
  byPrototype.set(prototype, codec);
  byName.set(name, codec);
}

/** Matches the exact prototype, since a subclass would be decoded as its base. */
export function codecOf(value: object): ClassCodec | undefined {
  return byPrototype.get(Object.getPrototypeOf(value));
}

/** The result belongs to the user's codec, and is valid only until more of the user's code runs. */
export function encodeInstance(codec: ClassCodec, instance: object): Uint8Array {
  let bytes: unknown;
  try {
    bytes = codec.encode(instance);
  } catch (error) {
    throw thrownBy(codec, 'encode', 'Make it accept every instance that is stored or sent.', error);
  }
  if (types.isUint8Array(bytes)) return bytes;
  throw returnedBy(codec, 'encode', 'a Uint8Array', bytes);
}

/** The codec may keep `bytes`. */
export function decodeInstance(name: string, bytes: Uint8Array): object {
  const codec = byName.get(name);
  if (codec === undefined) {
    throw new MillraceError(
      `A value was written by the codec ${show(name)}, which is not registered. ` +
        `Call registerCodec(${show(name)}, ...) at the top of the job's module, for as long as such values are stored.`,
    );
  }
  let instance: unknown;
  try {
    instance = codec.decode(bytes);
  } catch (error) {
    throw thrownBy(codec, 'decode', 'Make it read all that any version of its encode has written.', error);
  }
  if (typeof instance === 'object' && instance !== null && !types.isPromise(instance)) return instance;
  throw returnedBy(codec, 'decode', 'an instance', instance);
}

function thrownBy({ name }: ClassCodec, method: string, advice: string, error: unknown): MillraceError {
  const { problem, cause = error } = placed(error, {});
  return new MillraceError(`The ${method} of the codec ${show(name)} failed. ${advice} ${problem}`, {}, { cause });
}

function returnedBy({ name }: ClassCodec, method: string, wanted: string, result: unknown): MillraceError {
  if (types.isPromise(result)) result.catch(() => {}); // the error below is the one to report
  return new MillraceError(
    `The ${method} of the codec ${show(name)} returned ${show(result)}. Make it return ${wanted}, synchronously.`,
  );
}
