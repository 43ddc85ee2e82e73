/**
 * A value that holds registered instances is stored as a stand-in: a copy that is plain data, in which every Buffer is
 *
 *     u8 size of the name | the codec's name in UTF-8 | what its `encode` returned
 *
 * A Buffer of the value's own has the empty name. Existing checkpoints hold these bytes: never change them.
 *
 * Users' codecs run before the stand-in is encoded and after it is decoded, so never while a shared buffer is in use.
 */
import { isDense, kindOf } from './kind.js';
import { codecOf, decodeInstance, encodeInstance } from './registry.js';

export const MAX_NAME_BYTES = 255;

/** Takes a value that `checkValue` has accepted. */
export function toStandIn(value: unknown): unknown {
  return mapLeaves(value, leafToStandIn);
}

/** Builds an object from the bytes that the named codec has written. */
export type Revive = (name: string, bytes: Uint8Array) => object;

export function fromStandIn(standIn: unknown, revive: Revive = decodeInstance): unknown {
  return mapLeaves(standIn, (leaf) => leafFromStandIn(leaf, revive));
}

function leafToStandIn(leaf: object): object {
  const codec = codecOf(leaf);
  if (codec !== undefined) return named(codec.name, encodeInstance(codec, leaf));
  return Buffer.isBuffer(leaf) ? named('', leaf) : leaf;
}

function named(name: string, content: Uint8Array): Buffer {
  const nameBytes = Buffer.byteLength(name);
  const bytes = Buffer.allocUnsafe(1 + nameBytes + content.length);
  bytes[0] = nameBytes;
  bytes.write(name, 1);
  bytes.set(content, 1 + nameBytes);
  return bytes;
}

function leafFromStandIn(leaf: object, revive: Revive): object {
  if (!Buffer.isBuffer(leaf)) return leaf;
  const contentAt = 1 + leaf[0]!;
  // A copy fills an ArrayBuffer of its own, so a codec can lay any view over that.
  const content = new Uint8Array(leaf.subarray(contentAt));
  return contentAt === 1 ? Buffer.from(content.buffer) : revive(leaf.toString('utf8', 1, contentAt), content);
}

type Replace = (leaf: object) => object;

/** Copies the objects, arrays, Maps and Sets of a value, and replaces each object of another kind. */
function mapLeaves(value: unknown, replace: Replace): unknown {
  if (typeof value !== 'object' || value === null) return value;
  switch (kindOf(value)) {
    case 'object':
      return mapFields({ ...value }, replace);
    case 'array': {
      const array = value as unknown[];
      return isDense(array)
        ? array.map((element) => mapLeaves(element, replace))
        : mapFields(copySparse(array), replace);
    }
    case 'map': {
      const map = new Map<unknown, unknown>();
      for (const [key, entry] of value as typeof map) map.set(mapLeaves(key, replace), mapLeaves(entry, replace));
      return map;
    }
    case 'set':
      return new Set(Array.from(value as Set<unknown>, (member) => mapLeaves(member, replace)));
    default:
      return replace(value);
  }
}

/** Maps the fields in place. Assigning is safe even for `__proto__`, since the copy has each field already. */
function mapFields(copy: object, replace: Replace): object {
  const fields = copy as Record<string, unknown>;
  for (const name in fields) fields[name] = mapLeaves(fields[name], replace);
  return copy;
}

export function copySparse(array: readonly unknown[]): unknown[] {
  const copy = new Array<unknown>(array.length);
  for (const [name, value] of Object.entries(array)) {
    Object.defineProperty(copy, name, { value, writable: true, enumerable: true, configurable: true });
  }
  return copy;
}
