import { crc32 } from 'node:zlib';
import type { Duration } from 'millrace';
import { mix } from './dice.js';

/**
 * The record of every stream, so that any step can follow any other. A result's value is a hash of all that went into
 * it, so a fault in any step shows in the outputs.
 *
 * Every event time is odd, and every window bound even. So no record falls exactly on the end of a session, where it
 * would merge or not as the watermark happened to stand.
 */
export interface Event {
  readonly key: string;
  readonly at: number;
  readonly value: number;
}

export const keyOf = (number: number): string => `k${number}`;

export const duration = (lengthMs: number): Duration => `${lengthMs}ms`;

/** A hash of any result, whatever the order of its fields. It tells null from zero, and a bigint from a number. */
export function deepHash(value: unknown): number {
  if (typeof value !== 'object' || value === null) return crc32(`${typeof value} ${value}`) >>> 1;
  const fields = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return mix(...fields.map(([, each]) => deepHash(each)));
}

/** A hash of the values that is the same in any order. */
export function unorderedHash(events: Iterable<Pick<Event, 'value'>>): number {
  let hash = 0;
  for (const { value } of events) hash = (hash + mix(value)) | 0;
  return hash;
}
