/**
 * A stored value as data that JSON can hold, made without the job's codecs. What JSON lacks becomes one of
 *
 *     $bigint  $number  $date  $undefined  $map  $set  $bytes  $array  $instance  $other
 *
 * and what is left out, `$more` or `$tooLarge`. An object of the user's with such a field is wrapped in `$object`.
 */

import { show } from '../../base/errors.js';
import { OWN_CODEC_PREFIX } from '../../data/codec/registry.js';
import { decodeValueWith } from '../../data/stored/value.js';
import { Opaque } from '../../plan/state-view.js';
import { Bitmap, Bitmap64, HyperLogLog } from '../../sketches/index.js';

const COUNTERS = new Map<string, { fromBytes(bytes: Uint8Array): { readonly size: number } }>(
  Object.entries({ Bitmap, Bitmap64, HyperLogLog }).map(([name, type]) => [OWN_CODEC_PREFIX + name, type]),
);

/** How many characters a value that is not text counts for. */
const LEAF_CHARACTERS = 8;
export const TAG = /^\$(?:bigint|number|date|undefined|map|set|bytes|array|instance|other|more|tooLarge|object)$/;

export function decodeStored(bytes: Uint8Array): unknown {
  return decodeValueWith(bytes, (name, content) => {
    const size = COUNTERS.get(name)?.fromBytes(content).size;
    return new Opaque({ $instance: name, ...(size !== undefined && { size }), sizeBytes: content.length });
  });
}

/** Converts one value, and leaves out whatever comes after about `left` characters. */
export class PlainValue {
  isCut = false;

  constructor(private left: number) {}

  of(value: unknown): unknown {
    this.left -= LEAF_CHARACTERS;
    if (typeof value === 'string') return this.text(value);
    if (typeof value === 'number') return Number.isFinite(value) ? value : { $number: String(value) };
    if (typeof value === 'bigint') return { $bigint: this.text(String(value)) };
    if (value === undefined) return { $undefined: true };
    return typeof value === 'object' && value !== null ? this.object(value) : value;
  }

  private object(value: object): unknown {
    if (value instanceof Opaque) {
      this.isCut ||= '$tooLarge' in value.shown;
      return value.shown;
    }
    if (Array.isArray(value)) return this.items(value, value.length);
    if (value instanceof Map) return { $map: this.items(value, value.size) };
    if (value instanceof Set) return { $set: this.items(value, value.size) };
    if (value instanceof Date) return { $date: value.toJSON() ?? 'invalid' };
    if (value instanceof Uint8Array) {
      const shown = value.subarray(0, Math.max(this.left, 0) + 1);
      return { $bytes: this.text(Buffer.from(shown).toString('hex')), sizeBytes: value.length };
    }
    if (ArrayBuffer.isView(value) && Symbol.iterator in value) {
      const numbers = value as Float64Array;
      return { $array: value.constructor.name, items: this.items(numbers, numbers.length) };
    }
    const prototype = Object.getPrototypeOf(value);
    return prototype === Object.prototype || prototype === null ? this.fields(value) : { $other: show(value) };
  }

  private fields(value: object): unknown {
    const all = Object.entries(value).filter(([, field]) => field !== undefined);
    const fields: [string, unknown][] = [];
    for (const [name, field] of all) {
      if (this.left <= 0 || name.length > this.left) break;
      this.left -= name.length;
      fields.push([name, this.of(field)]);
    }
    if (fields.length < all.length) fields.push(['$more', this.more(all.length - fields.length)]);
    const plain = Object.fromEntries(fields);
    return all.some(([name]) => TAG.test(name)) ? { $object: plain } : plain;
  }

  private items(all: Iterable<unknown>, count: number): unknown[] {
    const items: unknown[] = [];
    for (const item of all) {
      if (this.left <= 0) return [...items, { $more: this.more(count - items.length) }];
      items.push(this.of(item));
    }
    return items;
  }

  private text(text: string): string {
    const room = Math.max(this.left, LEAF_CHARACTERS);
    this.left -= text.length;
    return text.length <= room ? text : `${text.slice(0, room)}… (${this.more(text.length - room)} more)`;
  }

  private more(count: number): number {
    this.isCut = true;
    return count;
  }
}
