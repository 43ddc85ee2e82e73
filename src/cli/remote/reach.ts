import { MillraceError } from '../../base/errors.js';
import { attach, findSubmitted } from '../../flink/client/cluster-job.js';
import type { Status } from '../../monitor/types.js';
import { appInternals } from '../../runtime/app-internals.js';
import { callJob, isRunningIn } from '../../runtime/remote.js';

/** A job in another process. Its calls reject once it has ended. */
export interface ReachedJob {
  status(): Promise<Status>;
  /** The status after this long, or as soon as the job ends. */
  statusAfter(waitMs: number): Promise<Status>;
  savepoint(path: string): Promise<void>;
  isRunning(): Promise<boolean>;
}

/** The job that runs in a folder on this machine, or else the one that was submitted with that storage. */
export async function reachJob(place: string): Promise<ReachedJob> {
  if ((await isRunningIn(place)) || (await findSubmitted(place)) === undefined) {
    return {
      status: () => callJob(place, { method: 'status' }),
      statusAfter: (waitMs) => callJob(place, { method: 'status', waitMs }),
      savepoint: (path) => callJob(place, { method: 'savepoint', path }),
      isRunning: () => isRunningIn(place),
    };
  }
  const job = await attach(place);
  const isRunning = async (): Promise<boolean> => job.status().state === 'running';
  return {
    async status() {
      if (await isRunning()) return job.status();
      await job.done;
      throw new MillraceError(`The job that was submitted with ${place} has ${job.status().state}.`);
    },
    async statusAfter(waitMs) {
      await appInternals.get(job)!.ended.wait(waitMs);
      return job.status();
    },
    savepoint: (path) => job.savepoint(path),
    isRunning,
  };
}
