/** Workers turn records into chunks, and a commit joins the chunks of one partition into files. */
import { type AddRecord, ByteBuffer } from '../../../formats/write/byte-buffer.js';

/** All that a commit must know to join chunks. It is stored with them, since the job may have changed by then. */
export type OutputLayout =
  | { readonly format: 'jsonl' | 'csv'; readonly header: string; readonly markedHeader?: string }
  | {
      readonly format: 'parquet';
      readonly columns: readonly (readonly [name: string, type: string])[];
      readonly compression: 'zstd' | 'snappy';
    };

/** Collects the records of one chunk. */
export interface ChunkBuilder {
  /** About what it takes of memory before it has a record. */
  readonly emptyBytes: number;
  /** Returns about what the record takes of memory. Throws if it does not fit, and is then of no more use. */
  add(record: unknown): number;
  /** `isFull` says that the chunk is as large as chunks get. The result must be used at once: its memory is used again. */
  chunk(isFull: boolean): Uint8Array;
}

/** Gives the bytes of one file, in order. */
export interface FileBuilder {
  readonly head: Uint8Array;
  /** The chunk's bytes change once the result has been written. */
  add(chunk: Uint8Array): Uint8Array[];
  end(): Uint8Array[];
}

/** A chunk ends when its records take this much memory. */
const CHUNK_BYTES = 8 * 2 ** 20;
/** Text gains nothing from large chunks, and small ones stay in the processor's cache. */
const TEXT_CHUNK_BYTES = 2 ** 20;
/** A file ends between two chunks, so this says how far it may exceed its size. */
const CHUNKS_PER_FILE = 4;

export function chunkBytesFor({ format }: OutputLayout, fileBytes: number): number {
  return Math.min(format === 'parquet' ? CHUNK_BYTES : TEXT_CHUNK_BYTES, fileBytes / CHUNKS_PER_FILE);
}

/**
 * The memory of a builder that has ended, for the next one. Builders count only what they add, so while one has this,
 * no other is kept.
 */
export class Spare<Memory> {
  private kept: Memory | undefined = undefined;
  private isLent = false;

  take(): Memory | undefined {
    if (this.isLent) return undefined;
    this.isLent = this.kept !== undefined;
    return this.kept;
  }

  giveBack(memory: Memory, isWorthKeeping: boolean): void {
    if (this.isLent && memory !== this.kept) return;
    this.isLent = false;
    this.kept = isWorthKeeping ? memory : undefined;
  }
}

/** Returns a function that makes the builder of each chunk. */
export function textGatherer(addLine: AddRecord): () => ChunkBuilder {
  const spare = new Spare<ByteBuffer>();
  return () => {
    const out = spare.take() ?? new ByteBuffer();
    out.length = 0;
    return {
      emptyBytes: 0,
      add(record) {
        const start = out.length;
        addLine(out, record);
        return out.length - start;
      },
      chunk() {
        spare.giveBack(out, out.isWorthKeeping);
        return out.written;
      },
    };
  };
}

/** Returns a function that makes the builder of each file. */
export async function joinerOf(
  layout: OutputLayout,
  chunkBytes: number,
  needsMark: boolean,
): Promise<() => FileBuilder> {
  if (layout.format === 'parquet') return (await import('./parquet-chunks.js')).parquetJoiner(layout, chunkBytes);
  const head = Buffer.from(needsMark ? layout.markedHeader! : layout.header);
  return () => ({ head, add: (chunk) => [chunk], end: () => [] });
}
