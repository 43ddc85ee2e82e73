/** Writes the portable format. The bytes depend on the ids alone, not on the containers that hold them. */
import { type Chunk, sizeOf, writeLows } from './chunk.js';
import { CHUNK_IDS, MAX_ARRAY_SIZE } from './containers.js';
import { BITSET_BYTES, BUCKET_CHUNKS, hasOffsets, PLAIN_COOKIE, RUNS_COOKIE } from './format.js';
import type { IdSet } from './id-set.js';

const scratch = new Uint16Array(CHUNK_IDS);

export function write32(ids: IdSet): Uint8Array {
  const writer = new Writer(ids);
  writer.allocate(writer.measure(0, writer.highs.length));
  writer.bitmap(0, writer.highs.length);
  return writer.bytes;
}

export function write64(ids: IdSet): Uint8Array {
  const writer = new Writer(ids);
  const { highs } = writer;
  const topOf = (at: number): number => Math.floor(highs[at]! / BUCKET_CHUNKS);
  const starts: number[] = [];
  for (let at = 0; at < highs.length; at++) if (at === 0 || topOf(at) !== topOf(at - 1)) starts.push(at);
  const endOf = (bucket: number): number => starts[bucket + 1] ?? highs.length;

  writer.allocate(starts.reduce((sum, from, bucket) => sum + 4 + writer.measure(from, endOf(bucket)), 8));
  writer.u32(starts.length);
  writer.u32(0);
  for (const [bucket, from] of starts.entries()) {
    writer.u32(topOf(from));
    writer.bitmap(from, endOf(bucket));
  }
  return writer.bytes;
}

/** `from` and `to` bound the chunks of one 32-bit bitmap. */
class Writer {
  readonly highs: readonly number[];
  bytes!: Uint8Array;
  private readonly chunks: readonly Chunk[];
  /** For each chunk, its number of runs, or 0 if runs are not its smallest form. */
  private readonly runs: readonly number[];
  private at = 0;

  constructor(ids: IdSet) {
    const { highs, chunks } = ids.sorted();
    this.highs = highs;
    this.chunks = chunks;
    this.runs = chunks.map((chunk) => {
      const runs = typeof chunk === 'number' ? 0 : chunk.writeRuns(scratch);
      return bodyBytesOf(chunk, runs) < bodyBytesOf(chunk, 0) ? runs : 0;
    });
  }

  measure(from: number, to: number): number {
    let sizeBytes = headerBytesOf(this.hasRuns(from, to), to - from);
    for (let i = from; i < to; i++) sizeBytes += bodyBytesOf(this.chunks[i]!, this.runs[i]!);
    return sizeBytes;
  }

  allocate(sizeBytes: number): void {
    this.bytes = new Uint8Array(sizeBytes);
  }

  bitmap(from: number, to: number): void {
    const hasRuns = this.hasRuns(from, to);
    this.cookie(hasRuns, from, to);
    for (let i = from; i < to; i++) {
      this.u16(this.highs[i]!);
      this.u16(sizeOf(this.chunks[i]) - 1);
    }
    if (hasOffsets(hasRuns, to - from)) {
      for (let i = from, offset = headerBytesOf(hasRuns, to - from); i < to; i++) {
        this.u32(offset);
        offset += bodyBytesOf(this.chunks[i]!, this.runs[i]!);
      }
    }
    for (let i = from; i < to; i++) this.body(this.chunks[i]!, this.runs[i]!);
  }

  u32(value: number): void {
    this.u16(value);
    this.u16(value >>> 16);
  }

  /** Writes the last 16 bits. */
  private u16(value: number): void {
    this.bytes[this.at++] = value;
    this.bytes[this.at++] = value >>> 8;
  }

  private hasRuns(from: number, to: number): boolean {
    for (let i = from; i < to; i++) if (this.runs[i] !== 0) return true;
    return false;
  }

  private cookie(hasRuns: boolean, from: number, to: number): void {
    const count = to - from;
    if (hasRuns) {
      this.u16(RUNS_COOKIE);
      this.u16(count - 1);
      for (let i = 0; i < count; i++) if (this.runs[from + i] !== 0) this.bytes[this.at + (i >> 3)]! |= 1 << (i & 7);
      this.at += (count + 7) >> 3;
    } else {
      this.u32(PLAIN_COOKIE);
      this.u32(count);
    }
  }

  private body(chunk: Chunk, runs: number): void {
    if (typeof chunk === 'object' && runs !== 0) {
      this.u16(chunk.writeRuns(scratch));
      for (let i = 0; i < runs * 2; i += 2) {
        this.u16(scratch[i]!);
        this.u16(scratch[i + 1]! - scratch[i]!);
      }
    } else if (typeof chunk === 'object' && chunk.size > MAX_ARRAY_SIZE) {
      this.bytes.set(new Uint8Array(chunk.toBitset().words.buffer), this.at);
      this.at += BITSET_BYTES;
    } else {
      for (let i = 0, size = writeLows(chunk, scratch); i < size; i++) this.u16(scratch[i]!);
    }
  }
}

function headerBytesOf(hasRuns: boolean, chunks: number): number {
  return 4 + (hasRuns ? (chunks + 7) >> 3 : 4) + chunks * (hasOffsets(hasRuns, chunks) ? 8 : 4);
}

function bodyBytesOf(chunk: Chunk, runs: number): number {
  return runs === 0 ? Math.min(sizeOf(chunk) * 2, BITSET_BYTES) : 2 + runs * 4;
}
