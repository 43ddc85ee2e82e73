import type { PolicyClock } from '../checkpoint/protocol/policy.js';
import type { Random } from './random.js';

/** About how much time one step of a worker stands for. */
const STEP_MS = 6;

/** The checkpoint policy's clock. It advances with the workers' steps, independently of the job's virtual clock. */
export class SeededClock implements PolicyClock {
  private time = 0;
  private alarm = Infinity;

  constructor(private readonly random: Random) {}

  now(): number {
    return this.time;
  }

  tickAt(time: number): void {
    this.alarm = time;
  }

  /** Reports whether a tick is due. Any step may end a wait, and the longer the wait, the less likely that is. */
  step(): boolean {
    const steps = 2 + Math.floor(Math.max(this.alarm - this.time, 0) / STEP_MS);
    return this.random.below(steps) === 0 && this.skipToTick();
  }

  /** Reports whether there was a tick to go to. */
  skipToTick(): boolean {
    if (this.alarm < Infinity) this.time = Math.max(this.time, this.alarm);
    return this.alarm < Infinity;
  }
}
