import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import type { RunOptions } from 'millrace';
import { Progress, type Report } from './reports.js';

const POLL_MS = 10;

const pathOf = (file: string): string => fileURLToPath(new URL(file, import.meta.url));

/** One run of the `restart` benchmark's job, in a process of its own. */
export class JobProcess {
  readonly progress = new Progress();
  private readonly startedAt = Date.now();
  private readonly child: ChildProcess;
  private readonly closed: Promise<unknown>;

  constructor(options: RunOptions & { params: { keys: number } }) {
    this.child = fork(pathOf('../run.js'), [pathOf('restart-child.ts'), JSON.stringify(options)]);
    this.child.on('message', (message) => this.progress.add(message as Report));
    this.closed = once(this.child, 'close');
  }

  /** From the start of the process to the first record that it processed. */
  get startMs(): number {
    return this.progress.processingAt - this.startedAt;
  }

  /** Throws if the process ends first. */
  async until(isMet: () => boolean): Promise<void> {
    while (!isMet()) {
      const ending = this.child.exitCode ?? this.child.signalCode;
      if (ending !== null) throw new Error(`The job's process ended by itself, with ${ending}.`);
      await sleep(POLL_MS);
    }
  }

  async kill(): Promise<void> {
    this.child.kill('SIGKILL');
    await this.closed;
  }
}
