import { placed } from '../base/errors.js';
import type { Tasks } from '../base/tasks.js';
import type { Barrier } from '../checkpoint/protocol/barrier.js';
import type { Completed } from '../checkpoint/protocol/coordinator.js';
import type { InFlightFile, StepSnapshot } from '../checkpoint/stored/snapshot.js';
import type { HostContext } from '../contracts/internal/host.js';
import type { Step } from '../plan/physical.js';
import type { StepMeter } from './meter/step-meter.js';
import type { Wait } from './meter/stopwatch.js';

/** One worker's part of one step. It never waits, reads the real clock or starts a thread. */
export interface Actor {
  /** Does a bounded amount of work, and reports whether it did any. */
  step(): boolean;
  /** True if the last step did only upkeep, which no record was waiting for. */
  readonly onlyTidied?: boolean;
  /** What the actor was waiting for after its last step. */
  readonly wait: Wait;
  /** Updates the metrics that the actor does not maintain as it runs. */
  measure(): void;
  /** Sends the batches that are not full yet. */
  flush(): void;
  /** Called when the checkpoint that the actor last reported is complete. Earlier ones may have failed. */
  commit?(watermarks: ReadonlyMap<string, number>): Promise<void>;
  /** Called after `commit`, on the first worker only. */
  commitAll?(completed: Completed): Promise<void>;
  /** Called when the job has stopped or failed. `step` is not called again. */
  close?(): Promise<void>;
}

/** A record that moved its split's watermark: the split's highest event time before it and with it. */
export interface WatermarkJump {
  readonly from: number;
  readonly to: number;
  readonly position: string;
}

/** A record for which a stateful step's callback has thrown. */
export interface Poison {
  readonly step: string;
  /** The hash of the record's key. */
  readonly hash: number;
  readonly digest: string;
  readonly message: string;
}

/** Something that the supervisor or the user should hear of. */
export type Notice =
  | { readonly kind: 'warning'; readonly step: string; readonly message: string }
  /** The job is about to fail for this record. */
  | { readonly kind: 'suspect'; readonly poison: Poison }
  /** A sink's buffer is full. It takes no more records until a barrier is on its way. */
  | { readonly kind: 'full' }
  /** A source has a split that cannot be read again. */
  | { readonly kind: 'one-shot' }
  /** The jump that has made the most records late on this worker so far. */
  | {
      readonly kind: 'watermark jump';
      readonly step: string;
      readonly worker: number;
      readonly jump: WatermarkJump;
      readonly late: number;
    };

export interface ActorClock {
  now(): number;
  /** Steps the actors again by `time`. Only the earliest request is kept, so an actor repeats it at each step. */
  wakeAt(time: number): void;
  /** Steps the actors again soon or, if `time` is given, by that time. */
  tick(time?: number): void;
  /**
   * Whether the event loop has had a chance to deliver input since `time`. It has not if the wait has only just begun,
   * or if user code has blocked the thread.
   */
  hasListenedSince(time: number): boolean;
}

/** An actor's only access to anything outside its channels. */
export interface ActorContext {
  readonly connector: HostContext;
  /** A task that fails is reported as a failure of this step. */
  readonly tasks: Tasks;
  readonly meter: StepMeter;
  readonly clock: ActorClock;
  notify(notice: Notice): void;
  /** The latest barrier that the coordinator has sent this worker. A channel may deliver a newer one first. */
  barrier(): Barrier | undefined;
  /** Passes on the outcome of an external call. A simulation waits for the call, and may delay its outcome. */
  outside<T>(call: Promise<T>): Promise<T>;
  /** The latest checkpoint whose barrier is to overtake records, or 0. */
  hurried(): number;
  saveInFlight(batches: Uint8Array[]): Promise<InFlightFile>;
  /** Reports the actor's part of a checkpoint, once that is durable. */
  report(snapshot: StepSnapshot): void;
}

/** Runs `work`, and adds the step's id to any error that it throws. */
export async function inStep<T>(step: Step, work: () => T): Promise<Awaited<T>> {
  try {
    return await work();
  } catch (error) {
    throw placed(error, { step: step.id });
  }
}
