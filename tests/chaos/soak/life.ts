/** A life is one process that runs the job. */
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Status } from 'millrace';
import { JobProcess, scriptCommand } from '../../harness/job-process.js';
import { END_FILE, FAIL_FILE, type Failure, type Site } from './site.js';

const HANG_MS = 120_000;

export class Life {
  /** The last that the job reported. */
  status: Status | undefined;
  /** When the job last started or restarted, or undefined while it is doing so. */
  runsSince: number | undefined;
  /** The steps that have read state back from the store. */
  readonly spilled = new Set<string>();
  private failures = 0;
  private checkpointAt = Date.now();
  private readonly job: JobProcess;

  constructor(private readonly site: Site) {
    this.job = new JobProcess(scriptCommand(new URL('child.ts', import.meta.url), JSON.stringify(site)), {
      echo: ['stdout', 'stderr'],
      onMessage: (status: Status) => {
        if (status.lastCheckpoint?.number !== this.status?.lastCheckpoint?.number) this.checkpointAt = Date.now();
        for (const { id, cacheHitRate } of status.steps) if ((cacheHitRate ?? 1) < 1) this.spilled.add(id);
        this.status = status;
      },
    });
  }

  /** Undefined once the process has ended. */
  get pid(): number | undefined {
    return this.job.ending === undefined ? this.job.process.pid : undefined;
  }

  /** Throws if the job ends, hangs or restarts unasked before `isMet`. */
  until(isMet: () => boolean): Promise<void> {
    const isMetInGoodHealth = (): boolean => {
      if ((this.status?.restarts ?? 0) > this.failures) {
        throw new Error(`The job restarted without cause: ${JSON.stringify(this.status!.recentFailures)}`);
      }
      if (isMet()) return true;
      if (Date.now() - this.checkpointAt > HANG_MS) throw new Error(`No checkpoint for ${HANG_MS / 1000} s.`);
      return false;
    };
    return this.job.until(isMetInGoodHealth, { timeoutMs: Infinity });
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
    await this.until(() => this.status?.state === 'finished' && this.job.ending === 0);
  }

  async kill(): Promise<void> {
    await this.job.kill();
  }
}
