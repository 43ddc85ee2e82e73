/**
 * DuckDB runs in a process of its own, for two reasons. Terminating a thread that is in a call to DuckDB aborts the
 * whole process. And the file's lock belongs to a process, so it would keep out neither the host program nor an
 * earlier attempt's thread, and two writers would damage the file.
 */
import { type ChildProcess, fork } from 'node:child_process';
import { Turns } from '../../base/async/waiting.js';
import { MillraceError } from '../../base/errors.js';
import type { Session } from '../sql/database.js';

/** What passes between a worker and its DuckDB process. Each request gets one answer before the next is sent. */
export type Request =
  | { readonly kind: 'open'; readonly path: string; readonly access: 'read' | 'write' | 'create' }
  | { readonly kind: 'query'; readonly sql: string; readonly parameters: readonly string[] }
  | { readonly kind: 'close' };

export type Answer =
  | { readonly rows: unknown[] }
  /** `isForUser` marks the message of a `MillraceError`. */
  | { readonly error: string; readonly isForUser: boolean };

/** The process ends after this much idle time, since all workers but the first need it only as they start. */
const IDLE_MS = 5000;

const bySignal = new WeakMap<AbortSignal, DuckdbProcess>();

/** One worker's sinks share a process, and take turns. It starts when it is needed. */
export class DuckdbProcess {
  private child: ChildProcess | undefined;
  private waiting: ((answer: Answer) => void) | undefined;
  private readonly turns = new Turns();
  private readonly exits = new Set<Promise<unknown>>();
  private idleTimer: NodeJS.Timeout | undefined;

  static of(signal: AbortSignal): DuckdbProcess {
    if (!bySignal.has(signal)) bySignal.set(signal, new DuckdbProcess(signal));
    return bySignal.get(signal)!;
  }

  private constructor(private readonly signal: AbortSignal) {
    signal.addEventListener('abort', () => this.release('the job has ended'));
  }

  /** Holds the file for just as long as `work` takes. */
  withFile<T>(open: Request & { kind: 'open' }, work: (session: Session) => Promise<T>): Promise<T> {
    return this.turns.take(async () => {
      this.signal.throwIfAborted();
      clearTimeout(this.idleTimer);
      const child = this.child ?? this.start();
      try {
        await this.ask(child, open);
        return await work({ query: (sql, parameters = []) => this.ask(child, { kind: 'query', sql, parameters }) });
      } finally {
        await this.ask(child, { kind: 'close' }).catch(() => this.release('it could not close the file'));
        if (this.child === child) this.idleTimer = setTimeout(() => this.release('it was idle'), IDLE_MS);
      }
    });
  }

  /** A process that outlives the thread that started it stays a zombie for as long as the host program runs. */
  async close(): Promise<void> {
    this.release('its sink was closed');
    await Promise.all(this.exits);
  }

  private start(): ChildProcess {
    const child = fork(new URL('./child.js', import.meta.url), {
      execArgv: [],
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      // Ctrl-C reaches a whole process group, and the job has its last commit to make after that.
      detached: true,
    });
    const ended = (how: string): void => {
      if (this.child === child) this.release(how);
    };
    child.on('message', (answer: Answer) => this.child === child && this.waiting?.(answer));
    child.on('error', (error) => ended(error.message));
    child.on('exit', (code, signal) => ended(signal ?? `exit code ${code}`));
    if (child.pid !== undefined) {
      const exit = new Promise((resolve) => child.once('exit', resolve)).then((): boolean => this.exits.delete(exit));
      this.exits.add(exit);
    }
    this.child = child;
    return child;
  }

  private async ask<Row>(child: ChildProcess, request: Request): Promise<Row[]> {
    if (this.child !== child) throw new Error('Its process has ended');
    const answer = await new Promise<Answer>((resolve) => {
      this.waiting = resolve;
      child.send(request);
    });
    if ('rows' in answer) return answer.rows as Row[];
    throw answer.isForUser ? new MillraceError(answer.error) : new Error(answer.error);
  }

  /** The process finishes its statement, and closes the file, which rolls back what is not committed. */
  private release(reason: string): void {
    const { child } = this;
    this.child = undefined;
    clearTimeout(this.idleTimer);
    if (child?.connected) child.disconnect();
    this.waiting?.({ error: `Its process has ended: ${reason}`, isForUser: false });
  }
}
