import { HIGHEST_WATERMARK, type OperatorContext } from '../../plan/operator.js';
import type { PartitionState } from '../../state/cache/partition-state.js';
import { Cleaner } from '../../state/timers/cleaner.js';
import type { StateClock } from '../../state/timers/expiry.js';
import { Schedule } from '../../state/timers/schedule.js';

class OperatorClock implements StateClock {
  now = -Infinity;
  writeTime = -Infinity;
  isEnding = false;
  passed = -Infinity;
  readonly schedule: Schedule;
  readonly cleaner: Cleaner;

  constructor(name: string, state: PartitionState) {
    this.schedule = new Schedule(name, state);
    this.cleaner = new Cleaner(state);
  }
}

/** The part of an operator that runs timers and TTLs, on event time and on the wall clock. */
export abstract class Clocked {
  protected readonly event: OperatorClock;
  protected readonly wall: OperatorClock;

  /** Without `firesAtEnd`, the end of the input fires nothing: pending expiries stay for a later run to reach. */
  constructor(
    protected readonly context: OperatorContext,
    private readonly firesAtEnd: boolean,
  ) {
    this.event = new OperatorClock('event', context.state);
    this.wall = new OperatorClock('wall', context.state);
  }

  get dueAt(): number {
    return this.event.schedule.dueAt;
  }

  get wallDueAt(): number {
    return this.wall.schedule.dueAt;
  }

  /** Sets the time from which a new TTL runs. Without a watermark it is the wall time, which keeps state longer. */
  restoring(): void {
    const { cursor, wall } = this.context;
    this.wall.writeTime = this.wall.passed = wall.now;
    this.notePassed();
    this.event.writeTime = Math.abs(cursor.inputWatermark) < HIGHEST_WATERMARK ? cursor.inputWatermark : wall.now;
  }

  restored(): void {
    this.event.schedule.restored();
    this.wall.schedule.restored();
    this.wall.passed = -Infinity;
  }

  fire(watermark: number): boolean {
    this.notePassed();
    if (watermark === Infinity && !this.firesAtEnd) return true;
    this.event.isEnding = watermark === Infinity;
    const isDone = this.event.schedule.run(watermark, this.context.cursor);
    if (isDone) this.event.isEnding = false;
    return isDone;
  }

  fireWall(now: number): boolean {
    return this.wall.schedule.run(now, this.context.cursor);
  }

  /** A wall timer that is overdue sees state as of its own time, so cleaning waits for it. */
  tidy(): boolean {
    const { event, wall, context } = this;
    this.notePassed();
    const { dueAt } = wall.schedule;
    wall.passed = Math.max(wall.passed, Math.min(Number.isNaN(dueAt) ? Infinity : dueAt, context.wall.now));
    // A restart after the end of the input does not know the last watermark, so a wall timer would see what has expired.
    const isUrgent = context.cursor.watermark === Infinity && !Number.isNaN(dueAt);
    const hasCleaned = event.cleaner.step(event.passed, isUrgent);
    if (wall.cleaner.step(wall.passed) || hasCleaned) return true;
    if (wall.cleaner.dueAt > context.wall.now && wall.cleaner.dueAt < Infinity)
      context.clock.wakeAt(wall.cleaner.dueAt);
    return false;
  }

  cleanAll(): void {
    for (const { cleaner, passed } of [this.event, this.wall]) cleaner.cleanAll(passed);
  }

  beforeBarrier(): void {
    this.event.schedule.beforeBarrier();
    this.wall.schedule.beforeBarrier();
  }

  /** While timers fire, the cursor still has the previous watermark, so each timer sees state as of its own time. */
  protected setClocks(eventTime: number, wallTime: number): void {
    const { time } = this.context.cursor;
    this.notePassed();
    this.event.now = Math.max(eventTime, this.event.passed);
    this.event.writeTime = this.event.now === -Infinity ? time : this.event.now;
    this.wall.now = this.wall.writeTime = Math.max(wallTime, this.wall.passed);
  }

  /** The end of the input does not advance event time. */
  private notePassed(): void {
    const { watermark } = this.context.cursor;
    if (watermark < Infinity) this.event.passed = watermark;
  }
}
