import { MAX_TIMER_MS } from '../../base/duration.js';
import { MillraceError } from '../../base/errors.js';

export interface SavepointRequest {
  readonly path: string;
  resolve(): void;
  reject(error: unknown): void;
}

/** Node would run a timer with a longer delay at once. */
export function timerDelay(durationMs: number): number {
  return Math.min(Math.max(Math.ceil(durationMs), 0), MAX_TIMER_MS);
}

/** What the host has asked of a job. It outlasts a restart. */
export class Requests {
  ending: 'stop' | 'drain' | undefined;
  /** Those that no complete checkpoint has yet been taken for. */
  readonly savepoints: SavepointRequest[] = [];
  /** A stop that is still working off its records at this time may leave the rest in its checkpoint. */
  leaveRecordsAt = Infinity;
  private isClosed = false;
  private interrupt: (() => void) | undefined;

  end(ending: 'stop' | 'drain'): void {
    this.ending ??= ending;
    this.wake();
  }

  savepoint(path: string): Promise<void> {
    return new Promise((resolve, reject) => {
      this.savepoints.push({ path, resolve, reject });
      if (this.isClosed) this.close();
      this.wake();
    });
  }

  /** The job has ended. */
  close(): void {
    this.isClosed = true;
    this.wake();
    for (const { path, reject } of this.savepoints.splice(0)) {
      reject(new MillraceError(`The job ended before the savepoint ${path} was taken. Take it while the job runs.`));
    }
  }

  /** Resolves after that time, or sooner at a request or a `wake`. There is one wait at a time. */
  wait(durationMs: number): Promise<void> {
    this.wake();
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, timerDelay(durationMs));
      this.interrupt = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  wake(): void {
    this.interrupt?.();
  }
}
