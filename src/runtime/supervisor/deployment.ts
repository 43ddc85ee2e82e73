import { randomBytes } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { MessageChannel, type MessagePort } from 'node:worker_threads';
import { networkLayoutOf } from '../../actors/topology.js';
import { unlessAborted } from '../../base/abort.js';
import { MillraceError, placed } from '../../base/errors.js';
import { within } from '../../base/within.js';
import { hostedStorage } from '../../checkpoint/store/hosted-storage.js';
import { allocateNetwork } from '../../mailbox/network.js';
import type { StatusBoard } from '../../monitor/board.js';
import { outlineOf } from '../../plan/outline.js';
import type { Plan } from '../../plan/physical.js';
import type { HostPorts } from '../../ports/host-ports.js';
import type { JobFolder } from '../../ports/job-parts.js';
import { atExit } from '../at-exit.js';
import { STORAGE_HEAP, withSmallNursery } from '../settings/heap.js';
import type { Settings } from '../settings/options.js';
import type { StorageCalls, StorageTask } from '../storage-thread.js';
import { connect, receiveError, serve } from '../threading/control.js';
import { StateStoreServer } from '../threading/state-store-server.js';
import { WriteGuard } from '../threading/write-guard.js';
import { Threads } from '../threads.js';
import type { WorkerCalls, WorkerEvents, WorkerTask } from '../worker-thread.js';
import type { Restarts } from './restarts.js';

/** How long connectors get to close before their threads are terminated. */
const CLOSE_MS = 2000;

export interface Launch {
  readonly jobPath: string;
  readonly params: unknown;
  readonly plan: Plan;
  readonly settings: Settings;
  readonly folder: JobFolder;
  readonly board: StatusBoard;
  readonly restarts: Restarts;
  readonly ports: HostPorts;
}

/** The threads of one attempt, from their start to their end. */
export class Deployment {
  /** The attempt's id starts with the time, so that the output files of successive runs sort in order. */
  readonly attempt: string = Date.now().toString(36) + randomBytes(3).toString('hex');
  readonly storage: StorageCalls;
  readonly workers: WorkerCalls[] = [];
  /** Resolves once every source has emitted all that it ever will. */
  readonly sourcesEnded: Promise<unknown>;
  /** Resolves once every bootstrap source has been read to its present end. */
  readonly sourcesCaughtUp: Promise<unknown>;

  /** Set if the user has a state store of their own. */
  readonly storeServer: StateStoreServer | undefined;

  private readonly failure = new AbortController();
  private readonly closing = new AbortController();
  private readonly board: StatusBoard;
  private readonly guard = new WriteGuard();
  private readonly cancelExitHook: () => void;
  private readonly storageThread: Threads;
  private storageEnded: Promise<unknown> | undefined;
  private readonly storagePorts: MessagePort[] = [];
  private readonly workerThreads: Threads;
  private readonly workersEnded: Promise<unknown>[] = [];
  private readonly workerPorts: MessagePort[] = [];

  constructor(launch: Launch, onFullSink: () => void) {
    const { plan, settings } = launch;
    const { workers } = settings.worker;
    this.board = launch.board;
    const died = (error: unknown): void => this.fail(deathOf(error));
    const toStorage = Array.from({ length: workers }, () => new MessageChannel());
    const network = allocateNetwork(networkLayoutOf(plan, workers), settings.mailboxBytes);

    setMaxListeners(0, this.closing.signal);
    if (typeof settings.stateStore === 'object') {
      this.storeServer = new StateStoreServer(settings.stateStore, this.closing.signal, userCallLimitMs(settings));
    }

    const shuffles = plan.edges.some(({ kind }) => kind === 'shuffle' || kind === 'ordered');
    const resourceLimits = shuffles ? settings.heap : withSmallNursery(settings.heap);
    this.workerThreads = new Threads({ file: './worker-thread.js', count: workers, resourceLimits, died });
    const ended = countdown(workers);
    const caughtUp = countdown(workers);
    this.sourcesEnded = ended.done;
    this.sourcesCaughtUp = caughtUp.done;
    const listener: WorkerEvents = {
      ...launch.ports.link,
      sourcesEnded: ended.count,
      sourcesCaughtUp: caughtUp.count,
      notify(notice) {
        if (notice.kind === 'full') onFullSink();
        launch.restarts.note(notice);
        launch.board.note(notice);
      },
      fail: (error) => this.fail(receiveError(error)),
    };
    for (const [worker, { port1 }] of toStorage.entries())
      this.startWorker(launch, { worker, network, storage: port1 }, listener);

    this.storageThread = new Threads({ file: './storage-thread.js', count: 1, resourceLimits: STORAGE_HEAP, died });
    this.storage = this.startStorage(launch, toStorage);
    this.cancelExitHook = atExit(() => this.guard.close());
  }

  /** The first failure stands. */
  fail(error: MillraceError): void {
    this.failure.abort(error);
  }

  /** Settles as `work` does, unless a thread fails or dies first. */
  unlessFailed<T>(work: Promise<T>): Promise<T> {
    return unlessAborted(work, this.failure.signal);
  }

  /** As `unlessFailed`, but it also rejects if the threads are closed while the call is under way. */
  unlessEnded<T>(work: Promise<T>): Promise<T> {
    return unlessAborted(this.unlessFailed(work), this.closing.signal);
  }

  onEveryWorker<T>(call: (worker: WorkerCalls) => Promise<T>): Promise<T[]> {
    return this.unlessFailed(Promise.all(this.workers.map(call)));
  }

  /**
   * Ends every thread, and then throws if a sink failed to close. Workers only read LMDB, so they can be terminated.
   * After a last checkpoint, `stores` says whether the job may want them again, even after the machine has restarted.
   */
  async close(stores?: 'kept' | 'unwanted'): Promise<void> {
    const closing = this.workers.map((worker, i) => Promise.race([worker.close(), this.workersEnded[i]]));
    const results = await within(CLOSE_MS, Promise.allSettled(closing));
    for (const port of this.workerPorts) port.close();
    await this.workerThreads.terminate();
    // A failure of these only leaves work for the next start.
    const tryBriefly = (work: Promise<void>): Promise<unknown> => within(CLOSE_MS, work).catch(() => {});
    if (this.storeServer !== undefined) await tryBriefly(this.storeServer.close());
    if (stores !== undefined) await tryBriefly(this.storage.finish());
    if (stores === 'kept') await Promise.race([this.storage.syncStores().catch(() => {}), this.storageEnded]);
    this.closing.abort(new Error('The job is closing.'));
    const [main, ...others] = this.storagePorts;
    main!.close();
    await this.storageEnded;
    for (const port of others) port.close();
    await this.storageThread.terminate();
    this.cancelExitHook();
    if (results === undefined) {
      this.board.warn(
        `A connector had not closed after ${CLOSE_MS / 1000} s, and was cut off. Make a sink's output durable in ` +
          '`prepare`, and let whatever waits give up on `context.signal`.',
      );
    }
    for (const result of results ?? []) if (result.status === 'rejected') throw result.reason;
  }

  private startStorage({ settings, folder }: Launch, toWorkers: MessageChannel[]): StorageCalls {
    const workers = toWorkers.map(({ port2 }) => port2);
    const { storage, compresses, retain } = settings.checkpoint;
    const { release, remove, revisit, ...paths } = folder;
    const { port1, port2: main } = new MessageChannel();
    this.storagePorts.push(port1);
    let userStorage: StorageTask['userStorage'];
    if (typeof storage === 'object') {
      const channel = new MessageChannel();
      serve(hostedStorage(storage, this.closing.signal, userCallLimitMs(settings)), channel.port1);
      this.storagePorts.push(channel.port1);
      userStorage = { location: storage.location, port: channel.port2 };
    }
    const { attempt, guard } = this;
    const task: StorageTask = {
      ...paths,
      compresses,
      retain,
      attempt,
      userStorage,
      guard: guard.memory,
      main,
      workers,
    };
    this.storageEnded = this.storageThread.run(task, [main, ...workers, ...(userStorage ? [userStorage.port] : [])]);
    return connect(port1);
  }

  private startWorker(
    launch: Launch,
    own: Pick<WorkerTask, 'worker' | 'network' | 'storage'>,
    listener: WorkerEvents,
  ): void {
    const { jobPath, params, plan, settings, board, restarts } = launch;
    const control = new MessageChannel();
    const events = new MessageChannel();
    const storePorts = this.storeServer?.connectWorker();
    const task: WorkerTask = {
      ...own,
      store: storePorts ?? (settings.stateStore as 'lmdb' | 'memory'),
      jobPath,
      params,
      settings: settings.worker,
      poisons: restarts.poisons,
      outline: outlineOf(plan),
      counters: board.counters.memory,
      control: control.port2,
      events: events.port2,
    };
    const toStore = storePorts === undefined ? [] : [storePorts.later, storePorts.now.port];
    this.workersEnded.push(this.workerThreads.run(task, [task.control, task.events, task.storage, ...toStore]));
    this.workers.push(connect(control.port1));
    this.workerPorts.push(control.port1, events.port1);
    serve(listener, events.port1);
  }
}

/** How long a call to a user's storage or store may take. While the job runs, its checkpoints give up first. */
function userCallLimitMs({ checkpoint }: Settings): number {
  return checkpoint.timeoutMs * (checkpoint.tolerate + 2);
}

/** `done` resolves once `count` has been called that many times. */
function countdown(times: number): { readonly done: Promise<void>; count(): void } {
  let left = times;
  let finish: () => void;
  const done = new Promise<void>((resolve) => {
    finish = resolve;
  });
  return { done, count: () => (--left === 0 ? finish() : undefined) };
}

function deathOf(error: unknown): MillraceError {
  const { problem, cause } = placed(error, {});
  const advice = 'Look for an uncaught error or a process.exit in the job or its connectors.';
  return new MillraceError(`A thread of the job died. ${problem}\n${advice}`, {}, { cause: cause ?? error });
}
