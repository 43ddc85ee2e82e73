/** A life is one process that runs the job. */
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import type { Status } from 'millrace';
import { END_FILE, FAIL_FILE, type Failure, type Site } from './site.js';

const POLL_MS = 10;
const HANG_MS = 120_000;

const pathOf = (file: string): string => fileURLToPath(new URL(file, import.meta.url));

export class Life {
  /** The last that the job reported. */
  status: Status | undefined;
  /** When the job last started or restarted, or undefined while it is doing so. */
  runsSince: number | undefined;
  /** The steps that have read state back from the store. */
  readonly spilled = new Set<string>();
  private failures = 0;
  private checkpointAt = Date.now();
  private readonly child: ChildProcess;
  private readonly closed: Promise<unknown>;

  constructor(private readonly site: Site) {
    this.child = fork(pathOf('../../../bench/run.js'), [pathOf('child.ts'), JSON.stringify(site)]);
    this.closed = once(this.child, 'close');
    this.child.on('message', (status: Status) => {
      if (status.lastCheckpoint?.number !== this.status?.lastCheckpoint?.number) this.checkpointAt = Date.now();
      for (const { id, cacheHitRate } of status.steps) if ((cacheHitRate ?? 1) < 1) this.spilled.add(id);
      this.status = status;
    });
  }

  /** Undefined once the process has ended. */
  get pid(): number | undefined {
    return this.ending === null ? this.child.pid : undefined;
  }

  private get ending(): number | string | null {
    return this.child.exitCode ?? this.child.signalCode;
  }

  /** Throws if the job ends, hangs or restarts unasked before `isMet`. */
  async until(isMet: () => boolean): Promise<void> {
    for (; ; await sleep(POLL_MS)) {
      if (this.ending !== null) await this.closed;
      if ((this.status?.restarts ?? 0) > this.failures) {
        throw new Error(`The job restarted without cause: ${JSON.stringify(this.status!.recentFailures)}`);
      }
      if (isMet()) return;
      if (this.ending !== null) throw new Error(`The job's process ended by itself, with ${this.ending}.`);
      if (Date.now() - this.checkpointAt > HANG_MS) throw new Error(`No checkpoint for ${HANG_MS / 1000} s.`);
    }
  }

  /** Resolves once the job has got over every failure so far, and has completed a checkpoint since. */
  async running(): Promise<void> {
    await this.until(() => this.status?.restarts === this.failures);
    const failedAt = this.status!.recentFailures.at(-1)?.at ?? 0;
    await this.until(() => this.status!.checkpoints > 0 && (this.status!.lastCheckpoint?.startedAt ?? 0) > failedAt);
    this.runsSince = Date.now();
  }

  async fail(failure: Failure): Promise<void> {
    this.failures++;
    this.runsSince = undefined;
    const path = join(this.site.root, FAIL_FILE);
    writeFileSync(`${path}.new`, failure);
    renameSync(`${path}.new`, path);
    await this.running();
  }

  async finish(): Promise<void> {
    writeFileSync(join(this.site.root, END_FILE), '');
    await this.until(() => this.status?.state === 'finished' && this.ending === 0);
  }

  async kill(): Promise<void> {
    this.child.kill('SIGKILL');
    await this.closed;
  }
}
