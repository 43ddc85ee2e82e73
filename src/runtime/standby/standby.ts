/** A second process for one job: it waits for the job's folder, and starts the job when the folder is free. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Job } from '../../api/job.js';
import { MillraceError } from '../../base/errors.js';
import { Journal } from '../../monitor/journal.js';
import type { JobFolder } from '../../ports/job-parts.js';
import { type StandbyPhase, standbyPhases } from '../app-internals.js';
import { checkedJob } from '../checked-job.js';
import { claimFolder, isFolderInUse } from '../job-folder.js';
import type { RunOptions, Settings } from '../settings/options.js';
import { type App, type StartArguments, type StopOptions, startChecked, stopArgumentsOf } from '../start.js';

/** A job that runs in this process, or will once its folder is free. Disposing of it stops it. */
export interface Standby<Ports = unknown> extends AsyncDisposable {
  /**
   * Resolves with the running job once this process has taken over, or with undefined if `stop` ended the wait. Rejects
   * as `start` does if the job cannot start then.
   */
  readonly started: Promise<App<Ports> | undefined>;
  /** Ends the wait, and leaves the other process alone. After a takeover it stops the job, as the job's `stop` does. */
  stop(options?: StopOptions): Promise<void>;
}

/** A wait in the system's lock call could not be given up, so the lock is tried this often. */
const RETRY_MS = 50;

/**
 * As `start`, but if another process has the job's folder, it waits until that one stops or dies. It resolves as soon as
 * this process is ready: when the job runs, or when it is waiting and has checked that it could take over.
 */
export function standby<Ports, Params>(
  job: Job<Ports, Params>,
  ...options: StartArguments<NoInfer<Params>>
): Promise<Standby<Ports>>;
export async function standby(job: unknown, options: RunOptions & { params?: unknown } = {}): Promise<Standby> {
  const checked = checkedJob(job, options, 'standby', standby);
  const { settings } = checked;
  const place = awaitedFolderOf(settings);
  const journal = new Journal(settings.logger);
  const stopped = new AbortController();
  let phase: StandbyPhase = 'standby';
  let noteReady: () => void;
  const ready = new Promise<void>((resolve) => {
    noteReady = resolve;
  });

  async function claimWhenFree(): Promise<JobFolder> {
    let folder = await claimIfFree(settings);
    if (folder !== undefined) return folder;
    await (await import('../main-thread.js')).checkTakeover(checked, place);
    journal.log('info', `Another process has the folder ${place}. This one is standing by.`);
    noteReady();
    while (folder === undefined) {
      await sleep(RETRY_MS);
      stopped.signal.throwIfAborted();
      folder = await claimIfFree(settings);
    }
    phase = 'starting';
    journal.log('info', `The folder ${place} is free. This process is taking over.`);
    return folder;
  }

  const started = startChecked(checked, claimWhenFree).then(
    (app) => (phase = app),
    (error: unknown) => {
      phase = 'ended';
      if (!stopped.signal.aborted || error !== stopped.signal.reason) throw error;
      return undefined;
    },
  );
  await Promise.race([ready, started]);
  const giveUp = (): Promise<App | undefined> => {
    stopped.abort();
    return started;
  };
  const handle: Standby = {
    // The race has handled `started`. With a promise of its own, a failure that the program ignores still ends it.
    started: started.then((app) => app),
    stop(stopOptions) {
      stopArgumentsOf(stopOptions);
      return giveUp().then((app) => app?.stop(stopOptions));
    },
    [Symbol.asyncDispose]: () => giveUp().then((app) => app?.[Symbol.asyncDispose]()),
  };
  standbyPhases.set(handle, () => phase);
  return handle;
}

function awaitedFolderOf({ dir, checkpoint: { storage } }: Settings): string {
  const place = dir ?? storage;
  if (typeof place === 'string') return place;
  throw new MillraceError(
    'A standby waits for the lock on a folder, and this job has none. Give it the same `dir` (--dir) as the running job.',
  );
}

function claimIfFree(settings: Settings): Promise<JobFolder | undefined> {
  return claimFolder(settings).catch((error: unknown) => {
    if (!isFolderInUse(error)) throw error;
    return undefined;
  });
}
