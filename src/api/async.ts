import type { Duration } from '../base/duration.js';

/** Bounds the calls of `mapAsync`. `concurrency` and `timeout` have no default, as only you know the service. */
export interface AsyncOptions {
  /**
   * How many calls each worker may have under way. One counts until its results have been passed on. Large records
   * get fewer, so that those of pending calls fit in `memory`.
   */
  concurrency: number;
  /** For each try. After it, the try's signal is aborted and the try has failed. */
  timeout: Duration;
  /** How many more tries follow a failure. The default is none. */
  retries?: number;
  /** The wait before the first retry, `'100ms'` by default. It doubles with each further one, up to 30 s. */
  retryDelay?: Duration;
  /** With `false`, each result is passed on when it comes, and not in the order of the records. */
  ordered?: boolean;
}

/** Here `concurrency`, `timeout` and `retries` apply to whole calls, so a retry repeats every record of its call. */
export interface AsyncBatchOptions extends AsyncOptions {
  /** The most records in a call. A call takes those that are waiting, and does not wait for more. */
  size: number;
}
