import { randomUUID } from 'node:crypto';
import type { FileStore } from '../../objects/store.js';
import type { SegmentRef } from '../../state/stores/partition-store.js';
import { OWN_FILE, type StartingPoint } from '../resume/starting-point.js';
import { compress, decompress, type Format, readDescription, writeDescription } from '../stored/envelope.js';
import {
  checkpointsIn,
  committed,
  filesOf,
  isUnreadable,
  type Manifest,
  manifestName,
  readManifest,
  writeManifest,
} from '../stored/manifest.js';
import type { SegmentOwner, SegmentTarget } from '../stored/segment.js';
import type { InFlightFile, SplitStart } from '../stored/snapshot.js';
import { copyCheckpoint, writeSavepoint } from './savepoint.js';
import { type LogMemory, SegmentLog } from './segment-log.js';

const IN_FLIGHT_FORMAT: Format = { magic: 'MRIF', version: 1 };

interface InFlightDescription {
  readonly isCompressed: boolean;
  readonly batches: readonly Uint8Array[];
}

export interface RepositoryOptions {
  readonly compresses: boolean;
  /** How many of the latest checkpoints to keep. */
  readonly retain: number;
}

interface Published {
  /** The bytes written since the previous checkpoint, compaction included. */
  readonly writtenBytes: number;
  /** Why unused files could not be removed. The next checkpoint tries again. */
  readonly removalError?: unknown;
}

/** A job's retained manifests, and the segment logs that feed the next. It removes checkpoint files that none uses. */
export class CheckpointRepository {
  private readonly target: SegmentTarget;
  private readonly logs: SegmentLog[] = [];
  /** The retained checkpoints, oldest first. */
  private retained: Manifest[] = [];
  /** The checkpoints that savepoints are being copied from, or whose state is being looked at. */
  private readonly copying = new Map<Manifest, Promise<unknown>>();
  private readonly closing = new AbortController();
  private writtenBytes = 0;
  /** Serializes the calls of `addStarts`, which each source's lead makes on its own. */
  private addingStarts: Promise<void> = Promise.resolve();

  private constructor(
    files: FileStore,
    private readonly options: RepositoryOptions,
  ) {
    const count = (sizeBytes: number): void => {
      this.writtenBytes += sizeBytes;
    };
    this.target = { files: metered(files, count), compresses: options.compresses };
  }

  /** Older checkpoints stay until the next is published, since the restore may yet find this one damaged. */
  static async open(
    files: FileStore,
    { manifest, isNew, source }: StartingPoint,
    options: RepositoryOptions,
  ): Promise<CheckpointRepository> {
    const repository = new CheckpointRepository(files, options);
    if (source !== undefined)
      await copyCheckpoint(manifest, { from: source, to: files, signal: repository.closing.signal });
    else if (isNew) await writeManifest(files, manifest);
    for (const number of checkpointsIn(await files.list()).filter((number) => number < manifest.checkpoint)) {
      const older = await readManifest(files, number).catch((error: unknown) => {
        if (!isUnreadable(error)) throw error;
      });
      if (older !== undefined) repository.retained.push(older);
    }
    repository.retained.push(manifest);
    await repository.removeUnused();
    return repository;
  }

  /** For a process that only adds files to a storage, in which another one publishes and removes. */
  static join(files: FileStore, manifest: Manifest, options: RepositoryOptions): CheckpointRepository {
    const repository = new CheckpointRepository(files, options);
    repository.retained.push(manifest);
    return repository;
  }

  /** The files that the segment logs use or are writing. */
  get filesInUse(): string[] {
    return this.logs.flatMap((log) => log.files);
  }

  /** The bytes written since the last call. */
  takeWrittenBytes(): number {
    const { writtenBytes } = this;
    this.writtenBytes = 0;
    return writtenBytes;
  }

  get latest(): Manifest {
    return this.retained.at(-1)!;
  }

  get oldest(): Manifest {
    return this.retained[0]!;
  }

  openLog(owner: SegmentOwner, restored: readonly SegmentRef[], memory?: LogMemory): SegmentLog {
    const log = new SegmentLog(this.target, owner, restored, memory);
    this.logs.push(log);
    return log;
  }

  /** Stores in-flight records for the current checkpoint. No file is removed until that is published. */
  async saveInFlight(plain: readonly Uint8Array[]): Promise<InFlightFile> {
    const { files, compresses } = this.target;
    const file = `${randomUUID()}.inflight`;
    const batches = compresses ? await Promise.all(plain.map(compress)) : plain;
    const description: InFlightDescription = { isCompressed: compresses, batches };
    return { file, sizeBytes: await writeDescription(files, file, IN_FLIGHT_FORMAT, description) };
  }

  async loadInFlight(file: string): Promise<readonly Uint8Array[]> {
    const description = await readDescription(this.target.files, file, IN_FLIGHT_FORMAT);
    const { isCompressed, batches } = description as InFlightDescription;
    return isCompressed ? Promise.all(batches.map(decompress)) : batches;
  }

  /** Adds the start positions of new splits to the checkpoint that the job starts from. */
  addStarts(starts: readonly SplitStart[]): Promise<void> {
    this.addingStarts = this.addingStarts.then(async () => {
      const manifest = { ...this.latest, starts: [...(this.latest.starts ?? []), ...starts] };
      await writeManifest(this.target.files, manifest);
      this.retained.splice(-1, 1, manifest);
    });
    return this.addingStarts;
  }

  /** Completes a checkpoint. */
  async publish(manifest: Manifest): Promise<Published> {
    await writeManifest(this.target.files, manifest);
    const writtenBytes = this.takeWrittenBytes();
    this.retained = [...this.retained.filter(({ run }) => run === manifest.run), manifest].slice(-this.options.retain);
    return this.removeUnused().then(
      () => ({ writtenBytes }),
      (removalError: unknown) => ({ writtenBytes, removalError }),
    );
  }

  /** Copies the latest checkpoint, whose output must have been committed. Later checkpoints continue meanwhile. */
  async savepoint(open: () => Promise<FileStore>): Promise<void> {
    const manifest = { ...this.latest };
    const { signal } = this.closing;
    const copy = open().then((to) => writeSavepoint(manifest, { from: this.target.files, to, signal }));
    this.copying.set(manifest, copy);
    await copy.finally(() => this.copying.delete(manifest));
  }

  /** The latest checkpoint's files stay until `read` has settled. */
  async inspect<T>(read: (files: FileStore, manifest: Manifest) => Promise<T>): Promise<T> {
    const manifest = { ...this.latest };
    const reading = read(this.target.files, manifest);
    this.copying.set(manifest, reading);
    return reading.finally(() => this.copying.delete(manifest));
  }

  async close(): Promise<void> {
    this.closing.abort();
    await Promise.allSettled([...this.copying.values(), ...this.logs.splice(0).map((log) => log.close())]);
  }

  /** Records that the last checkpoint is committed, and removes the files that compactions have replaced since. */
  async finish(): Promise<void> {
    await this.close();
    const { latest } = this;
    if (latest.steps.some((step) => step.kind === 'sink' && step.prepared.length > 0)) {
      await writeManifest(this.target.files, committed(latest));
    }
    await this.removeUnused();
  }

  /** Manifests are removed first, so that any that remains still has its files. */
  private async removeUnused(): Promise<void> {
    const { files } = this.target;
    const names = await files.list();
    const used = new Set([
      ...this.retained.map(({ checkpoint }) => manifestName(checkpoint)),
      ...[...this.retained, ...this.copying.keys()].flatMap(filesOf).map(({ file }) => file),
      ...this.filesInUse,
    ]);
    const unused = names.filter((name) => OWN_FILE.test(name) && !used.has(name));
    for (const name of new Set([...checkpointsIn(unused).map(manifestName), ...unused])) await files.remove(name);
  }
}

/** Wraps `files` so that `count` is called with the size of every append. */
function metered(files: FileStore, count: (sizeBytes: number) => void): FileStore {
  return {
    location: files.location,
    list: () => files.list(),
    secure: async (names) => files.secure?.(names),
    open: (name) => files.open(name),
    remove: (name) => files.remove(name),
    async create(name) {
      const file = await files.create(name);
      const append = (bytes: Uint8Array): Promise<void> => {
        count(bytes.length);
        return file.append(bytes);
      };
      return { ...file, append };
    },
  };
}
