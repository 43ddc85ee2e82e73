import type { StepSnapshot } from '../checkpoint/snapshot.js';
import type { ConnectorContext } from '../core/connector.js';
import type { Tasks } from '../core/tasks.js';

/** One worker's part of one step. It never waits, reads the real clock or starts a thread. */
export interface Actor {
  /** Does a bounded amount of work, and reports whether it did any. */
  step(): boolean;
  /** Sends the batches that are not full yet. */
  flush(): void;
  /** The checkpoint that it last reported is complete. */
  commit?(): Promise<void>;
  /** The job has stopped or failed, and `step` will not be called again. */
  close?(): Promise<void>;
}

/** A record that took its split's time forward. */
export interface Leap {
  readonly from: number;
  readonly to: number;
  readonly position: string;
}

/** Something that the user should hear of, though the job goes on. */
export type Notice =
  | { readonly kind: 'warning'; readonly step: string; readonly message: string }
  /** On this worker so far, the leap after which the most records were late. */
  | {
      readonly kind: 'leap';
      readonly step: string;
      readonly worker: number;
      readonly leap: Leap;
      readonly late: number;
    };

/** All that an actor has of the world outside its channels. */
export interface ActorContext {
  readonly connector: ConnectorContext;
  /** Failures are reported as this step's. */
  readonly tasks: Tasks;
  readonly counters: Float64Array;
  now(): number;
  /** Steps the actor again once the clock has moved on that far. */
  wakeAfter(delayMs: number): void;
  notify(notice: Notice): void;
  /** Its part of a checkpoint is durable. */
  report(snapshot: StepSnapshot): void;
}
