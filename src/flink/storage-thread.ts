/** A slot's storage thread. Every slot adds files to the checkpoint storage, and only the leader's publishes and removes. */
import { rm } from 'node:fs/promises';
import { CheckpointRepository } from '../checkpoint/store/repository.js';
import { type Manifest, manifestName } from '../checkpoint/stored/manifest.js';
import type { SplitStart } from '../checkpoint/stored/snapshot.js';
import { FolderStore } from '../objects/folder.js';
import type { FileStore } from '../objects/store.js';
import type { StorageCalls, StorageTask } from '../runtime/storage-thread.js';
import { type Calls, connect } from '../runtime/threading/control.js';
import { notShared } from './slot/fence.js';
import { type Sharing, sharedFiles } from './slot/shared-files.js';

// With a static import, the build would split that module in two, and every embedded job would load both.
const { default: runStorage, StorageService } = await import('../runtime/storage-thread.js');

export type SharedStorageCalls = StorageCalls & Calls<SharedStorageService>;

class SharedStorageService extends StorageService {
  private readonly sharing: Calls<Sharing> = connect(this.task.sharing!);
  private hasJoined = false;

  /** In place of `choose` and `open`, on every slot but the leader's. */
  async join(manifest: Manifest): Promise<void> {
    const { userStorage, checkpoints } = this.task;
    // Opening the folder as its only writer would remove the files that others are writing.
    const files = userStorage === undefined ? new FolderStore(checkpoints) : await super.openFiles();
    const found = await files.open(manifestName(manifest.checkpoint));
    if (found === undefined) throw notShared(files.location);
    await found.close();
    await rm(this.pilesFolder, { recursive: true, force: true });
    this.hasJoined = true;
    this.start = { manifest, isNew: false, files };
    this.repository = CheckpointRepository.join(files, manifest, this.task);
  }

  /** Makes this slot's part of these files durable, and returns how much it has written since the last call. */
  async secure(names: readonly string[]): Promise<number> {
    await this.start!.files.secure?.(names);
    return this.hasJoined ? this.repository!.takeWrittenBytes() : 0;
  }

  usedFiles(): string[] {
    return this.repository?.filesInUse ?? [];
  }

  addStarts(starts: readonly SplitStart[]): Promise<void> {
    return (this.hasJoined ? this.sharing : this.repository!).addStarts(starts);
  }

  protected override async openFiles(): Promise<FileStore> {
    return sharedFiles(await super.openFiles(), this.sharing);
  }
}

export default function runSharedStorage(task: StorageTask): Promise<void> {
  return runStorage(task, new SharedStorageService(task));
}
