import { MillraceError } from '../../base/errors.js';
import { ARRAY_BYTES, MAP_BYTES, MAP_ENTRY_BYTES, NUMBER_BYTES, objectBytes, SLOT_BYTES } from '../heap.js';
import {
  type Chunk,
  copyOf,
  hasLow,
  intersection,
  lowsOf,
  sizeBytesOf,
  sizeOf,
  union,
  withLow,
  withoutLow,
} from './chunk.js';

const MAX_LISTED = 16;
/** The most that a Map holds in V8. */
const MAX_CHUNKS = 2 ** 24;
/** A Map holds a larger number in a box. */
const MAX_UNBOXED = 2 ** 31 - 1;
const NO_IDS: readonly number[] = [];

/** Chunks beside their highs, which ascend. */
export interface SortedChunks {
  readonly highs: readonly number[];
  readonly chunks: readonly Chunk[];
}

/**
 * The ids of a bitmap of either width. An id is its low, the last 16 bits, and its high: the other 16 or 48, which a
 * number holds exactly.
 *
 * Chunks are in a Map, and are sorted only to be read in order, because keeping them sorted would make sparse ids
 * quadratic. A Map and a container weigh more than a few ids do, so the first few are in a plain list.
 */
export class IdSet {
  size = 0;
  /** Until there are chunks: a high and a low for each id, ascending. It is replaced, never changed. */
  private list = NO_IDS;
  private chunks: Map<number, Chunk> | undefined = undefined;
  private chunkBytes = 0;

  get sizeBytes(): number {
    if (this.chunks !== undefined) return objectBytes(4) + MAP_BYTES + this.chunkBytes;
    return objectBytes(4) + (this.size === 0 ? 0 : ARRAY_BYTES + this.list.length * SLOT_BYTES);
  }

  has(high: number, low: number): boolean {
    if (this.chunks !== undefined) return hasLow(this.chunks.get(high), low);
    const at = this.placeOf(high, low);
    return at < this.list.length && this.list[at] === high && this.list[at + 1] === low;
  }

  add(high: number, low: number): boolean {
    if (this.chunks === undefined) {
      if (this.has(high, low)) return false;
      if (this.size < MAX_LISTED) {
        // Unlike `push`, this leaves no room to spare.
        this.setList(this.list.toSpliced(this.placeOf(high, low), 0, high, low));
        return true;
      }
    }
    const chunk = this.chunked().get(high);
    if (hasLow(chunk, low)) return false;
    this.update(high, chunk, withLow, low);
    return true;
  }

  delete(high: number, low: number): boolean {
    if (!this.has(high, low)) return false;
    if (this.chunks === undefined) this.setList(this.list.toSpliced(this.placeOf(high, low), 2));
    else this.update(high, this.chunks.get(high)!, withoutLow, low);
    return true;
  }

  /** May keep `chunk`. */
  addChunk(high: number, chunk: Chunk): void {
    if (this.chunks === undefined && this.size + sizeOf(chunk) <= MAX_LISTED) {
      for (const low of lowsOf(chunk)) this.add(high, low);
    } else {
      this.update(high, this.chunked().get(high), union, chunk);
    }
  }

  merge(other: IdSet): void {
    if (other === this) return;
    const { list, chunks } = other;
    for (let at = 0; at < list.length; at += 2) this.add(list[at]!, list[at + 1]!);
    for (const [high, chunk] of chunks ?? []) this.addChunk(high, this.chunks?.has(high) ? chunk : copyOf(chunk));
  }

  intersect(other: IdSet): void {
    if (other === this) return;
    if (this.chunks === undefined) {
      this.setList(other.among(this.list));
    } else if (other.chunks === undefined) {
      this.setList(this.among(other.list));
    } else {
      for (const [high, chunk] of this.chunks) this.update(high, chunk, intersection, other.chunks.get(high));
    }
  }

  /** The chunks are the set's own, so they are valid until it changes. */
  sorted(): SortedChunks {
    const byHigh = this.chunks ?? chunksOf(this.list);
    // A typed array sorts numbers several times faster, but costs more to make than a list's few highs, which ascend.
    const highs = [...(this.chunks === undefined ? byHigh.keys() : Float64Array.from(byHigh.keys()).sort())];
    return { highs, chunks: highs.map((high) => byHigh.get(high)!) };
  }

  /** Each chunk is looked up when its turn comes, and copied, so the set may change meanwhile. */
  *ids<Id>(idOf: (high: number, low: number) => Id): IterableIterator<Id> {
    for (const high of this.sorted().highs) {
      const chunk = (this.chunks ?? chunksOf(this.list)).get(high);
      if (chunk !== undefined) for (const low of lowsOf(chunk)) yield idOf(high, low);
    }
  }

  /** Every change to a chunk goes through here, which keeps the totals. `change` may change the chunk in place. */
  private update<Own extends Chunk | undefined, Operand>(
    high: number,
    chunk: Own,
    change: (chunk: Own, operand: Operand) => Chunk | undefined,
    operand: Operand,
  ): void {
    const chunks = this.chunks!;
    if (chunk === undefined && chunks.size === MAX_CHUNKS) throw tooSparse();
    const oldSize = sizeOf(chunk);
    const oldBytes = entryBytesOf(high, chunk);
    const changed = change(chunk, operand);
    this.size += sizeOf(changed) - oldSize;
    this.chunkBytes += entryBytesOf(high, changed) - oldBytes;
    if (changed === undefined) chunks.delete(high);
    else if (changed !== chunk) chunks.set(high, changed);
  }

  private chunked(): Map<number, Chunk> {
    if (this.chunks !== undefined) return this.chunks;
    this.chunks = chunksOf(this.list);
    this.list = NO_IDS;
    for (const [high, chunk] of this.chunks) this.chunkBytes += entryBytesOf(high, chunk);
    return this.chunks;
  }

  private setList(list: readonly number[]): void {
    this.list = list;
    this.size = list.length / 2;
    this.chunks = undefined;
    this.chunkBytes = 0;
  }

  /** Where the id is in the list, or would go. */
  private placeOf(high: number, low: number): number {
    const { list } = this;
    let at = 0;
    while (at < list.length && (list[at]! < high || (list[at] === high && list[at + 1]! < low))) at += 2;
    return at;
  }

  /** The ids of `list` that are in this set. */
  private among(list: readonly number[]): number[] {
    return list.filter((_, at) => this.has(list[at & ~1]!, list[at | 1]!)).slice();
  }
}

function chunksOf(list: readonly number[]): Map<number, Chunk> {
  const chunks = new Map<number, Chunk>();
  for (let at = 0; at < list.length; at += 2) chunks.set(list[at]!, withLow(chunks.get(list[at]!), list[at + 1]!));
  return chunks;
}

function entryBytesOf(high: number, chunk: Chunk | undefined): number {
  return chunk === undefined ? 0 : MAP_ENTRY_BYTES + (high > MAX_UNBOXED ? NUMBER_BYTES : 0) + sizeBytesOf(chunk);
}

function tooSparse(): MillraceError {
  return new MillraceError(
    `A Bitmap64 holds ids from at most ${MAX_CHUNKS} ranges of 65536, and this one is full. ` +
      'Spread the ids over several keys, or count them with a HyperLogLog.',
  );
}
