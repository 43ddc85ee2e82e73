import type { Poison } from '../actors/actor.js';
import { checkCount, checkOptions } from '../api/check.js';
import { type Duration, durationMs } from '../core/duration.js';

export interface RestartOptions {
  /** How many times in a row the job restarts before it fails. The default is 3. */
  limit?: number;
  /** The wait before the first restart, `'100ms'` by default. It doubles with each further one. */
  delay?: Duration;
  /** The default is `'30s'`. */
  maxDelay?: Duration;
}

export interface RestartSettings {
  readonly limit: number;
  readonly delayMs: number;
  readonly maxDelayMs: number;
}

/** An attempt that has run this long, and completed a checkpoint, ends a row of failures. */
export const HEALTHY_MS = 10_000;
/** Each record that is singled out takes two of these. */
const MAX_RESTARTS_FOR_RECORDS = 100;
const MAX_REMEMBERED_RECORDS = 1000;

export function restartSettingsOf(given: RestartOptions | false = {}): RestartSettings {
  const options = given === false ? { limit: 0 } : given;
  checkOptions('`restart`', options, ['limit', 'delay', 'maxDelay']);
  const { limit = 3, delay = '100ms', maxDelay = '30s' }: RestartOptions = options;
  return {
    limit: checkCount('`limit`', limit, 0),
    delayMs: durationMs('`delay`', delay, 'not negative'),
    maxDelayMs: durationMs('`maxDelay`', maxDelay, 'not negative'),
  };
}

/** Decides whether a failed job starts again, and when. */
export class Restarts {
  /** The records that have thrown in two attempts, the latest last. */
  poisons: Poison[] = [];
  private suspects: Poison[] = [];
  private hasNewSuspect = false;
  private inRow = 0;
  private forRecords = 0;

  constructor(private readonly settings: RestartSettings) {}

  /** The attempt is about to fail for this record. */
  suspect(poison: Poison): void {
    const isKnown = this.suspects.some(({ step, digest }) => step === poison.step && digest === poison.digest);
    if (isKnown) this.poisons = [...this.poisons, poison].slice(-MAX_REMEMBERED_RECORDS);
    else this.suspects = [...this.suspects, poison].slice(-MAX_REMEMBERED_RECORDS);
    this.hasNewSuspect = true;
  }

  /** Whether the last failure was for a record that a restart is to single out. */
  takeSuspect(): boolean {
    const { hasNewSuspect } = this;
    this.hasNewSuspect = false;
    return hasNewSuspect && this.forRecords++ < MAX_RESTARTS_FOR_RECORDS;
  }

  /** How long to wait before the next attempt, or undefined if there is to be none. */
  delayAfter(error: unknown, wasHealthy: boolean): number | undefined {
    const { limit, delayMs, maxDelayMs } = this.settings;
    if (wasHealthy) this.inRow = this.forRecords = 0;
    if (this.takeSuspect() && limit > 0) return 0;
    if (!mayPass(error) || this.inRow >= limit) return undefined;
    return Math.min(delayMs * 2 ** Math.min(this.inRow++, 52), maxDelayMs);
  }
}

/**
 * What has a cause came from outside the engine: a throw, a thread's death, a disk. The engine's own refusals, of bad
 * input or a damaged file, would only come again.
 */
function mayPass(error: unknown): boolean {
  const { cause } = error as Error;
  return cause !== undefined && (cause as Error | null)?.name !== 'BrokenRule';
}
