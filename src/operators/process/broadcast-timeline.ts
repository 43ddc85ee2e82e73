import { MinHeap } from '../../state/timers/min-heap.js';
import type { RowPast, TableChange } from '../table/step.js';
import { BroadcastCopy } from './broadcast-copy.js';

/** A key that has changes to come, or a row that will expire. */
interface Track {
  readonly name: string;
  /** These count the key's changes that have arrived and that still wait. `applied` numbers the last one applied. */
  arrived: number;
  waiting: number;
  applied: number;
  /** When the key's row expires, or -Infinity if no expiry is pending. */
  expiresAt: number;
}

interface PendingChange {
  readonly track: Track;
  readonly number: number;
  readonly row: unknown;
  readonly expiresAt: number;
}

class DueQueue<T> {
  private readonly heap = new MinHeap();
  private readonly items: (T | undefined)[] = [];
  private readonly free: number[] = [];

  add(dueAt: number, item: T): void {
    const place = this.free.pop() ?? this.items.length;
    this.items[place] = item;
    this.heap.push(dueAt, place);
  }

  take(time: number): T | undefined {
    if (!(this.heap.lowest <= time)) return undefined;
    const place = this.heap.pop();
    const item = this.items[place];
    this.items[place] = undefined;
    this.free.push(place);
    return item;
  }
}

/**
 * Keeps a broadcast copy as of a time, for a `process` in event order. The table may be far ahead, so its changes wait
 * here. They are not checkpointed: the table keeps them in its history, and resends them at a restart. As in a lookup,
 * among a key's changes at or before the time, the last to arrive gives its row.
 */
export class BroadcastTimeline {
  private readonly tracks = new Map<string, Track>();
  private readonly changes = new DueQueue<PendingChange>();
  private readonly expiries = new DueQueue<Track>();

  /** `ttlMs` is Infinity unless the table's rows expire in event time. */
  constructor(
    private readonly copy: BroadcastCopy,
    private readonly ttlMs: number,
  ) {}

  /** `watermark` is the table's watermark when it made the change. A TTL starts no earlier than that. */
  add({ at, before, after, '#past': past }: TableChange, watermark: number): void {
    if (past !== undefined) this.addStored(after, past);
    else this.schedule(this.trackOf(after ?? before), at, after, Math.max(at, watermark) + this.ttlMs);
  }

  advanceTo(time: number): void {
    const { changes, expiries } = this;
    for (let change = changes.take(time); change !== undefined; change = changes.take(time)) this.apply(change);
    for (let track = expiries.take(time); track !== undefined; track = expiries.take(time)) {
      if (track.expiresAt > time) {
        expiries.add(track.expiresAt, track);
        continue;
      }
      BroadcastCopy.put(this.copy, track.name, undefined);
      track.expiresAt = -Infinity;
      this.forgetIfDone(track);
    }
  }

  /** Replays a stored row's history. Earlier expiries are changes in it, so only the last row needs an expiry time. */
  private addStored(row: unknown, { changes, expiresAt }: RowPast): void {
    const known = row ?? changes.find(([, before]) => before !== undefined)?.[1];
    if (known === undefined) return;
    const track = this.trackOf(known);
    let since = -Infinity;
    for (const [at, before] of changes) {
      this.schedule(track, since, before, Infinity);
      since = at;
    }
    this.schedule(track, since, row, expiresAt);
  }

  private trackOf(row: unknown): Track {
    const name = BroadcastCopy.nameOf(this.copy, row);
    const track = this.tracks.get(name) ?? { name, arrived: 0, waiting: 0, applied: 0, expiresAt: -Infinity };
    this.tracks.set(name, track);
    return track;
  }

  private schedule(track: Track, at: number, row: unknown, expiresAt: number): void {
    track.waiting++;
    this.changes.add(at, { track, number: ++track.arrived, row, expiresAt });
  }

  private apply({ track, number, row, expiresAt }: PendingChange): void {
    track.waiting--;
    if (number > track.applied) {
      track.applied = number;
      BroadcastCopy.put(this.copy, track.name, row);
    }
    if (row !== undefined && expiresAt < Infinity) {
      if (track.expiresAt === -Infinity) this.expiries.add(expiresAt, track);
      track.expiresAt = Math.max(track.expiresAt, expiresAt);
    }
    this.forgetIfDone(track);
  }

  private forgetIfDone({ name, waiting, expiresAt }: Track): void {
    if (waiting === 0 && expiresAt === -Infinity) this.tracks.delete(name);
  }
}
