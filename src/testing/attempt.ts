import { setImmediate } from 'node:timers/promises';
import type { ActorClock } from '../actors/actor.js';
import type { KeyedActor } from '../actors/keyed-actor.js';
import { layoutOf, needsBootstrap } from '../actors/topology.js';
import { Worker, type WorkerHost } from '../actors/worker.js';
import { Coordinator } from '../checkpoint/coordinator.js';
import { CheckpointRepository } from '../checkpoint/repository.js';
import { Counters } from '../core/counters.js';
import type { Plan } from '../core/plan.js';
import { allocateNetwork, Network } from '../mailbox/network.js';
import type { Settings } from '../runtime/options.js';
import { type MemoryStorage, MemoryStore } from './memory-storage.js';
import type { Random } from './random.js';

/** A clock that moves only when it is told to. */
export class VirtualClock implements ActorClock {
  /** The earliest time at which an actor has asked to be stepped. */
  alarm = Infinity;

  constructor(public time: number) {}

  now(): number {
    return this.time;
  }

  wakeAt(time: number): void {
    if (time > this.time) this.alarm = Math.min(this.alarm, time);
  }

  /** Actors are stepped wherever the clock stops. */
  tick(): void {}

  /** Whatever had been pushed was read before the clock moved. */
  hasListenedSince(time: number): boolean {
    return this.time > time;
  }
}

export interface AttemptParts {
  readonly plan: Plan;
  readonly settings: Settings;
  readonly storage: MemoryStorage;
  readonly clock: VirtualClock;
  readonly random: Random;
}

/** About how many steps pass between two flushes, two turns of the event loop, and two checkpoints. */
const FLUSH_ODDS = 4;
const PAUSE_ODDS = 8;
const CHECKPOINT_ODDS = 200;

/** A job's real workers from one start to a crash or the end, stepped on this thread in a seeded order. */
export class Attempt implements WorkerHost {
  readonly clock: VirtualClock;
  private readonly workers: Worker[] = [];
  private coordinator!: Coordinator;
  private checkpointing: Promise<void> | undefined;
  private isBootstrapping = false;
  private endedWorkers = 0;
  private caughtUpWorkers = 0;
  private isWoken = false;
  private woken: (() => void) | undefined;
  private failure: { readonly error: unknown } | undefined;

  private constructor(private readonly parts: AttemptParts) {
    this.clock = parts.clock;
  }

  static async start(parts: AttemptParts): Promise<Attempt> {
    const { plan, settings, storage } = parts;
    const attempt = new Attempt(parts);
    const { workers } = attempt;
    const repository = await CheckpointRepository.open(storage, 'simulation');
    const restored = repository.latest;
    // The smallest rings, so that even a small test meets backpressure.
    const network = new Network(allocateNetwork({ ...layoutOf(plan, settings.workers), encodesAll: true }, 0));
    const ids = plan.steps.map((step) => step.id);
    const counters = new Counters(Counters.allocate(ids.length, settings.workers), ids);
    for (let worker = 0; worker < settings.workers; worker++) {
      workers.push(
        new Worker(
          {
            ...{ ...settings, plan, worker, restored, network, counters },
            openPartition: async (owner, segments) => ({
              store: new MemoryStore(),
              changeLog: repository.openLog(owner, segments),
            }),
          },
          attempt,
        ),
      );
    }
    attempt.isBootstrapping = needsBootstrap(plan, restored.checkpoint > 0);
    attempt.coordinator = new Coordinator(workers, (manifest) => repository.publish(manifest), restored);
    for (const worker of workers) await worker.recover();
    for (const worker of workers) await worker.open();
    return attempt;
  }

  get partitions(): KeyedActor[] {
    return this.workers.flatMap((worker) => worker.partitions);
  }

  wake(): void {
    this.isWoken = true;
    this.woken?.();
  }

  notify(): void {}

  fail(error: unknown): void {
    this.failure ??= { error };
    this.wake();
  }

  sourcesEnded(): void {
    this.endedWorkers++;
  }

  sourcesCaughtUp(): void {
    this.caughtUpWorkers++;
  }

  /** Runs until nothing more can happen at this time, or for at most `steps`. Checkpoints start at random. */
  async run(steps: number = Infinity): Promise<void> {
    const { workers } = this;
    const { random } = this.parts;
    for (let left = steps; left > 0; left--) {
      if (this.failure !== undefined) throw this.failure.error;
      if (this.isBootstrapping && this.caughtUpWorkers === workers.length && !this.checkpointing) this.endBootstrap();
      const worker = workers[random.below(workers.length)]!;
      const progress = worker.step();
      if (random.below(FLUSH_ODDS) === 0) worker.flush();
      if (progress && !this.checkpointing && random.below(CHECKPOINT_ODDS) === 0) this.beginCheckpoint('interval');
      if (progress && random.below(PAUSE_ODDS) === 0) await setImmediate();
      if (!progress && !workers.some((other) => other.step()) && (await this.isAtRest())) return;
    }
  }

  /** Commits all that has been emitted. */
  async checkpoint(reason: 'interval' | 'finish'): Promise<void> {
    await this.run();
    this.beginCheckpoint(reason);
    await this.run();
  }

  /** Sources that are not scripted may be waiting for real input. */
  async finish(): Promise<void> {
    for (await this.run(); this.endedWorkers < this.workers.length; await this.run()) {
      await new Promise<void>((resolve) => {
        this.woken = resolve;
      });
    }
    await this.checkpoint('finish');
    this.abandon();
  }

  /** A source that is waiting for input may never answer, so nothing here is awaited. */
  abandon(): void {
    for (const worker of this.workers) worker.close().catch(() => {});
  }

  private async isAtRest(): Promise<boolean> {
    this.isWoken = false;
    for (const worker of this.workers) worker.flush();
    await setImmediate();
    const isBootstrapDue = this.isBootstrapping && this.caughtUpWorkers === this.workers.length;
    return !this.isWoken && !isBootstrapDue && !this.workers.some((worker) => worker.step());
  }

  private beginCheckpoint(reason: 'interval' | 'finish', afterwards?: () => void): void {
    this.checkpointing = this.coordinator.checkpoint(reason).then(
      () => {
        this.checkpointing = undefined;
        afterwards?.();
        this.wake();
      },
      (error: unknown) => this.fail(error),
    );
  }

  private endBootstrap(): void {
    this.isBootstrapping = false;
    this.beginCheckpoint('interval', () => {
      for (const worker of this.workers) worker.endBootstrap();
    });
  }
}
