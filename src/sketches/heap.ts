/** Sizes in a 64-bit V8 without pointer compression, as Node is built. Sketches add them up to give `sizeBytes`. */

export const SLOT_BYTES = 8;
export const NUMBER_BYTES = 16;
export const ARRAY_BYTES = 48;
export const TYPED_ARRAY_BYTES = 200;
export const MAP_BYTES = 112;
/** A Map doubles as it grows, so this allows for a third of the room being empty. */
export const MAP_ENTRY_BYTES = 42;

export function objectBytes(fields: number): number {
  return (3 + fields) * SLOT_BYTES;
}
