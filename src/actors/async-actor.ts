import { placed, show } from '../base/errors.js';
import { weighValue } from '../data/codec/weigh.js';
import { BATCH_RECORDS, Batch } from '../mailbox/batch.js';
import type { AsyncStep } from '../plan/logical.js';
import type { Actor, ActorContext } from './actor.js';
import type { Inbox } from './input/inbox.js';
import type { Wait } from './meter/stopwatch.js';
import type { Output } from './output/output.js';

/** A record, and the input's watermark just before it. */
interface Item {
  readonly record: unknown;
  readonly time: number;
  readonly hash: number;
  readonly watermark: number;
}

interface Call {
  readonly items: Item[];
  /** The input's epoch just before the call's first record. */
  readonly epoch: number;
  /** An estimate of the memory that its records, and then also its results, take. */
  sizeBytes: number;
  outcome?: { readonly results: readonly unknown[] } | { readonly error: unknown };
}

interface AsyncActorParts {
  readonly inbox: Inbox;
  readonly output: Output;
  readonly context: ActorContext;
  /** The step's watermark in the restored checkpoint. */
  readonly watermark: number;
}

/**
 * One worker's part of `mapAsync`. Its output watermark is held at the oldest call whose results it has not emitted. A
 * barrier overtakes pending calls: their records are stored as in flight, so a restart makes those calls again.
 */
export class AsyncActor implements Actor {
  /** The calls whose results have not been emitted, oldest first. */
  private readonly calls = new Set<Call>();
  /** The calls that have an outcome. Only an unordered step uses this. */
  private readonly answered = new Set<Call>();
  /** The newest call, while it is still gathering records. */
  private gathering: Call | undefined = undefined;
  /** How far the input has got. Its watermark stays finite, and `hasEnded` marks the end. */
  private readonly input = { watermark: -Infinity, hasEnded: false, isIdle: false };
  /** The checkpoint whose barrier has come out of the inbox and has yet to pass, or 0. */
  private barrier = 0;
  private hasUnstorableCalls = false;
  /** The sum of `sizeBytes` over `calls`. */
  private heldBytes = 0;

  constructor(
    private readonly plan: AsyncStep,
    private readonly parts: AsyncActorParts,
  ) {
    parts.output.cursor.watermark = parts.watermark;
    this.advanceInput(parts.watermark);
  }

  step(): boolean {
    const { inbox, output } = this.parts;
    let progress = output.pump();
    progress = this.emitAnswers() || progress;
    if (this.barrier === 0) progress = this.takeInput() || progress;
    if (this.barrier === 0 && inbox.isHurried) {
      progress = inbox.readAhead() || progress;
      this.barrier = inbox.overtake();
    }
    this.advanceOutput();
    return (this.barrier !== 0 && this.passBarrier()) || progress;
  }

  get wait(): Wait {
    return this.parts.output.wait ?? (this.calls.size >= this.plan.concurrency || this.isFull ? 'outside' : undefined);
  }

  measure(): void {
    this.parts.inbox.measure();
  }

  flush(): void {
    this.parts.output.flush();
  }

  /** An actor that holds nothing is never full, so a record of any size gets through. */
  private get isFull(): boolean {
    return this.heldBytes > this.parts.context.connector.bufferBytes;
  }

  private hold(call: Call, value: unknown): void {
    const sizeBytes = sizeOf(value);
    call.sizeBytes += sizeBytes;
    this.heldBytes += sizeBytes;
  }

  private takeInput(): boolean {
    const { inbox, output } = this.parts;
    const { input } = this;
    let progress = false;
    while (this.barrier === 0 && !output.cursor.blocked) {
      const batch = inbox.take();
      if (batch === undefined) break;
      const before = inbox.handled;
      while (inbox.handled < batch.count && this.gather(batch, inbox.handled)) inbox.handled++;
      progress ||= inbox.handled > before;
      if (inbox.handled < batch.count) break;
      progress = true;
      this.advanceInput(batch.watermark);
      input.isIdle = batch.isIdle;
      const isEmpty = batch.count === 0;
      this.barrier = inbox.finish();
      // The concurrency limit bounds only records, so stop at an empty batch to give other actors their turn.
      if (isEmpty && this.gathering === undefined) break;
    }
    this.begin();
    return progress;
  }

  /** Returns false if there is no room for the record. */
  private gather({ records, times, hashes, watermarks, ceiling }: Batch, i: number): boolean {
    const { calls, input, plan } = this;
    if (this.isFull) return false;
    if (this.gathering === undefined) {
      if (calls.size >= plan.concurrency) return false;
      this.gathering = { items: [], epoch: this.parts.inbox.epoch.value, sizeBytes: 0 };
      calls.add(this.gathering);
    }
    this.advanceInput(Math.min(watermarks[i]!, ceiling));
    input.isIdle = false;
    const item = { record: records[i], time: times[i]!, hash: hashes[i]!, watermark: input.watermark };
    this.hold(this.gathering, item.record);
    if (this.gathering.items.push(item) === plan.recordsPerCall) this.begin();
    return true;
  }

  private begin(): void {
    const call = this.gathering;
    if (call === undefined) return;
    this.gathering = undefined;
    const { tasks, outside, connector } = this.parts.context;
    const records = call.items.map(({ record }) => record);
    const outcome = this.plan.call(records, connector.signal).then(
      (results) => ({ results }),
      (error: unknown) => ({ error }),
    );
    tasks.after(outside(outcome), (known) => {
      call.outcome = known;
      if ('results' in known) for (const result of known.results) this.hold(call, result);
      if (!this.plan.isOrdered) this.answered.add(call);
    });
  }

  private emitAnswers(): boolean {
    const { calls, answered } = this;
    const { cursor } = this.parts.output;
    const before = calls.size;
    for (const call of this.plan.isOrdered ? calls : answered) {
      if (cursor.blocked || call.outcome === undefined) break;
      for (const i of call.items.keys()) this.emit(call.items, call.outcome, i);
      this.heldBytes -= call.sizeBytes;
      calls.delete(call);
      answered.delete(call);
    }
    return calls.size < before;
  }

  private emit(items: readonly Item[], outcome: NonNullable<Call['outcome']>, i: number): void {
    const { record, time, hash, watermark } = items[i]!;
    const { output } = this.parts;
    const { cursor } = output;
    const step = this.plan.id;
    if (this.plan.isOrdered && watermark > cursor.watermark) cursor.watermark = watermark;
    cursor.time = time;
    cursor.hash = hash;
    cursor.isIdle = false;
    if ('results' in outcome) {
      output.emit(outcome.results[i]);
      return;
    }
    if (!output.throws.rejects(step, outcome.error, record))
      throw placed(outcome.error, { step, record: shownRecords(items) });
  }

  private advanceInput(watermark: number): void {
    if (watermark === Infinity) this.input.hasEnded = true;
    else if (watermark > this.input.watermark) this.input.watermark = watermark;
  }

  private advanceOutput(): void {
    const { input } = this;
    const { output } = this.parts;
    const { cursor } = output;
    const [oldest] = this.calls;
    cursor.watermark = Math.max(cursor.watermark, (oldest?.items[0] ?? input).watermark);
    output.epoch.advanceTo(oldest?.epoch ?? this.parts.inbox.epoch.value);
    cursor.isIdle = oldest === undefined && input.isIdle;
    if (oldest !== undefined || !input.hasEnded || cursor.watermark === Infinity) return;
    output.sendWatermark();
    cursor.watermark = Infinity;
  }

  private passBarrier(): boolean {
    const { inbox, output } = this.parts;
    const unfinished = this.calls.size === 0 ? [] : this.storedCalls();
    if (unfinished === undefined) return false;
    output.sendBarrier(this.barrier);
    inbox.report(output.cursor.watermark, unfinished);
    this.barrier = 0;
    this.hasUnstorableCalls = false;
    return true;
  }

  /** Encodes the records of the pending calls, or returns undefined if the barrier has to wait for those calls. */
  private storedCalls(): Uint8Array[] | undefined {
    const { inbox, context } = this.parts;
    const heard = context.barrier();
    const mayPass = context.hurried() >= this.barrier || (heard?.checkpoint === this.barrier && !heard.settles);
    if (!mayPass || this.hasUnstorableCalls) return undefined;
    const batches = batchesOf([...this.calls].flatMap(({ items }) => items));
    batches.at(-1)!.watermark = this.input.watermark;
    const stored = inbox.encode(batches, 0);
    for (const batch of batches) batch.release();
    this.hasUnstorableCalls = stored === undefined;
    return stored;
  }
}

function sizeOf(value: unknown): number {
  try {
    return weighValue(value);
  } catch {
    // Within a thread a value may be anything, and then only `concurrency` bounds it.
    return 0;
  }
}

/** Any record of a call may be the one at fault. */
function shownRecords(items: readonly Item[]): string {
  const records = items.map(({ record }) => record);
  return records.length === 1 ? show(records[0]) : `one of the ${records.length} in ${show(records)}`;
}

function batchesOf(items: readonly Item[]): Batch[] {
  const batches: Batch[] = [];
  for (const [i, { record, time, hash, watermark }] of items.entries()) {
    if (i % BATCH_RECORDS === 0) batches.push(Batch.acquire([], 0));
    const batch = batches.at(-1)!;
    batch.records.push(record);
    batch.times[batch.count] = time;
    batch.hashes[batch.count] = hash;
    batch.watermarks[batch.count++] = watermark;
  }
  return batches;
}
