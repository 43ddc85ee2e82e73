import { randomUUID } from 'node:crypto';
import type { ChangeLog, CheckpointStorage, SegmentRef } from '../core/storage.js';
import { DROP, entryGroup, nextEntry, type Run, RunWriter, runsIn } from '../state/runs.js';
import { DROPPED_WEIGHT, Merger, weightOf } from './merge.js';
import { type SegmentOwner, SegmentReader, SegmentWriter } from './segment.js';

/** Changes are sorted into key groups this many bytes at a time. */
const BUFFER_BYTES = 4 * 1024 * 1024;
/** Up to this many segments, small ones are not worth merging. */
const FEW_SEGMENTS = 16;
const SMALL_BYTES = 1024 * 1024;
/** At this many, checkpoints wait for compaction. */
const MAX_SEGMENTS = 48;

/**
 * One partition's part of the checkpoints: a list of segments. Each seal adds one, and compaction in the background
 * replaces some by their merge, so that the list stays within a few times the size of the live state.
 */
export class SegmentLog implements ChangeLog {
  private segments: SegmentRef[];
  /** Segments that are being written, or are about to join the list. */
  private readonly unlisted = new Set<string>();
  private restoring: AsyncGenerator<Int32Array, undefined> | undefined;

  private readonly merger = new Merger();

  /** By key group, for those that have had changes. */
  private readonly buffers: (RunWriter | undefined)[];
  /** The key groups in which a drop might have something to hide. */
  private readonly usedGroups = new Set<number>();
  private bufferedBytes = 0;
  private writer: SegmentWriter | undefined;
  private weight = 0;
  /** Appends and seals run one after another. Once one has failed, so do all later ones. */
  private queue: Promise<unknown> = Promise.resolve();

  private compaction: Promise<void> | undefined;
  private compactionFailure: { readonly error: unknown } | undefined;
  private isClosed = false;

  constructor(
    private readonly storage: CheckpointStorage,
    private readonly owner: SegmentOwner,
    restored: readonly SegmentRef[],
  ) {
    this.segments = [...restored];
    this.buffers = Array.from({ length: owner.to - owner.from }, () => undefined);
    if (restored.length > 0) for (let group = owner.from; group < owner.to; group++) this.usedGroups.add(group);
  }

  /** The files that must not be removed, whatever the latest manifest says. */
  get files(): string[] {
    return [...this.segments.map((segment) => segment.file), ...this.unlisted];
  }

  async restore(): Promise<Int32Array | undefined> {
    this.restoring ??= this.liveEntries();
    return (await this.restoring.next()).value;
  }

  append(runs: Int32Array): Promise<void> {
    return this.enqueue(async () => {
      for (const run of runsIn(runs)) {
        if (run.kind === DROP) this.bufferDrop(run, runs[run.start]!);
        else this.bufferEntries(runs, run);
      }
      if (this.bufferedBytes >= BUFFER_BYTES) await this.flush();
    });
  }

  seal(): Promise<SegmentRef[]> {
    return this.enqueue(async () => {
      await this.flush();
      if (this.writer !== undefined) {
        const segment = await this.writer.finish(this.weight);
        this.segments.push(segment);
        this.unlisted.delete(segment.file);
        this.writer = undefined;
        this.weight = 0;
      }
      if (this.segments.length >= MAX_SEGMENTS) await this.compaction;
      if (this.compactionFailure !== undefined) throw this.compactionFailure.error;
      this.compactIfDue();
      return [...this.segments];
    });
  }

  /** Gives up whatever is unsealed, and any compaction. */
  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.allSettled([this.queue, this.compaction, this.restoring?.return(undefined)]);
    await this.writer?.discard();
  }

  private enqueue<T>(work: () => Promise<T>): Promise<T> {
    const result = this.queue.then(work);
    this.queue = result;
    return result;
  }

  private async *liveEntries(): AsyncGenerator<Int32Array, undefined> {
    const reader = await SegmentReader.open(this.storage, this.segments);
    try {
      for (let group = this.owner.from; group < this.owner.to; group++) {
        let isUsed = false;
        for await (const { runs } of this.merger.merge(reader.read(group), true)) {
          if (runs.length === 0) continue;
          isUsed = true;
          yield runs.slice();
        }
        if (!isUsed) this.usedGroups.delete(group);
      }
    } finally {
      await reader.close();
    }
  }

  private bufferOf(keyGroup: number): RunWriter {
    const at = keyGroup - this.owner.from;
    if (this.buffers[at] === undefined) {
      this.buffers[at] = new RunWriter();
      this.usedGroups.add(keyGroup);
    }
    return this.buffers[at];
  }

  private bufferEntries(words: Int32Array, run: Run): void {
    for (let at = run.start; at < run.end; at = nextEntry(words, at)) {
      this.bufferOf(entryGroup(words, at)).copyEntry(run, words, at);
      this.weight += weightOf(words, at);
    }
    this.bufferedBytes += (run.end - run.start) * 4;
  }

  /** Every key group in use gets the drop, so that each can be read without the others. */
  private bufferDrop(run: Run, weight: number): void {
    for (const group of this.usedGroups) {
      const buffer = this.bufferOf(group);
      const before = buffer.sizeBytes;
      buffer.drop(run, Math.ceil(weight / this.usedGroups.size));
      this.bufferedBytes += buffer.sizeBytes - before;
    }
    this.weight += weight * DROPPED_WEIGHT;
  }

  private async flush(): Promise<void> {
    if (this.bufferedBytes === 0) return;
    this.writer ??= await this.createSegment();
    for (const [i, buffer] of this.buffers.entries()) {
      if (buffer !== undefined && buffer.length > 0)
        await this.writer.add(this.owner.from + i, buffer.borrow(), 'newest');
    }
    this.bufferedBytes = 0;
  }

  private createSegment(): Promise<SegmentWriter> {
    const name = `${randomUUID()}.segment`;
    this.unlisted.add(name);
    return SegmentWriter.create(this.storage, name, this.owner);
  }

  private compactIfDue(): void {
    const first = firstToMerge(this.segments);
    if (this.compaction !== undefined || this.isClosed || first === undefined) return;
    this.compaction = this.compact(first, this.segments.length)
      .catch((error: unknown) => {
        this.compactionFailure = { error };
      })
      .finally(() => {
        this.compaction = undefined;
      });
  }

  /** Replaces the segments from `first` up to `end`. Seals only add to the list meanwhile, so the places hold. */
  private async compact(first: number, end: number): Promise<void> {
    const writer = await this.createSegment();
    let reader: SegmentReader | undefined;
    try {
      reader = await SegmentReader.open(this.storage, this.segments.slice(first, end));
      let weight = 0;
      for (let group = this.owner.from; group < this.owner.to; group++) {
        for await (const merged of this.merger.merge(reader.read(group), first === 0)) {
          if (this.isClosed) return await writer.discard();
          await writer.add(group, merged.runs, 'oldest');
          weight += merged.weight;
        }
      }
      this.segments.splice(first, end - first, await writer.finish(weight));
    } catch (error) {
      await writer.discard();
      throw error;
    } finally {
      this.unlisted.delete(writer.name);
      await reader?.close();
    }
  }
}

/**
 * Where a merge of the newest segments should start, if one is due. All are merged once the later ones weigh twice the
 * first, in bytes or in entries, which keeps the work done in proportion to the changes. A long list of light
 * segments is merged from the first that is outweighed by those after it.
 */
function firstToMerge(segments: readonly SegmentRef[]): number | undefined {
  const isOutweighed = (segment: SegmentRef, i: number): boolean => {
    const later = segments.slice(i + 1);
    const total = (measure: 'weight' | 'sizeBytes'): number => later.reduce((sum, each) => sum + each[measure], 0);
    return later.length > 0 && (total('weight') >= segment.weight * 2 || total('sizeBytes') >= segment.sizeBytes * 2);
  };
  const first = segments.findIndex(isOutweighed);
  if (segments.length > FEW_SEGMENTS) return first >= 0 ? first : segments.length - 2;
  return first === 0 && segments.some((segment) => segment.sizeBytes > SMALL_BYTES) ? 0 : undefined;
}
