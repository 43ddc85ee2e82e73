import { MillraceError, placed, show } from '../core/errors.js';
import { type GroupRange, hashWords, KeyReader } from '../core/key.js';
import { BROADCAST, type KeyedStep } from '../core/plan.js';
import { signatureOf } from '../core/signature.js';
import type { Batch } from '../mailbox/batch.js';
import { createOperator } from '../operators/create.js';
import type { Operator } from '../operators/operator.js';
import { PARTIALS_TIME } from '../operators/window/combiner.js';
import type { PartitionState } from '../state/partition-state.js';
import type { Actor, ActorContext } from './actor.js';
import { TARDY_TIME, type Tardy } from './gate.js';
import type { Inbox } from './inbox.js';
import type { Output } from './output.js';
import type { SourceSignals } from './source/parts.js';

/** More than one, so that an actor empties its mailbox faster than its senders fill it. */
const BATCHES_PER_STEP = 4;

const CHANGED_RECORD = "The record's key changed after it was emitted. Emit a new object instead of changing one.";

export interface KeyedActorParts {
  readonly inbox: Inbox;
  readonly output: Output;
  readonly state: PartitionState;
  readonly groups: GroupRange;
  readonly context: ActorContext;
  readonly signals: Pick<SourceSignals, 'isBootstrapping'>;
}

/** One partition of a stateful step. It parks between two records, timers or results, and resumes at that place. */
export class KeyedActor implements Actor {
  readonly operator: Operator;
  /** One for each side. They share their key. */
  private readonly readers: KeyReader[];
  private readonly wall = { now: -Infinity };
  private batch: Batch | undefined;
  private index = 0;
  /** The operator has not yet fired all that is due at the input's watermark. */
  private isFiring = false;
  /** Other work of the operator that has parked. */
  private chore: (() => boolean) | undefined;

  constructor(
    readonly plan: KeyedStep,
    readonly parts: KeyedActorParts,
  ) {
    const { output, state, groups } = parts;
    const { cursor, emit, reject } = output;
    const keys = new KeyReader(plan.key);
    this.readers = plan.rightKey === undefined ? [keys] : [keys, new KeyReader(plan.rightKey, keys.key)];
    this.operator = createOperator(plan, { cursor, emit, reject, state, groups, keys, wall: this.wall });
  }

  async restore(watermark: number): Promise<void> {
    const { state, output } = this.parts;
    const { operator } = this;
    await state.restore();
    output.cursor.inputWatermark = watermark;
    output.cursor.watermark = watermark - (operator.lagMs ?? 0);
    operator.restored?.();
    this.chore = operator.replay?.bind(operator);
  }

  step(): boolean {
    const { inbox, output, state, context } = this.parts;
    const { cursor } = output;
    let progress = output.pump();
    progress = state.step() || progress;
    if (cursor.blocked || state.blocked) return progress;
    this.wall.now = Math.max(this.wall.now, context.clock.now());
    if (!this.isFiring) this.chore ??= this.wallChore();
    if (this.chore !== undefined) {
      if (!this.chore()) return true;
      this.chore = undefined;
      progress = true;
    }
    for (let n = 0; n < BATCHES_PER_STEP && !cursor.blocked && !state.blocked; n++) {
      const batch = this.batch ?? this.takeBatch();
      if (batch === undefined) break;
      progress = true;
      if (!this.handleRecords(batch) || !this.advancePast(batch)) break;
      cursor.isIdle = inbox.isIdle;
      this.batch = undefined;
      const checkpoint = inbox.finish(batch);
      if (checkpoint !== 0) this.snapshot(checkpoint);
    }
    return progress;
  }

  flush(): void {
    this.parts.output.flush();
  }

  /** Timers wait for the bootstrap, like records: they may need its broadcast tables. */
  private wallChore(): (() => boolean) | undefined {
    const { wallDueAt } = this.operator;
    const { now } = this.wall;
    if (wallDueAt === undefined || this.parts.signals.isBootstrapping) return undefined;
    if (now >= wallDueAt) return () => this.operator.fireWall!(now);
    this.parts.context.clock.wakeAt(wallDueAt);
    return undefined;
  }

  private takeBatch(): Batch | undefined {
    const { inbox, output } = this.parts;
    const batch = inbox.take();
    this.batch = batch;
    this.index = 0;
    if (batch === undefined || batch.count === 0) return batch;
    if (inbox.side < BROADCAST) {
      output.cursor.isIdle = false;
      this.operator.prepare?.(batch.hashes, batch.count);
    } else {
      for (; this.index < batch.count; this.index++)
        this.operator.onBroadcast!(batch.records[this.index], inbox.side - BROADCAST);
    }
    return batch;
  }

  /** Returns false if it had to park. */
  private handleRecords({ records, times, watermarks, hashes, count }: Batch): boolean {
    const { cursor } = this.parts.output;
    const { ceiling } = this.parts.inbox;
    let i = this.index;
    for (; i < count; i++) {
      const watermark = Math.min(watermarks[i]!, ceiling);
      if ((watermark > cursor.inputWatermark || this.isFiring) && !this.advanceTo(watermark)) break;
      if (cursor.blocked) break;
      const time = times[i]!;
      cursor.time = time;
      if (time === PARTIALS_TIME) this.operator.onPartials!(records[i] as Int32Array);
      else if (time === TARDY_TIME) this.handleTardy(records[i] as Tardy, hashes[i]!);
      else this.handle(records[i], hashes[i]!, i === 0);
    }
    this.index = i;
    return i === count;
  }

  /** An object that is reused for each record shows in the first of a batch, so only that one's hash is checked. */
  private handle(record: unknown, hash: number, checksHash: boolean): void {
    const { side } = this.parts.inbox;
    const keys = this.readers[side]!;
    const { key } = keys;
    try {
      if (
        !keys.read(record) ||
        (checksHash && keys.fields.length > 0 && hashWords(key.words, 0, key.length) !== hash)
      ) {
        throw new MillraceError(CHANGED_RECORD);
      }
      key.hash = hash;
      this.operator.onRecord(record, key, side);
    } catch (error) {
      const shownKey = keys.fields.length > 0 ? show(keys.pick(record)) : undefined;
      throw placed(error, { step: this.plan.id, key: shownKey, record: show(record) });
    }
  }

  private handleTardy({ record, time, watermark, position }: Tardy, hash: number): void {
    const { output } = this.parts;
    output.cursor.time = time;
    output.cursor.splitWatermark = watermark;
    output.origin = { splitWatermark: watermark, position: () => position, noteLate() {} };
    this.handle(record, hash, false);
    output.origin = undefined;
    output.cursor.splitWatermark = -Infinity;
  }

  /** The end comes by way of the highest watermark before it, whichever input ends first. */
  private advancePast(batch: Batch): boolean {
    const { inbox, output } = this.parts;
    const watermark = inbox.merge(batch);
    if (watermark === Infinity && output.cursor.inputWatermark < Infinity) {
      if (!this.advanceTo(inbox.highest)) return false;
      output.sendWatermark();
    }
    return this.advanceTo(watermark);
  }

  /** As in Flink, only a rise fires: a timer that is set behind the watermark waits for the next. */
  private advanceTo(watermark: number): boolean {
    const { operator } = this;
    const { cursor } = this.parts.output;
    if (!this.isFiring) {
      if (watermark <= cursor.inputWatermark) return true;
      cursor.inputWatermark = watermark;
      this.isFiring = watermark >= operator.dueAt;
    }
    if (this.isFiring && !operator.fire!(cursor.inputWatermark)) return false;
    this.isFiring = false;
    cursor.watermark = cursor.inputWatermark - (operator.lagMs ?? 0);
    return true;
  }

  private snapshot(checkpoint: number): void {
    const { output, state, context } = this.parts;
    const { plan } = this;
    const part = {
      kind: 'keyed',
      id: plan.id,
      signature: signatureOf(plan),
      watermark: output.cursor.inputWatermark,
    } as const;
    output.sendBarrier(checkpoint);
    this.operator.beforeBarrier?.();
    state.beginCapture((segments) => context.report({ ...part, slots: state.slotNames, segments }));
  }
}
