/** The thread that does every LMDB write and all checkpoint I/O. It runs no user code, and is asked to stop. */
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, readdir } from 'node:fs/promises';
import { getPriority, setPriority } from 'node:os';
import { join } from 'node:path';
import type { MessagePort } from 'node:worker_threads';
import { within } from '../base/async/within.js';
import { cannotWrite } from '../base/disk.js';
import { placed } from '../base/errors.js';
import type { StateOverview, StatePage, StateQuery } from '../checkpoint/inspect/types.js';
import { type StartingPoint, type StartRequest, startingPointOf } from '../checkpoint/resume/starting-point.js';
import type { HostedStorage } from '../checkpoint/store/hosted-storage.js';
import { CheckpointRepository, type RepositoryOptions } from '../checkpoint/store/repository.js';
import { SpooledStore } from '../checkpoint/store/spooled-store.js';
import { checkpointId, type Manifest } from '../checkpoint/stored/manifest.js';
import type { SegmentOwner } from '../checkpoint/stored/segment.js';
import { pushedPositionsIn } from '../checkpoint/stored/snapshot.js';
import { FolderStore } from '../objects/folder.js';
import type { FileStore } from '../objects/store.js';
import { removeStore } from '../state/stores/lmdb/origin.js';
import { LmdbWriter } from '../state/stores/lmdb/writer.js';
import type { BlockWrite, FoundRoot, SegmentRef, WriteBackStage } from '../state/stores/partition-store.js';
import { type FolderPaths, noteStorage } from './job-folder.js';
import { type Calls, connect, serve } from './threading/control.js';
import { StoredPartition } from './threading/stored-partition.js';
import { WriteGuard } from './threading/write-guard.js';

/** Against a busy worker, it leaves this thread a quarter of the core. */
const NICENESS = 5;
/** How long the calls in progress get to end when the thread closes. On a cluster, one may wait for a lost leader. */
const LAST_CALLS_MS = 1000;

export interface StorageTask extends RepositoryOptions, FolderPaths {
  /** Names this start of the job, and any history of checkpoints that it begins. */
  readonly attempt: string;
  /** The user's own storage, if there is one. */
  readonly userStorage: { readonly location: string; readonly port: MessagePort } | undefined;
  /** On a cluster, it reaches the other processes that write to the storage. */
  readonly sharing: MessagePort | undefined;
  /** The memory that the logs of all the partitions share for their buffers. */
  readonly bufferBytes: number;
  readonly guard: SharedArrayBuffer;
  /** Closing this one ends the thread. */
  readonly main: MessagePort;
  readonly workers: readonly MessagePort[];
}

/** The savepoint is given by its path. */
export type StartChoice = Omit<StartRequest, 'run' | 'savepoint'> & { readonly savepoint?: string | undefined };

/** The picked calls go straight to the repository. */
export type StorageCalls = Calls<
  StorageService & Pick<CheckpointRepository, 'addStarts' | 'saveInFlight' | 'loadInFlight'>
>;

export class StorageService {
  protected start: (StartingPoint & { readonly files: FileStore }) | undefined;
  repository: CheckpointRepository | undefined;
  protected readonly partitions: StoredPartition[] = [];
  private readonly guard: WriteGuard;
  private finishing: Promise<void> | undefined;
  private readonly workersGone: Promise<unknown>;

  private readonly scratch = async (): Promise<FileStore> => {
    const path = this.pilesFolder;
    await mkdir(path, { recursive: true }).catch((cause: unknown) => {
      throw cannotWrite('state', path, cause);
    });
    // To open it would remove the unfinished files of other merges.
    return new FolderStore(path);
  };

  constructor(protected readonly task: StorageTask) {
    this.guard = new WriteGuard(task.guard);
    this.workersGone = Promise.all(task.workers.map((port) => once(port, 'close')));
  }

  /** Merges keep their piles here. No store has its name, so `open` removes what a kill has left. */
  protected get pilesFolder(): string {
    return join(this.task.evicted, 'piles');
  }

  /** Returns the checkpoint to start from, so that the job can be checked against it before `open` changes anything. */
  async choose({ savepoint, ...choice }: StartChoice): Promise<{ manifest: Manifest; location: string }> {
    const { attempt } = this.task;
    const files = await this.openFiles();
    const source = savepoint === undefined ? undefined : new FolderStore(savepoint);
    this.start = { ...(await startingPointOf(files, { ...choice, run: attempt, savepoint: source })), files };
    await noteStorage(this.task.root, files.location, this.start);
    return { manifest: this.start.manifest, location: (this.start.source ?? files).location };
  }

  /** `owners` are the partitions that the job has now. The stores of any others are removed. */
  async open(owners: readonly SegmentOwner[]): Promise<void> {
    const { evicted } = this.task;
    this.repository = await CheckpointRepository.open(this.start!.files, this.start!, this.task);
    const kept = new Set(owners.map(storeNameOf));
    for (const name of await readdir(evicted).catch(() => [])) if (!kept.has(name)) removeStore(join(evicted, name));
  }

  async publish(
    manifest: Manifest,
  ): Promise<{ writtenBytes: number; warning: string | undefined; oldestPositions: Map<string, number> }> {
    const { writtenBytes, removalError } = await this.repository!.publish(manifest);
    this.forgetOtherRoots(manifest.id);
    const warning = removalError === undefined ? undefined : placed(removalError, {}).problem;
    return { writtenBytes, warning, oldestPositions: pushedPositionsIn(this.repository!.oldest.steps) };
  }

  /** No restart goes back behind a complete checkpoint. */
  forgetOtherRoots(checkpoint: Manifest['id']): void {
    for (const { writer } of this.partitions) writer.forgetOthers(checkpoint);
  }

  savepoint(path: string): Promise<void> {
    return this.repository!.savepoint(() => FolderStore.open(path));
  }

  async stateOverview(): Promise<StateOverview> {
    const { overviewOf } = await import('../checkpoint/inspect/read.js');
    return overviewOf(this.repository!.latest);
  }

  async statePage(query: StateQuery): Promise<StatePage> {
    const { readStatePage } = await import('../checkpoint/inspect/read.js');
    const overflow = { scratch: this.scratch, keyBytes: this.task.bufferBytes };
    return this.repository!.inspect((files, manifest) => readStatePage(files, manifest, query, overflow));
  }

  /** Returns the number by which the calls below know the partition, and where its LMDB will be. */
  openPartition(owner: SegmentOwner, segments: readonly SegmentRef[]): { partition: number; path: string } {
    const path = join(this.task.evicted, storeNameOf(owner));
    const writer = new LmdbWriter(path, (write) => this.guard.during(write));
    const log = this.repository!.openLog(owner, segments, {
      bufferBytes: () => this.task.bufferBytes / this.partitions.length,
      scratch: this.scratch,
    });
    const partition = new StoredPartition(log, writer, (cause) =>
      cannotWrite('state', this.task.evicted, cause, ' It is safe to delete.'),
    );
    return { partition: this.partitions.push(partition) - 1, path };
  }

  restore(partition: number, isStoreReused: boolean): Promise<Int32Array | undefined> {
    return this.partitions[partition]!.log.restore(isStoreReused);
  }

  append(partition: number, runs: Int32Array): Promise<void> {
    return this.partitions[partition]!.inLog((log) => log.append(runs));
  }

  seal(partition: number, isWhole: boolean): Promise<SegmentRef[]> {
    return this.partitions[partition]!.inLog((log) => log.seal(isWhole));
  }

  noteWriteBack(partition: number, stage: WriteBackStage): Promise<void> {
    return this.partitions[partition]!.inLog((log) => log.noteWriteBack(stage));
  }

  openStore(partition: number, mayReuse: boolean): Promise<FoundRoot | undefined> {
    return this.partitions[partition]!.inStore((writer) => writer.open(mayReuse ? this.start!.manifest.id : undefined));
  }

  write(partition: number, write: BlockWrite): Promise<void> {
    return this.partitions[partition]!.write(write);
  }

  saveRoot(partition: number, checkpoint: number, root: Float64Array): Promise<void> {
    return this.partitions[partition]!.inStore((writer) =>
      writer.saveRoot(checkpointId(this.task.attempt, checkpoint), root),
    );
  }

  /** Is called after the last checkpoint. The workers have ended, but what they sent last may be yet to arrive. */
  finish(): Promise<void> {
    this.finishing = this.workersGone
      .then(() => Promise.all(this.partitions.map((partition) => partition.caughtUp())))
      .then(() => this.repository!.finish());
    return this.finishing;
  }

  async syncStores(): Promise<void> {
    await this.workersGone;
    await Promise.all(this.partitions.map((partition) => partition.inStore((writer) => writer.settle())));
  }

  async close(): Promise<void> {
    // The main thread waits only briefly for it, and a slow disk must not be left with half a manifest.
    await this.finishing?.catch(() => {});
    await Promise.all(this.partitions.map((partition) => partition.close()));
    await this.repository?.close();
  }

  protected openFiles(): Promise<FileStore> {
    const { userStorage, spool, checkpoints } = this.task;
    if (userStorage === undefined) return FolderStore.open(checkpoints);
    return SpooledStore.open(userStorage.location, connect<HostedStorage>(userStorage.port), spool);
  }
}

/** A step's id is any text, so only its hash enters a name. */
function storeNameOf({ step, from, to }: SegmentOwner): string {
  return `${createHash('sha256').update(step, 'utf16le').digest('hex').slice(0, 16)}-${from}-${to}`;
}

/** Where this thread shares a core with a worker, records should not wait for it. Only Linux has a priority for each thread. */
function giveWayToWorkers(): void {
  try {
    if (process.platform === 'linux') setPriority(Math.min(getPriority() + NICENESS, 19));
  } catch {
    // A sandbox may forbid it, which only costs latency.
  }
}

export default async function runStorage(
  task: StorageTask,
  service: StorageService = new StorageService(task),
): Promise<void> {
  giveWayToWorkers();
  const calls = [task.main, ...task.workers].map((port) => serve(service, port, () => service.repository));
  await once(task.main, 'close');
  for (const port of task.workers) port.close();
  await service.close();
  // The thread is terminated next, and Node never closes a file that a thread was opening at that moment.
  await within(LAST_CALLS_MS, Promise.all(calls.flatMap((inProgress) => [...inProgress])));
}
