import { within } from '../../base/async/within.js';
import { timerDelay } from '../../base/duration.js';
import { MillraceError } from '../../base/errors.js';
import type { PolicyRequest } from '../../checkpoint/protocol/policy.js';

export interface SavepointRequest {
  readonly path: string;
  resolve(): void;
  reject(error: unknown): void;
}

/** What the host has asked of a job. It outlasts a restart. */
export class Requests {
  /** The savepoints that still wait for a complete checkpoint. */
  readonly savepoints: SavepointRequest[] = [];
  private readonly stops: PolicyRequest[] = [];
  private listener: ((request: PolicyRequest) => void) | undefined;
  private isClosed = false;

  /** The listener takes the place of the one before, and first hears of the requests that are still open. */
  listen(listener: (request: PolicyRequest) => void): void {
    this.listener = listener;
    for (const request of this.stops) listener(request);
    for (const _ of this.savepoints) listener({ kind: 'savepoint' });
  }

  stop(request: Exclude<PolicyRequest, { kind: 'savepoint' }>): void {
    this.stops.push(request);
    this.listener?.(request);
  }

  savepoint(path: string): Promise<void> {
    return new Promise((resolve, reject) => {
      this.savepoints.push({ path, resolve, reject });
      if (this.isClosed) this.close();
      else this.listener?.({ kind: 'savepoint' });
    });
  }

  /** The job has ended. */
  close(): void {
    this.isClosed = true;
    for (const { path, reject } of this.savepoints.splice(0)) {
      reject(new MillraceError(`The job ended before the savepoint ${path} was taken. Take it while the job runs.`));
    }
  }

  /** Resolves after that time, or as soon as the job is asked to stop. */
  waitUnlessStopping(delayMs: number): Promise<void> {
    return within(
      timerDelay(delayMs),
      new Promise((resolve) => this.listen(({ kind }) => kind === 'stopping' && resolve())),
    );
  }
}
