/** The thread that does every LMDB write and all checkpoint I/O. It runs no user code, and is asked to stop. */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import type { MessagePort } from 'node:worker_threads';
import { FolderStorage } from '../checkpoint/folder-storage.js';
import type { Manifest } from '../checkpoint/manifest.js';
import { CheckpointRepository } from '../checkpoint/repository.js';
import type { SegmentOwner } from '../checkpoint/segment.js';
import type { ChangeLog, SegmentRef } from '../core/storage.js';
import { LmdbWriter } from '../state/lmdb-store.js';
import { serve } from './control.js';
import { WriteGuard } from './write-guard.js';

export interface StorageTask {
  readonly checkpoints: string;
  readonly evicted: string;
  readonly guard: SharedArrayBuffer;
  /** Closing this one ends the thread. */
  readonly main: MessagePort;
  readonly workers: readonly MessagePort[];
}

interface Partition {
  readonly log: ChangeLog;
  readonly path: string;
  writer: LmdbWriter | undefined;
}

export class StorageService {
  private repository: CheckpointRepository | undefined;
  private readonly partitions: Partition[] = [];
  private readonly guard: WriteGuard;

  constructor(private readonly task: StorageTask) {
    this.guard = new WriteGuard(task.guard);
  }

  /** Returns the checkpoint to start from. */
  async open(): Promise<Manifest> {
    // It starts with the time, so that the output files of successive runs sort in order.
    const run = Date.now().toString(36) + randomBytes(3).toString('hex');
    this.repository = await CheckpointRepository.open(await FolderStorage.open(this.task.checkpoints), run);
    return this.repository.latest;
  }

  publish(manifest: Manifest): Promise<void> {
    return this.repository!.publish(manifest);
  }

  /** Returns the number by which the calls below know the partition, and where its LMDB will be. */
  openPartition(owner: SegmentOwner, segments: readonly SegmentRef[]): { partition: number; path: string } {
    const partition = this.partitions.length;
    const path = join(this.task.evicted, String(partition));
    this.partitions.push({ log: this.repository!.openLog(owner, segments), path, writer: undefined });
    return { partition, path };
  }

  restore(partition: number): Promise<Int32Array | undefined> {
    return this.partitions[partition]!.log.restore();
  }

  append(partition: number, runs: Int32Array): Promise<void> {
    return this.partitions[partition]!.log.append(runs);
  }

  seal(partition: number): Promise<SegmentRef[]> {
    return this.partitions[partition]!.log.seal();
  }

  evict(partition: number, runs: Int32Array): void {
    const target = this.partitions[partition]!;
    this.guard.during(() => {
      target.writer ??= new LmdbWriter(target.path);
      target.writer.write(runs);
    });
  }

  async close(): Promise<void> {
    await this.repository?.close();
    await Promise.all(this.partitions.map(({ writer }) => writer?.close()));
  }
}

export default async function runStorage(task: StorageTask): Promise<void> {
  const service = new StorageService(task);
  for (const port of [task.main, ...task.workers]) serve(service, port);
  await once(task.main, 'close');
  for (const port of task.workers) port.close();
  await service.close();
}
