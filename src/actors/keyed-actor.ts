import { MillraceError, placed, show } from '../core/errors.js';
import { type GroupRange, hashWords, KeyReader } from '../core/key.js';
import { type KeyedStep, signatureOf } from '../core/plan.js';
import type { Batch } from '../mailbox/batch.js';
import { PARTIALS_TIME } from '../operators/combiner.js';
import type { Operator } from '../operators/operator.js';
import { ProcessOperator } from '../operators/process.js';
import { WindowOperator } from '../operators/window.js';
import type { PartitionState } from '../state/partition-state.js';
import type { Actor, ActorContext } from './actor.js';
import type { Inbox } from './inbox.js';
import type { Output } from './output.js';

/** More than one, so that an actor empties its mailbox faster than its senders fill it. */
const BATCHES_PER_STEP = 4;

const CHANGED_RECORD = "The record's key changed after it was emitted. Emit a new object instead of changing one.";

export interface KeyedActorParts {
  readonly inbox: Inbox;
  readonly output: Output;
  readonly state: PartitionState;
  readonly context: ActorContext;
}

/** One partition of a keyed step. It parks between two records or results, and resumes at the same place. */
export class KeyedActor implements Actor {
  private readonly keys: KeyReader;
  private readonly operator: Operator;
  private batch: Batch | undefined;
  private index = 0;
  /** The merged watermark of its inputs. The cursor's follows once all that is due has fired. */
  private watermark = -Infinity;

  constructor(
    private readonly plan: KeyedStep,
    private readonly parts: KeyedActorParts,
  ) {
    const { cursor, emit, reject } = parts.output;
    this.keys = new KeyReader(plan.key);
    const context = { cursor, emit, reject, state: parts.state, keys: this.keys };
    this.operator = plan.kind === 'process' ? new ProcessOperator(plan, context) : new WindowOperator(plan, context);
  }

  async restore(groups: GroupRange, watermark: number): Promise<void> {
    await this.parts.state.restore(groups);
    this.watermark = watermark;
    this.parts.output.cursor.watermark = watermark;
    this.operator.restored();
  }

  step(): boolean {
    const { inbox, output, state } = this.parts;
    let progress = output.pump();
    progress = state.step() || progress;
    for (let n = 0; n < BATCHES_PER_STEP && !output.cursor.blocked && !state.blocked; n++) {
      const batch = this.batch ?? this.takeBatch();
      if (batch === undefined) break;
      progress = true;
      if (!this.handleRecords(batch)) break;
      this.watermark = Math.max(this.watermark, Math.min(batch.watermark, inbox.ceiling));
      if (!this.catchUp()) break;
      this.batch = undefined;
      const checkpoint = inbox.finish(batch);
      if (checkpoint !== 0) this.snapshot(checkpoint);
    }
    return progress;
  }

  flush(): void {
    this.parts.output.flush();
  }

  private takeBatch(): Batch | undefined {
    this.batch = this.parts.inbox.take();
    this.index = 0;
    if (this.batch !== undefined) this.operator.prepare(this.batch.hashes, this.batch.count);
    return this.batch;
  }

  /** Returns false if it had to park. */
  private handleRecords({ records, times, watermarks, hashes, count }: Batch): boolean {
    const { operator, keys } = this;
    const { cursor } = this.parts.output;
    const { ceiling } = this.parts.inbox;
    let i = this.index;
    for (; i < count; i++) {
      const watermark = Math.min(watermarks[i]!, ceiling);
      if (watermark > this.watermark) this.watermark = watermark;
      if (this.watermark > cursor.watermark || this.watermark >= operator.dueAt) {
        if (!this.catchUp()) break;
      }
      if (cursor.blocked) break;
      const record = records[i];
      cursor.time = times[i]!;
      if (cursor.time === PARTIALS_TIME) {
        operator.onPartials(record as Int32Array);
        continue;
      }
      try {
        if (!keys.read(record)) throw new MillraceError(CHANGED_RECORD);
        keys.key.hash = hashes[i]!;
        // An object that is reused for each record shows in the first of a batch, so only that one is checked.
        if (i === 0 && hashWords(keys.key.words, 0, keys.key.length) !== hashes[0])
          throw new MillraceError(CHANGED_RECORD);
        operator.onRecord(record, keys.key);
      } catch (error) {
        throw placed(error, { step: this.plan.id, key: show(keys.pick(record)), record: show(record) });
      }
    }
    this.index = i;
    return i === count;
  }

  private catchUp(): boolean {
    if (this.watermark >= this.operator.dueAt && !this.operator.fire(this.watermark)) return false;
    this.parts.output.cursor.watermark = this.watermark;
    return true;
  }

  private snapshot(checkpoint: number): void {
    const { output, state, context } = this.parts;
    const { plan, watermark } = this;
    output.sendBarrier(checkpoint);
    state.beginCapture((segments) => {
      context.report({
        kind: 'keyed',
        id: plan.id,
        signature: signatureOf(plan),
        watermark,
        slots: state.slotNames,
        segments,
      });
    });
  }
}
