import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { needsBootstrap } from '../../actors/topology.js';
import { MAX_TIMER_MS } from '../../base/duration.js';
import { MillraceError, placed } from '../../base/errors.js';
import { Coordinator, type Outcome, type Purpose, type Reason } from '../../checkpoint/protocol/coordinator.js';
import { fitted } from '../../checkpoint/resume/compatibility.js';
import { Discard } from '../../checkpoint/resume/discard.js';
import { editedGroupsOf } from '../../checkpoint/resume/stale-groups.js';
import type { Manifest } from '../../checkpoint/stored/manifest.js';
import { groupsOf } from '../../data/stored/key.js';
import { keeperOf } from '../../plan/kept.js';
import { isKeyed } from '../../plan/physical.js';
import { PORTS_FOLDER } from '../../ports/stored/log-folders.js';
import type { StartChoice } from '../storage-thread.js';
import { Deployment, type Launch } from './deployment.js';
import { Rest } from './idle-checkpoints.js';
import { type Requests, type SavepointRequest, timerDelay } from './requests.js';
import { HEALTHY_MS } from './restarts.js';

/** However urgent a checkpoint is, one that has failed is tried again only after this, or the interval if shorter. */
const RETRY_MS = 1000;
const LEAST_SINK_START_MS = 5000;
const LEAST_LAST_PATIENCE_MS = 200;
const LAST_PATIENCE_GROWTH = 1.1;

/** One start of a job: its recovery, and then its checkpoints until the last or a failure. */
export class Attempt {
  readonly deployment: Deployment;
  /** It has run for long enough, and completed a checkpoint since, that an earlier failure is behind it. */
  isHealthy = false;
  /** The latest checkpoint that it knows to be complete, or -1. */
  completed = -1;

  private coordinator: Coordinator | undefined;
  private chosen = 0;
  private hasInputEnded = false;
  /** The next checkpoint ends the bootstrap. */
  private isCaughtUp = false;
  private isSinkFull = false;
  /** While a checkpoint that may overtake is under way: leaves it no more patience than a periodic one has. */
  private hurrySoon: (() => void) | undefined;
  private failuresInRow = 0;
  /** How many were meant to be the last. */
  private lastCheckpoints = 0;
  private readonly rest: Rest;
  private readonly savepoints = new Map<string, Promise<void>>();

  constructor(
    private readonly launch: Launch,
    private readonly requests: Requests,
  ) {
    this.rest = new Rest(launch.board.activity);
    this.deployment = new Deployment(launch, () => {
      this.isSinkFull = true;
      this.hurrySoon?.();
      requests.wake();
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
    const discard = new Discard(settings.discard, manifest);
    const restored = fitted(manifest, plan, { location, discard, editedGroups, warn: (text) => board.warn(text) });
    const owners = plan.steps
      .filter(isKeyed)
      .flatMap(({ id }) => workers.map((_, worker) => ({ step: id, ...groupsOf(worker, workers.length) })));
    this.chosen = restored.checkpoint;
    const begin = (): Promise<void> => deployment.unlessFailed(storage.open(owners));
    await ports.open({ restored, isNewHistory: restored.run === attempt, begin, discard });
    this.completed = restored.checkpoint;
    if (deployment.hostedState !== undefined) await deployment.unlessFailed(deployment.hostedState.open());
    const edited = editedGroupsOf(restored, plan, await deployment.onEveryWorker((worker) => worker.recover(restored)));
    if (edited.length > 0) return { edited };
    await this.withSinks((worker) => worker.recommit());
    if (keeperOf(plan) !== undefined) await deployment.onEveryWorker((worker) => worker.loadKept());
    await this.withSinks((worker) => worker.run());
    ports.attach(workers);
    board.attach(workers);
    this.coordinator = new Coordinator({
      workers,
      plan,
      restored,
      attempt,
      discard: settings.discard,
      publish: (each) => this.publish(each),
    });
    return restored;
  }

  /** Resolves once the last checkpoint is committed. */
  async run(): Promise<Reason> {
    const { deployment, requests } = this;
    const { plan, ports, settings } = this.launch;
    const { everyMs, minPauseMs, alignedMs } = settings.checkpoint;
    const runningSince = performance.now();
    this.watchSources();
    for (let dueAt = runningSince + everyMs, notBefore = 0, pausedUntil = 0; ; ) {
      // The end of the input may leave time open, which a drain must not.
      const isFinishing = this.hasInputEnded && !(settings.worker.keepsTimeOpen && requests.ending === 'drain');
      const reason: Reason = isFinishing ? 'finish' : (requests.ending ?? 'interval');
      const { isCaughtUp } = this;
      // A stop first lets the job read its pushes, whose results a savepoint that came before that would repeat.
      const savepoints = reason === 'interval' && ports.isStopping ? 0 : requests.savepoints.length;
      const isAsked = reason !== 'interval' || isCaughtUp || savepoints > 0;
      const startAt = isAsked ? notBefore : Math.max(this.isSinkFull ? 0 : dueAt, pausedUntil, notBefore);
      const now = performance.now();
      if (now < startAt) {
        await deployment.unlessFailed(requests.wait(startAt - now));
        continue;
      }
      if (!isAsked && !this.isSinkFull && this.rest.skips()) {
        dueAt = now + everyMs;
        continue;
      }
      // A full output holds back a barrier that may not overtake. To let one through each time would leave it unbounded.
      const mayOvertake = !isAsked && alignedMs < Infinity;
      if (!isAsked && !mayOvertake && ports.isOutputFull) {
        pausedUntil = now + (this.isSinkFull ? Math.min(everyMs, RETRY_MS) : everyMs);
        continue;
      }
      ports.limitOutputs(mayOvertake);
      const patienceMs = this.patienceMs(reason, isAsked);
      const leftMs = requests.ending === 'stop' && savepoints === 0 ? requests.leaveRecordsAt - now : Infinity;
      const endsAnyway = leftMs < patienceMs;
      const settles = isAsked || keeperOf(plan) !== undefined;
      const purpose = { reason, isForSavepoint: savepoints > 0, settles, endsAnyway, endsBootstrap: isCaughtUp };
      const outcome = await this.checkpoint(purpose, Math.min(patienceMs, leftMs));
      ports.limitOutputs(true);
      dueAt = now + everyMs;
      pausedUntil = performance.now() + minPauseMs;
      if (!outcome.isComplete) notBefore = performance.now() + Math.min(everyMs, RETRY_MS);
      else if (now - runningSince >= HEALTHY_MS) this.isHealthy = true;
      if (outcome.isComplete && outcome.hasOvertaken && endsAnyway) return 'stop';
      if (!outcome.isComplete || outcome.hasOvertaken) continue;

      for (const savepoint of requests.savepoints.splice(0, savepoints)) await this.save(savepoint);
      if (reason !== 'interval') return reason;
      if (!isCaughtUp) continue;
      this.isCaughtUp = false;
      await deployment.onEveryWorker((worker) => worker.endBootstrap());
    }
  }

  async savepointsSettled(): Promise<void> {
    await Promise.all(this.savepoints.values());
  }

  /** Restoring state takes as long as it takes, but a sink that hung a checkpoint may well hang this too. */
  private async withSinks(call: Parameters<Deployment['onEveryWorker']>[0]): Promise<void> {
    const { deployment } = this;
    const { timeoutMs, tolerate } = this.launch.settings.checkpoint;
    const limitMs = timerDelay(Math.max(timeoutMs * (tolerate + 1), LEAST_SINK_START_MS));
    const timer = setTimeout(() => deployment.fail(timedOut('Starting the sinks', limitMs)), limitMs);
    await deployment.onEveryWorker(call).finally(() => clearTimeout(timer));
  }

  /**
   * How long a barrier waits behind records. One that was asked for is of use only if it overtakes none. But the end
   * of a job can bring a flood of results, so the last is hurried after an interval, which saves the progress, and then
   * taken again. It waits longer each time, in case timers keep the mailboxes from ever being empty.
   */
  private patienceMs(reason: Reason, isAsked: boolean): number {
    const { everyMs, alignedMs, timeoutMs } = this.launch.settings.checkpoint;
    if (reason === 'interval') return isAsked ? Infinity : alignedMs;
    const intervalMs = Math.min(Math.max(everyMs, LEAST_LAST_PATIENCE_MS), timeoutMs / 2);
    return Math.max(alignedMs, intervalMs * LAST_PATIENCE_GROWTH ** this.lastCheckpoints++);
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

  private async checkpoint(purpose: Purpose, patienceMs: number): Promise<Outcome> {
    const { deployment } = this;
    const { board, settings } = this.launch;
    const { timeoutMs, alignedMs } = settings.checkpoint;
    const coordinator = this.coordinator!;
    board.checkpoints.begin(coordinator.begun + 1);
    this.rest.begin();
    const taking = coordinator.checkpoint(purpose);
    const hurries: NodeJS.Timeout[] = [];
    if (patienceMs <= MAX_TIMER_MS) {
      const hurryAfter = (ms: number): void => void hurries.push(setTimeout(() => coordinator.hurry(), timerDelay(ms)));
      hurryAfter(patienceMs);
      // A full sink has to take all that stands before the barrier, which at the end of a job may be a flood.
      if (patienceMs > alignedMs) this.hurrySoon = () => hurryAfter(alignedMs);
      if (this.isSinkFull) this.hurrySoon?.();
    }
    this.isSinkFull = false;
    const timeout = setInterval(() => this.noteFailure(timedOut('A checkpoint', timeoutMs)), timerDelay(timeoutMs));
    try {
      const outcome = await deployment.unlessFailed(taking);
      if (outcome.isComplete) {
        this.failuresInRow = 0;
        board.checkpoints.committed();
      } else {
        this.rest.end(undefined);
        this.noteFailure(placed(outcome.error, {}));
      }
      return outcome;
    } finally {
      board.checkpoints.end();
      this.hurrySoon = undefined;
      for (const hurry of hurries) clearTimeout(hurry);
      clearInterval(timeout);
    }
  }

  private async publish(manifest: Manifest): Promise<void> {
    const { board } = this.launch;
    const logs = this.launch.ports.extentsAt(manifest);
    const { writtenBytes, warning, oldestPositions } = await this.deployment.storage.publish({ ...manifest, logs });
    this.completed = manifest.checkpoint;
    this.rest.end(manifest);
    this.launch.ports.trimInputs(oldestPositions);
    board.notePublished(manifest, writtenBytes);
    if (warning !== undefined) board.warn(`Old checkpoint files could not be removed. ${warning}`);
  }

  private noteFailure(error: MillraceError): void {
    const { board, settings } = this.launch;
    const isTolerated = ++this.failuresInRow <= settings.checkpoint.tolerate;
    board.noteFailedCheckpoint(error, isTolerated);
    if (!isTolerated) this.deployment.fail(error);
  }

  /** The host's logs are copied before another checkpoint can change them, and the rest while the job goes on. */
  private async save({ path, resolve, reject }: SavepointRequest): Promise<void> {
    const { deployment } = this;
    if (this.savepoints.has(path) || (await readdir(path).catch(() => [])).length > 0) {
      reject(new MillraceError(`The folder ${path} is not empty. Give each savepoint a folder of its own.`));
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

function timedOut(what: string, timeoutMs: number): MillraceError {
  const problem =
    `${what} has taken more than ${timeoutMs} ms. Look for a sink or a storage that does not answer, or raise ` +
    'the `timeout` or `tolerate` of `checkpoint`.';
  return new MillraceError(problem, {}, { cause: new DOMException(`${what} timed out.`, 'TimeoutError') });
}
