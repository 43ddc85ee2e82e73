/** How a synchronous actor waits. */
export interface Tasks {
  /** Calls `next` between two steps once `promise` resolves, and then wakes the actor. A rejection fails the job. */
  after<T>(promise: PromiseLike<T>, next: (value: T) => void): void;
}
