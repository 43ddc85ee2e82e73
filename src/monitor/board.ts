import type { Notice } from '../actors/actor.js';
import {
  Counters,
  PENDING,
  RECORDS_IN,
  RECORDS_OUT,
  rejectCounter,
  SIZE,
  WATERMARK,
} from '../actors/meter/counters.js';
import { Latch } from '../base/async/latch.js';
import { type MillraceError, placed } from '../base/errors.js';
import { byteSize, counted, spanOfMs } from '../base/figures.js';
import type { Manifest } from '../checkpoint/stored/manifest.js';
import { REJECT_REASONS } from '../contracts/reject.js';
import { hasTime, sourcesOf, timeOriginsOf } from '../plan/logical.js';
import { shownWatermark } from '../plan/operator.js';
import type { Plan, Step } from '../plan/physical.js';
import { Activity } from './activity.js';
import { CheckpointHistory } from './checkpoint-history.js';
import type { BoardSettings } from './diagnose/evidence.js';
import { diagnose } from './diagnose/index.js';
import { slowestOf } from './diagnose/time.js';
import { Journal } from './journal.js';
import { Recovery } from './recovery.js';
import { fairSample } from './reject-sample.js';
import { type Probed, Sampler } from './sampler.js';
import { sumOf } from './samples.js';
import { lagOf, stepStatusOf } from './steps.js';
import { Throughput } from './throughput.js';
import type { Status } from './types.js';
import { UNHEALTHY } from './unhealthy.js';
import { WatermarkJumps } from './watermark-jumps.js';

const MAX_WARNINGS = 100;
const MAX_REJECTS = 50;
const MAX_FAILURES = 20;

/** Gathers what the workers count and say, and what happens to the job, through all its attempts. */
export class StatusBoard {
  readonly counters: Counters;
  readonly sampler: Sampler;
  readonly activity: Activity;
  readonly checkpoints: CheckpointHistory;
  readonly throughput = new Throughput();
  readonly journal: Journal;
  readonly recovery = new Recovery();
  /** Opens as soon as the status says how the job has ended. */
  readonly ended = new Latch();

  private state: Status['state'] = 'running';
  private resumedFrom: number | undefined;
  private restarts = 0;
  private readonly warnings = new Set<string>();
  private readonly jumps = new WatermarkJumps();
  private recentRejects: Status['recentRejects'] = [];
  private recentFailures: Status['recentFailures'] = [];
  private readonly timed: readonly Step[];
  private readonly sources: readonly Step[];
  private readonly resultSinks: readonly Step[];

  constructor(
    private readonly plan: Plan,
    private readonly settings: BoardSettings,
  ) {
    const { workers } = settings.worker;
    this.counters = Counters.allocate(plan, workers);
    this.checkpoints = new CheckpointHistory(plan, this.counters, workers);
    this.journal = new Journal(settings.logger);
    this.timed = plan.steps.filter((step) => timeOriginsOf(step).some(hasTime));
    this.sources = sourcesOf(plan);
    this.resultSinks = plan.steps.filter(isResultSink);
    this.activity = new Activity(plan, this.counters);
    this.sampler = new Sampler(this.counters, workers, {
      probed: ({ steps }) => {
        const rejects = steps.flatMap((step) => step.rejects).map((reject) => ({ at: Date.now(), ...reject }));
        if (rejects.length > 0) this.recentRejects = fairSample([...this.recentRejects, ...rejects], MAX_REJECTS);
      },
      ticked: () => {
        this.activity.note();
        this.throughput.add(this.recordsIn, this.recordsOut, lagOf(this.watermark));
        if (settings.logger !== undefined) this.journal.noteDiagnoses(this.read().diagnoses);
      },
    });
    for (const warning of plan.warnings ?? []) this.warn(warning);
  }

  warn(message: string): void {
    if (!this.warnings.has(message)) this.journal.log('warn', message);
    this.keepWarning(message);
  }

  /** Is called once an attempt runs. */
  attach(workers: readonly Probed[]): void {
    if (this.recovery.isBetweenAttempts) this.throughput.addStandstill();
    this.throughput.startAt(this.recordsIn, this.recordsOut);
    this.recovery.noteAttempt();
    this.activity.restart();
    this.sampler.attach(workers);
  }

  /** Is called for the first attempt of a run. */
  noteRestored(restored: Manifest, attempt: string): void {
    const { from, fromCheckpoint, worker } = this.settings;
    if (restored.checkpoint > 0 && this.restarts === 0) this.resumedFrom = restored.checkpoint;
    this.checkpoints.noteSizes(restored);
    const origin = restored.checkpoint > 0 ? `, from checkpoint ${restored.checkpoint}` : '';
    this.journal.log('info', `The job is running on ${counted(worker.workers, 'worker')}${origin}.`);
    const asksForOther = from !== undefined || (fromCheckpoint ?? restored.checkpoint) !== restored.checkpoint;
    if (asksForOther && restored.run !== attempt) {
      this.warn(
        `The job had already been started from ${from ?? `checkpoint ${fromCheckpoint}`}, so it resumed from its ` +
          'latest checkpoint. To start from there again, use another folder.',
      );
    }
    if (!restored.isFinished || this.restarts > 0) return;
    this.warn(
      'The job had already finished, so it reads only input that is new. To run it afresh, use another folder.',
    );
  }

  /** The workers have ended, and those of the next attempt measure everything again. */
  noteRestart(error: MillraceError): void {
    this.restarts++;
    this.recovery.noteFailure(error);
    this.throughput.addStandstill();
    this.noteFailure(error);
    const { step } = error.place;
    const message = `The job restarted from its last checkpoint. ${step === undefined ? '' : `${step}: `}${error.problem}`;
    this.journal.log('warn', message);
    this.keepWarning(message);
    this.counters.clearGauges();
    this.checkpoints.cycles.length = 0;
  }

  /** On a cluster, a run outlives its board when Flink restarts it. The counts go on from the last that were seen. */
  carryOn(status: Status, counters: Float64Array): void {
    new Float64Array(this.counters.memory).set(counters);
    this.restarts = status.restarts;
    this.resumedFrom = status.resumedFrom;
    this.recentFailures = status.recentFailures;
    this.checkpoints.completed = status.checkpoints;
    this.checkpoints.failed = status.failedCheckpoints;
    for (const warning of status.warnings) this.keepWarning(warning);
  }

  notePublished(manifest: Manifest, writtenBytes: number): void {
    // A manifest can still be published after a failure has ended the wait for it.
    if (!this.checkpoints.isTaking(manifest.checkpoint)) return;
    const { number, durationMs, sizeBytes } = this.checkpoints.published(manifest, writtenBytes);
    this.journal.log(
      'debug',
      `Checkpoint ${number} took ${spanOfMs(durationMs)}, wrote ${byteSize(writtenBytes)}, and holds ${byteSize(sizeBytes)}.`,
    );
  }

  /** `isTolerated` says that the job goes on. If it does not, its restart or end tells of the failure. */
  noteFailedCheckpoint(error: MillraceError, isTolerated: boolean): void {
    this.checkpoints.fail(error.problem);
    if (!isTolerated) return;
    this.noteFailure(error);
    this.warn(`A checkpoint failed, and the job goes on. ${error.problem}`);
  }

  noteEnd(state: Exclude<Status['state'], 'running'>, error?: unknown): void {
    this.state = state;
    this.sampler.detach();
    const failure = state === 'failed' ? placed(error, {}) : undefined;
    if (failure !== undefined) this.noteFailure(failure);
    for (const { id } of this.plan.steps) for (const jump of this.jumps.worstOf(id)) this.journal.log('warn', jump);
    if (failure !== undefined) this.journal.log('error', `The job has failed. ${failure.message}`);
    else this.journal.log('info', `The job has ${state}.`);
    this.ended.open();
  }

  note(notice: Notice): void {
    if (notice.kind === 'warning') this.warn(`${notice.step}: ${notice.message}`);
    else if (notice.kind === 'watermark jump') this.jumps.note(notice);
  }

  read(): Status {
    const { counters, plan, state, checkpoints, restarts, resumedFrom, sampler } = this;
    const { samples, isAttached: isRunning } = sampler;
    const readings = { counters, samples, isRunning };
    const steps = plan.steps.map((step) => stepStatusOf(step, readings, checkpoints.stateBytes.get(step.id) ?? 0));
    const { activity, settings, recovery, recentRejects, recentFailures } = this;
    const evidence = { ...readings, plan, settings, steps, checkpoints, activity, recovery, recentRejects };
    const diagnoses = isRunning || (state === 'running' && recovery.isBetweenAttempts) ? diagnose(evidence) : [];
    const rateOf = (some: readonly Step[], field: 'recordsInPerSecond' | 'recordsOutPerSecond'): number =>
      sumOf(some, (step) => steps[plan.steps.indexOf(step)]![field]);
    const slowest = isRunning ? slowestOf(sourcesOf(plan).filter(hasTime), samples) : undefined;
    const size = this.total(this.sources, SIZE);
    return {
      state,
      healthy: isRunning && !checkpoints.isFailing && !diagnoses.some(({ kind }) => UNHEALTHY.includes(kind)),
      diagnoses,
      recordsIn: this.recordsIn,
      recordsOut: this.recordsOut,
      recordsInPerSecond: rateOf(this.sources, 'recordsInPerSecond'),
      recordsOutPerSecond: rateOf(this.resultSinks, 'recordsOutPerSecond'),
      rejects: this.rejectCounts(),
      progress: size > 0 ? Math.min(Math.max(1 - this.total(this.sources, PENDING) / size, 0), 1) : undefined,
      watermark: this.watermark,
      heldBy: slowest && `${slowest.source.id}: ${slowest.name}`,
      checkpoints: checkpoints.completed,
      failedCheckpoints: checkpoints.failed,
      checkpointAgeMs: Math.max(Date.now() - checkpoints.completedAt, 0),
      lastCheckpoint: checkpoints.last && { ...checkpoints.last },
      restarts,
      resumedFrom,
      warnings: [...this.warnings, ...plan.steps.flatMap(({ id }) => this.jumps.worstOf(id))],
      steps,
      userMetrics: plan.metrics.map(({ name, kind, help }, i) => {
        const byWorker = samples.map(({ worker }) => counters.ofUser(worker)[i]!);
        return { name, kind, help, total: kind === 'counter' ? sumOf(byWorker, Number) : undefined, byWorker };
      }),
      recentCheckpoints: checkpoints.recent.map((each) => ({ ...each })),
      recentRejects: recentRejects.map((each) => ({ ...each })),
      recentFailures: recentFailures.map((each) => ({ ...each })),
    };
  }

  private get watermark(): number {
    const watermarks = this.timed
      .flatMap(({ id }) => this.sampler.samples.map(({ worker }) => this.counters.of(id, worker)[WATERMARK]!))
      .filter((watermark) => !Number.isNaN(watermark));
    return watermarks.length === 0 ? -Infinity : shownWatermark(watermarks.reduce((a, b) => Math.min(a, b)));
  }

  private get recordsIn(): number {
    return this.total(this.sources, RECORDS_IN);
  }

  private get recordsOut(): number {
    return this.total(this.resultSinks, RECORDS_OUT);
  }

  private total(steps: readonly Step[], counter: number): number {
    return sumOf(steps, ({ id }) => this.counters.total(id, counter));
  }

  private rejectCounts(): Status['rejects'] {
    return this.plan.steps
      .flatMap(({ id }) =>
        REJECT_REASONS.map((reason) => ({ step: id, reason, count: this.counters.total(id, rejectCounter(reason)) })),
      )
      .filter(({ count }) => count > 0);
  }

  private keepWarning(message: string): void {
    this.warnings.add(message);
    if (this.warnings.size > MAX_WARNINGS) this.warnings.delete(this.warnings.values().next().value!);
  }

  private noteFailure({ place, message }: MillraceError): void {
    this.recentFailures = [...this.recentFailures, { at: Date.now(), step: place.step, message }].slice(-MAX_FAILURES);
  }
}

/** A sink that only sets rejects aside gives no results, and neither does one that the engine has added. */
function isResultSink(step: Step): boolean {
  return step.kind === 'sink' && !step.isInternal && timeOriginsOf(step).some(({ kind }) => kind === 'source');
}
