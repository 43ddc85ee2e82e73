import { setImmediate } from 'node:timers/promises';
import type { Notice } from '../actors/actor.js';
import type { KeyedActor } from '../actors/keyed-actor.js';
import { Counters } from '../actors/meter/counters.js';
import { layoutOf, needsBootstrap } from '../actors/topology.js';
import type { PartitionStorage } from '../actors/wiring.js';
import { Worker, type WorkerHost } from '../actors/worker.js';
import { invariant } from '../base/errors.js';
import { Coordinator, type Reason } from '../checkpoint/protocol/coordinator.js';
import { fitted } from '../checkpoint/resume/compatibility.js';
import { Discard } from '../checkpoint/resume/discard.js';
import { editedGroupsOf } from '../checkpoint/resume/stale-groups.js';
import { startingPointOf } from '../checkpoint/resume/starting-point.js';
import { CheckpointRepository } from '../checkpoint/store/repository.js';
import type { Manifest } from '../checkpoint/stored/manifest.js';
import type { SegmentOwner } from '../checkpoint/stored/segment.js';
import type { SplitStart } from '../checkpoint/stored/snapshot.js';
import { allocateNetwork, Network } from '../mailbox/network.js';
import type { Plan } from '../plan/physical.js';
import type { Settings } from '../runtime/settings/options.js';
import type { Restarts } from '../runtime/supervisor/restarts.js';
import type { SegmentRef } from '../state/stores/partition-store.js';
import type { Faults } from './faults.js';
import { type MemoryDisk, MemoryFiles, MemoryStore } from './memory-storage.js';
import type { Random } from './random.js';
import type { VirtualClock } from './virtual-clock.js';

export interface AttemptParts {
  readonly attempt: string;
  readonly plan: Plan;
  readonly settings: Settings;
  readonly disk: MemoryDisk;
  readonly clock: VirtualClock;
  readonly random: Random;
  readonly faults: Faults;
  readonly restarts: Restarts;
}

/** Ends an attempt that chaos has chosen to kill. */
export class Crash extends Error {}

/** About how many steps pass between two flushes, two turns of the event loop, and before an `auto` barrier hurries. */
const FLUSH_ODDS = 4;
const PAUSE_ODDS = 8;
const HURRY_ODDS = 16;

/** A job's real workers from one start to a crash or the end, stepped on this thread in a seeded order. */
export class SimulatedAttempt implements WorkerHost {
  readonly clock: VirtualClock;
  private readonly workers: Worker[] = [];
  private repository!: CheckpointRepository;
  private coordinator!: Coordinator;
  private phase: 'recovering' | 'running' | 'abandoned' = 'recovering';
  /** The checkpoint that is being taken. */
  private taking: { mayHurry: boolean } | undefined;
  private completed = 0;
  private isEnding = false;
  private isBootstrapping: boolean;
  private endedWorkers = 0;
  private caughtUpWorkers = 0;
  private callsOutside = 0;
  private isWoken = false;
  private woken: (() => void) | undefined;
  private failure: { readonly error: unknown } | undefined;

  private constructor(private readonly parts: AttemptParts) {
    this.clock = parts.clock;
    this.isBootstrapping = needsBootstrap(parts.plan);
  }

  static async start(parts: AttemptParts, editedGroups: readonly string[] = []): Promise<SimulatedAttempt> {
    const attempt = new SimulatedAttempt(parts);
    const edited = await attempt.recover(editedGroups);
    if (edited.length === 0) return attempt;
    attempt.abandon();
    return SimulatedAttempt.start(parts, [...editedGroups, ...edited]);
  }

  get partitions(): KeyedActor[] {
    return this.workers.flatMap((worker) => worker.partitions);
  }

  wake(): void {
    this.isWoken = true;
    this.woken?.();
  }

  notify(notice: Notice): void {
    this.parts.restarts.note(notice);
  }

  /** Time stands still while a call is under way. */
  async outside<T>(call: Promise<T>): Promise<T> {
    this.callsOutside++;
    const outcome = await call;
    this.callsOutside--;
    this.wake();
    await this.delay();
    return outcome;
  }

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
    const { random, faults } = this.parts;
    for (let left = steps; left > 0; left--) {
      if (this.failure !== undefined) throw this.failure.error;
      if (faults.crashesNow()) throw new Crash();
      const number = random.below(workers.length);
      const isStalled = faults.isStalled(number);
      const progress = !isStalled && workers[number]!.step();
      if (!isStalled && random.below(FLUSH_ODDS) === 0) workers[number]!.flush();
      this.coordinate(progress);
      if (faults.release(false) || (progress && random.below(PAUSE_ODDS) === 0)) await setImmediate();
      // Looking for rest steps every worker, which would cut a stall short.
      if (progress || isStalled || (faults.hasStall && random.below(PAUSE_ODDS) !== 0)) continue;
      if (!workers.some((other) => other.step()) && (await this.isAtRest())) return;
    }
  }

  /** Commits all that has been emitted. */
  async checkpoint(reason: Reason): Promise<void> {
    await this.run();
    this.isEnding = reason !== 'interval';
    for (const { completed } = this; completed === this.completed; await this.run()) {
      invariant(this.taking === undefined, 'a checkpoint ends before the job comes to rest');
      this.beginCheckpoint(reason, false);
    }
  }

  /** Sources that are not scripted may be waiting for real input. */
  async finish(): Promise<void> {
    for (await this.run(); this.endedWorkers < this.workers.length; await this.run()) {
      await this.nextWake();
    }
    await this.checkpoint('finish');
    this.abandon();
  }

  /** From here on its disk never answers. A source that is waiting for input may not either, so nothing is awaited. */
  abandon(): void {
    this.phase = 'abandoned';
    this.parts.faults.forgetAttempt();
    for (const worker of this.workers) worker.close().catch(() => {});
  }

  private readonly delay = (): Promise<void> => {
    if (this.phase === 'abandoned') return new Promise(() => {});
    return this.phase === 'running' ? this.parts.faults.delay() : Promise.resolve();
  };

  /** Returns the groups that keep it from running, as they have to be built again. */
  private async recover(editedGroups: readonly string[]): Promise<string[]> {
    const { attempt, plan, settings, disk, restarts, faults } = this.parts;
    const { workers } = settings.worker;
    const files = new MemoryFiles(disk.files, this.delay);
    const start = await startingPointOf(files, { run: 'simulation' });
    const repository = await CheckpointRepository.open(files, start, { compresses: false, retain: 1 });
    const discard = new Discard([], start.manifest);
    const restored = fitted(start.manifest, plan, { location: 'the simulation', discard, editedGroups, warn() {} });
    this.repository = repository;
    const { batchRecords, ringBytes } = faults.mailboxSize();
    const network = new Network(allocateNetwork({ ...layoutOf(plan, workers), encodesAll: true }, 0, ringBytes));
    const shared = {
      ...{
        ...settings.worker,
        plan,
        restored,
        network,
        poisons: restarts.poisons,
        batchRecords,
      },
      counters: Counters.allocate(plan, workers),
      openPartition: async (owner: SegmentOwner, segments: readonly SegmentRef[]) =>
        this.openPartition(owner, segments),
      saveInFlight: (batches: Uint8Array[]) => repository.saveInFlight(batches),
      loadInFlight: (file: string) => repository.loadInFlight(file),
      saveStarts: (starts: readonly SplitStart[]) => repository.addStarts(starts),
    };
    for (let worker = 0; worker < workers; worker++) this.workers.push(new Worker({ ...shared, worker }, this));
    const publish = (manifest: Manifest): Promise<void> => this.publish(manifest);
    this.coordinator = new Coordinator({ workers: this.workers, plan, restored, attempt, discard: [], publish });
    const digests = [];
    for (const worker of this.workers) digests.push(await worker.recover());
    const edited = editedGroupsOf(restored, plan, digests);
    if (edited.length > 0) return edited;
    for (const worker of this.workers) await worker.recommit();
    for (const worker of this.workers) await worker.open();
    this.phase = 'running';
    return [];
  }

  private openPartition(owner: SegmentOwner, segments: readonly SegmentRef[]): PartitionStorage {
    const { attempt, disk } = this.parts;
    const name = JSON.stringify(owner);
    const marks = disk.marks.get(name) ?? new Map();
    disk.marks.set(name, marks);
    const store = new MemoryStore({ attempt, restored: this.repository.latest.id, marks, delay: this.delay });
    return { store, changeLog: this.repository.openLog(owner, segments) };
  }

  private async publish(manifest: Manifest): Promise<void> {
    if (this.parts.faults.failsManifest()) throw new Error('The simulated disk refused a manifest.');
    await this.repository.publish(manifest);
    await this.delay();
  }

  /** What the supervisor would do by the clock. */
  private coordinate(hasProgressed: boolean): void {
    const { taking } = this;
    const { random, settings, faults } = this.parts;
    const { alignedMs } = settings.checkpoint;
    if (taking?.mayHurry && (alignedMs === 0 || random.below(HURRY_ODDS) === 0)) {
      taking.mayHurry = false;
      this.coordinator.hurry();
    }
    if (taking !== undefined) return;
    if (this.isBootstrapDue) {
      this.beginCheckpoint('interval', false, () => {
        this.isBootstrapping = false;
        for (const worker of this.workers) worker.endBootstrap();
      });
    } else if (hasProgressed && !this.isEnding && random.below(faults.checkpointOdds) === 0) {
      this.beginCheckpoint('interval', alignedMs < Infinity);
    }
  }

  private get isBootstrapDue(): boolean {
    return this.isBootstrapping && this.caughtUpWorkers === this.workers.length && this.taking === undefined;
  }

  private async isAtRest(): Promise<boolean> {
    this.isWoken = false;
    for (const worker of this.workers) worker.flush();
    await setImmediate();
    if (this.isWoken || this.isBootstrapDue || this.parts.faults.release(true)) return false;
    if (this.workers.some((worker) => worker.step())) return false;
    if (this.callsOutside === 0) return true;
    await this.nextWake();
    return false;
  }

  private nextWake(): Promise<void> {
    return new Promise((resolve) => {
      this.woken = resolve;
    });
  }

  private beginCheckpoint(reason: Reason, mayHurry: boolean, onComplete?: () => void): void {
    this.taking = { mayHurry };
    const endsBootstrap = onComplete !== undefined;
    this.coordinator.checkpoint({ reason, settles: reason !== 'interval' || endsBootstrap, endsBootstrap }).then(
      (outcome) => {
        this.taking = undefined;
        if (outcome.isComplete) {
          this.completed++;
          onComplete?.();
          if (outcome.hasOvertaken && this.phase === 'running') this.parts.faults.aim();
        }
        this.wake();
      },
      (error: unknown) => this.fail(error),
    );
  }
}
