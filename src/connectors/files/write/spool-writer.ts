import type { ConnectorContext, SinkWriter } from '../../../contracts/connector.js';
import { ByteBuffer } from '../../../formats/write/byte-buffer.js';
import { frameHeadOf, type PreparedSpool, type Recipe, SPOOL_VERSION } from '../stored/spool.js';
import { type ChunkBuilder, chunkBytesFor } from './encoding.js';
import { HiddenFile } from './hidden-file.js';

/** No checkpoint begins during a commit, so this is how far a writer can get ahead of a slow one. */
const FULL_SPOOL_BYTES = 256 * 2 ** 20;
/** About what a partition's gathering takes before it has a record. */
const GATHERING_BYTES = 1024;
const WRITE_BYTES = 256 * 1024;

export interface SpoolWriterParts {
  readonly dir: string;
  readonly recipe: Recipe;
  gather(): ChunkBuilder;
  partitionOf(record: unknown): string;
  takeNeedsMark(): boolean;
}

interface Partition {
  readonly gathering: ChunkBuilder;
  weightBytes: number;
}

/** Has one file open and holds at most `bufferBytes`, however many partitions there are. */
export class SpoolWriter implements SinkWriter<unknown, PreparedSpool> {
  private readonly file: HiddenFile;
  private readonly chunkBytes: number;
  private readonly partitions = new Map<string, Partition>();
  private weightBytes = 0;
  /** Small frames gather here, to be written together. */
  private readonly unwritten = new ByteBuffer();
  private spoolBytes = 0;
  private needsMark = false;

  constructor(
    private readonly parts: SpoolWriterParts,
    private readonly context: ConnectorContext,
  ) {
    this.file = new HiddenFile(parts.dir, context);
    this.chunkBytes = chunkBytesFor(parts.recipe.layout, parts.recipe.fileBytes);
  }

  get isFull(): boolean {
    return this.spoolBytes >= FULL_SPOOL_BYTES;
  }

  write(records: readonly unknown[]): void {
    const { parts, partitions } = this;
    let lastPath: string | undefined;
    let partition: Partition | undefined;
    for (const record of records) {
      const path = parts.partitionOf(record);
      if (path !== lastPath) partition = partitions.get(path);
      lastPath = path;
      if (partition === undefined) {
        partition = { gathering: parts.gather(), weightBytes: 0 };
        partitions.set(path, partition);
        this.weightBytes += GATHERING_BYTES + partition.gathering.emptyBytes;
      }
      const weightBytes = partition.gathering.add(record);
      partition.weightBytes += weightBytes;
      this.weightBytes += weightBytes;
      if (partition.weightBytes >= this.chunkBytes) this.spool(path);
      else if (this.weightBytes >= this.context.bufferBytes) this.spoolAll();
      else continue;
      partition = undefined;
    }
    if (parts.takeNeedsMark()) this.needsMark = true;
  }

  async prepare(checkpoint: number): Promise<PreparedSpool | undefined> {
    this.spoolAll();
    const sealed = await this.file.seal();
    const content = { sizeBytes: this.spoolBytes, ...(this.needsMark && { needsMark: true }) };
    this.spoolBytes = 0;
    this.needsMark = false;
    return sealed && { version: SPOOL_VERSION, dir: this.parts.dir, hidden: sealed.hidden, checkpoint, ...content };
  }

  close(): void {
    this.file.discard();
  }

  private spoolAll(): void {
    for (const path of this.partitions.keys()) this.spool(path);
    this.writeFrames();
  }

  private spool(path: string): void {
    const { gathering, weightBytes } = this.partitions.get(path)!;
    this.partitions.delete(path);
    this.weightBytes -= weightBytes + GATHERING_BYTES + gathering.emptyBytes;
    if (this.spoolBytes === 0) this.addFrame('', Buffer.from(JSON.stringify(this.parts.recipe)));
    this.addFrame(path, gathering.chunk(weightBytes >= this.chunkBytes));
  }

  private addFrame(label: string, body: Uint8Array): void {
    const head = frameHeadOf(label, body);
    const isLarge = body.length >= WRITE_BYTES;
    this.unwritten.addBytes(head);
    if (!isLarge) this.unwritten.addBytes(body);
    if (isLarge || this.unwritten.length >= WRITE_BYTES) this.writeFrames();
    if (isLarge) this.file.append(body);
    this.spoolBytes += head.length + body.length;
  }

  private writeFrames(): void {
    if (this.unwritten.length > 0) this.file.append(this.unwritten.written);
    this.unwritten.length = 0;
  }
}
