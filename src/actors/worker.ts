import { setMaxListeners } from 'node:events';
import type { Barrier } from '../checkpoint/barrier.js';
import type { Completed, Participant } from '../checkpoint/coordinator.js';
import { withPositions } from '../checkpoint/kept-positions.js';
import type { Manifest } from '../checkpoint/manifest.js';
import type { StepSnapshot } from '../checkpoint/snapshot.js';
import { checkPlainValue } from '../core/codec/check.js';
import { type MillraceError, placed } from '../core/errors.js';
import { keeperOf, type Step, sourcesOf } from '../core/plan.js';
import type { ActorClock, ActorContext, Notice } from './actor.js';
import { KeyedActor } from './keyed-actor.js';
import type { SourceSignals } from './source/parts.js';
import { needsBootstrap } from './topology.js';
import { type Placement, Wiring, type WiringOptions } from './wiring.js';

/** What runs a worker's actors: a thread's scheduler, or a simulation. */
export interface WorkerHost {
  readonly clock: ActorClock;
  /** An actor may be able to make progress. */
  wake(): void;
  notify(notice: Notice): void;
  outside?: ActorContext['outside'];
  fail(error: MillraceError): void;
  /** Every source on this worker has emitted all that it ever will. */
  sourcesEnded(): void;
  /** Every bootstrap source on this worker has been read to its present end. */
  sourcesCaughtUp(): void;
}

/** One worker's actors. The host calls `recover` on all workers, `recommit`, `loadKept`, `open`, and then `step` until `close`. */
export class Worker implements Participant, SourceSignals {
  isBootstrapping: boolean;
  /** Last step first, so that records leave the job before more enter. */
  private placements: Placement[] = [];
  private readonly abort = new AbortController();
  private openSources: number;
  private sourcesBehind = 0;
  private barrier: Barrier | undefined;
  private hurried = 0;
  /** A barrier from another worker can arrive before this one hears of the checkpoint, and so can these. */
  private snapshots: StepSnapshot[] = [];
  private awaitingSnapshots: ((snapshots: StepSnapshot[]) => void) | undefined;

  constructor(
    private readonly options: WiringOptions,
    private readonly host: WorkerHost,
  ) {
    // Every split that waits listens to it.
    setMaxListeners(0, this.abort.signal);
    this.isBootstrapping = needsBootstrap(options.plan);
    this.openSources = sourcesOf(options.plan).length;
  }

  async recover(): Promise<void> {
    const wiring = new Wiring({ ...this.options, restored: await this.startingPoint() }, this);
    for (const step of this.options.plan.steps) {
      const placements = await inStep(step, () => wiring.place(step, this.contextOf(step)));
      this.placements.unshift(...placements.reverse());
    }
    for (const { step, recover } of this.placements) await inStep(step, () => recover?.());
  }

  /** In the plan's order, like `commitAll`, so that kept tables never claim output that another sink has yet to commit. */
  async recommit(): Promise<void> {
    for (const { step, recommit } of this.placements.toReversed()) await inStep(step, () => recommit?.());
  }

  async loadKept(): Promise<void> {
    for (const { step, loadKept } of this.placements) await inStep(step, () => loadKept?.());
  }

  async open(): Promise<void> {
    for (const { step, open } of this.placements) await inStep(step, () => open?.());
    const readers = this.placements.filter(
      ({ step, reports }) => reports > 0 && step.kind === 'source' && step.isBootstrap,
    );
    this.sourcesBehind = readers.length;
    if (this.sourcesBehind === 0) this.host.sourcesCaughtUp();
  }

  caughtUp(): void {
    if (--this.sourcesBehind === 0) this.host.sourcesCaughtUp();
  }

  ended(): void {
    if (--this.openSources === 0) this.host.sourcesEnded();
  }

  /** Every step has applied what the bootstrap sources had. */
  endBootstrap(): void {
    this.isBootstrapping = false;
    this.host.wake();
  }

  /** This worker's partitions, for a host that looks into state. */
  get partitions(): KeyedActor[] {
    return this.placements.flatMap(({ actor }) => (actor instanceof KeyedActor ? [actor] : []));
  }

  /** Steps each actor once, and reports whether any made progress. */
  step(): boolean {
    let progress = false;
    for (const { step, actor } of this.placements) {
      try {
        progress = actor.step() || progress;
      } catch (error) {
        throw placed(error, { step: step.id });
      }
    }
    return progress;
  }

  flush(): void {
    for (const { actor } of this.placements) actor.flush();
  }

  checkpoint(barrier: Barrier): Promise<StepSnapshot[]> {
    return new Promise((resolve) => {
      this.awaitingSnapshots = resolve;
      this.barrier = barrier;
      for (const { lead } of this.placements) lead?.inject(barrier);
      this.deliverSnapshots();
      this.host.wake();
    });
  }

  hurry(checkpoint: number): void {
    this.hurried = checkpoint;
    this.host.wake();
  }

  async commit(): Promise<void> {
    await Promise.all(this.placements.map(({ step, actor }) => inStep(step, () => actor.commit?.())));
  }

  async commitAll(completed: Completed): Promise<void> {
    for (const { step, actor } of this.placements.toReversed()) await inStep(step, () => actor.commitAll?.(completed));
  }

  /** Closes every actor, and then throws the first failure of a sink. Sources have been told to give up, and may throw. */
  async close(): Promise<void> {
    this.abort.abort();
    const closing = this.placements.map(({ step, actor }) => inStep(step, () => actor.close?.()));
    for (const [i, result] of (await Promise.allSettled(closing)).entries()) {
      if (result.status === 'rejected' && this.placements[i]!.step.kind === 'sink') throw result.reason;
    }
  }

  /** With no checkpoint, the job's kept tables may say where its sources stood. */
  private async startingPoint(): Promise<Manifest> {
    const { plan, restored, discard } = this.options;
    const keeper = keeperOf(plan);
    if (keeper === undefined || restored.steps.length > 0) return restored;
    const { connector, notify } = this.contextOf(keeper);
    const found = await inStep(keeper, () => keeper.sink.findPositions(connector));
    const warn = (message: string): void => notify({ kind: 'warning', step: keeper.id, message });
    return found ? withPositions(restored, found, plan, { location: found.location, discard, warn }) : restored;
  }

  private contextOf(step: Step): ActorContext {
    const { plan, worker, workers, restored, counters, saveInFlight, hostLink } = this.options;
    const bufferBytes = this.options.bufferBytes / Math.max(plan.steps.filter(({ kind }) => kind === 'sink').length, 1);
    const { host } = this;
    const { signal } = this.abort;
    return {
      connector: { step: step.id, run: restored.run, worker, workers, bufferBytes, signal, host: hostLink },
      counters: counters.of(step.id, worker),
      tasks: {
        after(promise, next) {
          Promise.resolve(promise)
            .then((value) => {
              if (signal.aborted) return;
              next(value);
              host.wake();
            })
            .catch((error: unknown) => signal.aborted || host.fail(placed(error, { step: step.id })));
        },
      },
      clock: host.clock,
      barrier: () => this.barrier,
      outside: (call) => host.outside?.(call) ?? call,
      hurried: () => this.hurried,
      saveInFlight,
      notify: (notice) => host.notify(notice),
      report: (snapshot) => {
        try {
          // It goes on by structured clone, which would turn an instance into a plain object.
          checkPlainValue(snapshot);
        } catch (error) {
          throw placed(error, { step: step.id });
        }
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

async function inStep<T>(step: Step, work: () => T): Promise<Awaited<T>> {
  try {
    return await work();
  } catch (error) {
    throw placed(error, { step: step.id });
  }
}
