import { isJob, type Job, planOf } from '../api/job.js';
import { copyValue } from '../core/codec/value.js';
import { MillraceError, placed, show } from '../core/errors.js';
import { claimFolder } from './job-folder.js';
import { importablePath } from './load-job.js';
import { type RunOptions, settingsOf } from './options.js';
import { type Status, StatusBoard } from './status.js';
import { isWorkerThread } from './worker-mark.js';

/** A running job. */
export interface App {
  /**
   * Resolves once the input has ended or `stop` was called, the last checkpoint is committed, and every thread has
   * ended. Rejects with a `MillraceError` if the job fails; starting it again in the same folder resumes it.
   */
  readonly done: Promise<void>;
  status(): Status;
  /** Takes a last checkpoint and stops. Open windows stay open in it. Settles as `done` does. */
  stop(): Promise<void>;
}

type StartArguments<Params> = [Params] extends [void]
  ? [options?: RunOptions]
  : [options: RunOptions & { /** Plain data, which the job's function is given on every thread. */ params: Params }];

/** Runs a job on worker threads of this process. Resolves once its state is restored and it is running. */
export function start<Ports, Params>(
  job: Job<Ports, Params>,
  ...options: StartArguments<NoInfer<Params>>
): Promise<App>;
export async function start(job: unknown, options: RunOptions & { params?: unknown } = {}): Promise<App> {
  if (isWorkerThread()) {
    throw new MillraceError(
      "start was called in one of a job's own workers. A job's module, and all that it imports, must not start a job.",
    );
  }
  if (!isJob(job)) throw new MillraceError(`The first argument of start is ${show(job)}. Give it what job() returns.`);
  const jobPath = importablePath(job, start);
  const settings = settingsOf(options);
  const params = plainParams(options.params);
  const plan = planOf(job, plainParams(params));
  const board = new StatusBoard(plan, settings.workers);
  // Workers import this package too, for the builder, and have no use for what starts threads.
  const { Supervisor } = await import('./supervisor.js');
  const folder = await claimFolder(settings.dir);
  const supervisor = await Supervisor.start({ jobPath, params, plan, settings, folder, board });
  const done = supervisor.run();
  return {
    done,
    status: () => board.read(),
    stop() {
      supervisor.end('stop');
      return done;
    },
  };
}

/** A copy, so that every thread builds from the same values. */
function plainParams(params: unknown): unknown {
  try {
    return copyValue(params);
  } catch (error) {
    throw new MillraceError(`\`params\` cannot be sent to the workers. ${placed(error, {}).problem}`);
  }
}
