import { setMaxListeners } from 'node:events';
import { MessageChannel, type MessagePort, type ResourceLimits } from 'node:worker_threads';
import { watchOutages } from '../../base/async/outages.js';
import { within } from '../../base/async/within.js';
import { MillraceError, placed } from '../../base/errors.js';
import { hostedStorage } from '../../checkpoint/store/hosted-storage.js';
import type { NetworkMemory } from '../../mailbox/network.js';
import { atExit } from '../at-exit.js';
import type { FolderPaths } from '../job-folder.js';
import { STORAGE_HEAP } from '../settings/heap.js';
import type { Settings } from '../settings/options.js';
import type { StorageCalls, StorageTask } from '../storage-thread.js';
import { callsThrough, connect, serve } from '../threading/control.js';
import { StateStoreServer } from '../threading/state-store-server.js';
import { WriteGuard } from '../threading/write-guard.js';
import { Threads } from '../threads.js';
import type { WorkerCalls, WorkerEvents, WorkerTask } from '../worker-thread.js';

/** How long connectors get to close before their threads are terminated. */
const CLOSE_MS = 2000;

/** After a last checkpoint, whether the job may want its state stores again, even after the machine has restarted. */
export type StoresFate = 'kept' | 'unwanted';

/** An attempt's workers and storage, as its supervisor sees them: in this process, or spread over a cluster. */
export interface AttemptThreads {
  readonly workers: readonly WorkerCalls[];
  readonly storage: Pick<StorageCalls, 'choose' | 'open' | 'publish' | 'savepoint' | 'stateOverview' | 'statePage'>;
  /** Set if the user has a state store of their own. */
  readonly storeServer?: StateStoreServer | undefined;
  /** Ends every thread, and then throws if a sink failed to close. `stores` is given only after a last checkpoint. */
  close(stores?: StoresFate): Promise<void>;
}

/** What is the same for all the threads of an attempt. It is plain data. */
export interface AttemptTerms extends Pick<WorkerTask, 'outline' | 'poisons'> {
  readonly attempt: string;
  readonly heap: ResourceLimits;
}

export interface ThreadsListener {
  readonly events: WorkerEvents;
  died(error: MillraceError): void;
  warn(message: string): void;
}

export interface ThreadsParts extends AttemptTerms, Pick<WorkerTask, 'jobPath' | 'params' | 'counters'> {
  readonly settings: Settings;
  readonly folder: FolderPaths;
  /** The numbers of the workers that run in this process. */
  readonly workers: readonly number[];
  readonly network: NetworkMemory;
  /** For a storage that other processes write too: the module of the thread that takes part in that, and its port. */
  readonly sharing?: { readonly file: string; readonly port: MessagePort };
}

/** The threads that one attempt has in this process, from their start to their end. */
export class JobThreads implements AttemptThreads {
  readonly storage: StorageCalls;
  readonly workers: WorkerCalls[] = [];
  readonly storeServer: StateStoreServer | undefined;

  private readonly closing = new AbortController();
  /** The outages of a checkpoint storage or a state store, whose calls run on this thread. */
  private readonly outages = watchOutages(this.closing.signal);
  private readonly guard = new WriteGuard();
  private readonly cancelExitHook: () => void;
  private readonly storageThread: Threads;
  private storageEnded: Promise<unknown> | undefined;
  private readonly storagePorts: MessagePort[] = [];
  private readonly workerThreads: Threads;
  private readonly workersEnded: Promise<unknown>[] = [];
  private readonly workerPorts: MessagePort[] = [];

  constructor(
    private readonly parts: ThreadsParts,
    private readonly listener: ThreadsListener,
  ) {
    const { settings, workers, heap, sharing } = parts;
    const died = (error: unknown): void => listener.died(deathOf(error));
    const toStorage = workers.map(() => new MessageChannel());

    setMaxListeners(0, this.closing.signal);
    if (typeof settings.stateStore === 'object') {
      this.storeServer = new StateStoreServer(settings.stateStore, this.closing.signal, userCallLimitMs(settings));
    }

    this.workerThreads = new Threads({ file: './worker-thread.js', count: workers.length, resourceLimits: heap, died });
    for (const [i, worker] of workers.entries()) this.startWorker(worker, toStorage[i]!.port1);

    const file = sharing?.file ?? './storage-thread.js';
    this.storageThread = new Threads({ file, count: 1, resourceLimits: STORAGE_HEAP, died });
    this.storage = this.startStorage(toStorage);
    this.cancelExitHook = atExit(() => this.guard.close());
  }

  /** Workers only read LMDB, so they can be terminated. */
  async close(stores?: StoresFate): Promise<void> {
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
      this.listener.warn(
        `A connector had not closed after ${CLOSE_MS / 1000} s, and was cut off. Make a sink's output durable in ` +
          '`prepare`, and let whatever waits give up on `context.signal`.',
      );
    }
    for (const result of results ?? []) if (result.status === 'rejected') throw result.reason;
  }

  private startStorage(toWorkers: MessageChannel[]): StorageCalls {
    const { settings, folder, attempt, sharing } = this.parts;
    const workers = toWorkers.map(({ port2 }) => port2);
    const { storage, compresses, retain } = settings.checkpoint;
    const { root, checkpoints, evicted, spool } = folder;
    const { port1, port2: main } = new MessageChannel();
    this.storagePorts.push(port1);
    let userStorage: StorageTask['userStorage'];
    if (typeof storage === 'object') {
      const channel = new MessageChannel();
      serve(hostedStorage(storage, this.closing.signal, userCallLimitMs(settings)), channel.port1);
      this.storagePorts.push(channel.port1);
      userStorage = { location: storage.location, port: channel.port2 };
    }
    const task: StorageTask = {
      ...{ root, checkpoints, evicted, spool, compresses, retain, attempt, userStorage, main, workers },
      bufferBytes: settings.logBufferBytes,
      guard: this.guard.memory,
      sharing: sharing?.port,
    };
    const ports = [main, ...workers, userStorage?.port, sharing?.port].filter((port) => port !== undefined);
    this.storageEnded = this.storageThread.run(task, ports);
    return connect(port1);
  }

  private startWorker(worker: number, storage: MessagePort): void {
    const { jobPath, params, settings, poisons, outline, network, counters } = this.parts;
    const control = new MessageChannel();
    const events = new MessageChannel();
    const storePorts = this.storeServer?.connectWorker();
    const task: WorkerTask = {
      ...{ worker, jobPath, params, poisons, outline, network, counters, storage },
      isOnCluster: this.parts.sharing !== undefined,
      store: storePorts ?? (settings.stateStore as 'lmdb' | 'memory'),
      settings: settings.worker,
      control: control.port2,
      events: events.port2,
    };
    const toStore = storePorts === undefined ? [] : [storePorts.later, storePorts.now.port];
    this.workersEnded.push(this.workerThreads.run(task, [task.control, task.events, task.storage, ...toStore]));
    this.workers.push(this.withOwnOutages(connect(control.port1)));
    this.workerPorts.push(control.port1, events.port1);
    serve(this.listener.events, events.port1);
  }

  /** A worker's probes reach the job's status from any machine, so they carry this thread's outages too. */
  private withOwnOutages(worker: WorkerCalls): WorkerCalls {
    return callsThrough(async (name, args) => {
      if (name !== 'probe') return Reflect.apply(Reflect.get(worker, name), worker, args);
      const probe = await worker.probe();
      return { ...probe, outages: [...probe.outages, ...this.outages()] };
    });
  }
}

/** How long a call to a user's storage or store may take. While the job runs, its checkpoints give up first. */
function userCallLimitMs({ checkpoint }: Settings): number {
  return checkpoint.timeoutMs * (checkpoint.tolerate + 2);
}

function deathOf(error: unknown): MillraceError {
  const { problem, cause } = placed(error, {});
  const advice = 'Look for an uncaught error or a process.exit in the job or its connectors.';
  return new MillraceError(`A thread of the job died. ${problem}\n${advice}`, {}, { cause: cause ?? error });
}
