import { randomBytes } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { networkLayoutOf } from '../../actors/topology.js';
import { unlessAborted } from '../../base/async/abort.js';
import type { MillraceError } from '../../base/errors.js';
import { allocateNetwork } from '../../mailbox/network.js';
import type { StatusBoard } from '../../monitor/board.js';
import { outlineOf } from '../../plan/outline.js';
import type { Plan } from '../../plan/physical.js';
import type { HostPorts } from '../../ports/host-ports.js';
import type { JobFolder } from '../../ports/job-parts.js';
import { withSmallNursery } from '../settings/heap.js';
import type { Settings } from '../settings/options.js';
import { receiveError } from '../threading/control.js';
import type { WorkerCalls, WorkerEvents } from '../worker-thread.js';
import {
  type AttemptTerms,
  type AttemptThreads,
  JobThreads,
  type StoresFate,
  type ThreadsListener,
} from './job-threads.js';
import type { Restarts } from './restarts.js';

export interface Launch {
  readonly jobPath: string;
  readonly params: unknown;
  readonly plan: Plan;
  readonly settings: Settings;
  readonly folder: JobFolder;
  readonly board: StatusBoard;
  readonly restarts: Restarts;
  readonly ports: HostPorts;
  /** Starts an attempt's threads on a cluster. Without it, they all run in this process. */
  readonly spread?: (terms: AttemptTerms, listener: ThreadsListener) => AttemptThreads;
}

/** The threads of one attempt, and what they report: the end of the input, or a failure. */
export class Deployment {
  /** The attempt's id starts with the time, so that the output files of successive runs sort in order. */
  readonly attempt: string = Date.now().toString(36) + randomBytes(3).toString('hex');
  readonly storage: AttemptThreads['storage'];
  readonly workers: AttemptThreads['workers'];
  readonly storeServer: AttemptThreads['storeServer'];
  /** Resolves once every source has emitted all that it ever will. */
  readonly sourcesEnded: Promise<unknown>;
  /** Resolves once every bootstrap source has been read to its present end. */
  readonly sourcesCaughtUp: Promise<unknown>;

  private readonly threads: AttemptThreads;
  private readonly failure = new AbortController();
  private readonly closed = new AbortController();

  constructor(launch: Launch, onFullSink: () => void) {
    const { plan, settings, board, restarts } = launch;
    setMaxListeners(0, this.closed.signal);
    const ended = countdown(settings.worker.workers);
    const caughtUp = countdown(settings.worker.workers);
    this.sourcesEnded = ended.done;
    this.sourcesCaughtUp = caughtUp.done;
    const events: WorkerEvents = {
      ...launch.ports.link,
      sourcesEnded: ended.count,
      sourcesCaughtUp: caughtUp.count,
      notify(notice) {
        if (notice.kind === 'full') onFullSink();
        restarts.note(notice);
        board.note(notice);
      },
      fail: (error) => this.fail(receiveError(error)),
    };
    const listener: ThreadsListener = { events, died: (error) => this.fail(error), warn: (text) => board.warn(text) };
    const shuffles = plan.edges.some(({ kind }) => kind === 'shuffle' || kind === 'ordered');
    const terms: AttemptTerms = {
      attempt: this.attempt,
      outline: outlineOf(plan),
      poisons: restarts.poisons,
      heap: shuffles ? settings.heap : withSmallNursery(settings.heap),
    };
    this.threads = launch.spread?.(terms, listener) ?? threadsHere(launch, terms, listener);
    ({ storage: this.storage, workers: this.workers, storeServer: this.storeServer } = this.threads);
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
    return unlessAborted(this.unlessFailed(work), this.closed.signal);
  }

  onEveryWorker<T>(call: (worker: WorkerCalls) => Promise<T>): Promise<T[]> {
    return this.unlessFailed(Promise.all(this.workers.map(call)));
  }

  /** Ends every thread, and then throws if a sink failed to close. */
  close(stores?: StoresFate): Promise<void> {
    return this.threads.close(stores).finally(() => this.closed.abort(new Error('The job is closing.')));
  }
}

function threadsHere(launch: Launch, terms: AttemptTerms, listener: ThreadsListener): JobThreads {
  const { jobPath, params, plan, settings, folder, board } = launch;
  const workers = Array.from({ length: settings.worker.workers }, (_, worker) => worker);
  const network = allocateNetwork(networkLayoutOf(plan, workers.length), settings.mailboxBytes);
  const counters = board.counters.memory;
  return new JobThreads({ ...terms, jobPath, params, settings, folder, workers, network, counters }, listener);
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
