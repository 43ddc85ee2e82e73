import { networkLayoutOf } from '../../actors/topology.js';
import { within } from '../../base/async/within.js';
import { placed } from '../../base/errors.js';
import { filesOf, type Manifest } from '../../checkpoint/stored/manifest.js';
import type { SplitStart } from '../../checkpoint/stored/snapshot.js';
import { ringBytesOf } from '../../mailbox/network.js';
import type { Launch } from '../../runtime/supervisor/deployment.js';
import type {
  AttemptTerms,
  AttemptThreads,
  StoresFate,
  ThreadsListener,
} from '../../runtime/supervisor/job-threads.js';
import { type Calls, callsThrough } from '../../runtime/threading/control.js';
import type { WorkerCalls } from '../../runtime/worker-thread.js';
import type { SharedStorageCalls } from '../storage-thread.js';
import type { Fence } from './fence.js';
import type { Member } from './member.js';
import type { Sharing } from './shared-files.js';

/** A slot that has not ended its threads after this long is hung or out of reach. */
const CLOSE_MS = 60_000;

export interface Cluster extends Pick<Launch, 'plan' | 'settings' | 'board'> {
  /** By slot. The first is the leader's own. */
  readonly members: readonly Calls<Member>[];
  readonly slotOf: readonly number[];
  readonly fence: Fence;
  /** Has Flink restart all the processes. Its promise never settles. */
  restart(why: string): Promise<never>;
}

const never = (): Promise<never> => new Promise(() => {});

/** One attempt's threads on all slots, for the supervisor in the leader. The slots call its other public methods. */
export class ClusterThreads implements AttemptThreads, Sharing {
  readonly workers: WorkerCalls[];
  readonly storage: AttemptThreads['storage'];

  private readonly deployed: Promise<unknown>;
  private readonly closing = new AbortController();
  /** The storage threads of the leader, and of the other slots. */
  private readonly own: SharedStorageCalls;
  private readonly others: readonly SharedStorageCalls[];

  constructor(
    private readonly cluster: Cluster,
    readonly serial: number,
    terms: AttemptTerms,
    private readonly listener: ThreadsListener,
  ) {
    const { members, slotOf, fence } = cluster;
    this.deployed = this.deploy(terms).catch((error: unknown) => {
      listener.died(placed(error, {}));
      return never();
    });
    this.workers = slotOf.map((slot, worker) =>
      callsThrough(async (name, args) => {
        // This one discards the output of other attempts.
        if (name === 'recommit' && worker === 0) await fence.check();
        return this.whileOpen(() => members[slot]!.callWorker(worker, name, args));
      }),
    );
    const [own, ...others] = members.map(
      (member) =>
        callsThrough((name, args) => this.whileOpen(() => member.callStorage(name, args))) as SharedStorageCalls,
    );
    this.own = own!;
    this.others = others;
    this.storage = this.fencedStorage();
  }

  /** After a last checkpoint the leader's threads end last, since they remove the files that are no longer used. */
  async close(stores?: StoresFate): Promise<void> {
    const [own, ...others] = this.cluster.members;
    this.closing.abort();
    const closing = others.map((member) => member.close());
    const turn = stores === undefined ? Promise.resolve() : Promise.allSettled(closing);
    const results = await within(CLOSE_MS, Promise.allSettled([...closing, turn.then(() => own!.close(stores))]));
    if (results === undefined) await this.cluster.restart(`A slot had not ended its threads after ${CLOSE_MS} ms.`);
    for (const result of results!) if (result.status === 'rejected') throw result.reason;
  }

  noteEvent(name: 'notify' | 'fail' | 'sourcesEnded' | 'sourcesCaughtUp', args: unknown[]): void {
    Reflect.apply(this.listener.events[name], undefined, args);
  }

  noteCounters(offset: number, values: Float64Array): void {
    new Float64Array(this.cluster.board.counters.memory).set(values, offset);
  }

  warn(message: string): void {
    this.listener.warn(message);
  }

  checkClaim(): Promise<void> {
    return this.cluster.fence.check();
  }

  /** Once the attempt is closing, no later checkpoint can use a file that the latest does not. */
  async usedElsewhere(): Promise<string[]> {
    if (this.closing.signal.aborted) return [];
    return (await Promise.all(this.others.map((storage) => storage.usedFiles()))).flat();
  }

  addStarts(starts: readonly SplitStart[]): Promise<void> {
    return this.own.addStarts(starts);
  }

  private deploy(terms: AttemptTerms): Promise<unknown> {
    const { plan, settings, board, members, slotOf } = this.cluster;
    const whole = networkLayoutOf(plan, slotOf.length);
    const crossing = whole.channels.filter(({ from, to }) => from !== to);
    const rings = crossing.reduce((sum, { from, to }) => sum + (slotOf[from] === slotOf[to] ? 1 : 2), 0);
    const ringBytes = ringBytesOf(settings.mailboxBytes, rings);
    return Promise.all(
      members.map((member, slot) => {
        const channels = crossing.filter(({ from, to }) => slotOf[from] === slot || slotOf[to] === slot);
        const own = slotOf.flatMap((each, worker) => (each === slot ? [...board.counters.ofWorker(worker)] : []));
        const layout = { ...whole, channels, ringBytes, processes: slotOf };
        return member.deploy({ serial: this.serial, terms, layout, counters: Float64Array.from(own) });
      }),
    );
  }

  /** As with threads that have ended, a call after `close` never settles. So it cannot reach the next attempt's. */
  private async whileOpen<T>(call: () => Promise<T>): Promise<T> {
    await this.deployed;
    return this.closing.signal.aborted ? never() : call();
  }

  private fencedStorage(): AttemptThreads['storage'] {
    const { own, others } = this;
    const { fence } = this.cluster;
    let chosen: Manifest;
    return {
      choose: async (choice) => {
        const unsettled = Math.max(await fence.settle(), choice.unsettled ?? 0);
        const start = await own.choose({ ...choice, unsettled });
        chosen = start.manifest;
        return start;
      },
      open: async (owners) => {
        await own.open(owners);
        await Promise.all([fence.removeReservations(), ...others.map((storage) => storage.join(chosen))]);
      },
      publish: async (manifest) => {
        const names = filesOf(manifest).map(({ file }) => file);
        const sizes = await Promise.all([own, ...others].map((storage) => storage.secure(names)));
        await this.whileOpen(() => fence.approve(manifest.checkpoint));
        const published = await own.publish(manifest);
        await Promise.all([
          fence.removeReservations(),
          ...others.map((storage) => storage.forgetOtherRoots(manifest.id)),
        ]);
        return { ...published, writtenBytes: sizes.reduce((sum, size) => sum + size, published.writtenBytes) };
      },
      savepoint: own.savepoint,
      stateOverview: own.stateOverview,
      statePage: own.statePage,
    };
  }
}
