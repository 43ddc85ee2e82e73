import type { CheckpointStorage, SegmentRef } from '../core/storage.js';
import { damaged } from './envelope.js';
import { type Manifest, manifestName, readLatestManifest, writeManifest } from './manifest.js';
import type { SegmentOwner } from './segment.js';
import { SegmentLog } from './segment-log.js';

const OWN_FILE = /\.(?:segment|manifest)$/;

/** A job's checkpoints: the latest manifest, and the logs that feed the next. It removes every other file of theirs. */
export class CheckpointRepository {
  private logs: SegmentLog[] = [];

  private constructor(
    private readonly storage: CheckpointStorage,
    public latest: Manifest,
  ) {}

  /** `run` names the history of checkpoints if the storage holds none yet. */
  static async open(storage: CheckpointStorage, run: string): Promise<CheckpointRepository> {
    let latest = await readLatestManifest(storage);
    if (latest === undefined) {
      // A manifest is written before any segment. Starting afresh would repeat all output, and delete the only state.
      const orphan = (await storage.list()).find((name) => OWN_FILE.test(name));
      if (orphan !== undefined) throw damaged(storage, orphan, 'the manifest that it belongs to is missing');
      latest = { checkpoint: 0, run, isFinished: false, steps: [] };
      await writeManifest(storage, latest);
    }
    const repository = new CheckpointRepository(storage, latest);
    await repository.removeUnused();
    return repository;
  }

  openLog(owner: SegmentOwner, restored: readonly SegmentRef[]): SegmentLog {
    const log = new SegmentLog(this.storage, owner, restored);
    this.logs.push(log);
    return log;
  }

  /** Completes a checkpoint. */
  async publish(manifest: Manifest): Promise<void> {
    await writeManifest(this.storage, manifest);
    this.latest = manifest;
    await this.removeUnused();
  }

  async close(): Promise<void> {
    await Promise.all(this.logs.map((log) => log.close()));
    this.logs = [];
  }

  private async removeUnused(): Promise<void> {
    const names = await this.storage.list();
    const used = new Set([
      manifestName(this.latest.checkpoint),
      ...this.latest.steps.flatMap((step) => (step.kind === 'keyed' ? step.segments.map(({ file }) => file) : [])),
      ...this.logs.flatMap((log) => log.files),
    ]);
    for (const name of names) if (OWN_FILE.test(name) && !used.has(name)) await this.storage.remove(name);
  }
}
