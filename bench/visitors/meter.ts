/** Measures a running job by what its user can see: its status and its folder. */
import { readdirSync, type Stats, statSync } from 'node:fs';
import { join } from 'node:path';
import type { App } from 'millrace';
import { type Checkpoint, watch } from '../recovery/watch.js';
import { stopwatch } from '../stopwatch.js';

const BLOCK_BYTES = 512;
const STORE = /data\.mdb$/;
/** An LMDB with no state has a few pages. */
const EMPTY_STORE_BYTES = 128 * 1024;
/** The first checkpoint with nothing to add may start a compaction, whose file is not there at once. */
const QUIET_CHECKPOINTS = 2;

export class Meter {
  readonly checkpoints: Checkpoint[] = [];
  /** The time that the job was at work, which leaves out waiting for a checkpoint to be due. */
  busyMs = 0;
  /** The process's CPU until each stage's work is done. What follows is left out, since it is mostly this meter's polling. */
  busyCpuSeconds = 0;
  peakFolderBytes = 0;
  hasSpilled = false;

  constructor(
    private readonly app: App,
    private readonly dir: string,
  ) {}

  /**
   * Waits for `isDone`, and then until the job is at rest: no change is left to write, and no compaction to finish.
   * Gives the size of its checkpoint then.
   */
  async stage(isDone: () => boolean): Promise<number> {
    const working = stopwatch();
    await this.until(isDone);
    const doneAt = performance.now();
    const { seconds, cpuSeconds } = working();
    this.busyMs += seconds * 1000;
    this.busyCpuSeconds += cpuSeconds;
    // The first of these may have begun before the work was done, so it is never the last.
    let before: Checkpoint | undefined;
    let storedAt = 0;
    for (let quiet = 0; quiet < QUIET_CHECKPOINTS; ) {
      const count = this.checkpoints.length;
      await this.until(() => this.checkpoints.length > count);
      const latest = this.checkpoints.at(-1)!;
      this.busyMs += Math.min(latest.durationMs, performance.now() - doneAt);
      const isSame = latest.sizeBytes === before?.sizeBytes && latest.inFlightBytes === 0;
      const isStoring = storedAt !== this.lastStoredAt();
      quiet = isSame && !isStoring && !this.isCompacting(latest) ? quiet + 1 : 0;
      storedAt = this.lastStoredAt();
      before = latest;
    }
    return before!.sizeBytes;
  }

  private async until(isMet: () => boolean): Promise<void> {
    await watch(this.app, (seen) => {
      const latest = seen.at(-1);
      if (latest !== undefined && latest.number !== this.checkpoints.at(-1)?.number) this.note(latest);
      return isMet();
    });
  }

  private note(checkpoint: Checkpoint): void {
    this.checkpoints.push(checkpoint);
    // By blocks, since LMDB's files may be sparse.
    const folderBytes = filesIn(this.dir, /./).reduce((sum, { blocks }) => sum + blocks * BLOCK_BYTES, 0);
    this.peakFolderBytes = Math.max(this.peakFolderBytes, folderBytes);
    this.hasSpilled ||= filesIn(this.dir, STORE).some(({ blocks }) => blocks * BLOCK_BYTES > EMPTY_STORE_BYTES);
  }

  /** Spilled state is compacted only once LMDB has caught up with the checkpoint. */
  private lastStoredAt(): number {
    return Math.max(0, ...filesIn(this.dir, STORE).map(({ mtimeMs }) => mtimeMs));
  }

  /** A compaction shows as a segment that the checkpoint does not need yet. */
  private isCompacting({ sizeBytes }: Checkpoint): boolean {
    const folder = join(this.dir, 'checkpoints');
    const segmentBytes = filesIn(folder, /\.segment$/).reduce((sum, { size }) => sum + size, 0);
    return segmentBytes > sizeBytes || filesIn(folder, /\.segment\.unfinished$/).length > 0;
  }
}

/** The job removes files meanwhile. */
function filesIn(folder: string, pattern: RegExp): Stats[] {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => pattern.test(name))
    .flatMap((name) => statSync(join(folder, name), { throwIfNoEntry: false }) ?? []);
}
