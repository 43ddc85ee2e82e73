import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { Condition, Turns } from '../base/async/waiting.js';
import { MillraceError } from '../base/errors.js';
import { type PreparedFile, recordsIn } from '../contracts/internal/host.js';
import { FolderStore } from '../objects/folder.js';
import type { FileWriter } from '../objects/store.js';
import { encodeFrame, FILE_HEADER, FULL_FILE_BYTES } from './stored/frames.js';
import type { HostLog } from './stored/host-log.js';
import { namesIn } from './stored/log-folders.js';
import type { OutputBatch } from './types.js';

/** With this much committed and not acknowledged, the job is held back. */
const MAX_UNACKNOWLEDGED_BYTES = 64 * 1024 * 1024;

interface OpenFile extends PreparedFile {
  readonly writer: FileWriter;
  batches: number;
  sizeBytes: number;
}

/** What an output can still do once its job has ended. */
export interface Aftermath {
  /** Runs `work` with the job's folder to itself, or gives undefined if that is no longer to be had. */
  revisit<T>(work: () => Promise<T>): Promise<T | undefined>;
  readerLeft(): Promise<void>;
  readonly failure: unknown;
}

/** An output's log. Workers' batches go to files beside it, which a commit renames into it, giving them their ids. */
export class HostOutput {
  readonly port: AsyncIterable<OutputBatch<unknown>> = { [Symbol.asyncIterator]: () => this.reader() };
  readonly turns = new Turns();
  isBeingRead = false;
  private readonly changed = new Condition();
  /** The file that each worker is writing. */
  private readonly open = new Map<number, OpenFile>();
  private readonly finished = new Map<number, PreparedFile[]>();
  private isLimited = true;
  private aftermath: Aftermath | undefined;

  constructor(
    private readonly id: string,
    readonly log: HostLog,
  ) {}

  get isDrained(): boolean {
    return this.log.start === this.log.end;
  }

  get isFull(): boolean {
    return this.isLimited && this.log.sizeBytes >= MAX_UNACKNOWLEDGED_BYTES;
  }

  /** A barrier that must overtake nothing can only pass if the output takes all that is ahead of it. */
  limit(isLimited: boolean): void {
    this.isLimited = isLimited;
    this.changed.notify();
  }

  write(worker: number, batch: Uint8Array): Promise<boolean> {
    return this.turns.take(async () => {
      const file = this.open.get(worker) ?? (await this.begin(worker));
      const { bytes } = encodeFrame(1, [batch]);
      await file.writer.append(bytes);
      file.batches++;
      file.sizeBytes += bytes.length;
      if (file.sizeBytes >= FULL_FILE_BYTES) await this.finish(worker);
      return this.isFull;
    });
  }

  room(): Promise<void> {
    return this.changed.until(() => !this.isFull);
  }

  prepare(worker: number): Promise<PreparedFile[]> {
    return this.turns.take(async () => {
      await this.finish(worker);
      return this.finished.get(worker)?.splice(0) ?? [];
    });
  }

  commit(files: readonly PreparedFile[]): Promise<void> {
    return this.turns.take(async () => {
      for (const file of files) await this.log.adopt(file);
      this.changed.notify();
    });
  }

  abandon(): Promise<void> {
    return this.turns.take(async () => {
      await this.discardOpen();
      this.finished.clear();
      this.log.forgetExpected();
      for (const name of await namesIn(this.log.path, /\.prepared$/)) await rm(join(this.log.path, name));
    });
  }

  close(aftermath: Aftermath): Promise<void> {
    this.aftermath = aftermath;
    this.limit(false);
    return this.turns.take(() => this.discardOpen());
  }

  private async begin(worker: number): Promise<OpenFile> {
    const name = `${randomUUID()}.prepared`;
    const writer = await new FolderStore(this.log.path).create(name);
    const file = { name, writer, batches: 0, sizeBytes: FILE_HEADER.length };
    this.open.set(worker, file);
    await writer.append(FILE_HEADER);
    return file;
  }

  private async finish(worker: number): Promise<void> {
    const open = this.open.get(worker);
    if (open === undefined) return;
    const { writer, ...file } = open;
    await writer.finish();
    this.open.delete(worker);
    this.log.expect(file);
    this.finished.set(worker, [...(this.finished.get(worker) ?? []), file]);
  }

  private async discardOpen(): Promise<void> {
    await Promise.allSettled([...this.open.values()].map(({ writer }) => writer.discard()));
    this.open.clear();
  }

  /** A generator by itself would not hear of `return` while it waits for a batch. */
  private reader(): AsyncIterableIterator<OutputBatch<unknown>> {
    const leaving = new AbortController();
    const batches = this.batches(leaving.signal);
    const reader: AsyncIterableIterator<OutputBatch<unknown>> = {
      [Symbol.asyncIterator]: () => reader,
      next: () => batches.next(),
      return: () => {
        leaving.abort();
        this.changed.notify();
        return batches.return(undefined);
      },
    };
    return reader;
  }

  private async *batches(leaving: AbortSignal): AsyncGenerator<OutputBatch<unknown>> {
    const { log } = this;
    if (this.isBeingRead) {
      throw new MillraceError(
        'The output already has a reader, and a second would acknowledge its batches. End that loop first.',
        { step: this.id },
      );
    }
    this.isBeingRead = true;
    try {
      for (;;) {
        await this.changed.until(() => !this.isDrained || this.aftermath !== undefined || leaving.aborted);
        if (leaving.aborted) return;
        const id = log.start;
        const frame = this.isDrained ? undefined : await this.onDisk(() => log.frameAt(id));
        if (frame === undefined) break;
        yield { id, records: recordsIn(frame.parts) };
        await this.onDisk(() => log.trim(log.pastGaps(id + 1)));
        if (log.start === id) break;
        this.changed.notify();
      }
      if (this.aftermath!.failure !== undefined) throw this.aftermath!.failure;
    } finally {
      this.isBeingRead = false;
      await this.aftermath?.readerLeft();
    }
  }

  /** What the job has committed can be read after its end, until another run takes its folder. */
  private onDisk<T>(work: () => Promise<T>): Promise<T | undefined> {
    const { aftermath, log } = this;
    const whileCurrent = async (): Promise<T | undefined> => ((await log.isCurrent()) ? work() : undefined);
    return aftermath === undefined ? this.turns.take(work) : aftermath.revisit(whileCurrent);
  }
}
