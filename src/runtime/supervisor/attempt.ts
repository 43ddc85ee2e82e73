import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { needsBootstrap } from '../../actors/topology.js';
import { timerDelay } from '../../base/duration.js';
import { Coordinator, type Outcome, type Purpose, type Reason } from '../../checkpoint/protocol/coordinator.js';
import { CheckpointPolicy, type PolicyDeployment, timedOut } from '../../checkpoint/protocol/policy.js';
import { startWorkers } from '../../checkpoint/protocol/start-up.js';
import { fitted } from '../../checkpoint/resume/compatibility.js';
import { Discard } from '../../checkpoint/resume/discard.js';
import { notEmpty } from '../../checkpoint/store/savepoint.js';
import type { Manifest } from '../../checkpoint/stored/manifest.js';
import { groupsOf } from '../../data/stored/key.js';
import { keeperOf } from '../../plan/kept.js';
import { isKeyed } from '../../plan/physical.js';
import { PORTS_FOLDER } from '../../ports/stored/log-folders.js';
import type { StartChoice } from '../storage-thread.js';
import { Deployment, type Launch } from './deployment.js';
import type { Requests, SavepointRequest } from './requests.js';
import { HEALTHY_MS } from './restarts.js';

const LEAST_SINK_START_MS = 5000;

/** One start of a job: its recovery, and then its checkpoints until the last or a failure. */
export class Attempt {
  readonly deployment: Deployment;
  /** It has run for long enough, and completed a checkpoint since, that an earlier failure is behind it. */
  isHealthy = false;
  /** The latest checkpoint that it knows to be complete, or -1. */
  completed = -1;

  private coordinator: Coordinator | undefined;
  private chosen = 0;
  private policy: CheckpointPolicy | undefined;
  /** A sink can fill before every worker has started, and so before there is a policy to tell. */
  private wasSinkFull = false;
  private readonly savepoints = new Map<string, Promise<void>>();

  constructor(
    private readonly launch: Launch,
    private readonly requests: Requests,
  ) {
    this.deployment = new Deployment(launch, () => {
      this.wasSinkFull = true;
      this.policy?.handle({ kind: 'sink full' });
    });
  }

  /** The highest checkpoint whose manifest it may have begun to write. */
  get begun(): number {
    return this.coordinator?.begun ?? this.chosen;
  }

  /** Resolves with the checkpoint that it starts from, once the job runs, or with the groups that keep it from that. */
  async recover(choice: StartChoice, editedGroups: readonly string[] = []): Promise<Manifest | { edited: string[] }> {
    const { deployment } = this;
    const { storage, workers, attempt } = deployment;
    const { plan, settings, board, ports } = this.launch;
    const [{ manifest, location }] = await Promise.all([
      deployment.unlessFailed(storage.choose(choice)),
      deployment.onEveryWorker((worker) => worker.load()),
    ]);
    const discard = new Discard(settings.worker.discard, manifest);
    const restored = fitted(manifest, plan, { location, discard, editedGroups, warn: (text) => board.warn(text) });
    const owners = plan.steps
      .filter(isKeyed)
      .flatMap(({ id }) => workers.map((_, worker) => ({ step: id, ...groupsOf(worker, workers.length) })));
    this.chosen = restored.checkpoint;
    const begin = (): Promise<void> => deployment.unlessFailed(storage.open(owners));
    await ports.open({ restored, isNewHistory: restored.run === attempt, begin, discard });
    this.completed = restored.checkpoint;
    if (deployment.storeServer !== undefined) await deployment.unlessFailed(deployment.storeServer.open());
    const edited = await startWorkers(plan, restored, (call, callsSinks) =>
      callsSinks ? this.withSinks(deployment.onEveryWorker(call)) : deployment.onEveryWorker(call),
    );
    if (edited.length > 0) return { edited };
    // No record is handled before all have opened, or what it throws could fail the start instead of restarting the job.
    for (const worker of workers) worker.run().catch(() => {}); // a thread that has died fails the deployment
    ports.attach(workers);
    board.attach(workers);
    this.coordinator = new Coordinator({
      workers,
      plan,
      restored,
      attempt,
      discard: settings.worker.discard,
      publish: (each) => this.publish(each),
    });
    return restored;
  }

  /** Resolves once the last checkpoint is committed. */
  async run(): Promise<Reason> {
    const { deployment } = this;
    const { plan, settings, board } = this.launch;
    const { keepsTimeOpen } = settings.worker;
    let timer: NodeJS.Timeout | undefined;
    const ended = new Promise<Reason>((end, fail) => {
      const tick = (): void => policy.handle({ kind: 'tick' });
      const tickAt = (time: number): void => {
        clearTimeout(timer);
        const delayMs = timerDelay(time - performance.now());
        // A timer would take a millisecond, in which the job reads on past the moment that was asked for.
        if (delayMs === 0) queueMicrotask(tick);
        else timer = setTimeout(tick, delayMs);
      };
      const policy = new CheckpointPolicy(
        { ...settings.checkpoint, keepsTimeOpen, alwaysSettles: keeperOf(plan) !== undefined },
        { now: () => performance.now(), tickAt },
        { ...this.policyDeployment(), end, fail },
      );
      this.policy = policy;
      if (this.wasSinkFull) policy.handle({ kind: 'sink full' });
      this.requests.listen((request) => policy.handle(request));
      void deployment.sourcesEnded.then(() => policy.handle({ kind: 'input ended' }));
      if (needsBootstrap(plan)) void deployment.sourcesCaughtUp.then(() => policy.handle({ kind: 'caught up' }));
    });
    try {
      return await deployment.unlessFailed(ended);
    } finally {
      this.policy?.handle({ kind: 'aborted' });
      clearTimeout(timer);
      board.checkpoints.end();
    }
  }

  async savepointsSettled(): Promise<void> {
    await Promise.all(this.savepoints.values());
  }

  /** Restoring state takes as long as it takes, but a sink that hung a checkpoint may well hang this too. */
  private withSinks<T>(work: Promise<T>): Promise<T> {
    const { deployment } = this;
    const { timeoutMs, tolerate } = this.launch.settings.checkpoint;
    const limitMs = timerDelay(Math.max(timeoutMs * (tolerate + 1), LEAST_SINK_START_MS));
    const timer = setTimeout(() => deployment.fail(timedOut('Starting the sinks', limitMs)), limitMs);
    return work.finally(() => clearTimeout(timer));
  }

  private policyDeployment(): Omit<PolicyDeployment, 'end' | 'fail'> {
    const { deployment } = this;
    const { board, ports } = this.launch;
    const healthyAt = performance.now() + HEALTHY_MS;
    return {
      activity: () => board.activity.note(),
      isOutputFull: () => ports.isOutputFull,
      checkpoint: (purpose, mayOvertake) => this.checkpoint(purpose, mayOvertake, performance.now() >= healthyAt),
      hurry: () => this.coordinator!.hurry(),
      save: () => this.save(this.requests.savepoints.shift()!),
      endBootstrap: () => deployment.onEveryWorker((worker) => worker.endBootstrap()),
      noteFailure(error, { isTolerated, isTimeout }) {
        board.noteFailedCheckpoint(error, isTolerated);
        if (!isTimeout) board.checkpoints.end();
        if (!isTolerated) deployment.fail(error);
      },
    };
  }

  private async checkpoint(purpose: Purpose, mayOvertake: boolean, provesHealth: boolean): Promise<Outcome> {
    const { board, ports } = this.launch;
    const coordinator = this.coordinator!;
    ports.limitOutputs(mayOvertake);
    board.checkpoints.begin(coordinator.begun + 1);
    const outcome = await this.deployment.unlessFailed(coordinator.checkpoint(purpose));
    ports.limitOutputs(true);
    if (!outcome.isComplete) return outcome;
    board.checkpoints.committed();
    board.checkpoints.end();
    this.isHealthy ||= provesHealth;
    if (provesHealth) board.recovery.endRow();
    return outcome;
  }

  private async publish(manifest: Manifest): Promise<void> {
    const { board } = this.launch;
    const logs = this.launch.ports.extentsAt(manifest);
    const { writtenBytes, warning, oldestPositions } = await this.deployment.storage.publish({ ...manifest, logs });
    this.completed = manifest.checkpoint;
    this.launch.ports.trimInputs(oldestPositions);
    board.notePublished(manifest, writtenBytes);
    if (warning !== undefined) board.warn(`Old checkpoint files could not be removed. ${warning}`);
  }

  /** The host's logs are copied before another checkpoint can change them, and the rest while the job goes on. */
  private async save({ path, resolve, reject }: SavepointRequest): Promise<void> {
    const { deployment } = this;
    if (this.savepoints.has(path) || (await readdir(path).catch(() => [])).length > 0) {
      reject(notEmpty(path));
      return;
    }
    const logs = this.launch.ports.copyTo(path);
    const saving = logs
      .then(() => deployment.unlessFailed(deployment.storage.savepoint(path)))
      .then(resolve, async (error: unknown) => {
        await rm(join(path, PORTS_FOLDER), { recursive: true, force: true }).catch(() => {});
        reject(error);
      })
      .finally(() => this.savepoints.delete(path));
    this.savepoints.set(path, saving);
    await logs.catch(() => {});
  }
}
