import { ADD_RETURN } from '../base/callback.js';
import type { Completed } from '../checkpoint/protocol/coordinator.js';
import type { Manifest } from '../checkpoint/stored/manifest.js';
import { snapshotOf } from '../checkpoint/stored/snapshot.js';
import type { HeldWriter } from '../contracts/internal/host.js';
import type { SinkStep } from '../plan/logical.js';
import type { Actor, ActorContext } from './actor.js';
import type { Inbox } from './input/inbox.js';
import type { Wait } from './meter/stopwatch.js';

/** Feeds one worker's sink writer. It takes no input while a call is pending, which applies backpressure. */
export class SinkActor implements Actor {
  private writer: HeldWriter<unknown, unknown> | undefined = undefined;
  private pending: Promise<unknown> | undefined = undefined;
  private isHeld = false;
  private barrier = 0;
  private lastPrepared = 0;
  /** Whether anything was written since the last barrier. If not, a checkpoint would not empty a full writer. */
  private hasWritten = false;
  private hasAskedForBarrier = false;
  /** What the writer has prepared since the last commit, oldest first. */
  private prepared: readonly unknown[] = [];
  private committedAt: number;
  /** True until the first records have come, if they are the results of synchronous callbacks. */
  private awaitsResults: boolean;

  constructor(
    private readonly plan: SinkStep,
    private readonly inbox: Inbox,
    private readonly context: ActorContext,
    /** Returns extra fields for the context of the sink's `commitAll`. */
    private readonly commitTerms?: (steps: Completed['steps']) => object,
  ) {
    this.committedAt = context.clock.now();
    this.awaitsResults = plan.inputs.every(({ from, through }) => through.length > 0 || from.kind === 'keyed');
  }

  /**
   * Runs on one worker, before any writer opens. Finishes the restored checkpoint's commit, and discards later output,
   * including that of a checkpoint history that this one has replaced.
   */
  async recover({ steps, formerRun }: Manifest): Promise<void> {
    const { connector } = this.context;
    this.prepared = snapshotOf(steps, 'sink', this.plan.id)?.prepared ?? [];
    await this.commit();
    await this.commitAll({ steps, isForced: true, isLast: false });
    if (formerRun !== undefined) await this.plan.sink.abandon?.({ ...connector, run: formerRun });
    await this.plan.sink.abandon?.(connector);
  }

  async open(): Promise<void> {
    this.writer = await this.plan.sink.open(this.context.connector);
  }

  step(): boolean {
    const { writer, inbox } = this;
    const progress = inbox.isHurried && inbox.readAhead();
    if (this.pending !== undefined || writer === undefined) return progress;
    if (inbox.isHurried) this.barrier = inbox.overtake();
    if (this.barrier !== 0) {
      inbox.report();
      this.prepare(writer, this.barrier);
      this.barrier = 0;
      return true;
    }
    const batch = this.isHeld || this.awaitsBarrier(writer) ? undefined : inbox.take();
    if (batch === undefined) return progress;
    const { records, count } = batch;
    this.barrier = inbox.finish();
    if (count === 0) return true;
    records.length = count;
    if (this.awaitsResults) this.checkResults(records);
    this.context.meter.emitted.addAll(records, count);
    this.hasWritten = true;
    const written = writer.write(records);
    if (typeof written?.then === 'function') this.waitFor(written, () => {});
    return true;
  }

  get wait(): Wait {
    return this.pending !== undefined || this.isHeld || this.hasAskedForBarrier ? 'outside' : undefined;
  }

  measure(): void {
    this.inbox.measure();
  }

  flush(): void {}

  async commit(): Promise<void> {
    const { prepared } = this;
    this.prepared = [];
    const { sink } = this.plan;
    if (prepared.length > 0 && sink.commitAll === undefined) await sink.commit?.(prepared, this.context.connector);
  }

  /** Output that is not due yet stays with this actor, and so is in the next checkpoint too. */
  async commitAll({ steps, isForced, isLast }: Completed): Promise<void> {
    const { sink, id } = this.plan;
    const { clock, connector } = this.context;
    const prepared = snapshotOf(steps, 'sink', id)?.prepared ?? [];
    if (sink.commitAll === undefined || (prepared.length === 0 && !isLast)) return;
    if (!isForced && clock.now() < this.committedAt + (sink.commitEveryMs ?? -Infinity)) {
      this.prepared = prepared;
      return;
    }
    this.committedAt = clock.now();
    const context = { ...connector, isLast, ...this.commitTerms?.(steps) };
    await sink.commitAll(prepared, context);
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.pending]);
    await this.writer?.close?.();
  }

  /** `undefined` is a record like any other, but a sink that begins with nothing else most likely lacks a `return`. */
  private checkResults(records: readonly unknown[]): void {
    this.awaitsResults = false;
    if (records.some((record) => record !== undefined)) return;
    const message = `Its first records are undefined. Does a callback before it return nothing? ${ADD_RETURN}`;
    this.context.notify({ kind: 'warning', step: this.plan.id, message });
  }

  /** Once a barrier is on its way, even a full writer has to take the records before it. */
  private awaitsBarrier(writer: HeldWriter<unknown, unknown>): boolean {
    if (!this.hasWritten || !writer.isFull) return false;
    if (!this.hasAskedForBarrier) this.context.notify({ kind: 'full' });
    this.hasAskedForBarrier = true;
    return (this.context.barrier()?.checkpoint ?? 0) <= this.lastPrepared;
  }

  private prepare(writer: HeldWriter<unknown, unknown>, checkpoint: number): void {
    this.lastPrepared = checkpoint;
    this.hasWritten = false;
    this.hasAskedForBarrier = false;
    this.waitFor(writer.prepare?.(checkpoint), (commit) => {
      if (commit !== undefined) this.prepared = [...this.prepared, commit];
      const { id, sink } = this.plan;
      const timing = sink.commitAll && ({ commitsAll: sink.commitEveryMs ? 'later' : 'now' } as const);
      this.context.report({ kind: 'sink', isInternal: this.plan.isInternal, id, prepared: this.prepared, ...timing });
    });
  }

  private waitFor(result: unknown, next: (value: unknown) => void): void {
    this.pending = Promise.resolve(result);
    this.context.tasks.after(this.pending, (value) => {
      this.pending = undefined;
      next(value);
      const room = this.writer!.room?.();
      if (room === undefined) return;
      this.isHeld = true;
      this.context.tasks.after(room, () => {
        this.isHeld = false;
      });
    });
  }
}
