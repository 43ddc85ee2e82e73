/**
 * Reads the portable format. It has no checksum, so all that it says twice is compared. Nothing is allocated before its
 * bytes are known to be there, and long runs stay runs, so memory is in proportion to the input.
 */
import { checkBytes, unreadable } from '../refusals.js';
import { type Chunk, chunkOf, sizeOf } from './chunk.js';
import { BitsetContainer, CHUNK_IDS, MAX_ARRAY_SIZE, RunContainer, toArray } from './containers.js';
import { BITSET_BYTES, BUCKET_CHUNKS, hasOffsets, PLAIN_COOKIE, RUNS_COOKIE } from './format.js';
import type { IdSet } from './id-set.js';

/** Up to this many lows, an array takes no more memory than one run does. */
const MAX_EXPANDED = 16;

const scratch = new Uint16Array(CHUNK_IDS);

export function read32(bytes: Uint8Array, ids: IdSet): void {
  const reader = new Reader('Bitmap', bytes);
  reader.bitmap(0, ids);
  reader.end();
}

export function read64(bytes: Uint8Array, ids: IdSet): void {
  const reader = new Reader('Bitmap64', bytes);
  const buckets = reader.u32();
  reader.check(reader.u32() === 0, 'they do not start with a count of 32-bit bitmaps');
  for (let bucket = 0, last = -1; bucket < buckets; bucket++) {
    const top = reader.u32();
    reader.check(top > last, 'their 32-bit bitmaps are out of order');
    reader.bitmap(top * BUCKET_CHUNKS, ids);
    last = top;
  }
  reader.end();
}

class Reader {
  private at = 0;

  constructor(
    private readonly name: string,
    private readonly bytes: Uint8Array,
  ) {
    checkBytes(name, bytes);
  }

  /** Adds one 32-bit bitmap to `ids`, with its highs counted from `firstHigh`. */
  bitmap(firstHigh: number, ids: IdSet): void {
    const start = this.at;
    const cookie = this.u32();
    const hasRuns = (cookie & 0xffff) === RUNS_COOKIE;
    this.check(hasRuns || cookie === PLAIN_COOKIE, 'they lack the cookie of the portable Roaring format');
    const count = hasRuns ? (cookie >>> 16) + 1 : this.u32();
    const flagsAt = this.take(hasRuns ? (count + 7) >> 3 : 0);
    const headsAt = this.take(count * 4);
    const offsetsAt = hasOffsets(hasRuns, count) ? this.take(count * 4) : undefined;
    for (let i = 0, last = -1; i < count; i++) {
      const high = this.u16At(headsAt + i * 4);
      const size = this.u16At(headsAt + i * 4 + 2) + 1;
      this.check(high > last, 'their containers are out of order');
      this.check(offsetsAt === undefined || this.u32At(offsetsAt + i * 4) === this.at - start, 'an offset is wrong');
      const isRuns = hasRuns && (this.bytes[flagsAt + (i >> 3)]! & (1 << (i & 7))) !== 0;
      const chunk = isRuns ? this.runs() : size > MAX_ARRAY_SIZE ? this.bitset() : this.array(size);
      this.check(sizeOf(chunk) === size, 'a container does not have its stated size');
      ids.addChunk(firstHigh + high, chunk);
      last = high;
    }
  }

  u32(): number {
    return this.u32At(this.take(4));
  }

  end(): void {
    this.check(this.at === this.bytes.length, 'more follows its end');
  }

  check(holds: boolean, otherwise: string): void {
    if (!holds) throw unreadable(this.name, otherwise);
  }

  private array(size: number): Chunk {
    const at = this.take(size * 2);
    for (let i = 0; i < size; i++) {
      scratch[i] = this.u16At(at + i * 2);
      this.check(i === 0 || scratch[i]! > scratch[i - 1]!, 'their ids are out of order');
    }
    return chunkOf(scratch, size);
  }

  private bitset(): Chunk {
    const at = this.take(BITSET_BYTES);
    // Not `slice`, which does not copy a Buffer.
    return new BitsetContainer(new Int32Array(new Uint8Array(this.bytes.subarray(at, this.at)).buffer));
  }

  private runs(): Chunk {
    const count = this.u16At(this.take(2));
    let size = 0;
    let end = 0;
    for (let at = this.take(count * 4), next = 0; at < this.at; at += 4) {
      const first = this.u16At(at);
      const length = this.u16At(at + 2) + 1;
      this.check(first >= next && first + length <= CHUNK_IDS, 'their runs overlap or overflow');
      // The format lets a run start right after another. They are joined, so that equal sets are written alike.
      if (end === 0 || first > next) {
        scratch[end] = first;
        end += 2;
      }
      next = first + length;
      scratch[end - 1] = next - 1;
      size += length;
    }
    const runs = new RunContainer(scratch.slice(0, end), size);
    return size > MAX_EXPANDED ? runs : toArray(runs);
  }

  /** Moves past these bytes, and returns where they start. */
  private take(sizeBytes: number): number {
    this.check(sizeBytes <= this.bytes.length - this.at, 'they end too soon');
    this.at += sizeBytes;
    return this.at - sizeBytes;
  }

  private u16At(at: number): number {
    return this.bytes[at]! | (this.bytes[at + 1]! << 8);
  }

  private u32At(at: number): number {
    return (this.u16At(at) | (this.u16At(at + 2) << 16)) >>> 0;
  }
}
