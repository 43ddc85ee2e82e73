import { synchronous } from '../base/callback.js';
import type { KeyedSnapshot } from '../checkpoint/stored/snapshot.js';
import { decodeKey, type GroupRange } from '../data/stored/key.js';
import { keyTypeOf } from '../data/stored/key-types.js';
import { type Batch, type BehindRecord, PARTIALS, RECORD } from '../mailbox/batch.js';
import { BROADCAST, LEFT, RIGHT, type VersionSpec } from '../plan/logical.js';
import type { Operator } from '../plan/operator.js';
import { type KeyedStep, keyReaderOf, versionsOf } from '../plan/physical.js';
import type { PartitionState } from '../state/cache/partition-state.js';
import type { Upgrade } from '../state/cache/restoration.js';
import type { Actor, ActorContext, Poison } from './actor.js';
import type { Inbox } from './input/inbox.js';
import type { RecordHandler } from './input/record-handler.js';
import { recordHandlerOf } from './input/record-handler.js';
import { CACHE_BYTES, CACHE_LOOKUPS, CACHE_MISSES, STATE_ENTRIES, TIMERS } from './meter/counters.js';
import type { Wait } from './meter/stopwatch.js';
import type { Output } from './output/output.js';
import type { SourceSignals } from './source/parts.js';

/** More than one, so that an actor empties its mailbox faster than its senders fill it. */
const BATCHES_PER_STEP = 4;

/** State is prefetched for this many records at a time. With more, later pages would evict the first from the TLB. */
const PREFETCH_RECORDS = 64;

interface KeyedActorParts {
  readonly inbox: Inbox;
  readonly output: Output;
  readonly state: PartitionState;
  readonly groups: GroupRange;
  readonly context: ActorContext;
  /** The step's snapshot in the restored checkpoint. */
  readonly restored: KeyedSnapshot | undefined;
  readonly poisons: readonly Poison[];
  readonly signals: Pick<SourceSignals, 'isBootstrapping'>;
  operatorOf(step: string): Operator;
}

/** One partition of a stateful step. It parks between two records, timers or results, and resumes at that place. */
export class KeyedActor implements Actor {
  readonly operator: Operator;
  onlyTidied = false;
  /** There is one for each side. */
  private readonly handlers: RecordHandler[];
  private readonly wall = { now: -Infinity };
  /** The last input watermark for which all due timers and windows have fired. */
  private firedThrough = -Infinity;
  private isReplaying = false;
  /** True while the operator has not yet fired all that is due at the input's watermark. */
  private isFiring = false;
  /** Resumes the firing of wall-clock timers, if that has parked. */
  private wallFiring: (() => boolean) | undefined = undefined;
  private storedKeyTypes: number[] | undefined = undefined;

  constructor(
    readonly plan: KeyedStep,
    readonly parts: KeyedActorParts,
  ) {
    const { output, state, groups, restored, operatorOf, poisons } = parts;
    const { cursor, isRead, emitStored, outputNamed, firing, reject } = output;
    const { clock, tasks, connector, notify } = parts.context;
    const keys = keyReaderOf(plan);
    const readers = plan.rightKey === undefined ? [keys] : [keys, keyReaderOf(plan, RIGHT, keys.key)];
    const { emit, throws } = output.throws.stateful({ step: plan, state, cursor, poisons, notify }, output.emit);
    const operator = plan.operator.create({
      cursor,
      emit,
      isRead,
      emitStored,
      outputNamed,
      firing,
      reject,
      warn: output.warnerOf(plan),
      state,
      groups,
      keys,
      wall: this.wall,
      clock,
      tasks,
      connector,
      operatorOf,
      throws,
      upgradeOf: (name) => upgradeOf(plan.operator.versions?.get(name), restored && (restored.versions.get(name) ?? 0)),
      staleRows: restored?.isStale ? 'all' : restored?.hasStaleRows ? 'some' : 'none',
      stored: restored?.schema,
      isReopened: restored?.isReopened ?? false,
      lacksExpiries: restored?.lacksExpiries ?? false,
    });
    this.operator = operator;
    this.handlers = [LEFT, RIGHT].map((side) =>
      recordHandlerOf({ step: plan.id, operator, keys: readers[side] ?? keys, side, cursor, throws }),
    );
  }

  async restore(watermark: number): Promise<void> {
    const { state, output } = this.parts;
    const { operator } = this;
    output.cursor.inputWatermark = this.firedThrough = watermark;
    output.cursor.watermark = watermark - (operator.lagMs ?? 0);
    this.wall.now = this.parts.context.clock.now();
    operator.restoring?.();
    await state.restore();
    operator.restored?.();
    await operator.catchUp?.();
    this.isReplaying = operator.replay !== undefined;
  }

  /** Samples the types of the loaded keys, since kept tables and manifests before version 3 do not record them. */
  sampleStoredKeys(): void {
    const { plan, parts } = this;
    if (parts.restored?.keyTypes !== undefined || plan.operator.state?.hasOtherKeys) return;
    const types = plan.key.map(() => 0);
    for (const key of parts.state.someKeys()) {
      const fields = decodeKey(key, []);
      for (const i of types.keys()) types[i]! |= keyTypeOf(fields[i]);
    }
    this.storedKeyTypes = plan.rightKey === undefined ? types : [...types, ...types];
  }

  step(): boolean {
    const { inbox, output, state, context } = this.parts;
    const { cursor } = output;
    let progress = output.pump();
    this.onlyTidied = !progress;
    progress = state.step() || progress;
    if (inbox.isHurried) progress = this.hurry() || progress;
    if (cursor.blocked || state.blocked) return progress;
    if (this.isReplaying) return this.replay();
    this.wall.now = Math.max(this.wall.now, context.clock.now());
    progress = this.operator.tidy?.() || progress;
    if (!this.isFiring) this.wallFiring ??= this.dueWallFiring();
    if (this.wallFiring !== undefined) {
      this.onlyTidied = false;
      if (!this.wallFiring()) return true;
      this.wallFiring = undefined;
      progress = true;
    }
    for (let n = 0; n < BATCHES_PER_STEP && !cursor.blocked && !state.blocked; n++) {
      const batch = inbox.take();
      if (batch === undefined || this.operator.waitsWith?.(batch.records, inbox.handled, batch.count)) break;
      progress = true;
      this.onlyTidied = false;
      if (!this.handleRecords(batch) || !this.advancePast(batch) || !this.isReadyFor(batch)) break;
      cursor.isIdle = batch.isIdle;
      const checkpoint = inbox.finish();
      if (checkpoint !== 0) this.snapshot(checkpoint);
    }
    return progress;
  }

  get wait(): Wait {
    return this.parts.output.wait ?? (this.parts.state.blocked ? 'outside' : undefined);
  }

  measure(): void {
    const { inbox, state, context } = this.parts;
    const { counters } = context.meter;
    inbox.measure();
    counters[STATE_ENTRIES] = state.entriesOf('entries');
    counters[TIMERS] = state.entriesOf('timers');
    counters[CACHE_BYTES] = state.sizeBytes;
    counters[CACHE_LOOKUPS]! += state.lookups;
    counters[CACHE_MISSES]! += state.misses;
    state.lookups = state.misses = 0;
  }

  flush(): void {
    this.parts.output.flush();
  }

  async commit(watermarks: ReadonlyMap<string, number>): Promise<void> {
    this.parts.state.checkpointed();
    this.operator.checkpointed?.(watermarks.get(this.plan.id)!);
  }

  /** Returns false if it had to park before the idleness or the barrier that follows the batch's records. */
  private isReadyFor({ isIdle, barrier }: Batch): boolean {
    const { operator } = this;
    if (isIdle && operator.beforeIdle?.() === false) return false;
    // No later checkpoint may come to drop what is left to tidy.
    if (barrier !== 0 && this.firedThrough === Infinity && operator.tidy?.()) return false;
    if (barrier === 0 || operator.atBarrier === undefined) return true;
    if (!this.parts.signals.isBootstrapping) return operator.atBarrier(false);
    // A barrier may arrive through the channels before the coordinator has told this worker its purpose.
    const heard = this.parts.context.barrier();
    if (heard === undefined || heard.checkpoint < barrier) return false;
    return operator.atBarrier(heard.checkpoint === barrier && heard.endsBootstrap);
  }

  private hurry(): boolean {
    const { inbox } = this.parts;
    const progress = inbox.readAhead();
    const checkpoint = this.isReplaying || this.operator.isUninterruptible ? 0 : inbox.overtake();
    if (checkpoint !== 0) this.snapshot(checkpoint);
    return progress || checkpoint !== 0;
  }

  private replay(): true {
    this.onlyTidied = false;
    this.isReplaying = !this.operator.replay!();
    if (!this.isReplaying) this.parts.output.endTurn();
    return true;
  }

  /** Timers wait, like records, for the broadcast tables that they may need. */
  private dueWallFiring(): (() => boolean) | undefined {
    const { wallDueAt } = this.operator;
    const { now } = this.wall;
    if (wallDueAt === undefined || this.parts.signals.isBootstrapping || this.parts.inbox.isRebuilding)
      return undefined;
    if (now >= wallDueAt) return () => this.operator.fireWall!(now);
    this.parts.context.clock.wakeAt(wallDueAt);
    return undefined;
  }

  /** Returns false if it had to park. */
  private handleRecords(batch: Batch): boolean {
    const { records, times, watermarks, hashes, count, side, ceiling } = batch;
    const { inbox, output } = this.parts;
    const { cursor } = output;
    const handle = this.handlers[Math.min(side, RIGHT)]!;
    let i = inbox.handled;
    if (side >= BROADCAST) {
      for (; i < count; i++) this.operator.onBroadcast!(records[i], side - BROADCAST, watermarks[i]!);
    } else if (i === 0 && count > 0 && !this.isFiring) {
      cursor.isIdle = false;
    }
    for (; i < count; i++) {
      if (i % PREFETCH_RECORDS === 0)
        this.operator.prepare?.(hashes.subarray(i), Math.min(count - i, PREFETCH_RECORDS));
      const watermark = Math.min(watermarks[i]!, ceiling);
      if ((watermark > cursor.inputWatermark || this.isFiring) && !this.advanceTo(watermark)) break;
      if (cursor.blocked) break;
      const kind = batch.kindAt(i);
      cursor.time = times[i]!;
      if (kind === RECORD) handle(records[i], hashes[i]!);
      else if (kind === PARTIALS) this.operator.onPartials!(records[i] as Int32Array);
      else this.handleBehind(records[i] as BehindRecord, hashes[i]!);
    }
    inbox.handled = i;
    return i === count;
  }

  private handleBehind({ record, time, watermark, position }: BehindRecord, hash: number): void {
    const { output } = this.parts;
    output.cursor.time = time;
    output.cursor.splitWatermark = watermark;
    output.origin = { splitWatermark: watermark, position: () => position, noteLate() {} };
    this.handlers[LEFT]!(record, hash);
    output.origin = undefined;
    output.cursor.splitWatermark = -Infinity;
  }

  private advancePast({ watermark }: Batch): boolean {
    const { output } = this.parts;
    if (watermark === Infinity && output.cursor.inputWatermark < Infinity) output.sendWatermark();
    return this.advanceTo(watermark);
  }

  /** As in Flink, timers fire only when the watermark rises: one that is set behind it waits for the next rise. */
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
    this.firedThrough = cursor.inputWatermark;
    cursor.watermark = cursor.inputWatermark - (operator.lagMs ?? 0);
    return true;
  }

  private snapshot(checkpoint: number): void {
    const { inbox, output, state, context } = this.parts;
    const { plan, storedKeyTypes } = this;
    const { groupDigests, hasStaleRows, layout = plan.schema.layout } = this.operator;
    const part = {
      kind: 'keyed',
      id: plan.id,
      schema: { ...plan.schema, layout },
      versions: versionsOf(plan),
    } as const;
    output.sendBarrier(checkpoint);
    inbox.report(this.firedThrough);
    this.operator.beforeBarrier?.();
    const checks = { keyTypes: [...output.keyTypesOf(plan)], storedKeyTypes, groupDigests, hasStaleRows };
    state.beginCapture(checkpoint, (segments) =>
      context.report({ ...part, ...checks, slots: state.slotNames, segments }),
    );
  }
}

/** `stored` is undefined if the checkpoint does not have the step. */
function upgradeOf(spec: VersionSpec | undefined, stored: number | undefined): Upgrade | undefined {
  const migrate = stored !== undefined && spec !== undefined && stored < spec.version ? spec.migrate : undefined;
  return migrate && ((old) => synchronous(migrate(old, stored!)));
}
