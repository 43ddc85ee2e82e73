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
  /** The work of its last step was upkeep, which no record was waiting for. */
  readonly onlyTidied?: boolean;
  /** As of its last step. */
  readonly wait: Wait;
  /** Brings up to date those of its figures that it does not keep as it goes. */
  measure(): void;
  /** Sends the batches that are not full yet. */
  flush(): void;
  /** The checkpoint that it last reported is complete. Those before it may have failed. */
  commit?(watermarks: ReadonlyMap<string, number>): Promise<void>;
  /** Then, on the first worker alone. */
  commitAll?(completed: Completed): Promise<void>;
  /** The job has stopped or failed, and `step` will not be called again. */
  close?(): Promise<void>;
}

/** A record that took its split's time forward. */
export interface Leap {
  readonly from: number;
  readonly to: number;
  readonly position: string;
}

/** A record that has thrown in a stateful step. */
export interface Poison {
  readonly step: string;
  /** Of its key. */
  readonly hash: number;
  readonly digest: string;
  readonly message: string;
}

/** Something that the supervisor or the user should hear of. */
export type Notice =
  | { readonly kind: 'warning'; readonly step: string; readonly message: string }
  /** The job is about to fail for this record. */
  | { readonly kind: 'suspect'; readonly poison: Poison }
  /** A sink needs a barrier. It takes no more records until one is on its way. */
  | { readonly kind: 'full' }
  /** A source has a split that cannot be read again. */
  | { readonly kind: 'one-shot' }
  /** On this worker so far, the leap after which the most records were late. */
  | {
      readonly kind: 'leap';
      readonly step: string;
      readonly worker: number;
      readonly leap: Leap;
      readonly late: number;
    };

export interface ActorClock {
  now(): number;
  /** Steps the actors again by then. Only the earliest request is kept, so an actor asks at each step until then. */
  wakeAt(time: number): void;
  /** Steps the actors again before the clock has moved far, or if they can wait, at `time`. */
  tick(time?: number): void;
  /**
   * Whether input would have shown itself by now to one who has waited since then. It has not if the wait has only
   * just begun, or if user code has kept the thread from its event loop.
   */
  hasListenedSince(time: number): boolean;
}

/** All that an actor has of the world outside its channels. */
export interface ActorContext {
  readonly connector: HostContext;
  /** Failures are reported as this step's. */
  readonly tasks: Tasks;
  readonly meter: StepMeter;
  readonly clock: ActorClock;
  notify(notice: Notice): void;
  /** The latest that this worker has heard of. One from another worker may come through a channel before that. */
  barrier(): Barrier | undefined;
  /** Passes on the outcome of a call to the outside. A simulation waits for it, and may delay it. */
  outside<T>(call: Promise<T>): Promise<T>;
  /** The latest checkpoint whose barrier is to overtake records, or 0. */
  hurried(): number;
  saveInFlight(batches: Uint8Array[]): Promise<InFlightFile>;
  /** Its part of a checkpoint is durable. */
  report(snapshot: StepSnapshot): void;
}

/** Says of a failure that it is that step's. */
export async function inStep<T>(step: Step, work: () => T): Promise<Awaited<T>> {
  try {
    return await work();
  } catch (error) {
    throw placed(error, { step: step.id });
  }
}
