import { setImmediate } from 'node:timers/promises';
import type { Notice } from '../actors/actor.js';
import type { KeyedActor } from '../actors/keyed-actor.js';
import { Counters } from '../actors/meter/counters.js';
import { needsBootstrap, networkLayoutOf } from '../actors/topology.js';
import type { PartitionStorage } from '../actors/wiring.js';
import { Worker, type WorkerDriver } from '../actors/worker.js';
import { invariant } from '../base/errors.js';
import { Coordinator, type Outcome, type Participant, type Purpose } from '../checkpoint/protocol/coordinator.js';
import { CheckpointPolicy } from '../checkpoint/protocol/policy.js';
import { startWorkers } from '../checkpoint/protocol/start-up.js';
import { fitted } from '../checkpoint/resume/compatibility.js';
import { Discard } from '../checkpoint/resume/discard.js';
import { startingPointOf } from '../checkpoint/resume/starting-point.js';
import { CheckpointRepository } from '../checkpoint/store/repository.js';
import type { Manifest } from '../checkpoint/stored/manifest.js';
import type { SegmentOwner } from '../checkpoint/stored/segment.js';
import type { SplitStart } from '../checkpoint/stored/snapshot.js';
import { allocateNetwork, Network } from '../mailbox/network.js';
import { Activity } from '../monitor/activity.js';
import { keeperOf } from '../plan/kept.js';
import type { Plan } from '../plan/physical.js';
import type { Settings } from '../runtime/settings/options.js';
import type { Restarts } from '../runtime/supervisor/restarts.js';
import type { SegmentRef } from '../state/stores/partition-store.js';
import type { Faults } from './faults.js';
import { type MemoryDisk, MemoryFiles, MemoryStore } from './memory-storage.js';
import type { Random } from './random.js';
import { SeededClock } from './seeded-clock.js';
import { SimulatedLinks } from './simulated-links.js';
import type { VirtualClock } from './virtual-clock.js';

interface AttemptParts {
  readonly attempt: string;
  readonly plan: Plan;
  readonly settings: Settings;
  readonly disk: MemoryDisk;
  readonly clock: VirtualClock;
  readonly random: Random;
  readonly faults: Faults;
  readonly restarts: Restarts;
  /** Set if the workers are spread over the processes of a cluster. */
  readonly workersPerSlot: number | undefined;
}

/** Ends an attempt that chaos has chosen to kill. */
export class Crash extends Error {}

/** About how many steps pass between two flushes, and between two turns of the event loop. */
const FLUSH_ODDS = 4;
const PAUSE_ODDS = 8;

/** A job's real workers from one start to a crash or the end, stepped on this thread in a seeded order. */
export class SimulatedAttempt implements WorkerDriver {
  readonly clock: VirtualClock;
  /** True while a checkpoint is complete, and only some of the sinks may have committed it. */
  isCommitting = false;
  private readonly workers: Worker[] = [];
  private repository!: CheckpointRepository;
  private coordinator!: Coordinator;
  private links: SimulatedLinks | undefined;
  private readonly counters: Counters;
  private readonly policyClock: SeededClock;
  private readonly policy: CheckpointPolicy;
  private phase: 'recovering' | 'running' | 'abandoned' = 'recovering';
  private isFinishing = false;
  private endedWorkers = 0;
  private caughtUpWorkers = 0;
  private callsOutside = 0;
  private isWoken = false;
  private woken: (() => void) | undefined;
  private failure: { readonly error: unknown } | undefined;

  private constructor(private readonly parts: AttemptParts) {
    this.clock = parts.clock;
    const { plan, settings, random, faults } = parts;
    this.counters = Counters.allocate(plan, settings.worker.workers);
    const activity = new Activity(plan, this.counters);
    const everyMs = faults.checkpointEveryMs();
    const alwaysSettles = keeperOf(plan) !== undefined;
    this.policyClock = new SeededClock(random);
    // A simulated job outlives any number of failed checkpoints, and none of them is too slow.
    this.policy = new CheckpointPolicy(
      { ...settings.checkpoint, everyMs, timeoutMs: Infinity, tolerate: Infinity, keepsTimeOpen: false, alwaysSettles },
      this.policyClock,
      {
        activity: () => activity.note(),
        isOutputFull: () => false,
        checkpoint: (purpose) => this.checkpoint(purpose),
        hurry: () => this.coordinator.hurry(),
        save: async () => {},
        endBootstrap: async () => this.workers.map((worker) => worker.endBootstrap()),
        noteFailure() {},
        fail: (error) => this.fail(error),
        end: () => this.abandon(),
      },
    );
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
    if (notice.kind === 'full') this.policy.handle({ kind: 'sink full' });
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
    this.reportEnd();
  }

  sourcesCaughtUp(): void {
    if (++this.caughtUpWorkers === this.workers.length && needsBootstrap(this.parts.plan))
      this.policy.handle({ kind: 'caught up' });
  }

  /** Runs until nothing more can happen at this time, or for at most `steps`. */
  async run(steps: number = Infinity): Promise<void> {
    const { workers, policy, policyClock } = this;
    const { random, faults } = this.parts;
    for (let left = steps; left > 0 && this.phase === 'running'; left--) {
      if (this.failure !== undefined) throw this.failure.error;
      if (faults.crashesNow()) throw new Crash();
      const number = random.below(workers.length);
      const isStalled = faults.isStalled(number);
      const progress = !isStalled && workers[number]!.step();
      if (!isStalled && random.below(FLUSH_ODDS) === 0) workers[number]!.flush();
      this.links?.step(false);
      // The interval passes only while there is work, or the job would never come to rest.
      if ((progress || !policy.isQuiet) && policyClock.step()) policy.handle({ kind: 'tick' });
      if (faults.release(false) || (progress && random.below(PAUSE_ODDS) === 0)) await setImmediate();
      // `isAtRest` steps every worker, which would cut a stall short.
      if (this.phase !== 'running' || progress || isStalled || (faults.hasStall && random.below(PAUSE_ODDS) !== 0))
        continue;
      if (!workers.some((other) => other.step()) && (await this.isAtRest())) return;
    }
  }

  /** Commits all that has been emitted, by requesting a savepoint, whose barrier overtakes nothing. */
  async commit(): Promise<void> {
    this.policy.handle({ kind: 'savepoint' });
    await this.run();
  }

  /** Runs the job to its end, and waits for any sources that are not scripted and read real input. */
  async finish(): Promise<void> {
    this.isFinishing = true;
    this.reportEnd();
    for (await this.run(); this.phase === 'running'; await this.run()) await this.nextWake();
  }

  /** Ends the attempt. Its disk never answers again, and a waiting source may not either, so nothing is awaited. */
  abandon(): void {
    this.phase = 'abandoned';
    this.policy.handle({ kind: 'aborted' });
    this.parts.faults.forgetAttempt();
    for (const worker of this.workers) worker.close().catch(() => {});
  }

  private readonly delay = (): Promise<void> => {
    if (this.phase === 'abandoned') return new Promise(() => {});
    return this.phase === 'running' ? this.parts.faults.delay() : Promise.resolve();
  };

  /** Starts the workers. Returns the groups that must first be rebuilt, if any, in which case nothing runs. */
  private async recover(editedGroups: readonly string[]): Promise<string[]> {
    const { attempt, plan, settings, disk, restarts, faults, random, workersPerSlot } = this.parts;
    const { workers } = settings.worker;
    const files = new MemoryFiles(disk.files, this.delay);
    const start = await startingPointOf(files, { run: disk.run });
    const repository = await CheckpointRepository.open(files, start, { compresses: false, retain: 1 });
    const discard = new Discard([], start.manifest);
    const restored = fitted(start.manifest, plan, { location: 'the simulation', discard, editedGroups, warn() {} });
    this.repository = repository;
    const { batchRecords, ringBytes } = faults.mailboxSize();
    const layout = { ...networkLayoutOf(plan, workers), encodesAll: true, ringBytes };
    if (workersPerSlot !== undefined) this.links = new SimulatedLinks(layout, workersPerSlot, random);
    const whole = this.links ? undefined : new Network(allocateNetwork(layout, 0, ringBytes));
    const shared = {
      ...settings.worker,
      plan,
      restored,
      poisons: restarts.poisons,
      batchRecords,
      counters: this.counters,
      openPartition: async (owner: SegmentOwner, segments: readonly SegmentRef[]) =>
        this.openPartition(owner, segments),
      saveInFlight: (batches: Uint8Array[]) => repository.saveInFlight(batches),
      loadInFlight: (file: string) => repository.loadInFlight(file),
      saveStarts: (starts: readonly SplitStart[]) => repository.addStarts(starts),
    };
    for (let worker = 0; worker < workers; worker++) {
      this.workers.push(new Worker({ ...shared, worker, network: whole ?? this.links!.networkOf(worker) }, this));
    }
    const publish = (manifest: Manifest): Promise<void> => this.publish(manifest);
    const participants = this.workers.map((worker) => this.participantOf(worker));
    this.coordinator = new Coordinator({ workers: participants, plan, restored, attempt, discard: [], publish });
    const edited = await startWorkers(plan, restored, async (call) => {
      const results = [];
      for (const worker of this.workers) results.push(await call(worker));
      return results;
    });
    if (edited.length === 0) this.phase = 'running';
    return edited;
  }

  /** The delay lets a crash fall between the outputs' commit and the kept tables'. */
  private participantOf(worker: Worker): Participant {
    return {
      checkpoint: (barrier) => worker.checkpoint(barrier),
      hurry: (checkpoint) => worker.hurry(checkpoint),
      commit: (watermarks) => worker.commit(watermarks),
      commitAll: (completed) => this.delay().then(() => worker.commitAll(completed)),
    };
  }

  private openPartition(owner: SegmentOwner, segments: readonly SegmentRef[]): PartitionStorage {
    const { attempt, disk } = this.parts;
    const store = new MemoryStore(disk, JSON.stringify(owner), {
      attempt,
      restored: this.repository.latest.id,
      delay: this.delay,
    });
    return { store, changeLog: this.repository.openLog(owner, segments) };
  }

  private async publish(manifest: Manifest): Promise<void> {
    if (this.parts.faults.failsManifest()) throw new Error('The simulated disk refused a manifest.');
    await this.repository.publish(manifest);
    await this.delay();
    this.isCommitting = true;
  }

  private async checkpoint(purpose: Purpose): Promise<Outcome> {
    const outcome = await this.coordinator.checkpoint(purpose);
    this.isCommitting = false;
    if (outcome.isComplete && outcome.hasOvertaken && this.phase === 'running') this.parts.faults.aim();
    this.wake();
    return outcome;
  }

  /** A job whose input has ended runs on until `finish`, so that a test can still move its clock. */
  private reportEnd(): void {
    if (this.isFinishing && this.endedWorkers === this.workers.length) this.policy.handle({ kind: 'input ended' });
  }

  private async isAtRest(): Promise<boolean> {
    this.isWoken = false;
    for (const worker of this.workers) worker.flush();
    await setImmediate();
    if (this.phase !== 'running') return true;
    if (this.isWoken || this.parts.faults.release(true)) return false;
    if (this.workers.some((worker) => worker.step()) || this.links?.step(true)) return false;
    if (this.callsOutside > 0) {
      await this.nextWake();
      return false;
    }
    if (this.policy.isQuiet) return true;
    const hasTick = this.policyClock.skipToTick();
    invariant(hasTick, 'a checkpoint ends before the job comes to rest');
    this.policy.handle({ kind: 'tick' });
    return false;
  }

  private nextWake(): Promise<void> {
    return new Promise((resolve) => {
      this.woken = resolve;
    });
  }
}
