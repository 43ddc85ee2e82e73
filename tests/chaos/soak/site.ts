/** What the soak and its job know of each other: the job's parameters, and the names in their folder. */
import type { Input } from './input.js';

export const STATE_DIR = 'state';
export const OUT_DIR = 'out';
/** Asks a worker to fail once, in the way that it names. */
export const FAIL_FILE = 'fail';
/** Lets the input end, so that no machine can finish before the last fault. */
export const END_FILE = 'end';

/**
 * glibc keeps what a thread that has ended has freed, and new threads reuse only some of it. That raises memory by up to
 * half over a process's first restarts, and then no more, so a leak shows only in a later one.
 */
export const SETTLING_RESTARTS = 3;
export const FAILURES = ['throw', 'exit'] as const;
export type Failure = (typeof FAILURES)[number];

export interface Site extends Input {
  readonly root: string;
  /** The rate counts from here in every life, so a job catches up after a fault. */
  readonly startedAt: number;
}
