import { randomUUID } from 'node:crypto';
import type { FileStore } from '../../objects/store.js';
import { takeSharedBuffer } from '../../state/memory/buffers.js';
import { DROP, entryGroup, isDeleted, nextEntry, type Run, RunWriter, runsIn } from '../../state/stored/runs.js';
import type { ChangeLog, SegmentRef, WriteBackStage } from '../../state/stores/partition-store.js';
import { DamagedFile } from '../stored/envelope.js';
import { type SegmentOwner, SegmentReader, type SegmentTarget, SegmentWriter } from '../stored/segment.js';
import { DROPPED_WEIGHT, Merger, weightOf } from './merge.js';
import { type Merge, SegmentList } from './segment-list.js';

/** Changes are sorted into key groups, whose buffers share at most this size. Each becomes a chunk, which is one read. */
const MAX_BUFFER_BYTES = 4 * 1024 * 1024;
const MIN_CHUNK_BYTES = 8 * 1024;
/** A buffer grows by doubling, so it is written out a little before it is full. */
const BUFFER_FILL = 15 / 16;
/** At this many segments, checkpoints wait for compaction. */
const MAX_SEGMENTS = 48;
/** A merge of all the state takes long, so a second compaction keeps the list short meanwhile. */
const MAX_COMPACTIONS = 2;
/** A merge may keep this many times that size of a key group's keys in memory, which is up to 200,000 of them. */
const MERGED_KEY_FACTOR = 3;
/** A restart verifies the segments that it skips: before the job runs up to this size, or else in the background. */
const VERIFY_FIRST_BYTES = 32 * 1024 * 1024;

/** What keeps a log within the job's `memory`. */
export interface LogMemory {
  /** The size that its buffers should keep to. */
  bufferBytes(): number;
  /** Opens a local folder for what a merge has no memory for. */
  scratch(): Promise<FileStore>;
}

/**
 * One partition's part of the checkpoints: a list of segments. Each seal adds one, and compaction in the background
 * replaces some by their merge, so that the list stays within a few times the size of the live state.
 */
export class SegmentLog implements ChangeLog {
  private readonly segments: SegmentList;
  /** Segments that are being written or verified, or are about to join the list. */
  private readonly unlisted = new Set<string>();
  private restoring: AsyncGenerator<Int32Array, undefined> | undefined = undefined;

  /** The buffered changes of each key group that has had any. */
  private readonly buffers: (RunWriter | undefined)[];
  /** The key groups that may hold entries, and so need to record a drop. */
  private readonly usedGroups = new Set<number>();
  private writer: SegmentWriter | undefined = undefined;
  private weight = 0;
  /** By how many the open segment's deletions outnumber its values. */
  private surplusDeletions = 0;
  /** Appends and seals run one after another. Once one has failed, so do all later ones. */
  private queue: Promise<unknown> = Promise.resolve();

  /** The running compactions and their input segments, which a full snapshot may take off the list meanwhile. */
  private readonly compactions = new Map<Promise<void>, readonly SegmentRef[]>();
  private verification: Promise<void> | undefined = undefined;
  /** The failure of the last background task. A failure that found a damaged file is never cleared. */
  private failure: { readonly error: unknown } | undefined = undefined;
  private isClosed = false;

  constructor(
    private readonly target: SegmentTarget,
    private readonly owner: SegmentOwner,
    restored: readonly SegmentRef[],
    private readonly memory?: LogMemory,
  ) {
    this.segments = new SegmentList(restored);
    this.buffers = Array.from({ length: owner.to - owner.from }, () => undefined);
    if (restored.length > 0) for (let group = owner.from; group < owner.to; group++) this.usedGroups.add(group);
  }

  /** The files that must not be removed, whatever the latest manifest says. */
  get files(): string[] {
    const segments = [this.segments.refs, ...this.compactions.values()].flat();
    return [...segments.map((segment) => segment.file), ...this.unlisted];
  }

  async restore(isStoreReused: boolean): Promise<Int32Array | undefined> {
    this.restoring ??= this.entries(isStoreReused);
    return (await this.restoring.next()).value;
  }

  append(runs: Int32Array): Promise<void> {
    return this.enqueue(async () => {
      for (const run of runsIn(runs)) {
        if (run.kind === DROP) await this.bufferDrop(run, runs[run.start]!);
        for (let at = run.start; run.kind !== DROP && at < run.end; ) {
          at = this.bufferEntries(runs, run, at);
          if (at < run.end) await this.flush(entryGroup(runs, at));
        }
      }
    });
  }

  seal(isWhole: boolean): Promise<SegmentRef[]> {
    return this.enqueue(async () => {
      for (const group of this.usedGroups) await this.flush(group);
      const isAtRest = this.writer === undefined;
      if (this.writer !== undefined) {
        const segment = await this.writer.finish(this.weight);
        if (isWhole) this.segments.replaceAll(segment, this.surplusDeletions > 0);
        else this.segments.add(segment);
        this.unlisted.delete(segment.file);
        this.writer = undefined;
        this.weight = this.surplusDeletions = 0;
      }
      const isLong = this.segments.refs.length >= MAX_SEGMENTS;
      if (isLong && this.compactions.size > 0) await Promise.race(this.compactions.keys());
      // A failed compaction is retried until the list grows too long.
      if (this.failure !== undefined && (isLong || this.failure.error instanceof DamagedFile)) throw this.failure.error;
      this.compactIfDue(isAtRest);
      return this.segments.refs;
    });
  }

  noteWriteBack(stage: WriteBackStage): Promise<void> {
    return this.enqueue(async () => this.segments.noteWriteBack(stage));
  }

  /** Every later call fails with `error`. */
  fail(error: Error): void {
    this.enqueue(() => Promise.reject(error)).catch(() => {});
  }

  /** Discards unsealed changes, and abandons any compaction. */
  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.allSettled([
      this.queue,
      ...this.compactions.keys(),
      this.verification,
      this.restoring?.return(undefined),
    ]);
    await this.writer?.discard();
  }

  private enqueue<T>(work: () => Promise<T>): Promise<T> {
    const result = this.queue.then(work);
    this.queue = result;
    return result;
  }

  private async *entries(isStoreReused: boolean): AsyncGenerator<Int32Array, undefined> {
    if (!isStoreReused) this.segments.noteWriteBack('needless');
    const { refs } = this.segments;
    const reader = await SegmentReader.open(
      this.target.files,
      refs.filter((ref) => !ref.isStored),
    );
    const merger = this.newMerger();
    // The worker loads one part while the next is read.
    const lent: Int32Array[] = [new Int32Array(0), new Int32Array(0)];
    try {
      for (let group = this.owner.from; group < this.owner.to; group++) {
        let isUsed = false;
        for await (const { runs } of merger.merge(reader.read(group), !isStoreReused)) {
          if (runs.length === 0) continue;
          isUsed = true;
          lent.reverse();
          if (lent[0]!.length < runs.length) lent[0] = takeSharedBuffer(runs.length);
          const buffer = lent[0]!;
          buffer.set(runs);
          yield buffer.subarray(0, runs.length);
        }
        if (!isUsed && !isStoreReused) this.usedGroups.delete(group);
      }
    } finally {
      await reader.close();
    }
    await this.verify(refs.filter((ref) => ref.isStored));
  }

  private async verify(skipped: readonly SegmentRef[]): Promise<void> {
    const verification = SegmentReader.verify(this.target.files, skipped, () => !this.isClosed);
    if (skipped.reduce((sum, ref) => sum + ref.sizeBytes, 0) <= VERIFY_FIRST_BYTES) return verification;
    for (const { file } of skipped) this.unlisted.add(file);
    this.verification = verification
      .catch((error: unknown) => this.noteFailure({ error }))
      .finally(() => {
        for (const { file } of skipped) this.unlisted.delete(file);
      });
  }

  private noteFailure(failure: typeof this.failure): void {
    if (!(this.failure?.error instanceof DamagedFile)) this.failure = failure;
  }

  private bufferOf(keyGroup: number): RunWriter {
    const at = keyGroup - this.owner.from;
    if (this.buffers[at] === undefined) {
      this.buffers[at] = new RunWriter();
      this.usedGroups.add(keyGroup);
    }
    return this.buffers[at];
  }

  private get bufferBytes(): number {
    return Math.min(
      Math.max(this.memory?.bufferBytes() ?? Infinity, MIN_CHUNK_BYTES * this.buffers.length),
      MAX_BUFFER_BYTES,
    );
  }

  private get groupBufferBytes(): number {
    return 2 ** Math.floor(Math.log2(this.bufferBytes / this.buffers.length)) * BUFFER_FILL;
  }

  /** Stops at an entry whose group's buffer is full, and returns its offset. */
  private bufferEntries(words: Int32Array, run: Run, from: number): number {
    const limitWords = this.groupBufferBytes >> 2;
    let at = from;
    for (; at < run.end; at = nextEntry(words, at)) {
      const buffer = this.bufferOf(entryGroup(words, at));
      if (buffer.length >= limitWords) break;
      buffer.copyEntry(run, words, at);
      this.weight += weightOf(words, at);
      this.surplusDeletions += isDeleted(words, at) ? 1 : -1;
    }
    return at;
  }

  /** Every key group in use gets the drop, so that each can be read without the others. */
  private async bufferDrop(run: Run, weight: number): Promise<void> {
    for (const group of this.usedGroups) {
      if (this.bufferOf(group).sizeBytes >= this.groupBufferBytes) await this.flush(group);
      this.bufferOf(group).drop(run, Math.ceil(weight / this.usedGroups.size));
    }
    this.weight += weight * DROPPED_WEIGHT;
  }

  private async flush(keyGroup: number): Promise<void> {
    const buffer = this.buffers[keyGroup - this.owner.from];
    if (buffer === undefined || buffer.length === 0) return;
    this.writer ??= await this.createSegment();
    await this.writer.add(keyGroup, buffer.borrow(), 'newest');
  }

  private createSegment(): Promise<SegmentWriter> {
    const name = `${randomUUID()}.segment`;
    this.unlisted.add(name);
    return SegmentWriter.create(this.target, name, this.owner);
  }

  private newMerger(): Merger {
    const { memory } = this;
    return new Merger(memory && { scratch: memory.scratch, keyBytes: this.bufferBytes * MERGED_KEY_FACTOR });
  }

  private compactIfDue(isAtRest: boolean): void {
    const merge =
      this.compactions.size < MAX_COMPACTIONS && !this.isClosed ? this.segments.beginMerge(isAtRest) : undefined;
    if (merge === undefined) return;
    const compaction = this.compact(merge)
      .then(
        () => this.noteFailure(undefined),
        (error: unknown) => {
          merge.end(undefined);
          this.noteFailure({ error });
        },
      )
      .finally(() => this.compactions.delete(compaction));
    this.compactions.set(compaction, merge.segments);
  }

  private async compact({ segments, isWhole, end }: Merge): Promise<void> {
    const writer = await this.createSegment();
    const merger = this.newMerger();
    let reader: SegmentReader | undefined;
    try {
      reader = await SegmentReader.open(this.target.files, segments);
      let weight = 0;
      for (let group = this.owner.from; group < this.owner.to; group++) {
        for await (const merged of merger.merge(reader.read(group), isWhole)) {
          if (this.isClosed) return await writer.discard();
          await writer.add(group, merged.runs, 'oldest');
          weight += merged.weight;
        }
      }
      end(await writer.finish(weight));
    } catch (error) {
      await writer.discard();
      throw error;
    } finally {
      this.unlisted.delete(writer.name);
      await reader?.close();
    }
  }
}
