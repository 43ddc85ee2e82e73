/** A segment is an immutable file of chunks, each holding runs of one key group, and an index of them in its footer. */
import { crc32 } from 'node:zlib';
import type { GroupRange } from '../../data/stored/key.js';
import type { FileReader, FileStore, FileWriter } from '../../objects/store.js';
import { Scratch } from '../../state/memory/buffers.js';
import { bytesOf } from '../../state/stored/runs.js';
import type { SegmentRef } from '../../state/stores/partition-store.js';
import type { Part } from '../store/merge.js';
import {
  compress,
  DamagedFile,
  decompress,
  type Format,
  footer,
  HEADER_BYTES,
  header,
  openFile,
  readDescription,
} from './envelope.js';

const FORMAT: Format = { magic: 'MRSG', version: 3, oldest: 2 };

/** A chunk may be deflated. It then has `runBytes`, and its checksum is of the deflated bytes. */
type Chunk = readonly [keyGroup: number, offset: number, sizeBytes: number, crc: number, runBytes?: number];

const runBytesOf = (chunk: Chunk): number => chunk[4] ?? chunk[2];

/** Where a job's segments go, and how. */
export interface SegmentTarget {
  readonly files: FileStore;
  readonly compresses: boolean;
}

/** Whose state a segment holds. */
export interface SegmentOwner extends GroupRange {
  readonly step: string;
}

interface SegmentDescription extends SegmentOwner {
  /** The chunks of each key group are in order, oldest first. */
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
    private readonly compresses: boolean,
  ) {}

  static async create({ files, compresses }: SegmentTarget, name: string, owner: SegmentOwner): Promise<SegmentWriter> {
    return new SegmentWriter(await files.create(name), name, owner, compresses);
  }

  /** `age` says where the runs go among their key group's others. The array may be reused once this resolves. */
  async add(keyGroup: number, runs: Int32Array, age: 'newest' | 'oldest'): Promise<void> {
    if (runs.length === 0) return;
    const bytes = this.compresses ? await compress(bytesOf(runs)) : bytesOf(runs);
    const place = [keyGroup, this.sizeBytes, bytes.length, crc32(bytes)] as const;
    const chunk: Chunk = this.compresses ? [...place, runs.byteLength] : place;
    if (age === 'newest') this.chunks.push(chunk);
    else this.chunks.unshift(chunk);
    await this.append(bytes);
  }

  async finish(weight: number): Promise<SegmentRef> {
    const { step, from, to } = this.owner;
    await this.append(footer(FORMAT, { step, from, to, chunks: this.chunks } satisfies SegmentDescription));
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
  /** The chunks of each key group, oldest first. */
  private readonly chunks = new Map<number, OpenChunk[]>();
  private readonly part = new Scratch();

  private constructor(private readonly files: FileStore) {}

  static async open(files: FileStore, refs: readonly SegmentRef[]): Promise<SegmentReader> {
    const reader = new SegmentReader(files);
    try {
      for (const { file: name, from, to } of refs) {
        const { chunks } = (await readDescription(files, name, FORMAT)) as SegmentDescription;
        const segment = { name, file: await openFile(files, name) };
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

  /** The runs of one key group, in parts, newest first. Each is valid until the next. */
  async *read(keyGroup: number): AsyncGenerator<Part, undefined> {
    const chunks = this.chunks.get(keyGroup) ?? [];
    for (let end = chunks.length, first = end; end > 0; end = first) {
      for (let sizeBytes = 0; first > 0 && sizeBytes < PART_BYTES; ) sizeBytes += runBytesOf(chunks[--first]!.chunk);
      yield { words: await this.readChunks(chunks.slice(first, end)), isOldest: first === 0 };
    }
  }

  /** Reads all of the segments, for as long as `isWanted`, and throws if one is damaged. */
  static async verify(files: FileStore, refs: readonly SegmentRef[], isWanted: () => boolean): Promise<void> {
    const reader = await SegmentReader.open(files, refs);
    try {
      for (const group of reader.chunks.keys()) for await (const _ of reader.read(group)) if (!isWanted()) return;
    } finally {
      await reader.close();
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.segments.splice(0).map(({ file }) => file.close()));
  }

  private async readChunks(chunks: readonly OpenChunk[]): Promise<Int32Array> {
    let totalBytes = 0;
    const parts = chunks.map(({ segment, chunk }) => {
      totalBytes += runBytesOf(chunk);
      return { segment, chunk, at: totalBytes - runBytesOf(chunk) };
    });
    const words = this.part.hold(totalBytes / 4);
    const reads = parts.map(async ({ segment: { name, file }, chunk: [, offset, sizeBytes, crc, runBytes], at }) => {
      if (offset + sizeBytes > file.sizeBytes) throw new DamagedFile(this.files, name, 'it is cut short');
      const target = runBytes === undefined ? new Uint8Array(words.buffer, at, sizeBytes) : new Uint8Array(sizeBytes);
      await file.read(target, offset);
      if (crc32(target) !== crc) throw new DamagedFile(this.files, name, `the checksum at byte ${offset} is wrong`);
      if (runBytes !== undefined) bytesOf(words).set(await decompress(target), at);
    });
    await Promise.all(reads);
    return words;
  }
}
