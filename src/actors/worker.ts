import { setMaxListeners } from 'node:events';
import { inPlace, type MillraceError, placed } from '../base/errors.js';
import type { Barrier } from '../checkpoint/protocol/barrier.js';
import type { Completed, Participant } from '../checkpoint/protocol/coordinator.js';
import type { Manifest } from '../checkpoint/stored/manifest.js';
import type { StepSnapshot } from '../checkpoint/stored/snapshot.js';
import { checkPlainValue } from '../data/codec/check.js';
import { sourcesOf } from '../plan/logical.js';
import { type GroupDigests, sumOfDigests } from '../plan/operator.js';
import type { Step } from '../plan/physical.js';
import { type ActorClock, type ActorContext, inStep, type Notice } from './actor.js';
import { KeptTables } from './kept-tables.js';
import { KeyedActor } from './keyed-actor.js';
import { BARRIER_AT, IS_STEPPING, SAVED_AT } from './meter/counters.js';
import type { Probe } from './meter/probe.js';
import { StepMeter } from './meter/step-meter.js';
import { SATURATED, Stopwatch, ThreadTime } from './meter/stopwatch.js';
import type { SchedulerClock } from './scheduler.js';
import type { SourceSignals } from './source/parts.js';
import { needsBootstrap } from './topology.js';
import { type Placement, Wiring, type WiringOptions } from './wiring.js';

/** What runs a worker's actors: a thread's scheduler, or a simulation. */
export interface WorkerDriver {
  readonly clock: ActorClock & Pick<SchedulerClock, 'elapsedMs'>;
  /** Asks for the actors to be stepped again, since one may be able to make progress. */
  wake(): void;
  notify(notice: Notice): void;
  outside?: ActorContext['outside'];
  fail(error: MillraceError): void;
  /** Every source on this worker has emitted all that it ever will. */
  sourcesEnded(): void;
  /** Every bootstrap source on this worker has been read to its present end. */
  sourcesCaughtUp(): void;
}

/** One worker's actors. Call `recover` on all workers, then `recommit`, `loadKept`, `open`, `step` and `close`. */
export class Worker implements Participant, SourceSignals {
  isBootstrapping: boolean;
  onlyTidied = false;
  /** The last step comes first, so that records leave the job before more enter. */
  private placements: (Placement & { readonly counters: Float64Array; readonly stopwatch: Stopwatch })[] = [];
  private readonly meters: ReadonlyMap<string, StepMeter>;
  private readonly kept: KeptTables | undefined;
  /** The checkpoint that the worker starts from, or the positions that the kept tables hold in place of one. */
  private restored: Manifest;
  private readonly abort = new AbortController();
  private openSources: number;
  private sourcesBehind = 0;
  private barrier: Barrier | undefined = undefined;
  private hurried = 0;
  private probedAt = 0;
  private readonly thread = new ThreadTime();
  /** Snapshots can arrive before `checkpoint` is called, since a barrier from another worker can. */
  private snapshots: StepSnapshot[] = [];
  private awaitingSnapshots: ((snapshots: StepSnapshot[]) => void) | undefined = undefined;

  constructor(
    private readonly options: WiringOptions,
    private readonly driver: WorkerDriver,
  ) {
    // Every waiting split listens to the abort signal.
    setMaxListeners(0, this.abort.signal);
    this.kept = KeptTables.of(options);
    this.restored = options.restored;
    this.isBootstrapping = needsBootstrap(options.plan);
    this.openSources = sourcesOf(options.plan).length;
    const { plan, counters, worker } = options;
    this.meters = new Map(plan.steps.map((step) => [step.id, new StepMeter(step, counters.of(step.id, worker))]));
    for (const [i, { cell }] of plan.metrics.entries()) cell.values = counters.ofUser(worker).subarray(i, i + 1);
  }

  /** Resolves with the digests of its tables' restored rows. */
  async recover(): Promise<GroupDigests> {
    this.restored = (await this.kept?.startingPoint((step) => this.contextOf(step))) ?? this.restored;
    const wiring = new Wiring({ ...this.options, restored: this.restored }, this, this.meters, this.kept);
    for (const step of this.options.plan.steps) {
      const placements = await inStep(step, () => wiring.place(step, this.contextOf(step)));
      const { counters } = this.meters.get(step.id)!;
      for (const each of placements) {
        this.placements.unshift({ ...each, counters, stopwatch: new Stopwatch(counters, this.thread) });
      }
    }
    for (const { step, recover } of this.placements) await inStep(step, () => recover?.());
    return sumOfDigests(this.partitions.flatMap(({ operator }) => operator.groupDigests ?? []));
  }

  /** Runs in plan order, like `commitAll`, so kept tables never claim output that another sink has yet to commit. */
  async recommit(): Promise<void> {
    for (const { step, recommit } of this.placements.toReversed()) await inStep(step, () => recommit?.());
  }

  async loadKept(): Promise<void> {
    await this.kept?.load(this.partitions, this.restored);
  }

  async open(): Promise<void> {
    for (const { step, open } of this.placements) await inStep(step, () => open?.());
    this.probedAt = this.driver.clock.elapsedMs();
    const readers = this.placements.filter(
      ({ step, reports }) => reports > 0 && step.kind === 'source' && step.isBootstrap,
    );
    this.sourcesBehind = readers.length;
    if (this.sourcesBehind === 0) this.driver.sourcesCaughtUp();
  }

  caughtUp(): void {
    if (--this.sourcesBehind === 0) this.driver.sourcesCaughtUp();
  }

  ended(): void {
    if (--this.openSources === 0) this.driver.sourcesEnded();
  }

  /** Called once every step has applied all the records of the bootstrap sources. */
  endBootstrap(): void {
    this.isBootstrapping = false;
    this.driver.wake();
  }

  /** This worker's keyed actors, for callers that read their state. */
  get partitions(): KeyedActor[] {
    return this.placements.flatMap(({ actor }) => (actor instanceof KeyedActor ? [actor] : []));
  }

  /** Steps each actor once, and reports whether any made progress. */
  step(): boolean {
    const { clock } = this.driver;
    let progress = false;
    let onlyTidied = true;
    let now = clock.elapsedMs();
    this.thread.wakes(now);
    for (const { step, actor, counters, stopwatch } of this.placements) {
      counters[IS_STEPPING] = 1;
      try {
        if (actor.step()) {
          const startedAt = now;
          now = clock.elapsedMs();
          stopwatch.computed(startedAt, now);
          progress = true;
          onlyTidied &&= actor.onlyTidied === true;
        }
      } catch (error) {
        throw placed(error, { step: step.id });
      }
      counters[IS_STEPPING] = 0;
      stopwatch.waits(actor.wait, now);
    }
    this.onlyTidied = progress && onlyTidied;
    return progress;
  }

  /** Notes that the thread has nothing to do until the next `step`. */
  sleeps(): void {
    this.thread.sleeps(this.driver.clock.elapsedMs());
  }

  /** Updates the shared counters, and returns the measurements that do not fit in counters. */
  probe(): Probe {
    const now = this.driver.clock.elapsedMs();
    const wasOccupied = this.thread.wasOccupied(now - this.probedAt, now);
    for (const { actor, stopwatch } of this.placements) {
      stopwatch.book(now, wasOccupied);
      actor.measure();
    }
    const isSaturated = this.thread.computedMs > (now - this.probedAt) * SATURATED;
    const steps = [...this.meters.values()].map((meter) => meter.probe(now - this.probedAt, isSaturated));
    this.thread.restart(now);
    this.probedAt = now;
    return { steps, isBootstrapping: this.isBootstrapping };
  }

  flush(): void {
    for (const { actor } of this.placements) actor.flush();
    for (const meter of this.meters.values()) meter.publish();
  }

  checkpoint(barrier: Barrier): Promise<StepSnapshot[]> {
    return new Promise((resolve) => {
      this.awaitingSnapshots = resolve;
      this.barrier = barrier;
      for (const { lead } of this.placements) lead?.inject(barrier);
      this.deliverSnapshots();
      this.driver.wake();
    });
  }

  hurry(checkpoint: number): void {
    this.hurried = checkpoint;
    this.driver.wake();
  }

  async commit(watermarks: ReadonlyMap<string, number>): Promise<void> {
    await Promise.all(this.placements.map(({ step, actor }) => inStep(step, () => actor.commit?.(watermarks))));
  }

  async commitAll(completed: Completed): Promise<void> {
    for (const { step, actor } of this.placements.toReversed()) await inStep(step, () => actor.commitAll?.(completed));
  }

  /** Closes every actor, then throws the first sink failure. Sources were aborted, so their errors are ignored. */
  async close(): Promise<void> {
    this.abort.abort();
    const closing = this.placements.map(({ step, actor }) => inStep(step, () => actor.close?.()));
    for (const [i, result] of (await Promise.allSettled(closing)).entries()) {
      if (result.status === 'rejected' && this.placements[i]!.step.kind === 'sink') throw result.reason;
    }
  }

  private contextOf(step: Step): ActorContext {
    const { plan, worker, workers, restored, saveInFlight, hostLink: host, clusterLink: cluster } = this.options;
    const meter = this.meters.get(step.id)!;
    const buffering = plan.steps.filter(({ kind }) => kind === 'sink' || kind === 'async');
    const bufferBytes = this.options.bufferBytes / Math.max(buffering.length, 1);
    const { driver } = this;
    const { signal } = this.abort;
    return {
      connector: { step: step.id, run: restored.run, worker, workers, bufferBytes, signal, host, cluster },
      meter,
      tasks: {
        after(promise, next) {
          Promise.resolve(promise)
            .then((value) => {
              if (signal.aborted) return;
              next(value);
              driver.wake();
            })
            .catch((error: unknown) => signal.aborted || driver.fail(placed(error, { step: step.id })));
        },
      },
      clock: driver.clock,
      barrier: () => this.barrier,
      outside: (call) => driver.outside?.(call) ?? call,
      hurried: () => this.hurried,
      saveInFlight,
      notify: (notice) => driver.notify(notice),
      report: (snapshot) => {
        // The snapshot is sent by structured clone, which would turn a class instance into a plain object.
        inPlace({ step: step.id }, () => checkPlainValue(snapshot));
        meter.counters[snapshot.kind === 'keyed' || snapshot.kind === 'sink' ? SAVED_AT : BARRIER_AT] =
          driver.clock.now();
        this.snapshots.push(snapshot);
        this.deliverSnapshots();
      },
    };
  }

  private deliverSnapshots(): void {
    const resolve = this.awaitingSnapshots;
    const expected = this.placements.reduce((sum, { reports }) => sum + reports, 0);
    if (resolve === undefined || this.snapshots.length < expected) return;
    this.awaitingSnapshots = undefined;
    resolve(this.snapshots.splice(0));
  }
}
