import { OutputHandle, StreamBuilder } from '../api/builder/stream.js';
import { TableBuilder } from '../api/builder/tables/table.js';
import { isJob, type Job, type JobDefinition, logicalPlanOf } from '../api/job.js';
import type { Input, Output, SourceStream, Stream } from '../api/stream.js';
import type { TableOf } from '../api/table.js';
import type { KeyOf } from '../api/types.js';
import { checkChoice, checkCount, checkOptions } from '../base/check.js';
import { MillraceError, show } from '../base/errors.js';
import { checkPlainValue } from '../data/codec/check.js';
import { partitionOf } from '../data/stored/key.js';
import { storedCopyOf } from '../data/stored/value.js';
import { isAllKept, keeperOf } from '../plan/kept.js';
import type { OperatorStep } from '../plan/logical.js';
import type { Plan } from '../plan/physical.js';
import { Prefixes } from '../plan/prefixes.js';
import type { CheckpointOptions } from '../runtime/settings/checkpoint-options.js';
import { checkSettings, type RunOptions, type Settings, settingsOf } from '../runtime/settings/options.js';
import { Restarts } from '../runtime/supervisor/restarts.js';
import { Faults } from './faults.js';
import { MemoryDisk } from './memory-storage.js';
import { Random } from './random.js';
import { ScriptedSource, type ScriptedSplit } from './scripted-source.js';
import { Crash, SimulatedAttempt } from './simulated-attempt.js';
import { Collector, simulatedPlan } from './simulated-plan.js';
import { VirtualClock } from './virtual-clock.js';

/** Only `now` is needed. The same options and the same script give the same run, so a failure can be replayed. */
export interface SimulationOptions
  extends Pick<RunOptions, 'memory' | 'onThrow'>,
    Pick<CheckpointOptions, 'alignment'> {
  /** Where the virtual clock starts, in milliseconds since 1970. */
  now: number;
  /** The default is 2. */
  workers?: number;
  /** Runs the job as on a cluster, with this many workers in each process. Records between processes are delayed. */
  workersPerSlot?: number;
  /** Decides the order in which workers run, the sizes of batches, and where checkpoints and crashes fall. */
  seed?: number;
  /** Stalls workers, delays the disk, fails checkpoints, and crashes and rescales the job, all as the seed decides. */
  chaos?: boolean;
}

type Port<P> = P extends Input<infer T> | SourceStream<infer T>
  ? ScriptedSplit<T> & {
      /** For a source of several splits. Name them all before the simulation first runs. */
      split(name: string): ScriptedSplit<T>;
    }
  : P extends Stream<infer T> | Output<infer T>
    ? {
        /** The records that have been committed since the last call. */
        take(): T[];
      }
    : P extends TableOf<infer Row, infer K>
      ? { get(key: KeyOf<Row, K>): Row | undefined }
      : never;

/** A job on this thread, with a virtual clock. Await each call before the next. */
export interface Simulation<Ports> {
  /** What the job's function returned: sources and inputs to push to, streams and outputs to take from, and tables to read. */
  readonly ports: { readonly [Name in keyof Ports]: Port<Ports[Name]> };
  /** Handles all that has been pushed, then moves the clock to `time`, and commits the results. */
  advanceTo(time: number): Promise<void>;
  /** Handles some of what has been pushed, loses all but the last checkpoint, and restarts from that. */
  crash(options?: { workers?: number }): Promise<void>;
  /** Ends the input, which closes every window, and commits the results. */
  finish(): Promise<void>;
  /** How many values, list chunks, map entries, windows and table rows are stored, and how many timers are set. */
  stateSize(): { entries: number; timers: number };
}

type WithParams<Params> = [Params] extends [void] ? unknown : { params: Params };

/** A crash falls within about this many steps. */
const STEPS_BEFORE_CRASH = 256;

/**
 * Runs a job's real actors, codecs and checkpoints on this thread. Sources that the job returns are replaced by
 * scripts, and its sinks write nothing.
 */
export function simulate<Ports, Params>(
  job: Job<Ports, Params>,
  options: SimulationOptions & WithParams<NoInfer<Params>>,
): Simulation<Ports>;
export function simulate(job: unknown, options: SimulationOptions & { params?: unknown }): Simulation<unknown> {
  if (!isJob(job))
    throw new MillraceError(`The first argument of simulate is ${show(job)}. Give it what job() returns.`);
  checkOptions('simulate', options, [
    'now',
    'workers',
    'workersPerSlot',
    'seed',
    'memory',
    'chaos',
    'alignment',
    'onThrow',
    'params',
  ]);
  return new Simulator(job, options);
}

class Simulator implements Simulation<unknown> {
  readonly ports: Record<string, unknown> = {};
  readonly #random: Random;
  readonly #clock: VirtualClock;
  readonly #sources = new Map<string, ScriptedSource>();
  readonly #outputs = new Map<string, Collector>();
  readonly #plan: Plan;
  readonly #options: RunOptions;
  readonly #faults: Faults;
  readonly #workersPerSlot: number | undefined;
  readonly #restarts: Restarts;
  #disk = new MemoryDisk('simulation');
  #settings: Settings;
  #attempt: SimulatedAttempt | undefined;
  #attempts = 0;
  /** The virtual time at which the running call began. */
  #calledAt = 0;
  #status: 'ready' | 'running' | 'finished' = 'ready';

  constructor(job: JobDefinition, options: SimulationOptions & { params?: unknown }) {
    const { now, workers = 2, workersPerSlot, seed = 1, memory, chaos, alignment, onThrow, params } = options;
    this.#workersPerSlot = workersPerSlot === undefined ? undefined : checkCount('`workersPerSlot`', workersPerSlot);
    this.#clock = new VirtualClock(checkTime('`now`', now, -Infinity));
    if (!Number.isSafeInteger(seed)) throw new MillraceError(`\`seed\` is ${show(seed)}. Give it a whole number.`);
    this.#random = new Random(seed);
    this.#faults = new Faults(this.#random, checkChoice('`chaos`', chaos, [false, true]));
    this.#settings = settingsOf({ memory, onThrow, checkpoint: { alignment }, workers }, 1);
    this.#restarts = new Restarts(this.#settings.restart);
    const build: JobDefinition['build'] = (flow, given) => {
      const ports = job.build(flow, given);
      for (const [name, port] of Object.entries(ports ?? {})) this.ports[name] = this.#portFor(name, port);
      return ports;
    };
    checkPlainValue(params);
    this.#plan = simulatedPlan(logicalPlanOf({ ...job, build }, storedCopyOf(params)), this.#sources, this.#outputs);
    this.#options = { memory, onThrow, checkpoint: { alignment: keeperOf(this.#plan) ? 'aligned' : alignment } };
    checkSettings(this.#settings, this.#plan);
  }

  advanceTo(time: number): Promise<void> {
    return this.#exclusively(async (attempt) => {
      const clock = this.#clock;
      checkTime('The time to advance to', time, clock.time);
      for (await attempt.run(); clock.time < time; await attempt.run()) {
        clock.time = Math.min(clock.alarm, time);
        if (clock.time === clock.alarm) clock.alarm = Infinity;
      }
      await attempt.commit();
    });
  }

  crash(options: { workers?: number } = {}): Promise<void> {
    return this.#exclusively(async (attempt) => {
      checkOptions('crash', options, ['workers']);
      await attempt.run(this.#random.below(STEPS_BEFORE_CRASH));
      await this.#start(options.workers);
    });
  }

  async finish(): Promise<void> {
    await this.#exclusively((attempt) => {
      for (const source of this.#sources.values()) source.end();
      return attempt.finish();
    });
    this.#status = 'finished';
  }

  stateSize(): { entries: number; timers: number } {
    const partitions = this.#attempt?.partitions ?? [];
    for (const { operator } of partitions) operator.cleanAll?.();
    const states = partitions.map((actor) => actor.parts.state);
    const total = (role: 'entries' | 'timers'): number => states.reduce((sum, state) => sum + state.count(role), 0);
    return { entries: total('entries'), timers: total('timers') };
  }

  async #exclusively(work: (attempt: SimulatedAttempt) => Promise<void>): Promise<void> {
    if (this.#status === 'running')
      throw new MillraceError('The simulation is still running. Await each call before the next.');
    if (this.#status === 'finished')
      throw new MillraceError('The simulation has finished. Make another with simulate().');
    this.#status = 'running';
    this.#faults.renew();
    this.#calledAt = this.#clock.time;
    try {
      await this.#persist(work, this.#attempt ?? (await this.#start()));
    } finally {
      this.#status = 'ready';
    }
  }

  /** Runs `work`, restarting after a crash or a throw that is to be rejected. Any other throw reaches the test. */
  async #persist(work: (attempt: SimulatedAttempt) => Promise<void>, attempt: SimulatedAttempt): Promise<void> {
    try {
      await work(attempt);
    } catch (error) {
      if (!(error instanceof Crash) && !this.#restarts.isForRecord(error)) throw error;
      const { workers } = this.#settings.worker;
      // The restarted job must live through that time again, or a quiet source would never have been quiet.
      this.#clock.time = this.#calledAt;
      await this.#persist(
        work,
        await this.#start(error instanceof Crash ? this.#faults.workersAfterCrash(workers) : workers),
      );
    }
  }

  async #start(workers: number = this.#settings.worker.workers): Promise<SimulatedAttempt> {
    this.#settings = settingsOf({ ...this.#options, workers }, 1);
    this.#attempt?.abandon();
    // A loss between the outputs' commit and the kept tables' would repeat that output, as it does in a real job.
    if (this.#attempt?.isCommitting === false && isAllKept(this.#plan) && this.#faults.losesCheckpoints())
      this.#disk = new MemoryDisk(`simulation ${this.#attempts}`);
    this.#attempt = await SimulatedAttempt.start({
      attempt: String(++this.#attempts),
      plan: this.#plan,
      settings: this.#settings,
      disk: this.#disk,
      clock: this.#clock,
      random: this.#random,
      faults: this.#faults,
      restarts: this.#restarts,
      workersPerSlot: this.#workersPerSlot,
    });
    return this.#attempt;
  }

  #portFor(name: string, port: unknown): unknown {
    if (port instanceof TableBuilder) return { get: (key: unknown) => this.#rowOf(TableBuilder.stepOf(port), key) };
    if (port instanceof OutputHandle) {
      const { id } = OutputHandle.stepOf(port);
      const collector = this.#outputs.get(id) ?? new Collector();
      this.#outputs.set(id, collector);
      return { take: () => collector.records.splice(0) };
    }
    if (!(port instanceof StreamBuilder)) {
      throw new MillraceError(
        `The job returns ${show(name)} as ${show(port)}. A port is a source, an input, a stream, an output or a table.`,
      );
    }
    const step = StreamBuilder.sourceOf(port);
    if (step === undefined) {
      const collector = new Collector();
      port.to(`port ${name}`, collector);
      return { take: () => collector.records.splice(0) };
    }
    const source = this.#sources.get(step.id) ?? new ScriptedSource(this.#random);
    this.#sources.set(step.id, source);
    return {
      push: (...records: unknown[]) => source.split().push(...records),
      watermark: (time: number) => source.split().watermark(time),
      end: () => source.end(),
      split: (split: string) => source.split(split),
    };
  }

  #rowOf(table: OperatorStep, fields: unknown): unknown {
    const prefix = new Prefixes(table).of(fields, 'key');
    const partitions = this.#attempt?.partitions.filter((actor) => actor.plan.id === table.id) ?? [];
    const operator = partitions[partitionOf(prefix.key!.hash, partitions.length)]?.operator;
    return storedCopyOf(operator?.answer?.(prefix, 0).rows[0]);
  }
}

function checkTime(name: string, time: unknown, earliest: number): number {
  if (typeof time === 'number' && Number.isFinite(time) && time >= earliest) return time;
  const bound = earliest === -Infinity ? '' : `, and not before the clock's ${earliest}`;
  throw new MillraceError(`${name} is ${show(time)}. Give it milliseconds since 1970${bound}.`);
}
