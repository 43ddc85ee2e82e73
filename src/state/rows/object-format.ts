import { weighValue } from '../../data/codec/weigh.js';
import { RowWriter } from '../../data/rows/row-writer.js';
import { Shapes } from '../../data/rows/shapes.js';
import type { ListCursor } from './list-cursor.js';

/**
 * What a state's objects are, which decides how they are cached:
 * - `records`, `lists` and the engine's own `arrays` are always kept as rows.
 * - `values` are the user's. A large one stays a live object, so that a change to it does not cost its whole size.
 * - `accumulators` are arrays of the engine's that change with each record, so only very small ones are kept as rows.
 * - `collections` are accumulators that soon outgrow a row. They are live until their state spills, when most leave the
 *   cache before they are used again.
 * - `live` ones are never kept as rows.
 */
export type ObjectKind = 'records' | 'lists' | 'arrays' | 'values' | 'accumulators' | 'collections' | 'live';

/** Lets a row hold a list that stands for its object. The object is what readers get, and what is stored. */
export interface Packing {
  unpack(items: ListCursor): unknown;
}

export const MAX_COPIED_VALUE_BYTES = 512;
const LIMITS = {
  records: undefined,
  lists: undefined,
  arrays: undefined,
  values: MAX_COPIED_VALUE_BYTES,
  accumulators: 192,
  collections: 0,
  live: 0,
};

/** Most sets and rankings stay small, and are alike, so only a sample of them gets its first few weighings. */
const SAMPLED_WEIGHINGS = 3;
const SAMPLE_GAP = 8;

const shared = new RowWriter();
let isSharedBusy = false;

/** Returns a list as stamp, value, stamp, value. In a segment of version 2, a link of a large map has one bare name. */
export function itemsOf(list: unknown): readonly unknown[] {
  return Array.isArray(list) ? list : [0, list];
}

/** How the objects of one state are encoded. All its tables share it, so their rows can move between them. */
export class ObjectFormat {
  readonly shapes: Shapes = new Shapes();
  /** An object that takes more than about this as a row stays live. */
  limitBytes: number | undefined;

  /** How much room a new list gets, if its owner knows how long lists become. */
  listWords = 0;

  private readonly usualSizes = new Float64Array(SAMPLED_WEIGHINGS);
  private readonly weighed = new Int32Array(SAMPLED_WEIGHINGS);

  constructor(
    readonly kind: ObjectKind = 'values',
    readonly packing: Packing | undefined = undefined,
  ) {
    this.limitBytes = LIMITS[kind];
  }

  noteSpilled(): void {
    if (this.kind === 'collections') this.limitBytes = MAX_COPIED_VALUE_BYTES;
  }

  /** Estimates the size of a live object that has been weighed `before` times. */
  weigh(object: unknown, before: number): number {
    const { usualSizes } = this;
    if (this.limitBytes !== 0 || before >= SAMPLED_WEIGHINGS) return weighValue(object);
    const count = this.weighed[before]!++;
    if (count < SAMPLE_GAP || count % SAMPLE_GAP === 0) {
      usualSizes[before]! += (weighValue(object) - usualSizes[before]!) / (count === 0 ? 1 : SAMPLE_GAP);
    }
    return Math.ceil(usualSizes[before]!);
  }

  /** Returns a writer that holds the row, until the next call on this thread. */
  encode(
    value: unknown,
    limitBytes?: number,
    isOwnArray: boolean = this.kind === 'accumulators' || this.kind === 'collections' || this.kind === 'arrays',
  ): RowWriter {
    // A getter or a codec may store a value of its own.
    const wasBusy = isSharedBusy;
    const writer = wasBusy ? new RowWriter() : shared;
    writer.shapes = this.shapes;
    writer.begin(limitBytes);
    isSharedBusy = true;
    try {
      writer.write(value, isOwnArray);
    } finally {
      isSharedBusy = wasBusy;
    }
    return writer;
  }
}
