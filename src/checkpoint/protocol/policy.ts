/**
 * The checkpoint policy: when a checkpoint begins, when it is hurried, and what follows from it.
 *
 *     waiting ──tick──▶ taking ──completed──▶ concluding ──concluded──▶ ended, after the last checkpoint
 *        ▲                │ failed, or overtook      │
 *        └────────────────┴──────────────────────────┘
 *
 * It has no timers and no threads. The supervisor runs it with the real clock, and the simulator with a seeded one.
 * Only a tick begins a checkpoint, so requests that arrive together are served by the same one.
 */
import { invariant, MillraceError, placed } from '../../base/errors.js';
import type { Outcome, Purpose, Reason } from './coordinator.js';
import { IdleCheckpoints } from './idle-checkpoints.js';

/** A failed checkpoint, however urgent, is retried only after this delay, or after the interval if that is shorter. */
const RETRY_MS = 1000;
/** Even an unaligned barrier gets this long, so that it is on its way before it is hurried. */
const LEAST_PATIENCE_MS = 1;
const LEAST_LAST_PATIENCE_MS = 200;
const LAST_PATIENCE_GROWTH = 1.1;

export interface PolicySettings {
  readonly everyMs: number;
  readonly timeoutMs: number;
  readonly minPauseMs: number;
  /** How long a barrier waits behind records. */
  readonly alignedMs: number;
  readonly tolerate: number;
  /** If true, the end of the input leaves windows open. */
  readonly keepsTimeOpen: boolean;
  /** If true, every barrier waits for the calls of `mapAsync`, since a kept table is committed with its positions. */
  readonly alwaysSettles: boolean;
}

export interface PolicyClock {
  now(): number;
  /** Asks for a tick at that time, in place of any earlier request. The tick must not be sent from within this call. */
  tickAt(time: number): void;
}

/** The running job, as the policy sees it. A promise that rejects fails the job. */
export interface PolicyDeployment {
  /** Returns a number that differs from an earlier one if a record has moved since. */
  activity(): number;
  /** Whether an output is waiting for the host to read it. */
  isOutputFull(): boolean;
  /** `mayOvertake` says that the barrier will be hurried past a full output, which can therefore keep its limit. */
  checkpoint(purpose: Purpose, mayOvertake: boolean): Promise<Outcome>;
  hurry(): void;
  /** Copies the latest checkpoint for the oldest savepoint request. The next checkpoint waits until this resolves. */
  save(): Promise<void>;
  endBootstrap(): Promise<unknown>;
  /** Reports a failure. A checkpoint that has only timed out continues. Unless it is tolerated, `fail` follows. */
  noteFailure(error: MillraceError, kind: { isTolerated: boolean; isTimeout: boolean }): void;
  fail(error: unknown): void;
  /** Called once the last checkpoint is committed. */
  end(reason: Reason): void;
}

/** What the host asks of a job. */
export type PolicyRequest =
  | { readonly kind: 'savepoint' }
  /** A stop or a drain will follow, once the job has read what the host has pushed. */
  | { readonly kind: 'stopping' }
  /** A stop that still has records to process at `leaveRecordsAt` may store the rest as in flight. */
  | { readonly kind: 'stop' | 'drain'; readonly leaveRecordsAt: number };

/** `aborted` says that the deployment is gone. The policy sends the last three to itself. */
export type PolicyEvent =
  | PolicyRequest
  | { readonly kind: 'tick' | 'input ended' | 'caught up' | 'sink full' | 'aborted' }
  | { readonly kind: 'completed'; readonly outcome: Outcome & { readonly isComplete: true } }
  | { readonly kind: 'failed'; readonly error: unknown }
  | { readonly kind: 'concluded' };

interface Taking {
  readonly name: 'taking';
  readonly purpose: Purpose;
  /** How many savepoint requests it serves. */
  readonly savepoints: number;
  hurryAt: number;
  timeoutAt: number;
}

/** While `concluding`, a complete checkpoint's savepoints are started, and the bootstrap is ended. */
type State = { readonly name: 'waiting' | 'ended' } | Taking | { readonly name: 'concluding'; readonly reason: Reason };

/** One attempt's checkpoints, from the time that the job runs until the last or a failure. */
export class CheckpointPolicy {
  private state: State = { name: 'waiting' };
  private ending: 'stop' | 'drain' | undefined;
  private leaveRecordsAt = Infinity;
  private isStopping = false;
  private savepoints = 0;
  private hasInputEnded = false;
  /** True once the bootstrap sources have caught up. The next checkpoint then ends the bootstrap. */
  private isCaughtUp = false;
  private isSinkFull = false;
  /** When the interval is over. A full sink does not wait for that. */
  private dueAt: number;
  /** When the minimum pause is over. A requested checkpoint does not wait for that. */
  private pausedUntil = -Infinity;
  /** When the delay after a failure is over. Every checkpoint waits for that. */
  private retryAt = -Infinity;
  private failuresInRow = 0;
  /** How many times the job has tried to take its last checkpoint. */
  private lastCheckpoints = 0;
  private readonly idle: IdleCheckpoints;

  constructor(
    private readonly settings: PolicySettings,
    private readonly clock: PolicyClock,
    private readonly deployment: PolicyDeployment,
  ) {
    this.idle = new IdleCheckpoints(() => deployment.activity());
    this.dueAt = clock.now() + settings.everyMs;
    clock.tickAt(this.nextTickAt);
  }

  /** Whether it is waiting for nothing but the interval, or has ended. */
  get isQuiet(): boolean {
    return this.state.name === 'waiting' ? !this.isAsked && !this.isSinkFull : this.state.name === 'ended';
  }

  handle(event: PolicyEvent): void {
    if (this.state.name === 'ended') return;
    this.apply(event, this.clock.now());
    this.clock.tickAt(this.nextTickAt);
  }

  private apply(event: PolicyEvent, now: number): void {
    const { state, settings } = this;
    switch (event.kind) {
      case 'tick':
        if (state.name === 'taking') this.watch(state, now);
        else if (now >= this.nextTickAt) this.beginUnlessSkipped(now);
        break;
      case 'savepoint':
        this.savepoints++;
        break;
      case 'stopping':
        this.isStopping = true;
        break;
      case 'stop':
      case 'drain':
        this.ending ??= event.kind;
        this.leaveRecordsAt = event.leaveRecordsAt;
        break;
      case 'input ended':
        this.hasInputEnded = true;
        break;
      case 'caught up':
        this.isCaughtUp = true;
        break;
      case 'sink full':
        this.isSinkFull = true;
        if (state.name === 'taking') this.hurrySoon(state, now);
        break;
      case 'completed':
        invariant(state.name === 'taking', 'only a checkpoint that is being taken completes');
        this.failuresInRow = 0;
        this.pausedUntil = now + settings.minPauseMs;
        this.idle.end(event.outcome.steps);
        if (!event.outcome.hasOvertaken) this.conclude(state);
        else if (state.purpose.endsAnyway) this.end('stop');
        else this.state = { name: 'waiting' };
        break;
      case 'failed':
        invariant(state.name === 'taking', 'only a checkpoint that is being taken fails');
        this.state = { name: 'waiting' };
        this.pausedUntil = now + settings.minPauseMs;
        this.retryAt = now + Math.min(settings.everyMs, RETRY_MS);
        this.idle.end(undefined);
        this.noteFailure(placed(event.error, {}));
        break;
      case 'concluded':
        invariant(state.name === 'concluding', 'only a complete checkpoint is concluded');
        if (state.reason === 'interval') this.state = { name: 'waiting' };
        else this.end(state.reason);
        break;
      case 'aborted':
        this.state = { name: 'ended' };
    }
  }

  private get nextTickAt(): number {
    const { state, retryAt } = this;
    if (state.name === 'taking') return Math.min(state.hurryAt, state.timeoutAt);
    if (state.name !== 'waiting') return Infinity;
    return this.isAsked ? retryAt : Math.max(this.isSinkFull ? -Infinity : this.dueAt, this.pausedUntil, retryAt);
  }

  /** The reason for the next checkpoint. The end of the input may leave time open, which a drain must not. */
  private get reason(): Reason {
    const isFinishing = this.hasInputEnded && !(this.settings.keepsTimeOpen && this.ending === 'drain');
    return isFinishing ? 'finish' : (this.ending ?? 'interval');
  }

  /** A stop first reads the pushed records. Savepoints wait for that, or a start from one would repeat the results. */
  private get dueSavepoints(): number {
    return this.reason === 'interval' && this.isStopping ? 0 : this.savepoints;
  }

  private get isAsked(): boolean {
    return this.reason !== 'interval' || this.isCaughtUp || this.dueSavepoints > 0;
  }

  private beginUnlessSkipped(now: number): void {
    const { everyMs, alignedMs } = this.settings;
    if (this.isAsked) this.begin(now);
    else if (!this.isSinkFull && this.idle.skips()) this.dueAt = now + everyMs;
    // A full output holds back an aligned barrier. Letting one through each time would leave the output unbounded.
    else if (alignedMs === Infinity && this.deployment.isOutputFull())
      this.pausedUntil = now + (this.isSinkFull ? Math.min(everyMs, RETRY_MS) : everyMs);
    else this.begin(now);
  }

  private begin(now: number): void {
    const { reason, isAsked, dueSavepoints: savepoints, settings } = this;
    const patienceMs = this.patienceMs();
    const leftMs = this.ending === 'stop' && savepoints === 0 ? this.leaveRecordsAt - now : Infinity;
    const purpose: Purpose = {
      reason,
      isForSavepoint: savepoints > 0,
      settles: isAsked || settings.alwaysSettles,
      endsAnyway: leftMs < patienceMs,
      endsBootstrap: this.isCaughtUp,
    };
    const hurryAt = now + Math.max(Math.min(patienceMs, leftMs), LEAST_PATIENCE_MS);
    this.state = { name: 'taking', purpose, savepoints, hurryAt, timeoutAt: now + settings.timeoutMs };
    if (this.isSinkFull) this.hurrySoon(this.state, now);
    this.isSinkFull = false;
    this.dueAt = now + settings.everyMs;
    this.idle.begin();
    this.after(this.deployment.checkpoint(purpose, !isAsked && settings.alignedMs < Infinity), (outcome) =>
      outcome.isComplete ? { kind: 'completed', outcome } : { kind: 'failed', error: outcome.error },
    );
  }

  /**
   * How long a barrier stays aligned. A requested checkpoint is of use only if its barrier overtakes no records. But
   * the end of a job can bring a flood of results, so the last is hurried after an interval, which saves the progress,
   * and then taken again. It waits longer each time, in case timers keep the mailboxes from ever being empty.
   */
  private patienceMs(): number {
    const { everyMs, alignedMs, timeoutMs } = this.settings;
    if (this.reason === 'interval') return this.isAsked ? Infinity : alignedMs;
    const intervalMs = Math.min(Math.max(everyMs, LEAST_LAST_PATIENCE_MS), timeoutMs / 2);
    return Math.max(alignedMs, intervalMs * LAST_PATIENCE_GROWTH ** this.lastCheckpoints++);
  }

  /**
   * A full sink has to take every record ahead of the barrier, which at the end of a job may be a flood. So a barrier
   * that may be hurried at all waits no longer than a periodic one does.
   */
  private hurrySoon(taking: Taking, now: number): void {
    const patienceMs = Math.max(this.settings.alignedMs, LEAST_PATIENCE_MS);
    if (taking.hurryAt < Infinity) taking.hurryAt = Math.min(taking.hurryAt, now + patienceMs);
  }

  private watch(taking: Taking, now: number): void {
    if (now >= taking.hurryAt) {
      taking.hurryAt = Infinity;
      this.deployment.hurry();
    }
    if (now < taking.timeoutAt) return;
    taking.timeoutAt = now + this.settings.timeoutMs;
    this.noteFailure(timedOut('A checkpoint', this.settings.timeoutMs));
  }

  private conclude({ purpose: { reason, endsBootstrap }, savepoints }: Taking): void {
    this.state = { name: 'concluding', reason };
    this.savepoints -= savepoints;
    if (endsBootstrap) this.isCaughtUp = false;
    const work = async (): Promise<void> => {
      for (let i = 0; i < savepoints && this.state.name !== 'ended'; i++) await this.deployment.save();
      if (endsBootstrap && reason === 'interval') await this.deployment.endBootstrap();
    };
    this.after(work(), () => ({ kind: 'concluded' }));
  }

  private after<T>(work: Promise<T>, eventOf: (result: T) => PolicyEvent): void {
    work.then((result) => this.handle(eventOf(result))).catch((error: unknown) => this.fail(error));
  }

  private noteFailure(error: MillraceError): void {
    const isTolerated = ++this.failuresInRow <= this.settings.tolerate;
    this.deployment.noteFailure(error, { isTolerated, isTimeout: this.state.name === 'taking' });
    if (!isTolerated) this.fail(error);
  }

  private fail(error: unknown): void {
    this.handle({ kind: 'aborted' });
    this.deployment.fail(error);
  }

  private end(reason: Reason): void {
    this.state = { name: 'ended' };
    this.deployment.end(reason);
  }
}

export function timedOut(what: string, timeoutMs: number): MillraceError {
  const problem =
    `${what} has taken more than ${timeoutMs} ms. Look for a sink or a storage that does not answer, or raise ` +
    'the `timeout` or `tolerate` of `checkpoint`.';
  return new MillraceError(problem, {}, { cause: new DOMException(`${what} timed out.`, 'TimeoutError') });
}
