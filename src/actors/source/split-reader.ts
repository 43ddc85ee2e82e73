import type { SplitSnapshot } from '../../checkpoint/snapshot.js';
import type { Progress, Splittable } from '../../core/connector.js';
import { PENDING, SIZE } from '../../core/counters.js';
import { placed } from '../../core/errors.js';
import type { Leap } from '../actor.js';
import { iteratorOf } from './listing.js';
import type { SourceParts } from './parts.js';

/**
 * A split may get this many milestones ahead of the slowest one with unread data. Counting reads, not event time,
 * bounds the state that a backfill piles up, whatever the rate of its events.
 */
const MAX_LEAD_MILESTONES = 8;
const READS_PER_MILESTONE = 32;

/** A split that has not been read to its end. */
export class OpenSplit<Item> {
  /** As of the last read that has been applied. */
  position: unknown;
  watermark: number;
  /** The record that set the watermark. It is for messages, so a restart forgets it. */
  leap: Leap | undefined;
  pending = 0;

  iterator: Iterator<Item> | AsyncIterator<Item> | undefined;
  /** What an asynchronous iterator has delivered. */
  ready: IteratorResult<Item> | undefined;
  isWaiting = false;
  isExhausted = false;
  /** Reads that have been handed out and not yet applied. */
  unapplied = 0;
  /** When it was last read, counted in reads. */
  readAt = 0;
  reads = 0;
  /** Its watermark at each milestone that the slowest split has not reached. */
  milestones: number[] = [];
  committed: unknown;

  constructor(
    readonly name: string,
    from: Pick<SplitSnapshot, 'position' | 'watermark'>,
  ) {
    this.position = this.committed = from.position;
    this.watermark = from.watermark;
  }
}

export interface SplitRead<Item> {
  readonly split: OpenSplit<Item>;
  readonly item: Item;
}

/** Reads some of a source's splits, always the one furthest behind in event time, and knows where each stands. */
export class SplitReader<Item extends Progress<unknown>> {
  private readonly open: OpenSplit<Item>[] = [];
  private readonly done: SplitSnapshot[] = [];
  private reads = 0;
  private toCommit: { readonly split: OpenSplit<Item>; readonly position: unknown }[] = [];
  /** Splits that have ended since the last snapshot, whose last position is yet to be committed. */
  private ended: OpenSplit<Item>[] = [];

  constructor(
    private readonly source: Splittable<unknown, Item>,
    private readonly parts: SourceParts,
    /** Among splits that are level in time: finish one before the next, or take turns. */
    private readonly ties: 'in order' | 'in turn',
  ) {}

  get isEmpty(): boolean {
    return this.open.length === 0;
  }

  add(snapshot: SplitSnapshot): void {
    if (snapshot.isDone) {
      this.done.push(snapshot);
      return;
    }
    const split = new OpenSplit<Item>(snapshot.name, snapshot);
    const size = this.source.size?.(split.name) ?? Number.NaN;
    this.parts.context.counters[SIZE]! += size;
    this.setPending(split, size || 0);
    this.open.push(split);
  }

  /** The lowest watermark of the open splits, leaving one out. Infinity if there is none. */
  watermark(except?: OpenSplit<Item>): number {
    let lowest = Infinity;
    for (const split of this.open) if (split !== except && split.watermark < lowest) lowest = split.watermark;
    return lowest;
  }

  /** The next read, if one is to be had without waiting. The caller applies reads in the order that it got them. */
  next(): SplitRead<Item> | undefined {
    for (let split = this.furthestBehind(); split !== undefined; split = this.furthestBehind()) {
      if (this.isHeld(split)) return undefined;
      const result = this.pull(split);
      if (result === undefined) continue;
      if (!result.done) {
        split.unapplied++;
        split.readAt = ++this.reads;
        if (++split.reads % READS_PER_MILESTONE === 0) split.milestones.push(split.watermark);
        if (this.reads % READS_PER_MILESTONE === 1) this.publishPace();
        return { split, item: result.value };
      }
      split.isExhausted = true;
      this.retireIfDone(split);
    }
    this.publishPace();
    return undefined;
  }

  /** The read's records are ahead of the next barrier. `leap` is its latest record, if it had any with a time. */
  apply(split: OpenSplit<Item>, progress: Progress<unknown>, leap: Leap | undefined): void {
    const lagMs = (this.parts.plan.time?.disorderMs ?? 0) + 1;
    split.position = progress.position;
    split.unapplied--;
    if (progress.pending !== undefined) this.setPending(split, progress.pending);
    if (leap !== undefined && leap.to - lagMs > split.watermark) {
      split.leap = { ...leap, from: Math.max(leap.from, split.watermark + lagMs) };
      split.watermark = leap.to - lagMs;
    }
    this.retireIfDone(split);
  }

  snapshot(): SplitSnapshot[] {
    this.toCommit = [...this.ended, ...this.open].map((split) => ({ split, position: split.position }));
    this.ended = [];
    return [...this.done, ...this.open.map((split) => snapshotOf(split, false))];
  }

  async commit(): Promise<void> {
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
      if (split.isWaiting || split.isExhausted) continue;
      const winsTie = takesTurns && split.watermark === best?.watermark && split.readAt < best.readAt;
      if (best === undefined || split.watermark < best.watermark || winsTie) best = split;
    }
    return best;
  }

  private isHeld(split: OpenSplit<Item>): boolean {
    if (split.milestones.length < MAX_LEAD_MILESTONES) return false;
    const { pace } = this.parts;
    this.publishPace();
    pace.wait();
    const slowest = pace.slowest();
    while (split.milestones.length > 0 && split.milestones[0]! <= slowest) split.milestones.shift();
    return split.milestones.length >= MAX_LEAD_MILESTONES;
  }

  /** A split that is waiting may be a quiet live one, so it counts only if it said that it has more. */
  private publishPace(): void {
    let lowest = Infinity;
    for (const split of this.open) {
      const hasUnread = split.isWaiting ? split.pending > 0 : !split.isExhausted;
      if (hasUnread) lowest = Math.min(lowest, split.watermark);
    }
    this.parts.pace.publish(lowest);
  }

  /** Returns undefined if the split is now waiting. */
  private pull(split: OpenSplit<Item>): IteratorResult<Item> | undefined {
    const { ready } = split;
    split.ready = undefined;
    if (ready !== undefined) return ready;
    const fail = (error: unknown): never => {
      throw placed(error, { position: split.name });
    };
    try {
      split.iterator ??= iteratorOf(this.source.read(split.name, split.position, this.parts.context.connector), 'read');
      const result = split.iterator.next();
      if (!('then' in result)) return result;
      split.isWaiting = true;
      this.parts.context.tasks.after(result.then(undefined, fail), (awaited) => {
        split.isWaiting = false;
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
    this.parts.context.counters[PENDING]! += pending - split.pending;
    split.pending = pending;
  }
}

function snapshotOf({ name, position, watermark }: OpenSplit<unknown>, isDone: boolean): SplitSnapshot {
  return { name, position, watermark, isDone };
}
