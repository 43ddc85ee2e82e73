import type { Counters } from '../actors/meter/counters.js';
import type { Probe, StepProbe } from '../actors/meter/probe.js';

export interface WorkerProbe extends Probe {
  readonly outages: readonly string[];
}

export interface Sample {
  /** By `performance.now`. */
  readonly at: number;
  /** A copy of the worker's counters. */
  readonly values: Float64Array;
  /** Undefined in the first sample of an attempt. */
  readonly probe: WorkerProbe | undefined;
}

export const SAMPLE_MS = 1000;
/** Rates and shares are taken over this many samples. */
const RECENT = 5;
/** The longest that any diagnosis looks back. */
export const KEPT_SAMPLES = 31;

/** The latest samples of one worker, in one attempt. */
export class Samples {
  /** Oldest first. */
  readonly all: Sample[] = [];
  /** When it was sent the probe that it has yet to answer. */
  askedAt: number | undefined;

  constructor(
    private readonly counters: Counters,
    readonly worker: number,
  ) {
    this.add(undefined);
  }

  add(probe: WorkerProbe | undefined): void {
    this.askedAt = undefined;
    this.all.push({ at: performance.now(), values: this.counters.ofWorker(this.worker).slice(), probe });
    if (this.all.length > KEPT_SAMPLES) this.all.shift();
  }

  get latest(): Sample {
    return this.all.at(-1)!;
  }

  /** Whether it has run for as long as rates are taken over. */
  get isSettled(): boolean {
    return this.all.length > RECENT;
  }

  /** The rate is taken up to now, so that it falls to 0 for a worker that no longer answers. */
  perSecond(step: string, counter: number): number {
    const now = performance.now();
    const from = this.all.findLast(({ at }) => at <= now - RECENT * SAMPLE_MS) ?? this.all[0]!;
    const change = this.counters.of(step, this.worker)[counter]! - this.valueIn(from, step, counter);
    return (change * 1000) / Math.max(now - from.at, 1);
  }

  recentChange(step: string, counter: number): number {
    return this.valueIn(this.latest, step, counter) - this.valueIn(this.recentStart, step, counter);
  }

  /** The share of recent time that a counter of milliseconds has gained. */
  recentShare(step: string, counter: number): number {
    return Math.min(this.recentChange(step, counter) / Math.max(this.latest.at - this.recentStart.at, 1), 1);
  }

  recentProbes(step: string): StepProbe[] {
    return this.all.slice(-RECENT).flatMap(({ probe }) => probe?.steps.find((each) => each.step === step) ?? []);
  }

  valueIn({ values }: Sample, step: string, counter: number): number {
    return this.counters.within(values, step)[counter]!;
  }

  private get recentStart(): Sample {
    return this.all.at(-1 - RECENT) ?? this.all[0]!;
  }
}

export function sumOf<T>(items: readonly T[], numberOf: (item: T) => number): number {
  return items.reduce((sum, item) => sum + numberOf(item), 0);
}
