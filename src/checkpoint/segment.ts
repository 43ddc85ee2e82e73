/** A segment is an immutable file of chunks, each holding runs of one key group, and an index of them in its footer. */
import { crc32 } from 'node:zlib';
import type { GroupRange } from '../core/key.js';
import type { CheckpointStorage, FileReader, FileWriter, SegmentRef } from '../core/storage.js';
import { bytesOf } from '../state/runs.js';
import { damaged, type Format, footer, HEADER_BYTES, header, readDescription } from './envelope.js';
import type { Part } from './merge.js';

const FORMAT: Format = { magic: 'MRSG', version: 1 };

type Chunk = readonly [keyGroup: number, offset: number, sizeBytes: number, crc: number];

/** Whose state a segment holds. */
export interface SegmentOwner extends GroupRange {
  readonly step: string;
}

interface SegmentDescription extends SegmentOwner {
  /** For any one key group, oldest first. */
  readonly chunks: readonly Chunk[];
}

/** Chunks are gathered into writes of about this size. */
const WRITE_BYTES = 512 * 1024;

export class SegmentWriter {
  private readonly chunks: Chunk[] = [];
  private readonly unwritten = Buffer.allocUnsafeSlow(WRITE_BYTES);
  private unwrittenBytes = header(FORMAT).copy(this.unwritten);
  private sizeBytes = HEADER_BYTES;

  private constructor(
    private readonly file: FileWriter,
    readonly name: string,
    private readonly owner: SegmentOwner,
  ) {}

  static async create(storage: CheckpointStorage, name: string, owner: SegmentOwner): Promise<SegmentWriter> {
    return new SegmentWriter(await storage.create(name), name, owner);
  }

  /** `age` places the runs among those that their key group has so far. They may be reused once this resolves. */
  async add(keyGroup: number, runs: Int32Array, age: 'newest' | 'oldest'): Promise<void> {
    if (runs.length === 0) return;
    const bytes = bytesOf(runs);
    const chunk: Chunk = [keyGroup, this.sizeBytes, bytes.length, crc32(bytes)];
    if (age === 'newest') this.chunks.push(chunk);
    else this.chunks.unshift(chunk);
    await this.append(bytes);
  }

  async finish(weight: number): Promise<SegmentRef> {
    const { step, from, to } = this.owner;
    await this.append(footer({ step, from, to, chunks: this.chunks } satisfies SegmentDescription));
    await this.flush();
    await this.file.finish();
    return { file: this.name, from, to, sizeBytes: this.sizeBytes, weight };
  }

  discard(): Promise<void> {
    return this.file.discard();
  }

  private async append(bytes: Buffer): Promise<void> {
    this.sizeBytes += bytes.length;
    if (this.unwrittenBytes + bytes.length > WRITE_BYTES) await this.flush();
    if (bytes.length > WRITE_BYTES) await this.file.append(bytes);
    else this.unwrittenBytes += bytes.copy(this.unwritten, this.unwrittenBytes);
  }

  private async flush(): Promise<void> {
    await this.file.append(this.unwritten.subarray(0, this.unwrittenBytes));
    this.unwrittenBytes = 0;
  }
}

interface OpenSegment {
  readonly name: string;
  readonly file: FileReader;
}

interface OpenChunk {
  readonly segment: OpenSegment;
  readonly chunk: Chunk;
}

/** A part ends with the chunk that takes it past this size. */
const PART_BYTES = 2 * 1024 * 1024;

/** Reads a list of segments one key group at a time. */
export class SegmentReader {
  private readonly segments: OpenSegment[] = [];
  /** By key group, oldest first. */
  private readonly chunks = new Map<number, OpenChunk[]>();

  private constructor(private readonly storage: CheckpointStorage) {}

  static async open(storage: CheckpointStorage, refs: readonly SegmentRef[]): Promise<SegmentReader> {
    const reader = new SegmentReader(storage);
    try {
      for (const { file: name, from, to } of refs) {
        const { chunks } = (await readDescription(storage, name, FORMAT)) as SegmentDescription;
        const segment = { name, file: await storage.open(name) };
        reader.segments.push(segment);
        for (const chunk of chunks) {
          const [group] = chunk;
          if (group < from || group >= to) continue;
          if (!reader.chunks.has(group)) reader.chunks.set(group, []);
          reader.chunks.get(group)!.push({ segment, chunk });
        }
      }
    } catch (error) {
      await reader.close();
      throw error;
    }
    return reader;
  }

  /** The runs of one key group, in parts, newest first. */
  async *read(keyGroup: number): AsyncGenerator<Part, undefined> {
    const chunks = this.chunks.get(keyGroup) ?? [];
    for (let end = chunks.length, first = end; end > 0; end = first) {
      for (let sizeBytes = 0; first > 0 && sizeBytes < PART_BYTES; ) sizeBytes += chunks[--first]!.chunk[2];
      yield { words: await this.readChunks(chunks.slice(first, end)), isOldest: first === 0 };
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.segments.splice(0).map(({ file }) => file.close()));
  }

  private async readChunks(chunks: readonly OpenChunk[]): Promise<Int32Array> {
    let totalBytes = 0;
    const parts = chunks.map(({ segment, chunk }) => {
      totalBytes += chunk[2];
      return { segment, chunk, at: totalBytes - chunk[2] };
    });
    const words = new Int32Array(totalBytes / 4);
    const reads = parts.map(async ({ segment: { name, file }, chunk: [, offset, sizeBytes, crc], at }) => {
      if (offset + sizeBytes > file.sizeBytes) throw damaged(this.storage, name, 'it is cut short');
      const target = new Uint8Array(words.buffer, at, sizeBytes);
      await file.read(target, offset);
      if (crc32(target) !== crc) throw damaged(this.storage, name, `the checksum at byte ${offset} is wrong`);
    });
    await Promise.all(reads);
    return words;
  }
}
