import { isDense, kindOf } from '../codec/kind.js';
import { MAX_DEPTH } from '../codec/refusal.js';
import { codecOf } from '../codec/registry.js';
import { copySparse } from '../codec/stand-in.js';
import { decodeValue, encodeValue, storedCopyOf } from '../stored/value.js';
import { type FieldCopier, MAX_NUMBER_BYTES } from './shape-code.js';
import { Shapes } from './shapes.js';

/** Objects in use as dictionaries fill the table of shapes, so a full one is emptied after this many misses. */
const MISSES_PER_TABLE = 1_000_000;

/**
 * Copies values within a thread, which is quicker than encoding and decoding them. It refuses nothing: what no
 * encoding could keep, such as an instance of a class without a codec, is shared with the original.
 */
export class Copier implements FieldCopier {
  /** About what the copies would take as rows. Its owner resets it. */
  sizeBytes = 0;
  private shapes = new Shapes();
  private misses = 0;
  private isTooDeep = false;

  copy<T>(value: T): T {
    if (typeof value !== 'object' || value === null) {
      if (typeof value === 'string') this.sizeBytes += value.length;
      return value;
    }
    this.isTooDeep = false;
    const copy = this.copyObject(value, 0) as T;
    return this.isTooDeep ? value : copy;
  }

  copyObject(value: object, outerDepth: number): unknown {
    const depth = outerDepth + 1;
    if (depth > MAX_DEPTH || this.isTooDeep) {
      this.isTooDeep = true;
      return value;
    }
    // Looking for the shape of either would list all of its indexes.
    if (Array.isArray(value) || ArrayBuffer.isView(value)) return this.copyOther(value, depth);
    return this.shapes.of(value)?.copy(value, this, depth) ?? this.copyOther(value, depth);
  }

  private copyPart(part: unknown, depth: number): unknown {
    this.sizeBytes += typeof part === 'string' ? part.length : MAX_NUMBER_BYTES;
    return typeof part === 'object' && part !== null ? this.copyObject(part, depth) : part;
  }

  private copyOther(value: object, depth: number): unknown {
    const kind = kindOf(value);
    if (kind === 'array') {
      if (!isDense(value as unknown[])) return this.copyFields(copySparse(value as unknown[]), depth);
      const copy = (value as unknown[]).slice();
      for (let i = 0; i < copy.length; i++) copy[i] = this.copyPart(copy[i], depth);
      return copy;
    }
    if (kind === 'object') {
      if (++this.misses % MISSES_PER_TABLE === 0) this.shapes = new Shapes();
      return this.copyFields({ ...value }, depth);
    }
    if (kind === 'bytes') {
      this.sizeBytes += (value as ArrayBufferView).byteLength;
      return Buffer.isBuffer(value) ? Buffer.from(value) : storedCopyOf(value);
    }
    if (kind === undefined) return codecOf(value) === undefined ? value : this.copyInstance(value);
    for (const _extraProperty in value) return value;
    const part = (each: unknown): unknown => this.copyPart(each, depth);
    if (kind === 'map') return new Map(Array.from(value as Map<0, 0>, ([key, entry]) => [part(key), part(entry)]));
    if (kind === 'set') return new Set(Array.from(value as Set<0>, part));
    return kind === 'date' ? new Date((value as Date).getTime()) : value;
  }

  private copyInstance(value: object): unknown {
    const encoded = encodeValue(value);
    this.sizeBytes += encoded.length;
    return decodeValue(encoded);
  }

  /** It works in place. Assigning is safe even for `__proto__`, since the copy has each field already. */
  private copyFields(copy: object, depth: number): object {
    const fields = copy as Record<string, unknown>;
    for (const name in fields) fields[name] = this.copyPart(fields[name], depth);
    return copy;
  }
}

const shared = new Copier();

/** Returns an equal value that can be changed without changing this one. */
export function copyValue<T>(value: T): T {
  shared.sizeBytes = 0;
  return shared.copy(value);
}

/** Copies `value`, except for the parts that `before` has in the same place, which already belong to the same owner. */
export function copyChanges(value: unknown, before: unknown, depth: number = 0): unknown {
  if (value === before || typeof value !== 'object' || value === null) return value;
  const kind = kindOf(value);
  const isAlike = typeof before === 'object' && before !== null && kindOf(before) === kind && depth < MAX_DEPTH;
  if (!isAlike || (kind !== 'object' && (kind !== 'array' || !isDense(value as unknown[])))) return copyValue(value);
  const old = before as Record<string | number, unknown>;
  if (kind === 'array') return (value as unknown[]).map((element, i) => copyChanges(element, old[i], depth + 1));
  const copy: Record<string, unknown> = { ...value };
  for (const name in copy) copy[name] = copyChanges(copy[name], old[name], depth + 1);
  return copy;
}
