import { rm } from 'node:fs/promises';
import { timerDelay } from '../../base/duration.js';
import { MillraceError, placed } from '../../base/errors.js';
import type { Reason } from '../../checkpoint/protocol/coordinator.js';
import type { Manifest } from '../../checkpoint/stored/manifest.js';
import type { StartChoice } from '../storage-thread.js';
import { Attempt } from './attempt.js';
import type { Deployment, Launch } from './deployment.js';
import { Requests } from './requests.js';

/** Takes a job from its start to its end, through as many attempts as its failures need. */
export class Supervisor {
  private readonly requests = new Requests();
  private attempt: Attempt;
  /** What the attempts that have failed knew of the checkpoints. */
  private readonly known = { completed: -1, unsettled: 0 };
  /** Undefined once there is no checkpoint left to wait for. */
  private deadlines: NodeJS.Timeout[] | undefined = [];
  private overdue: MillraceError | undefined;

  private constructor(private readonly launch: Launch) {
    this.attempt = new Attempt(launch, this.requests);
  }

  /**
   * Resolves once the job runs. This first attempt is not repeated: its caller is there to hear why it failed. The
   * supervisor owns the folder from this call on, whether it succeeds or not.
   */
  static async start(launch: Launch): Promise<Supervisor> {
    const { settings, board, ports } = launch;
    let supervisor: Supervisor | undefined;
    try {
      supervisor = new Supervisor(launch);
      const { attempt } = supervisor.attempt.deployment;
      const restored = await supervisor.recover({ savepoint: settings.from, checkpoint: settings.fromCheckpoint });
      board.noteRestored(restored, attempt);
      return supervisor;
    } catch (error) {
      await supervisor?.abandon();
      await ports.close(error);
      await ports.dispose();
      throw error;
    }
  }

  /** Resolves once the last checkpoint is committed and every thread has ended. */
  async run(): Promise<void> {
    const { board, folder, settings, ports } = this.launch;
    let failure: unknown;
    try {
      const reason = await this.runAttempts().finally(() => this.clearDeadlines());
      await this.attempt.savepointsSettled();
      const mayGoOn = reason !== 'finish' || settings.worker.keepsTimeOpen;
      const stores = mayGoOn && settings.dir !== undefined ? 'kept' : 'unwanted';
      ports.queries.detach();
      await board.sampler.probeLast();
      board.sampler.detach();
      await this.attempt.deployment.close(stores);
      if (stores === 'unwanted') await rm(folder.evicted, { recursive: true, force: true });
      board.noteEnd(reason === 'finish' ? 'finished' : 'stopped');
    } catch (error) {
      board.noteEnd('failed', error);
      failure = error;
      throw error;
    } finally {
      this.requests.close();
      // It may hold a file that a slow storage had not taken when the job closed.
      await rm(folder.spool, { recursive: true, force: true }).finally(() => ports.close(failure));
    }
  }

  async savepoint(path: string): Promise<void> {
    await this.requests.savepoint(path);
    this.launch.board.journal.log('info', `A savepoint was written to ${path}.`);
  }

  /** Reads the latest checkpoint, on the storage thread. */
  async inspect<T>(read: (storage: Deployment['storage']) => Promise<T>): Promise<T> {
    if (!this.launch.board.sampler.isAttached) {
      throw new MillraceError('The job is not running now. `millrace state DIR` reads the state in its folder.');
    }
    return this.attempt.deployment.unlessEnded(read(this.attempt.deployment.storage));
  }

  stop(ending: 'stop' | 'drain', deadlineMs: number): void {
    const giveUp = (): void => {
      this.overdue ??= new MillraceError(
        `The job did not stop within ${deadlineMs} ms, and was cut off. It resumes from its last complete checkpoint. ` +
          'Look for a slow sink or service, or a callback that never returns, or give `stop` a longer `deadline`.',
      );
      this.attempt.deployment.fail(this.overdue);
    };
    this.deadlines?.push(setTimeout(giveUp, timerDelay(deadlineMs)));
    this.requests.stop({ kind: 'stopping' });
    const end = (): void => {
      const leaveRecordsAt = mayLeaveRecords(this.launch) ? performance.now() + deadlineMs / 4 : Infinity;
      this.requests.stop({ kind: ending, leaveRecordsAt });
    };
    const isRead = this.launch.ports.stop();
    if (isRead === undefined) end();
    else void isRead.then(end);
    // Pushes that are left unread stay in their log, unless the folder is temporary. After a drain they would be late.
    const mayLeavePushes = isRead !== undefined && ending === 'stop' && this.launch.settings.dir !== undefined;
    if (mayLeavePushes) this.deadlines?.push(setTimeout(end, timerDelay(deadlineMs / 4)));
  }

  /** Only restored rows show that a group's function was edited, and it takes new actors to build the group again. */
  private async recover(choice: StartChoice, editedGroups: readonly string[] = []): Promise<Manifest> {
    const outcome = await this.attempt.recover(choice, editedGroups);
    if (!('edited' in outcome)) return outcome;
    await this.abandon();
    if (this.overdue !== undefined) throw this.overdue;
    this.attempt = new Attempt(this.launch, this.requests);
    return this.recover(this.known, [...editedGroups, ...outcome.edited]);
  }

  private async runAttempts(): Promise<Reason> {
    const { launch, requests } = this;
    for (let isFirst = true; ; isFirst = false) {
      try {
        if (!isFirst) await this.recover(this.known);
        return await this.attempt.run();
      } catch (error) {
        const { isStopping } = launch.ports;
        await this.abandon();
        const delayMs = isStopping ? undefined : launch.restarts.delayAfter(error, this.attempt.isHealthy);
        if (delayMs === undefined) throw error;
        launch.board.noteRestart(placed(error, {}));
        const restartAt = performance.now() + delayMs;
        while (!launch.ports.isStopping && performance.now() < restartAt)
          await requests.waitUnlessStopping(restartAt - performance.now());
        if (this.overdue !== undefined) throw this.overdue;
        this.attempt = new Attempt(launch, requests);
      }
    }
  }

  private clearDeadlines(): void {
    for (const deadline of this.deadlines ?? []) clearTimeout(deadline);
    this.deadlines = undefined;
  }

  private async abandon(): Promise<void> {
    const { attempt, known } = this;
    this.launch.ports.queries.detach();
    this.launch.board.sampler.detach();
    // Only a user's storage can go on writing after the threads have ended.
    if (typeof this.launch.settings.checkpoint.storage === 'object')
      known.unsettled = Math.max(known.unsettled, attempt.begun);
    known.completed = Math.max(known.completed, attempt.completed);
    await attempt.deployment.close().catch(() => {}); // the first failure is the one to report
    this.launch.ports.rewind();
  }
}

/** A service's answers can take far longer than a stop may. The records that wait for them are safe in a checkpoint. */
function mayLeaveRecords({ plan, settings: { worker, checkpoint } }: Launch): boolean {
  return !worker.isTemporary && checkpoint.alignedMs < Infinity && plan.steps.some(({ kind }) => kind === 'async');
}
