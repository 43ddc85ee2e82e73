import { needsBootstrap } from '../actors/topology.js';
import { Coordinator, type Reason } from '../checkpoint/coordinator.js';
import { fitted } from '../checkpoint/fit.js';
import { filesOf, type Manifest } from '../checkpoint/manifest.js';
import { MillraceError, placed } from '../core/errors.js';
import { groupsOf } from '../core/key.js';
import { isKeyed } from '../core/plan.js';
import { Deployment, type Launch } from './deployment.js';
import { MAX_TIMER_MS, type Requests, type SavepointRequest } from './requests.js';
import { HEALTHY_MS } from './restarts.js';
import type { StartChoice } from './storage-thread.js';

/** However urgent a checkpoint is, one that has failed is tried again only after this, or the interval if shorter. */
const RETRY_MS = 1000;

/** One start of a job: its recovery, and then its checkpoints until the last or a failure. */
export class Attempt {
  readonly deployment: Deployment;
  /** It has run for long enough, and completed a checkpoint since, that an earlier failure is behind it. */
  isHealthy = false;

  private coordinator: Coordinator | undefined;
  private hasInputEnded = false;
  /** The next checkpoint ends the bootstrap. */
  private isCaughtUp = false;
  private failuresInRow = 0;
  private readonly savepoints = new Set<Promise<void>>();

  constructor(
    private readonly launch: Launch,
    private readonly requests: Requests,
  ) {
    this.deployment = new Deployment(launch);
  }

  /** The last checkpoint that it began. */
  get begun(): number | undefined {
    return this.coordinator?.begun;
  }

  /** Resolves with the checkpoint that it starts from, once the job runs. */
  async recover(choice: StartChoice): Promise<Manifest> {
    const { deployment } = this;
    const { storage, workers, attempt } = deployment;
    const { plan, settings, board } = this.launch;
    const [{ manifest, location }] = await Promise.all([
      deployment.unlessFailed(storage.choose(choice)),
      deployment.onEveryWorker((worker) => worker.load()),
    ]);
    const restored = fitted(manifest, plan, { location, discard: settings.discard, warn: (text) => board.warn(text) });
    const owners = plan.steps
      .filter(isKeyed)
      .flatMap(({ id }) => workers.map((_, worker) => ({ step: id, ...groupsOf(worker, workers.length) })));
    await deployment.unlessFailed(storage.open(owners));
    await deployment.onEveryWorker((worker) => worker.recover(restored));
    await deployment.onEveryWorker((worker) => worker.run());
    this.coordinator = new Coordinator({ workers, restored, attempt, publish: (each) => this.publish(each) });
    return restored;
  }

  /** Resolves once the last checkpoint is committed, and every savepoint written. */
  async run(): Promise<Reason> {
    const { deployment, requests } = this;
    const { everyMs, minPauseMs } = this.launch.settings.checkpoint;
    const runningSince = performance.now();
    this.watchSources();
    for (let dueAt = runningSince + everyMs, notBefore = 0; ; ) {
      const reason = this.hasInputEnded ? 'finish' : (requests.ending ?? 'interval');
      const { isCaughtUp } = this;
      const savepoints = [...requests.savepoints];
      // These need every record ahead of the barrier to have been handled.
      const isAsked = reason !== 'interval' || isCaughtUp || savepoints.length > 0;
      const startAt = isAsked ? notBefore : Math.max(dueAt, notBefore);
      const now = performance.now();
      if (now < startAt) {
        await deployment.unlessFailed(requests.wait(startAt - now));
        continue;
      }
      const isComplete = await this.checkpoint(reason, isAsked);
      dueAt = Math.max(now + everyMs, performance.now() + minPauseMs);
      if (!isComplete) {
        notBefore = performance.now() + Math.min(everyMs, RETRY_MS);
        continue;
      }
      this.isHealthy ||= now - runningSince >= HEALTHY_MS;
      for (const savepoint of requests.savepoints.splice(0, savepoints.length)) this.save(savepoint);
      if (reason !== 'interval') return deployment.unlessFailed(Promise.all(this.savepoints)).then(() => reason);
      if (!isCaughtUp) continue;
      this.isCaughtUp = false;
      await deployment.onEveryWorker((worker) => worker.endBootstrap());
    }
  }

  private watchSources(): void {
    const { deployment, requests } = this;
    void deployment.sourcesEnded.then(() => {
      this.hasInputEnded = true;
      requests.wake();
    });
    if (!needsBootstrap(this.launch.plan)) return;
    void deployment.sourcesCaughtUp.then(() => {
      this.isCaughtUp = true;
      requests.wake();
    });
  }

  /** Returns whether it completed. */
  private async checkpoint(reason: Reason, isAligned: boolean): Promise<boolean> {
    const { deployment } = this;
    const { board, settings } = this.launch;
    const { alignedMs, timeoutMs } = settings.checkpoint;
    const coordinator = this.coordinator!;
    board.beginCheckpoint();
    const taking = coordinator.checkpoint(reason);
    const hurry = isAligned || alignedMs === Infinity ? undefined : setTimeout(() => coordinator.hurry(), alignedMs);
    const timeout = setInterval(() => this.noteFailure(timedOut(timeoutMs)), Math.min(timeoutMs, MAX_TIMER_MS));
    try {
      const failure = await deployment.unlessFailed(taking);
      if (failure === undefined) {
        this.failuresInRow = 0;
        board.checkpoints++;
      } else {
        this.noteFailure(placed(failure.error, {}));
      }
      return failure === undefined;
    } finally {
      clearTimeout(hurry);
      clearInterval(timeout);
    }
  }

  private async publish(manifest: Manifest): Promise<void> {
    const { board } = this.launch;
    const { writtenBytes, warning } = await this.deployment.storage.publish(manifest);
    const total = (steps: Manifest['steps']): number =>
      filesOf({ ...manifest, steps }).reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
    const inFlightBytes = total(manifest.steps.filter(({ kind }) => kind === 'input'));
    board.endCheckpoint({ number: manifest.checkpoint, writtenBytes, sizeBytes: total(manifest.steps), inFlightBytes });
    if (warning !== undefined) board.warn(`Old checkpoint files could not be removed. ${warning}`);
  }

  private noteFailure(error: MillraceError): void {
    const { board, settings } = this.launch;
    board.failedCheckpoints++;
    if (++this.failuresInRow > settings.checkpoint.tolerate) this.deployment.fail(error);
    else board.warn(`A checkpoint failed, and the job goes on. ${error.problem}`);
  }

  private save({ path, resolve, reject }: SavepointRequest): void {
    const { deployment } = this;
    const saving = deployment
      .unlessFailed(deployment.storage.savepoint(path))
      .then(resolve, reject)
      .finally(() => this.savepoints.delete(saving));
    this.savepoints.add(saving);
  }
}

function timedOut(timeoutMs: number): MillraceError {
  const problem =
    `A checkpoint has taken more than ${timeoutMs} ms. Look for a sink or a storage that does not answer, or raise ` +
    'the `timeout` or `tolerate` of `checkpoint`.';
  return new MillraceError(problem, {}, { cause: new DOMException('The checkpoint timed out.', 'TimeoutError') });
}
