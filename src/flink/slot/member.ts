import { MessageChannel, type MessagePort } from 'node:worker_threads';
import type { ClusterLink } from '../../contracts/internal/cluster.js';
import type { RelayLayout } from '../../mailbox/relay.js';
import type { FolderPaths } from '../../runtime/job-folder.js';
import type { Settings } from '../../runtime/settings/options.js';
import { type AttemptTerms, JobThreads, type StoresFate } from '../../runtime/supervisor/job-threads.js';
import { type Calls, callsThrough, type SentError, sendError, serve } from '../../runtime/threading/control.js';
import type { WorkerEvents } from '../../runtime/worker-thread.js';
import type { ClusterThreads } from './cluster-threads.js';
import type { Peers } from './peers.js';
import { END, type Frame, type SendFrame } from './pipe.js';
import { RunningRelay } from './running-relay.js';

/** How often the leader is sent the workers' counters, which also shows it where a stuck worker is. */
const COUNTERS_MS = 500;
/** The leader reads the counters as soon as these calls return. */
const COUNTED_CALLS = ['probe', 'checkpoint'];

/** Sinks have made their folders, or written to them, when these calls return. */
const WRITING_CALLS = ['recommit', 'checkpoint'];

/** What every part of a slot's process is given. */
export interface Slot {
  readonly peers: Peers;
  readonly send: SendFrame;
  /** Where the submitter's files have been unpacked, and the job's module among them. */
  readonly filesRoot: string;
  readonly jobPath: string;
  readonly params: unknown;
  readonly settings: Settings;
  readonly folder: FolderPaths;
  /** Throws if the job has written where its output would be lost. */
  checkWorkingFolder(): Promise<void>;
}

export interface Order {
  /** Counts the attempts of these processes, from 1. */
  readonly serial: number;
  readonly terms: AttemptTerms;
  readonly layout: RelayLayout;
  /** The counters of this slot's workers, so far. */
  readonly counters: Float64Array;
}

export interface LeaderService {
  /** Reaches the leader's side of an attempt. A call for an earlier one is dropped. */
  call(serial: number, name: string, args: unknown[]): Promise<unknown>;
  /** Puts a slot's uncaught error in the job's report. */
  noteCrash(error: SentError): Promise<void>;
}

interface Deployed {
  readonly serial: number;
  readonly threads: JobThreads;
  readonly running: RunningRelay;
  readonly workers: readonly number[];
  readonly sharing: MessagePort;
  readonly timer: NodeJS.Timeout;
  sendCounters(): void;
}

type Methods = Record<string, (...args: unknown[]) => Promise<unknown>>;

/** A slot's share of each attempt: its workers, its storage thread and its relay. The leader calls these methods. */
export class Member {
  private deployed: Deployed | undefined;

  constructor(private readonly slot: Slot) {}

  filesRoot(): string {
    return this.slot.filesRoot;
  }

  deploy({ serial, terms, layout, counters: own }: Order): void {
    const { peers, send, jobPath, params, settings, folder } = this.slot;
    const service = peers.connect<LeaderService>(0, 'leader');
    const leader: Calls<ClusterThreads> = callsThrough((name, args) => service.call(serial, name, args));
    const workers = layout.processes.flatMap((slot, worker) => (slot === peers.own ? [worker] : []));
    const stride = own.length / workers.length;
    const counters = new SharedArrayBuffer(stride * layout.workers * 8);
    const ownCounters = new Float64Array(counters, workers[0]! * stride * 8, own.length);
    ownCounters.set(own);

    const running = new RunningRelay(layout, peers.own, (slot, body) =>
      send({ kind: slot, first: peers.own, second: serial, body }),
    );
    const { port1, port2: port } = new MessageChannel();
    serve(leader, port1);
    const sharing = { file: '../flink/storage-thread.js', port };
    const link: ClusterLink = { checkClaim: () => leader.checkClaim(), attemptName: async () => terms.attempt };
    const events = callsThrough<WorkerEvents>((name, args) =>
      Object.hasOwn(link, name) ? link[name as keyof ClusterLink]() : leader.noteEvent(name as 'notify', args),
    );
    const threads = new JobThreads(
      { ...terms, jobPath, params, settings, folder, workers, counters, sharing, network: running.relay.memory },
      { events, died: (error) => void events.fail(sendError(error)), warn: (message) => void leader.warn(message) },
    );
    let unanswered = 0;
    const sendCounters = (): void => {
      unanswered++;
      void leader.noteCounters(workers[0]! * stride, ownCounters.slice()).finally(() => unanswered--);
    };
    // Ticks would pile up while the leader is out of reach.
    const timer = setInterval(() => unanswered === 0 && sendCounters(), COUNTERS_MS);
    this.deployed = { serial, threads, running, workers, timer, sendCounters, sharing: port1 };
  }

  async callWorker(worker: number, name: string, args: unknown[]): Promise<unknown> {
    const { threads, workers, sendCounters } = this.deployed!;
    const result = await (threads.workers[workers.indexOf(worker)] as unknown as Methods)[name]!(...args);
    if (COUNTED_CALLS.includes(name)) sendCounters();
    if (WRITING_CALLS.includes(name)) await this.slot.checkWorkingFolder();
    return result;
  }

  callStorage(name: string, args: unknown[]): Promise<unknown> {
    return (this.deployed!.threads.storage as unknown as Methods)[name]!(...args);
  }

  async close(stores?: StoresFate): Promise<void> {
    if (this.deployed === undefined) return;
    const { threads, running, timer, sharing, sendCounters } = this.deployed;
    this.deployed = undefined;
    running.stop();
    clearInterval(timer);
    await threads.close(stores).finally(() => {
      sendCounters();
      sharing.close();
    });
  }

  /** Lets this slot's part of the Flink job finish. */
  end(): void {
    this.slot.send({ kind: END, first: 0, second: 0 });
  }

  /** Bytes of an attempt that has failed may still be on their way. No worker sends before all slots are deployed. */
  receive({ first: slot, second: serial, body }: Required<Frame>): void {
    if (serial === this.deployed?.serial) this.deployed.running.relay.receive(slot, body);
  }
}
