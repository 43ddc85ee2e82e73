import type { Notice } from '../actors/actor.js';
import type { Manifest } from '../checkpoint/manifest.js';
import { Counters, PENDING, RECORDS, rejectCounter, SIZE } from '../core/counters.js';
import { showTime } from '../core/duration.js';
import type { MillraceError } from '../core/errors.js';
import { KEEPER_ID } from '../core/external-table.js';
import type { Plan, Step } from '../core/plan.js';
import { REJECT_REASONS, type RejectReason } from '../core/reject.js';
import type { Settings } from './options.js';

/** How a job stands. Counts start at 0 with each run: what a resumed or restarted job reads again is counted again. */
export interface Status {
  state: 'running' | 'finished' | 'stopped' | 'failed';
  /** Records that sources have read, undecodable ones included. */
  recordsIn: number;
  /** Records given to sinks, committed or not. */
  recordsOut: number;
  /** Every step and reason that has any. */
  rejected: { step: string; reason: RejectReason; count: number }[];
  /** The share of the input that has been read, from 0 to 1, if every source knows its size. */
  progress: number | undefined;
  /** Checkpoints that this run has completed. */
  checkpoints: number;
  /** Checkpoints that timed out, or that the storage did not take. */
  failedCheckpoints: number;
  lastCheckpoint:
    | {
        number: number;
        /** From its barrier to its manifest. */
        durationMs: number;
        /** Since the checkpoint before, compaction included. */
        writtenBytes: number;
        /** Of all the files that it needs. */
        sizeBytes: number;
        /** Of the records that its barrier overtook. */
        inFlightBytes: number;
      }
    | undefined;
  /** How often the job has failed and started again. `warnings` says why. */
  restarts: number;
  /** The checkpoint that this run started from, if any. */
  resumedFrom: number | undefined;
  /** What looks wrong though the job goes on, each with what to do. */
  warnings: string[];
}

type LeapNotice = Extract<Notice, { kind: 'leap' }>;

const MAX_WARNINGS = 100;

/** Gathers what the workers count and say. */
export class StatusBoard {
  readonly memory: SharedArrayBuffer;
  state: Status['state'] = 'running';
  checkpoints = 0;
  failedCheckpoints = 0;

  private resumedFrom: number | undefined;
  private restarts = 0;
  private checkpointBegunAt = 0;
  private lastCheckpoint: Status['lastCheckpoint'];
  private readonly counters: Counters;
  private readonly warnings = new Set<string>();
  /** The latest from each source and worker. */
  private readonly leaps = new Map<string, LeapNotice>();

  constructor(
    private readonly plan: Plan,
    private readonly workers: number,
  ) {
    const ids = plan.steps.map((step) => step.id);
    this.memory = Counters.allocate(ids.length, workers);
    this.counters = new Counters(this.memory, ids);
  }

  warn(message: string): void {
    this.warnings.add(message);
    if (this.warnings.size > MAX_WARNINGS) this.warnings.delete(this.warnings.values().next().value!);
  }

  /** For the first attempt of a run. */
  noteRestored(restored: Manifest, { from, fromCheckpoint }: Settings, attempt: string): void {
    if (restored.checkpoint > 0) this.resumedFrom = restored.checkpoint;
    const asksForOther = from !== undefined || (fromCheckpoint ?? restored.checkpoint) !== restored.checkpoint;
    if (asksForOther && restored.run !== attempt) {
      this.warn(
        `The job had already been started from ${from ?? `checkpoint ${fromCheckpoint}`}, so it resumed from its ` +
          'latest checkpoint. To start from there again, use another folder.',
      );
    }
    if (!restored.isFinished) return;
    this.warn(
      'The job had already finished. Input that it read to the end is not read again, and its windows stay closed. ' +
        'To run it afresh, use another folder.',
    );
  }

  /** The workers have ended, and those of the next attempt measure their splits again. */
  noteRestart(error: MillraceError): void {
    this.restarts++;
    const { step } = error.place;
    this.warn(`The job restarted from its last checkpoint. ${step === undefined ? '' : `${step}: `}${error.problem}`);
    for (let worker = 0; worker < this.workers; worker++) {
      for (const { id } of this.plan.steps) this.counters.of(id, worker).fill(0, SIZE, PENDING + 1);
    }
  }

  beginCheckpoint(): void {
    this.checkpointBegunAt = performance.now();
  }

  endCheckpoint(figures: Omit<NonNullable<Status['lastCheckpoint']>, 'durationMs'>): void {
    this.lastCheckpoint = { ...figures, durationMs: performance.now() - this.checkpointBegunAt };
  }

  note(notice: Notice): void {
    if (notice.kind === 'warning') this.warn(`${notice.step}: ${notice.message}`);
    else if (notice.kind === 'leap') this.leaps.set(`${notice.worker} ${notice.step}`, notice);
  }

  read(): Status {
    const { counters, plan, state, checkpoints, failedCheckpoints, lastCheckpoint, restarts, resumedFrom } = this;
    const total = (kind: Step['kind'], counter: number): number =>
      plan.steps.reduce(
        (sum, step) => sum + (step.kind === kind && step.id !== KEEPER_ID ? counters.total(step.id, counter) : 0),
        0,
      );
    const size = total('source', SIZE);
    const rejected = plan.steps
      .flatMap(({ id }) =>
        REJECT_REASONS.map((reason) => ({ step: id, reason, count: counters.total(id, rejectCounter(reason)) })),
      )
      .filter(({ count }) => count > 0);
    return {
      state,
      recordsIn: total('source', RECORDS),
      recordsOut: total('sink', RECORDS),
      rejected,
      progress: size > 0 ? Math.min(Math.max(1 - total('source', PENDING) / size, 0), 1) : undefined,
      checkpoints,
      failedCheckpoints,
      lastCheckpoint: lastCheckpoint && { ...lastCheckpoint },
      restarts,
      resumedFrom,
      warnings: [...this.warnings, ...plan.steps.flatMap((step) => this.worstLeap(step))],
    };
  }

  /** Several workers may have seen late records after the same leap. */
  private worstLeap(step: Step): string[] {
    const notices = [...this.leaps.values()].filter((notice) => notice.step === step.id);
    const totals = notices.map(({ leap }) => ({
      leap,
      late: notices.reduce((sum, other) => sum + (other.leap.to === leap.to ? other.late : 0), 0),
    }));
    const [worst] = totals.sort((a, b) => b.late - a.late);
    if (worst === undefined) return [];
    const { from, to, position } = worst.leap;
    const moved = Number.isFinite(from) ? `jumped from ${showTime(from)} to` : 'began at';
    return [
      `${step.id}: ${worst.late} ${worst.late === 1 ? 'record was' : 'records were'} late after time ${moved} ` +
        `${showTime(to)} at ${position}. If that time is wrong, mend it; if not, raise \`disorder\`.`,
    ];
  }
}
