/** A segment is an immutable file of chunks, each holding runs of one key group, and an index of them in its footer. */
import { crc32 } from 'node:zlib';
import type { GroupRange } from '../core/key.js';
import type { CheckpointStorage, FileWriter, SegmentRef } from '../core/storage.js';
import { bytesOf } from '../state/runs.js';
import { damaged, type Format, footer, HEADER_BYTES, header, readDescription } from './envelope.js';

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

  /** `runs` may be reused once this resolves. */
  async add(keyGroup: number, runs: Int32Array): Promise<void> {
    if (runs.length === 0) return;
    const bytes = bytesOf(runs);
    this.chunks.push([keyGroup, this.sizeBytes, bytes.length, crc32(bytes)]);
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

/** Reads a list of segments one key group at a time. It holds no file open between reads. */
export class SegmentReader {
  private constructor(
    private readonly storage: CheckpointStorage,
    private readonly indexes: readonly { readonly ref: SegmentRef; readonly chunks: readonly Chunk[] }[],
  ) {}

  static async open(storage: CheckpointStorage, segments: readonly SegmentRef[]): Promise<SegmentReader> {
    const indexes = [];
    for (const ref of segments) {
      const { chunks } = (await readDescription(storage, ref.file, FORMAT)) as SegmentDescription;
      indexes.push({ ref, chunks });
    }
    return new SegmentReader(storage, indexes);
  }

  /** All the runs of one key group, oldest first. */
  async read(keyGroup: number): Promise<Int32Array> {
    const wanted = this.indexes
      .filter(({ ref }) => ref.from <= keyGroup && keyGroup < ref.to)
      .map(({ ref, chunks }) => ({ name: ref.file, chunks: chunks.filter(([group]) => group === keyGroup) }))
      .filter(({ chunks }) => chunks.length > 0);
    const totalBytes = wanted.flatMap(({ chunks }) => chunks).reduce((sum, chunk) => sum + chunk[2], 0);
    const words = new Int32Array(totalBytes / 4);
    let at = 0;
    for (const { name, chunks } of wanted) {
      const file = await this.storage.open(name);
      try {
        for (const [, offset, sizeBytes, crc] of chunks) {
          if (offset + sizeBytes > file.sizeBytes) throw damaged(this.storage, name, 'it is cut short');
          const target = new Uint8Array(words.buffer, at, sizeBytes);
          await file.read(target, offset);
          if (crc32(target) !== crc) throw damaged(this.storage, name, `the checksum at byte ${offset} is wrong`);
          at += sizeBytes;
        }
      } finally {
        await file.close();
      }
    }
    return words;
  }
}
