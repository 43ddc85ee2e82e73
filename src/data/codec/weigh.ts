import { checkValue } from './check.js';
import { kindOf } from './kind.js';
import { MAX_DEPTH, unsupported } from './refusal.js';
import { type ClassCodec, codecOf, encodeInstance } from './registry.js';

// Sizes in a 64-bit V8 without pointer compression, as Node is built.
const SLOT_BYTES = 8;
const NUMBER_BYTES = 16;
const STRING_BYTES = 20;
const BIGINT_BYTES = 24;
const OBJECT_BYTES = 24;
const ARRAY_BYTES = 48;
const DATE_BYTES = 112;
const REGEXP_BYTES = 160;
const VIEW_BYTES = 184;
const TABLE_BYTES = 112;
// Hash tables double as they grow, so these allow for a third of the room being empty.
const MAP_ENTRY_BYTES = 42;
const SET_ENTRY_BYTES = 30;
const DICTIONARY_ENTRY_BYTES = 72;
/** A member is assumed to have this size once the budget of visits is spent. */
const GUESSED_BYTES = 32;

const SAMPLES = 8;
const MAX_VISITS = 256;
/** An object with more fields than this is in use as a dictionary. */
const MAX_FIELDS = 128;

/** The walk inside an instance is shallow, since it may hold a graph, and sampling would count each path through it. */
const LEVELS_IN_INSTANCE = 3;
const MIN_USES_OF_ENCODING = 16;
const ENCODED_BYTES_PER_USE = 256;

let visitsLeft = 0;
/** An instance's contents are its codec's concern, so nothing is refused while this is set. */
let isInInstance = false;

/**
 * For each class, the bytes that a walk misses, such as private fields. They are estimated as the excess of a sampled
 * instance's encoding over its walk. A sample is reused in proportion to its size, which bounds the average cost.
 */
const hidden = new WeakMap<ClassCodec, { sizeBytes: number; usesLeft: number }>();

/**
 * Counting an object's keys takes time in proportion to their number. So a dictionary's weight is reused for an eighth
 * as many calls as it has keys, which bounds the average cost. Absent until a dictionary is met, to spare the lookup.
 */
let dictionaries: WeakMap<object, { sizeBytes: number; usesLeft: number }> | undefined;

/** Stops a weighing that has met something unsupported. */
class Unweighable {
  readonly value: unknown;

  constructor(value: unknown) {
    this.value = value;
  }
}

/**
 * Estimates the bytes that a live value holds, beyond the slot that points to it. Collections are sampled, so the cost
 * is bounded. Throws as `encodeValue` does for an unsupported type or a cycle among what it visits.
 */
export function weighValue(value: unknown): number {
  visitsLeft = MAX_VISITS;
  try {
    return Math.ceil(weigh(value, 1, undefined));
  } catch (error) {
    if (!(error instanceof Unweighable)) throw error;
    // The full walk knows the path. It can miss only what a getter returns now and then.
    checkValue(value, 0);
    throw unsupported(error.value).toError();
  }
}

function weigh(value: unknown, depth: number, landmark: object | undefined): number {
  visitsLeft--;
  if (typeof value === 'number') return (value | 0) === value ? 0 : NUMBER_BYTES;
  // This assumes one byte per character: a search for wider ones would flatten a growing string on every write.
  if (typeof value === 'string') return STRING_BYTES + value.length;
  if (typeof value === 'object') return value === null ? 0 : weighObject(value, depth, landmark);
  if (typeof value === 'bigint') return weighBigInt(value);
  if (typeof value === 'function' || typeof value === 'symbol') return guessOrRefuse(value);
  return 0;
}

function guessOrRefuse(value: unknown): number {
  if (isInInstance) return GUESSED_BYTES;
  throw new Unweighable(value);
}

function weighBigInt(value: bigint): number {
  return BigInt.asIntN(64, value) === value ? BIGINT_BYTES : BIGINT_BYTES + value.toString(16).length / 2;
}

function weighObject(value: object, depth: number, landmark: object | undefined): number {
  if (value === landmark || depth > MAX_DEPTH) return guessOrRefuse(value);
  // Brent's method finds a cycle without a list of ancestors: remember the one at each depth that is a power of two.
  const ancestor = (depth & (depth - 1)) === 0 ? value : landmark;
  switch (kindOf(value)) {
    case 'object':
      return weighFields(value as Record<string, unknown>, depth + 1, ancestor);
    case 'array':
      return weighElements(value as unknown[], depth + 1, ancestor);
    case 'map': {
      const map = value as Map<unknown, unknown>;
      const keyBytes = weighAverage(map.keys(), depth + 1, ancestor);
      return TABLE_BYTES + map.size * (MAP_ENTRY_BYTES + keyBytes + weighAverage(map.values(), depth + 1, ancestor));
    }
    case 'set': {
      const set = value as Set<unknown>;
      return TABLE_BYTES + set.size * (SET_ENTRY_BYTES + weighAverage(set.values(), depth + 1, ancestor));
    }
    case 'date':
      return DATE_BYTES;
    case 'regexp':
      return REGEXP_BYTES + (value as RegExp).source.length;
    case 'bytes':
      return VIEW_BYTES + (value as ArrayBufferView).byteLength;
    case undefined: {
      const codec = codecOf(value);
      if (codec?.weigh !== undefined) return codec.weigh(value);
      return isInInstance ? weighInside(value, depth + 1) : weighInstance(value, codec);
    }
  }
}

function weighInstance(instance: object, codec: ClassCodec | undefined): number {
  if (codec === undefined) throw new Unweighable(instance);
  let walkedBytes: number;
  isInInstance = true;
  try {
    walkedBytes = weighInside(instance, MAX_DEPTH - LEVELS_IN_INSTANCE + 1);
  } finally {
    isInInstance = false;
  }
  return walkedBytes + weighHidden(instance, codec, walkedBytes);
}

function weighInside(instance: object, depth: number): number {
  if (ArrayBuffer.isView(instance)) return VIEW_BYTES + instance.byteLength;
  if (Array.isArray(instance)) return weighElements(instance, depth, undefined);
  const known = dictionaries?.get(instance);
  if (known !== undefined && known.usesLeft-- > 0) return known.sizeBytes;
  // The fields are copied, since `for in` would also call the enumerable getters of the class.
  const fields = { ...instance };
  const sizeBytes = weighFields(fields, depth, undefined);
  const dictionary = dictionaries?.get(fields);
  if (dictionary !== undefined) dictionaries!.set(instance, dictionary);
  return sizeBytes;
}

function weighHidden(instance: object, codec: ClassCodec, walkedBytes: number): number {
  const known = hidden.get(codec);
  if (known !== undefined && known.usesLeft-- > 0) return known.sizeBytes;
  // The codec may start a weighing of its own.
  const visits = visitsLeft;
  const encodedBytes = encodeInstance(codec, instance).length;
  visitsLeft = visits;
  const sizeBytes = Math.max(0, encodedBytes - walkedBytes);
  hidden.set(codec, { sizeBytes, usesLeft: MIN_USES_OF_ENCODING + Math.floor(encodedBytes / ENCODED_BYTES_PER_USE) });
  return sizeBytes;
}

function weighFields(object: Record<string, unknown>, depth: number, landmark: object | undefined): number {
  const known = dictionaries?.get(object);
  if (known !== undefined && known.usesLeft-- > 0) return known.sizeBytes;
  let fields = 0;
  let visited = 0;
  let visitedBytes = 0;
  for (const name in object) {
    fields++;
    if (visitsLeft <= 0) continue;
    visited++;
    visitedBytes += weigh(object[name], depth, landmark);
  }
  if (fields <= MAX_FIELDS) {
    return OBJECT_BYTES + fields * SLOT_BYTES + visitedBytes + (fields - visited) * GUESSED_BYTES;
  }
  const sizeBytes = OBJECT_BYTES + fields * (DICTIONARY_ENTRY_BYTES + average(visitedBytes, visited));
  dictionaries ??= new WeakMap();
  dictionaries.set(object, { sizeBytes, usesLeft: fields >> 3 });
  return sizeBytes;
}

/** Samples evenly, starting from the last element, which is the one most likely to be new. */
function weighElements(array: readonly unknown[], depth: number, landmark: object | undefined): number {
  // The stride is odd, so that both halves of a list of pairs are sampled.
  const stride = Math.ceil(array.length / SAMPLES) | 1;
  let visited = 0;
  let visitedBytes = 0;
  for (let index = array.length - 1; index >= 0 && visitsLeft > 0; index -= stride) {
    visited++;
    const element = array[index];
    const elementBytes = weigh(element, depth, landmark);
    // An array of numbers holds them in its slots.
    if (typeof element !== 'number') visitedBytes += elementBytes;
  }
  return ARRAY_BYTES + array.length * (SLOT_BYTES + average(visitedBytes, visited));
}

/** Samples the first members, since an iterator cannot skip. */
function weighAverage(members: Iterable<unknown>, depth: number, landmark: object | undefined): number {
  let visited = 0;
  let visitedBytes = 0;
  for (const member of members) {
    if (visited === SAMPLES || visitsLeft <= 0) break;
    visited++;
    visitedBytes += weigh(member, depth, landmark);
  }
  return average(visitedBytes, visited);
}

function average(sizeBytes: number, count: number): number {
  return count === 0 ? GUESSED_BYTES : sizeBytes / count;
}
