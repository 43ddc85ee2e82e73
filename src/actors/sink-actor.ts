import { RECORDS } from '../core/counters.js';
import type { HeldWriter } from '../core/host.js';
import type { SinkStep } from '../core/plan.js';
import type { Actor, ActorContext } from './actor.js';
import type { Inbox } from './inbox.js';

/** Feeds one worker's writer. While a call is pending it takes nothing, so its mailbox fills and holds the job back. */
export class SinkActor implements Actor {
  private writer: HeldWriter<unknown, unknown> | undefined;
  private pending: Promise<unknown> | undefined;
  private isHeld = false;
  private barrier = 0;
  /** Since the last commit, oldest first. */
  private prepared: unknown[] = [];

  constructor(
    private readonly plan: SinkStep,
    private readonly inbox: Inbox,
    private readonly context: ActorContext,
  ) {}

  /**
   * On one worker, before any opens: finishes the restored checkpoint's commit, and discards what came after it, also
   * in the history of checkpoints that this one has replaced.
   */
  async recover(prepared: readonly unknown[], formerRun: string | undefined): Promise<void> {
    const { connector } = this.context;
    this.prepared = [...prepared];
    await this.commit();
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
    const batch = this.isHeld ? undefined : inbox.take();
    if (batch === undefined) return progress;
    const { records, count } = batch;
    this.barrier = inbox.finish();
    if (count === 0) return true;
    records.length = count;
    this.context.counters[RECORDS]! += count;
    const written = writer.write(records);
    if (typeof written?.then === 'function') this.waitFor(written, () => {});
    return true;
  }

  flush(): void {}

  async commit(): Promise<void> {
    const { prepared } = this;
    this.prepared = [];
    if (prepared.length > 0) await this.plan.sink.commit?.(prepared, this.context.connector);
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.pending]);
    await this.writer?.close?.();
  }

  private prepare(writer: HeldWriter<unknown, unknown>, checkpoint: number): void {
    this.waitFor(writer.prepare?.(checkpoint), (commit) => {
      if (commit !== undefined) this.prepared = [...this.prepared, commit];
      this.context.report({ kind: 'sink', id: this.plan.id, prepared: this.prepared });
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
