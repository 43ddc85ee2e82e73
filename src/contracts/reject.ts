export const REJECT_REASONS = ['late', 'future', 'time', 'key', 'decode', 'threw'] as const;

/**
 * - `late`: its window had closed.
 * - `future`: its time is more than `maxFuture` ahead of the clock.
 * - `time`: its time is not a number of milliseconds.
 * - `key`: a key field is missing, null, NaN or not a scalar.
 * - `decode`: it is malformed, or an aggregate or a `sequence` found no value in it that it can use.
 * - `threw`: a callback throws whenever it is given this record, and `onThrow` is `'reject'`.
 */
export type RejectReason = (typeof REJECT_REASONS)[number];

/** A record that a step could not take. */
export interface Reject {
  /** The id of the step that rejected the record. */
  step: string;
  reason: RejectReason;
  /** What is wrong, and what to do about it. */
  message: string;
  /** The record as the step saw it, or the raw input if it could not be decoded. */
  record: unknown;
  /** Where the record was read, such as a file and line. It is unknown once a `keyBy` has shuffled the record. */
  position?: string;
}
