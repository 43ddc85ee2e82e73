/** A worker thread: it imports the job, builds its own actors, and runs them as the main thread directs. */
import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import type { MessagePort } from 'node:worker_threads';
import type { Notice, Poison } from '../actors/actor.js';
import { Counters } from '../actors/meter/counters.js';
import { Scheduler } from '../actors/scheduler.js';
import type { PartitionStorage } from '../actors/wiring.js';
import { Worker } from '../actors/worker.js';
import { planOf } from '../api/job.js';
import { watchOutages } from '../base/async/outages.js';
import { MillraceError } from '../base/errors.js';
import type { Manifest } from '../checkpoint/stored/manifest.js';
import type { SegmentOwner } from '../checkpoint/stored/segment.js';
import type { ClusterLink } from '../contracts/internal/cluster.js';
import type { HostLink } from '../contracts/internal/host.js';
import { BATCH_RECORDS } from '../mailbox/batch.js';
import { Network, type NetworkMemory } from '../mailbox/network.js';
import type { WorkerProbe } from '../monitor/samples.js';
import { outlineOf } from '../plan/outline.js';
import type { Plan } from '../plan/physical.js';
import { answererOf } from '../ports/answers.js';
import type { Answer, Query } from '../ports/queries.js';
import { rehearseState } from '../state/cache/warm-up.js';
import { expectCacheOf } from '../state/memory/arrays.js';
import { LmdbStore } from '../state/stores/lmdb/store.js';
import { NO_STORE } from '../state/stores/no-store.js';
import { OwnStore, type StoreLink } from '../state/stores/own-store.js';
import type { BlockStore, SegmentRef } from '../state/stores/partition-store.js';
import { loadJob } from './load-job.js';
import type { WorkerSettings } from './settings/options.js';
import type { StorageCalls } from './storage-thread.js';
import { type Calls, connect, type SentError, sendError, serve } from './threading/control.js';
import { linkOver, type StorePorts } from './threading/state-store-server.js';
import { ThreadClock } from './threading/thread-clock.js';
import { markWorkerThread } from './threading/worker-flag.js';

export interface WorkerTask {
  readonly worker: number;
  readonly settings: WorkerSettings;
  readonly poisons: readonly Poison[];
  readonly jobPath: string;
  readonly params: unknown;
  readonly outline: string;
  readonly network: NetworkMemory;
  readonly counters: SharedArrayBuffer;
  /** Calls from the main thread. Closing it ends the thread. */
  readonly control: MessagePort;
  readonly events: MessagePort;
  readonly storage: MessagePort;
  readonly store: 'lmdb' | 'memory' | StorePorts;
  /** If it is set, `events` also answers the calls of a `ClusterLink`. */
  readonly isOnCluster: boolean;
}

/** What a worker tells the main thread unasked, and asks of it. */
export interface WorkerEvents extends HostLink {
  notify(notice: Notice): void;
  sourcesEnded(): void;
  sourcesCaughtUp(): void;
  fail(error: SentError): void;
}

/** These calls go straight to the thread's `Worker`. */
type Delegated = 'recommit' | 'loadKept' | 'checkpoint' | 'hurry' | 'commit' | 'commitAll' | 'endBootstrap';
export type WorkerCalls = Calls<WorkerService & Pick<Worker, Delegated>>;

class WorkerService {
  private readonly events: Calls<WorkerEvents & ClusterLink>;
  private readonly storage: StorageCalls;
  private readonly stores: LmdbStore[] = [];
  private readonly store: 'lmdb' | 'memory' | StoreLink;
  private readonly outages = watchOutages();
  private plan: Plan | undefined;
  worker: Worker | undefined;
  private scheduler: Scheduler | undefined;
  private answer: ((query: Query) => Promise<Answer>) | undefined;

  constructor(private readonly task: WorkerTask) {
    this.events = connect(task.events);
    this.storage = connect(task.storage);
    this.store = typeof task.store === 'string' ? task.store : linkOver(task.store);
  }

  async load(): Promise<void> {
    const { jobPath, params, outline } = this.task;
    this.plan = planOf(await loadJob(jobPath), params);
    if (outlineOf(this.plan) === outline) return;
    throw new MillraceError(
      `${jobPath} built other steps in a worker than in the main thread. ` +
        'Let the steps depend on `params` alone: not on the clock, random numbers or variables set at run time.',
    );
  }

  recover(restored: Manifest): ReturnType<Worker['recover']> {
    const { worker, settings, poisons } = this.task;
    const plan = this.plan!;
    const network = new Network(this.task.network);
    const doorbell = network.doorbell(worker);
    const clock = new ThreadClock(doorbell);
    const counters = new Counters(this.task.counters, plan);
    this.worker = new Worker(
      {
        ...settings,
        plan,
        worker,
        restored,
        network,
        counters,
        poisons,
        batchRecords: BATCH_RECORDS,
        hostLink: this.events,
        clusterLink: this.task.isOnCluster ? this.events : undefined,
        openPartition: (...args) => this.openPartition(...args),
        saveInFlight: this.storage.saveInFlight,
        loadInFlight: this.storage.loadInFlight,
        saveStarts: this.storage.addStarts,
      },
      {
        clock,
        wake: () => doorbell.ring(),
        notify: (notice) => void this.events.notify(notice),
        fail: (error) => this.fail(error),
        sourcesEnded: () => void this.events.sourcesEnded(),
        sourcesCaughtUp: () => void this.events.sourcesCaughtUp(),
      },
    );
    this.scheduler = new Scheduler(this.worker, doorbell, clock, settings.bufferTimeoutMs);
    return this.worker.recover();
  }

  open(): Promise<void> {
    return this.worker!.open();
  }

  run(): void {
    setImmediate()
      .then(() => this.scheduler!.run())
      .catch((error: unknown) => this.fail(error));
  }

  probe(): WorkerProbe {
    return { ...this.worker!.probe(), outages: this.outages() };
  }

  query(query: Query): Promise<Answer> {
    this.answer ??= answererOf(this.worker!.partitions);
    return this.answer(query);
  }

  async close(): Promise<void> {
    this.scheduler?.stop();
    await Promise.all(this.stores.map((store) => store.close()));
    await this.worker?.close();
  }

  private fail(error: unknown): void {
    this.scheduler?.stop();
    void this.events.fail(sendError(error));
  }

  private async openPartition(owner: SegmentOwner, segments: readonly SegmentRef[]): Promise<PartitionStorage> {
    const { storage } = this;
    const { partition, path } = await storage.openPartition(owner, segments);
    return {
      store: await this.storeOf(partition, path),
      changeLog: {
        restore: (isStoreReused) => storage.restore(partition, isStoreReused),
        append: (runs) => storage.append(partition, runs),
        seal: (isWhole) => storage.seal(partition, isWhole),
        noteWriteBack: (stage) => storage.noteWriteBack(partition, stage),
      },
    };
  }

  private async storeOf(partition: number, path: string): Promise<BlockStore> {
    const { storage, store } = this;
    if (store !== 'lmdb') {
      // That removes any LMDB of an earlier run.
      await storage.openStore(partition, false);
      return store === 'memory' ? NO_STORE : new OwnStore(partition, store);
    }
    const lmdb = new LmdbStore(path, {
      open: (mayReuse) => storage.openStore(partition, mayReuse),
      write: (write) => storage.write(partition, write),
      saveRoot: (checkpoint, root) => storage.saveRoot(partition, checkpoint, root),
    });
    this.stores.push(lmdb);
    return lmdb;
  }
}

export default async function runWorker(task: WorkerTask): Promise<void> {
  markWorkerThread();
  rehearseState();
  expectCacheOf(task.settings.cacheBytes);
  const service = new WorkerService(task);
  serve(service, task.control, () => service.worker);
  await once(task.control, 'close');
}
