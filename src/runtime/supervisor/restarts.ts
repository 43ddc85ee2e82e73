import type { Notice, Poison } from '../../actors/actor.js';
import { backoffMs } from '../../base/async/backoff.js';
import { checkCount, checkOptions } from '../../base/check.js';
import { type Duration, durationMs } from '../../base/duration.js';
import { MillraceError, placed } from '../../base/errors.js';

/** A row of failures ends once the job has run for ten seconds and completed a checkpoint. */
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
/** How many records may be singled out in one row of failures, and how many may throw without one throwing again. */
const MAX_POISONS = 1000;
const MAX_SUSPECTS = 50;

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
  /** The records that have thrown once. */
  private suspects: Poison[] = [];
  private hasNewSuspect = false;
  private hasOneShotSplit = false;
  private inRow = 0;
  private poisonsInRow = 0;

  constructor(private readonly settings: RestartSettings) {}

  note(notice: Notice): void {
    if (notice.kind === 'one-shot') this.hasOneShotSplit = true;
    if (notice.kind !== 'suspect') return;
    const { poison } = notice;
    const others = this.suspects.filter(({ step, digest }) => step !== poison.step || digest !== poison.digest);
    this.hasNewSuspect = true;
    if (others.length === this.suspects.length) {
      this.suspects.push(poison);
    } else {
      this.suspects = others.slice(-MAX_SUSPECTS / 2);
      this.poisons = [...this.poisons, poison].slice(-MAX_POISONS);
      this.poisonsInRow++;
    }
  }

  /** Whether the last failure was for a record that a restart is to single out. Throws if that leads nowhere. */
  isForRecord(error: unknown): boolean {
    if (!this.hasNewSuspect) return false;
    this.hasNewSuspect = false;
    if (this.poisonsInRow <= MAX_POISONS && this.suspects.length <= MAX_SUSPECTS) return true;
    const { problem, place, cause } = placed(error, {});
    const why = 'Too many records have thrown for restarts to single them out. Check them first, in a filter or a map.';
    throw new MillraceError(`${problem}\n${why}`, place, { cause });
  }

  /** How long to wait before the next attempt, or undefined if there is to be none. */
  delayAfter(error: unknown, wasHealthy: boolean): number | undefined {
    const { limit, delayMs, maxDelayMs } = this.settings;
    if (limit === 0 || this.hasOneShotSplit) return undefined;
    if (wasHealthy) {
      this.inRow = this.poisonsInRow = 0;
      this.suspects = this.suspects.slice(-MAX_SUSPECTS / 2);
    }
    if (this.isForRecord(error)) return 0;
    if (!mayPass(error) || this.inRow >= limit) return undefined;
    return backoffMs({ firstMs: delayMs, maxMs: maxDelayMs }, this.inRow++);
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
