import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { Latch } from '../../base/async/latch.js';
import { checkOptions, checkPath } from '../../base/check.js';
import { MillraceError } from '../../base/errors.js';
import { checkpointsIn } from '../../checkpoint/stored/manifest.js';
import { checkLogger, type Logger } from '../../monitor/journal.js';
import { isS3 } from '../../objects/s3/settings.js';
import { appInternals } from '../../runtime/app-internals.js';
import { type App, stopArgumentsOf } from '../../runtime/start.js';
import { type Claim, ClusterNotes } from '../stored/notes.js';
import { Watcher } from './watcher.js';

/** A job on a cluster. It has no ports, and its status is up to two seconds old. The dashboard takes it like any `App`. */
export interface ClusterJob extends App {
  /** The job's id in Flink. */
  readonly id: string;
  /** Stops following the job, which runs on, so that this process can exit. `done` then never settles. */
  detach(): void;
}

/** For following a job that was submitted earlier. */
export interface AttachOptions {
  /** Is told what happens to the job, starting with its latest lines. */
  logger?: Logger;
}

/** Follows the job that was last submitted with this checkpoint storage or `dir`. It may have ended. */
export async function attach(storage: string, options: AttachOptions = {}): Promise<ClusterJob> {
  checkOptions('attach', options, ['logger']);
  const logger = checkLogger(options.logger);
  const found = await findSubmitted(storage);
  if (found !== undefined) return follow(new Watcher(found.notes, found.claim, logger));
  throw new MillraceError(
    `No job has been submitted to a cluster with ${storage} as its checkpoint storage or \`dir\`.`,
  );
}

export async function findSubmitted(place: string): Promise<{ notes: ClusterNotes; claim: Claim } | undefined> {
  const folder = isS3(place) ? undefined : checkPath('The storage', place, 'a folder or s3://bucket/prefix');
  for (const storage of folder === undefined ? [place] : [folder, join(folder, 'checkpoints')]) {
    const notes = new ClusterNotes(storage);
    const latest = await notes.latestClaim();
    if (latest !== undefined) return { notes, claim: latest.claim };
  }
  return undefined;
}

/** Resolves once the job runs. */
export async function follow(watcher: Watcher): Promise<ClusterJob> {
  const { done, claim } = watcher;
  // The job may have failed before its caller has it.
  const ended = new Latch();
  void done.catch(() => {}).then(() => ended.open());
  await watcher.started();
  let isDetached = false;
  const job: ClusterJob = {
    id: claim.job,
    ports: {},
    done,
    status: () => watcher.status(),
    metrics: () => watcher.report!.metrics,
    async savepoint(dir) {
      const path = checkPath('The argument of savepoint', dir, "a new folder's path");
      await watcher.ask({ kind: 'savepoint', path });
      if (checkpointsIn(await readdir(path).catch(() => [])).length > 0) return;
      throw new MillraceError(
        `The savepoint was written to ${path} on a TaskManager, and this machine does not see it. Give it a folder ` +
          'that all machines share.',
      );
    },
    stop(options) {
      const [ending, deadlineMs] = stopArgumentsOf(options);
      if (isDetached) throw new MillraceError('The job is no longer followed. To stop it, attach to it again.');
      return watcher.hasEnded ? done : watcher.stop(ending, deadlineMs);
    },
    detach() {
      isDetached = true;
      watcher.detach();
    },
    [Symbol.asyncDispose]: async () => (isDetached ? undefined : job.stop()),
  };
  appInternals.set(job, {
    name: claim.name,
    startedAt: claim.startedAt,
    ended,
    history: () => watcher.history,
    stateOverview: () => watcher.ask({ kind: 'state overview' }),
    statePage: (query) => watcher.ask({ kind: 'state page', query }),
  });
  return job;
}
