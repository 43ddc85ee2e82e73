import type { MillraceError } from '../base/errors.js';
import { PATIENCE_MS } from './diagnose/evidence.js';

/** Well under the five minutes that the liveness probe in docs/deploying.md waits. */
const LOOP_OVER_MS = 120_000;

/** Follows a row of failures, so that a job in a crash loop does not pass for healthy while an attempt runs. */
export class Recovery {
  failuresInRow = 0;
  /** The latest of them. */
  cause: MillraceError | undefined = undefined;
  /** Undefined between two attempts. */
  private runningSince: number | undefined = undefined;

  get isBetweenAttempts(): boolean {
    return this.failuresInRow > 0 && this.runningSince === undefined;
  }

  /** Time alone also ends the doubt, since the checkpoint that ends a row may be far off, or checkpoints may be off. */
  get isInDoubt(): boolean {
    const ranMs = this.runningSince === undefined ? 0 : performance.now() - this.runningSince;
    return this.failuresInRow > 0 && ranMs < (this.failuresInRow === 1 ? PATIENCE_MS : LOOP_OVER_MS);
  }

  noteFailure(cause: MillraceError): void {
    this.cause = cause;
    this.failuresInRow++;
    this.runningSince = undefined;
  }

  noteAttempt(): void {
    this.runningSince = performance.now();
  }

  /** The attempt has run for long enough, and has completed a checkpoint since. */
  endRow(): void {
    this.failuresInRow = 0;
  }
}
