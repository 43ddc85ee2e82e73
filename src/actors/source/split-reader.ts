import { placed } from '../../base/errors.js';
import type { SplitSnapshot } from '../../checkpoint/stored/snapshot.js';
import type { Progress, Splittable } from '../../contracts/connector.js';
import { shownSplit } from '../../contracts/internal/following.js';
import { HIGHEST_WATERMARK } from '../../plan/operator.js';
import type { WatermarkJump } from '../actor.js';
import { PENDING, RETAINED_BYTES, SIZE } from '../meter/counters.js';
import { iteratorOf } from './listing.js';
import { OpenSplit } from './open-split.js';
import type { SourceParts } from './parts.js';

/**
 * A split may get this many milestones ahead of the slowest one with unread data. Counting reads, not event time,
 * bounds the state that a backfill piles up, whatever the rate of its events.
 */
const MAX_LEAD_MILESTONES = 4;
const READS_PER_MILESTONE = 2;

export interface SplitRead<Item> {
  readonly split: OpenSplit<Item>;
  readonly item: Item;
  /** The wall-clock time of the read, but never behind the watermark. */
  readonly readAt: number;
}

/** Reads some of a source's splits, always the one furthest behind in event time, and tracks their positions. */
export class SplitReader<Item extends Progress<unknown>> {
  /** The highest watermark that any of its splits has had. */
  highest = -Infinity;
  private readonly open: OpenSplit<Item>[] = [];
  private readonly done: SplitSnapshot[] = [];
  private reads = 0;
  private hasToldCaughtUp = false;
  private toCommit: { readonly split: OpenSplit<Item>; readonly position: unknown }[] = [];
  /** Splits that have ended, and whose last position is yet to be committed. */
  private readonly ended: OpenSplit<Item>[] = [];
  private endedInSnapshot = 0;

  constructor(
    private readonly source: Splittable<unknown, Item>,
    private readonly parts: SourceParts,
    /** What to do with splits whose watermarks are equal: finish one before the next, or take turns. */
    private readonly ties: 'in order' | 'in turn',
  ) {}

  get isEmpty(): boolean {
    return this.open.length === 0;
  }

  /** Whether the source has `idle` set and all open splits are idle. That includes having no open split. */
  get isIdle(): boolean {
    return (this.parts.plan.time?.idleMs ?? Infinity) < Infinity && this.open.every((split) => split.isIdle);
  }

  /** Whether reading has to wait for the bootstrap sources. */
  get isWithheld(): boolean {
    return this.parts.signals.isBootstrapping && !this.parts.plan.isBootstrap;
  }

  add(snapshot: SplitSnapshot): void {
    this.highest = Math.max(this.highest, snapshot.watermark);
    if (snapshot.isDone) {
      this.done.push(snapshot);
      return;
    }
    const split = new OpenSplit<Item>(snapshot.name, snapshot);
    if (this.source.isOneShot?.(split.name)) this.parts.context.notify({ kind: 'one-shot' });
    const size = this.source.size?.(split.name) ?? Number.NaN;
    this.parts.context.meter.counters[SIZE]! += size;
    this.setPending(split, size || 0);
    this.open.push(split);
  }

  /** The watermark between reads. If no split holds it back, it is the highest that any split has reached. */
  get restingWatermark(): number {
    const lowest = this.watermark();
    return lowest === Infinity ? this.highest : lowest;
  }

  /** The lowest watermark of the open splits that are not idle, leaving one out. Infinity if there is none. */
  watermark(except?: OpenSplit<Item>): number {
    let lowest = Infinity;
    for (const split of this.open)
      if (split !== except && !split.isIdle && split.watermark < lowest) lowest = split.watermark;
    return lowest;
  }

  /**
   * Returns the next read, if one is ready. The caller must apply reads in the order in which it got them. `promised`
   * is the watermark that the source has sent, which even a split that was idle may not fall behind.
   */
  next(promised: number): SplitRead<Item> | undefined {
    const { plan, context } = this.parts;
    if (this.isWithheld) return undefined;
    this.passTime();
    for (let split = this.furthestBehind(); split !== undefined; split = this.furthestBehind()) {
      if (this.isHeld(split)) return undefined;
      const result = this.pull(split);
      if (result === undefined) continue;
      if (!result.done) {
        split.unapplied++;
        split.readAt = ++this.reads;
        if (++split.reads % READS_PER_MILESTONE === 0) split.milestones.push(split.watermark);
        if (this.reads % READS_PER_MILESTONE === 1) this.publishWatermark();
        split.watermark = Math.max(split.watermark, promised);
        if ((result.value as { records?: unknown[] })?.records?.length !== 0) {
          split.isIdle = false;
          split.silentMs = 0;
        }
        const now = context.clock.now();
        return {
          split,
          item: result.value,
          readAt: split.watermark === Infinity ? now : Math.max(now, split.watermark + 1),
        };
      }
      split.isExhausted = true;
      this.retireIfDone(split);
    }
    this.passTime();
    this.publishWatermark();
    if (plan.isBootstrap && !this.hasToldCaughtUp && this.open.every((split) => split.hasEverCaughtUp)) {
      this.hasToldCaughtUp = true;
      this.parts.signals.caughtUp();
    }
    return undefined;
  }

  /** Records a read whose records precede the next barrier. `jump` is its record with the highest time, if any. */
  apply(split: OpenSplit<Item>, progress: Progress<unknown>, jump: WatermarkJump | undefined): void {
    const lagMs = (this.parts.plan.time?.disorderMs ?? 0) + 1;
    split.position = progress.position;
    split.unapplied--;
    if (progress.pending !== undefined) this.setPending(split, progress.pending);
    split.isCaughtUp = progress.pending === 0;
    split.hasEverCaughtUp ||= split.isCaughtUp;
    if (jump !== undefined && jump.to - lagMs > split.watermark) {
      split.jump = { ...jump, from: Math.max(jump.from, split.watermark + lagMs) };
      split.watermark = jump.to - lagMs;
    }
    const { watermark = -Infinity } = progress;
    if (watermark > split.watermark) split.watermark = Math.min(watermark, HIGHEST_WATERMARK);
    this.highest = Math.max(this.highest, split.watermark);
    this.retireIfDone(split);
  }

  measure(): void {
    const { clock, meter } = this.parts.context;
    const now = clock.now();
    const lowestWatermark = this.watermark();
    const probes = this.open.map((split) => split.probe(now));
    const level = probes.filter(({ watermark }, i) => !this.open[i]!.isIdle && watermark === lowestWatermark);
    const [slowest] = level.sort((a, b) => b.silentMs - a.silentMs);
    const silentMs = probes.reduce((least, probe) => Math.min(least, probe.silentMs), Infinity);
    meter.splits = { slowest, highestWatermark: this.highest, silentMs };
    const retained = this.open.map(({ name }) => this.source.retainedBytes?.(name) ?? 0);
    meter.counters[RETAINED_BYTES] = retained.reduce((sum, bytes) => sum + bytes, 0);
  }

  snapshot(): SplitSnapshot[] {
    this.toCommit = [...this.ended, ...this.open].map((split) => ({ split, position: split.position }));
    this.endedInSnapshot = this.ended.length;
    return [...this.done, ...this.open.map((split) => snapshotOf(split, false))];
  }

  async commit(): Promise<void> {
    this.ended.splice(0, this.endedInSnapshot);
    for (const { split, position } of this.toCommit.splice(0)) {
      if (position !== split.committed) await this.source.committed?.(split.name, position);
      split.committed = position;
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.open.map((split) => (split.isExhausted ? undefined : split.iterator?.return?.())));
  }

  private furthestBehind(): OpenSplit<Item> | undefined {
    const takesTurns = this.ties === 'in turn';
    let best: OpenSplit<Item> | undefined;
    for (const split of this.open) {
      if (split.isExhausted || (split.isWaiting && !this.source.isReadInOrder)) continue;
      const winsTie = takesTurns && split.watermark === best?.watermark && split.readAt < best.readAt;
      if (best === undefined || split.watermark < best.watermark || winsTie) best = split;
    }
    return best?.isWaiting ? undefined : best;
  }

  private passTime(): void {
    const { time } = this.parts.plan;
    if (time === undefined || (time.of !== undefined && time.idleMs === Infinity && !time.advancesWhenQuiet)) return;
    for (const split of this.open) split.passTime(time, this.parts.context.clock);
  }

  private isHeld(split: OpenSplit<Item>): boolean {
    const { alignment, signals } = this.parts;
    const maxLead = MAX_LEAD_MILESTONES * alignment.leadFactor;
    if (split.milestones.length < maxLead || signals.isBootstrapping) return false;
    this.publishWatermark();
    alignment.wait();
    const slowest = alignment.slowest();
    while (split.milestones.length > 0 && split.milestones[0]! <= slowest) split.milestones.shift();
    return split.milestones.length >= maxLead;
  }

  /** A waiting split may be a live one that is quiet, so it holds others back only if it reported unread data. */
  private publishWatermark(): void {
    let lowest = Infinity;
    for (const split of this.open) {
      const hasUnread = split.isWaiting ? split.pending > 0 : !split.isExhausted;
      if (hasUnread) lowest = Math.min(lowest, split.watermark);
    }
    this.parts.alignment.publish(lowest);
  }

  /** Returns undefined if the split is now waiting. */
  private pull(split: OpenSplit<Item>): IteratorResult<Item> | undefined {
    const { ready } = split;
    split.ready = undefined;
    if (ready !== undefined) return ready;
    const fail = (error: unknown): never => {
      throw placed(error, { position: shownSplit(this.source, split.name) });
    };
    try {
      split.iterator ??= iteratorOf(this.source.read(split.name, split.position, this.parts.context.connector), 'read');
      const result = split.iterator.next();
      if (!('then' in result)) return result;
      const { clock } = this.parts.context;
      split.isWaiting = true;
      split.waitingSince = clock.now();
      this.parts.context.tasks.after(result.then(undefined, fail), (awaited) => {
        split.isWaiting = false;
        split.silentMs += clock.now() - split.waitingSince;
        split.ready = awaited;
      });
      return undefined;
    } catch (error) {
      return fail(error);
    }
  }

  private retireIfDone(split: OpenSplit<Item>): void {
    if (!split.isExhausted || split.unapplied > 0) return;
    this.open.splice(this.open.indexOf(split), 1);
    this.done.push(snapshotOf(split, true));
    this.ended.push(split);
    this.setPending(split, 0);
  }

  private setPending(split: OpenSplit<Item>, pending: number): void {
    this.parts.context.meter.counters[PENDING]! += pending - split.pending;
    split.pending = pending;
  }
}

function snapshotOf({ name, position, watermark }: OpenSplit<unknown>, isDone: boolean): SplitSnapshot {
  return { name, position, watermark, isDone };
}
