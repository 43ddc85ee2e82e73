/** Workers turn records into chunks, and a commit joins the chunks of one partition into files. */
import { type AddRecord, ByteBuffer } from '../../../formats/write/byte-buffer.js';

/** All that a commit must know to join chunks. It is stored with them, since the job may have changed by then. */
export type OutputLayout =
  | { readonly format: 'jsonl' | 'csv'; readonly header: string }
  | {
      readonly format: 'parquet';
      readonly columns: readonly (readonly [name: string, type: string])[];
      readonly compression: 'zstd' | 'snappy';
    };

/** Collects the records of one chunk. */
export interface ChunkBuilder {
  /** Returns about what the record takes of memory. Throws if it does not fit, and is then of no more use. */
  add(record: unknown): number;
  /** `isFull` says that the chunk is as large as chunks get. The result is valid until another builder is made. */
  chunk(isFull: boolean): Uint8Array;
}

/** Gives the bytes of one file, in order. */
export interface FileBuilder {
  readonly head: Uint8Array;
  add(chunk: Uint8Array): Uint8Array[];
  end(): Uint8Array[];
}

/** A chunk ends when its records take this much memory. */
const CHUNK_BYTES = 8 * 2 ** 20;
/** A file ends between two chunks, so this says how far it may exceed its size. */
const CHUNKS_PER_FILE = 4;

export function chunkBytesFor(fileBytes: number): number {
  return Math.min(CHUNK_BYTES, fileBytes / CHUNKS_PER_FILE);
}

/** Returns a function that makes the builder of each chunk. A builder takes over the buffer of the last that ended. */
export function textGatherer(addLine: AddRecord): () => ChunkBuilder {
  let spare: ByteBuffer | undefined;
  return () => {
    const out = spare ?? new ByteBuffer();
    spare = undefined;
    out.length = 0;
    return {
      add(record) {
        const start = out.length;
        addLine(out, record);
        return out.length - start;
      },
      chunk() {
        // A buffer that is mostly empty goes, or each of many small partitions might come to hold a large one.
        if (out.length >= out.bytes.length / 4) spare = out;
        return out.written;
      },
    };
  };
}

/** Returns a function that makes the builder of each file. */
export async function joinerOf(layout: OutputLayout, chunkBytes: number): Promise<() => FileBuilder> {
  if (layout.format === 'parquet') return (await import('./parquet-chunks.js')).parquetJoiner(layout, chunkBytes);
  return () => ({ head: Buffer.from(layout.header), add: (chunk) => [chunk], end: () => [] });
}
