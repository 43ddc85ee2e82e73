/**
 * A deploy stops the old process once the new one is ready. So before a standby says that it is, it tries the parts of a
 * start that need no lock. It writes nothing to the job's folder, and opens no connector.
 */
import { existsSync } from 'node:fs';
import { Counters } from '../../actors/meter/counters.js';
import { networkLayoutOf } from '../../actors/topology.js';
import { unlessAborted } from '../../base/async/abort.js';
import { previewStart } from '../../checkpoint/inspect/latest.js';
import { fitted } from '../../checkpoint/resume/compatibility.js';
import { Discard } from '../../checkpoint/resume/discard.js';
import { isAfresh } from '../../checkpoint/resume/starting-point.js';
import { committed } from '../../checkpoint/stored/manifest.js';
import { withoutInFlight } from '../../checkpoint/stored/snapshot.js';
import { allocateNetwork } from '../../mailbox/network.js';
import { FolderStore } from '../../objects/folder.js';
import { outlineOf } from '../../plan/outline.js';
import type { CheckedJob } from '../checked-job.js';
import { pathsIn, refuseOtherStorage } from '../job-folder.js';
import { JobThreads } from '../supervisor/job-threads.js';
import type { WorkerEvents } from '../worker-thread.js';

/** Throws what `start` would, if the job does not fit its checkpoint or a worker cannot load it. */
export async function checkTakeover(job: CheckedJob, root: string): Promise<void> {
  await checkFit(job, root);
  await loadInWorker(job, root);
}

async function checkFit({ plan, settings }: CheckedJob, root: string): Promise<void> {
  const { storage } = settings.checkpoint;
  const { checkpoints } = pathsIn(root, storage);
  // A storage that is an object has one user at a time: the first listing of S3's would fail the running job.
  if (typeof storage === 'object') return;
  const files = new FolderStore(checkpoints);
  const savepoint = settings.from === undefined ? undefined : new FolderStore(settings.from);
  if (!existsSync(checkpoints)) return savepoint === undefined ? refuseOtherStorage(root, files.location) : undefined;
  const start = await previewStart(files, { savepoint, checkpoint: settings.fromCheckpoint });
  if (isAfresh(start)) await refuseOtherStorage(root, files.location);
  const { manifest, source = files } = start;
  // A clean stop of the running job will commit its output, and leave no record in flight.
  const steps = committed(manifest).steps.map((step) => (step.kind === 'input' ? withoutInFlight(step) : step));
  const discard = new Discard(settings.worker.discard, manifest);
  fitted({ ...manifest, steps }, plan, { location: source.location, discard, warn() {} });
}

/** Workers have a loader of their own, so a job that the main thread has imported may still fail to load in them. */
async function loadInWorker({ jobPath, params, plan, settings }: CheckedJob, root: string): Promise<void> {
  const failure = new AbortController();
  const threads = new JobThreads(
    {
      ...{ jobPath, params, attempt: 'standby', outline: outlineOf(plan), poisons: [], heap: settings.heap },
      settings: { ...settings, stateStore: 'memory', checkpoint: { ...settings.checkpoint, storage: undefined } },
      folder: pathsIn(root, undefined),
      workers: [0],
      network: allocateNetwork(networkLayoutOf(plan, 1), settings.mailboxBytes),
      counters: Counters.allocate(plan, 1).memory,
    },
    // A worker reports no event before it has recovered.
    { events: {} as WorkerEvents, died: (error) => failure.abort(error), warn() {} },
  );
  await unlessAborted(threads.workers[0]!.load(), failure.signal).finally(() => threads.close());
}
