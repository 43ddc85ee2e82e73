import type { ActorClock } from '../actors/actor.js';

/** A clock that moves only when it is told to. */
export class VirtualClock implements ActorClock {
  /** The earliest time at which an actor has asked to be stepped. */
  alarm = Infinity;

  constructor(public time: number) {}

  now(): number {
    return this.time;
  }

  /** Work takes no time. */
  elapsedMs(): number {
    return 0;
  }

  wakeAt(time: number): void {
    if (time > this.time) this.alarm = Math.min(this.alarm, time);
  }

  /** This does nothing, since actors are stepped whenever the clock stops. */
  tick(): void {}

  /** Whatever had been pushed was read before the clock moved. */
  hasListenedSince(time: number): boolean {
    return this.time > time;
  }
}
