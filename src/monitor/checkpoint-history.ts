import { ALIGNMENT_MS, BARRIER_AT, type Counters, SAVED_AT } from '../actors/meter/counters.js';
import { type Manifest, storedBytesOf } from '../checkpoint/stored/manifest.js';
import { inputsOf } from '../plan/logical.js';
import { isKeyed, type Plan, type Step } from '../plan/physical.js';
import { sumOf } from './samples.js';
import type { CheckpointStatus } from './types.js';

/** A stretch of a checkpoint: the barrier's way to a step, that step's saving, the manifest, or the sinks' commits. */
export type CheckpointPhase = { readonly durationMs: number } & (
  | { readonly kind: 'barrier' | 'saving'; readonly step: Step }
  | { readonly kind: 'manifest' | 'commit'; readonly step?: undefined }
);

/** A checkpoint with its commits, which the next has to wait for. */
export interface Cycle {
  readonly durationMs: number;
  readonly slowest: CheckpointPhase;
}

const KEPT_CHECKPOINTS = 60;
export const KEPT_CYCLES = 3;

/** What a run knows of its checkpoints. */
export class CheckpointHistory {
  completed = 0;
  failed = 0;
  last: CheckpointStatus | undefined;
  /** When the last checkpoint completed, by `Date.now`. Until the first one, it is when the run started. */
  completedAt: number = Date.now();
  readonly recent: CheckpointStatus[] = [];
  /** The latest cycles of this attempt. */
  readonly cycles: Cycle[] = [];
  /** The size of each step's state in the last checkpoint. */
  stateBytes = new Map<string, number>();

  private taking: { readonly number: number; readonly startedAt: number; publishedAt?: number } | undefined;
  /** When the current checkpoint began, by `performance.now`, which is finer than `Date.now`. */
  private begunAt = 0;

  constructor(
    private readonly plan: Plan,
    private readonly counters: Counters,
    private readonly workers: number,
  ) {}

  /** Whether the latest checkpoint to end has failed. */
  get isFailing(): boolean {
    return this.recent.at(-1)?.failure !== undefined;
  }

  /** The checkpoint that is being taken, as far as it has come. */
  get underWay(): Cycle | undefined {
    return this.taking && { durationMs: performance.now() - this.begunAt, slowest: this.slowestPhase() };
  }

  isTaking(number: number): boolean {
    return this.taking?.number === number;
  }

  noteSizes({ steps }: Manifest): void {
    const sizes = steps.flatMap((step) =>
      step.kind === 'keyed' ? [[step.id, sumOf(step.segments, ({ sizeBytes }) => sizeBytes)] as const] : [],
    );
    this.stateBytes = new Map(sizes);
  }

  begin(number: number): void {
    this.taking = { number, startedAt: Date.now() };
    this.begunAt = performance.now();
  }

  published(manifest: Manifest, writtenBytes: number): CheckpointStatus {
    const inFlightBytes = storedBytesOf(manifest.steps.filter(({ kind }) => kind === 'input'));
    this.noteSizes(manifest);
    this.taking!.publishedAt = this.completedAt = Date.now();
    const sizeBytes = storedBytesOf(manifest.steps);
    this.last = this.record({ writtenBytes, sizeBytes, inFlightBytes, failure: undefined });
    return this.last;
  }

  committed(): void {
    this.completed++;
    this.cycles.push(this.underWay!);
    if (this.cycles.length > KEPT_CYCLES) this.cycles.shift();
  }

  /** A checkpoint that has timed out goes on, and may yet complete. */
  fail(failure: string): void {
    this.failed++;
    this.record({ writtenBytes: 0, sizeBytes: 0, inFlightBytes: 0, failure });
  }

  end(): void {
    this.taking = undefined;
  }

  private record(
    figures: Omit<CheckpointStatus, 'number' | 'startedAt' | 'durationMs' | 'alignmentMs'>,
  ): CheckpointStatus {
    const { number, startedAt } = this.taking!;
    const reached = this.plan.steps
      .flatMap((step) => this.countersOf(step))
      .filter((each) => each[BARRIER_AT]! >= startedAt);
    const alignmentMs = reached.reduce((most, each) => Math.max(most, each[ALIGNMENT_MS]!), 0);
    const checkpoint = { number, startedAt, durationMs: performance.now() - this.begunAt, alignmentMs, ...figures };
    if (this.recent.push(checkpoint) > KEPT_CHECKPOINTS) this.recent.shift();
    return checkpoint;
  }

  /** What has not happened yet counts as happening now. */
  private slowestPhase(): CheckpointPhase {
    const { startedAt, publishedAt } = this.taking!;
    const now = Date.now();
    const stampOf = (step: Step, counter: number): number => {
      const stamps = this.countersOf(step).map((each) => each[counter]!);
      // One worker speaks for a source whose blocks all parse.
      const deciding = step.kind === 'source' ? Math.max(...stamps) : Math.min(...stamps);
      return deciding < startedAt ? now : Math.max(...stamps);
    };
    const parts: CheckpointPhase[] = [];
    let savedAt = startedAt;
    for (const step of this.plan.steps) {
      const sentAt = Math.max(startedAt, ...inputsOf(step).map(({ from }) => stampOf(from as Step, BARRIER_AT)));
      const passedAt = stampOf(step, BARRIER_AT);
      const doneAt = isKeyed(step) || step.kind === 'sink' ? stampOf(step, SAVED_AT) : passedAt;
      savedAt = Math.max(savedAt, doneAt);
      if (step.kind === 'rejects') continue;
      parts.push(
        { kind: 'barrier', step, durationMs: passedAt - sentAt },
        { kind: 'saving', step, durationMs: doneAt - passedAt },
      );
    }
    parts.push({ kind: 'manifest', durationMs: (publishedAt ?? now) - savedAt });
    parts.push({ kind: 'commit', durationMs: now - (publishedAt ?? now) });
    return parts.reduce((slowest, part) => (part.durationMs > slowest.durationMs ? part : slowest));
  }

  private countersOf({ id }: Step): Float64Array[] {
    return Array.from({ length: this.workers }, (_, worker) => this.counters.of(id, worker));
  }
}
