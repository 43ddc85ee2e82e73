import type { MillraceError } from '../base/errors.js';
import { PATIENCE_MS } from './diagnose/evidence.js';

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

  /** A single failure is forgiven after a while, since the checkpoint that ends a row may be minutes away. */
  get isInDoubt(): boolean {
    if (this.failuresInRow !== 1) return this.failuresInRow > 1;
    return performance.now() - (this.runningSince ?? Infinity) < PATIENCE_MS;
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
