import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Condition } from '../../base/async/waiting.js';
import { MillraceError, placed } from '../../base/errors.js';
import { Journal, type Logger } from '../../monitor/journal.js';
import type { HistoryPoint, Status } from '../../monitor/types.js';
import { receiveError, resultOf } from '../../runtime/threading/control.js';
import type { Claim, ClusterNotes, Question, Report } from '../stored/notes.js';
import { FlinkRest, hasEnded } from './rest.js';

const POLL_MS = 500;
/** While an answer or the end is near. */
const EAGER_POLL_MS = 100;
/** How long Flink or the storage may be away, as while a standby JobManager takes over. */
const OUTAGE_MS = 60_000;
/** A leader that has not reported for this long is not healthy. */
const SILENCE_MS = 10_000;
/** How long after a stop's deadline the leader may take to end the job. */
const STOP_MARGIN_MS = 15_000;
const KEPT_POINTS = 600;
const RESUME = 'Submit it again to resume from its last checkpoint.';

/** Whether a job that had not ended made this report just now. It relies on the two machines' clocks. */
export function isFresh(report: Report | undefined): boolean {
  return report !== undefined && !report.isLast && Math.abs(Date.now() - report.at) < SILENCE_MS;
}

/** Follows a job from outside, by its reports in the storage and its state in Flink. */
export class Watcher {
  report: Report | undefined;
  history: HistoryPoint[] = [];
  /** Settles as the job ends, and never after `detach`. */
  readonly done: Promise<void>;

  private readonly flink: FlinkRest;
  private readonly journal: Journal;
  private readonly detached = new AbortController();
  private readonly changed = new Condition();
  private flinkState = 'RUNNING';
  private reportedAt = performance.now();
  private loggedLines = 0;
  private stopping: { readonly deadlineMs: number; readonly cancelAt: number } | undefined;
  private ending: { readonly failure: MillraceError | undefined } | undefined;

  constructor(
    private readonly notes: ClusterNotes,
    readonly claim: Claim,
    logger: Logger | undefined,
  ) {
    this.flink = new FlinkRest(claim.flink);
    this.journal = new Journal(logger);
    this.done = this.watch();
  }

  /** Resolves once there is a status, and rejects if the job has ended without one. */
  async started(): Promise<void> {
    await this.changed.until(() => this.report?.status !== undefined || this.ending !== undefined);
    if (this.report?.status === undefined) await this.done;
  }

  status(): Status {
    const status = structuredClone(this.report!.status!);
    const { ending } = this;
    if (ending === undefined) {
      const isRunning = this.flinkState === 'AWAY' ? isFresh(this.report) : this.flinkState === 'RUNNING';
      const isHeard = isRunning && performance.now() - this.reportedAt < SILENCE_MS;
      return { ...status, state: 'running', healthy: status.healthy && isHeard };
    }
    if (ending.failure === undefined || status.state === 'failed') return status;
    const failure = { at: Date.now(), step: ending.failure.place.step, message: ending.failure.message };
    const recentFailures = [...status.recentFailures, failure];
    return { ...status, state: 'failed', healthy: false, diagnoses: [], recentFailures };
  }

  /** The leader keeps the deadline. If none runs, the job is cancelled in Flink a little later. */
  async stop(ending: 'stop' | 'drain', deadlineMs: number): Promise<void> {
    const cancelAt = performance.now() + deadlineMs + STOP_MARGIN_MS;
    await this.tell({ kind: 'stop', ending, deadlineMs });
    if (cancelAt < (this.stopping?.cancelAt ?? Infinity)) this.stopping = { deadlineMs, cancelAt };
    return this.done;
  }

  async ask<Answer>(question: Question): Promise<Answer> {
    const { notes } = this;
    const id = await this.tell(question);
    try {
      for (; ; await sleep(EAGER_POLL_MS)) {
        const isOver = this.ending !== undefined || this.detached.signal.aborted;
        const reply = await notes.read('replies', id);
        if (reply !== undefined) return resultOf(reply) as Answer;
        if (isOver) throw new MillraceError('The job has ended, or is no longer followed. Ask while it runs.');
      }
    } finally {
      await notes
        .remove('requests', id)
        .then(() => notes.remove('replies', id))
        .catch(() => {});
    }
  }

  get hasEnded(): boolean {
    return this.ending !== undefined;
  }

  detach(): void {
    this.detached.abort();
  }

  /** Resolves with the request's id, once the storage has it. */
  private async tell(question: Question): Promise<string> {
    const id = randomUUID();
    await this.notes.write('requests', id, { ...question, job: this.claim.job });
    return id;
  }

  private async watch(): Promise<void> {
    const { signal } = this.detached;
    for (let heardAt = performance.now(); ; ) {
      try {
        await this.look();
        heardAt = performance.now();
      } catch (error) {
        this.flinkState = 'AWAY';
        const advice = `The job may still be running. If it is not: ${RESUME}`;
        const failure = new MillraceError(`${placed(error, {}).problem} ${advice}`);
        if (this.report?.isLast) this.ending = { failure: await this.failureOf('UNKNOWN') };
        else if (performance.now() - Math.max(heardAt, this.reportedAt) > OUTAGE_MS) this.ending = { failure };
      }
      if (this.ending === undefined) await this.cancelIfOverdue();
      this.changed.notify();
      if (this.ending !== undefined) break;
      await sleep(this.report?.isLast ? EAGER_POLL_MS : POLL_MS, undefined, { signal }).catch(() => {});
      if (signal.aborted) return new Promise(() => {});
    }
    if (this.ending.failure !== undefined) throw this.ending.failure;
  }

  private async cancelIfOverdue(): Promise<void> {
    const { stopping } = this;
    if (stopping === undefined || performance.now() < stopping.cancelAt) return;
    const outcome = await this.flink.cancel(this.claim.job).then(
      () => `was cancelled in Flink. ${RESUME}`,
      (error: unknown) => `could not be cancelled, so it may still be running. ${placed(error, {}).problem}`,
    );
    const overdue = new MillraceError(`The job did not stop within ${stopping.deadlineMs} ms, and ${outcome}`);
    this.ending = { failure: this.report?.isLast ? await this.failureOf('CANCELED') : overdue };
  }

  /** Flink is asked first, so that the report of a job that has ended is its last. */
  private async look(): Promise<void> {
    const [state] = await Promise.allSettled([this.flink.stateOf(this.claim.job)]);
    const report = await this.notes.latestReport(this.claim.job);
    if (report !== undefined) this.take(report);
    if (state.status === 'rejected') throw state.reason;
    this.flinkState = state.value;
    if (hasEnded(state.value)) this.ending = { failure: await this.failureOf(state.value) };
  }

  private take(report: Report): void {
    const { history, log, at } = report;
    if (at !== this.report?.at) this.reportedAt = performance.now();
    const knownUpTo = this.history.at(-1)?.at ?? 0;
    this.history = [...this.history, ...history.filter((point) => point.at > knownUpTo)].slice(-KEPT_POINTS);
    this.report = report;
    for (const { number, level, message } of log) if (number > this.loggedLines) this.journal.log(level, message);
    this.loggedLines = log.at(-1)?.number ?? 0;
  }

  private async failureOf(state: string): Promise<MillraceError | undefined> {
    const { report, flink, claim } = this;
    if (report?.isLast) return report.failure && receiveError(report.failure);
    if (state === 'FAILED' && report?.crash !== undefined) return receiveError(report.crash);
    if (state === 'FAILED') return new MillraceError(`Flink has given the job up. ${await flink.failureOf(claim.job)}`);
    if (state === 'CANCELED') return new MillraceError(`The job was cancelled in Flink. ${RESUME}`);
    return new MillraceError(
      `Flink at ${flink.url} no longer knows the job, as after a JobManager's restart. ${RESUME}`,
    );
  }
}
