import { basename } from 'node:path';
import type { Job } from '../api/job.js';
import { checkChoice, checkOptions, checkPath } from '../base/check.js';
import { type Duration, durationMs } from '../base/duration.js';
import { placed } from '../base/errors.js';
import type { Status } from '../monitor/types.js';
import { unkeptWarningsOf } from '../plan/kept.js';
import type { JobFolder } from '../ports/job-parts.js';
import type { HostPort } from '../ports/types.js';
import { appInternals } from './app-internals.js';
import { type CheckedJob, checkedJob } from './checked-job.js';
import { claimFolder } from './job-folder.js';
import type { RunOptions, Settings } from './settings/options.js';
import { Restarts } from './supervisor/restarts.js';

/** By default a stop takes a last checkpoint and closes no window, so that a later run goes on from there. */
export interface StopOptions {
  /** After this, `'30s'` by default, the job is cut off without its last checkpoint, and fails. */
  deadline?: Duration;
  /** Ends event time first, as the end of the input does: windows close and timers fire, for good. */
  drain?: boolean;
}

/** A running job. Disposing of it stops it. */
export interface App<Ports = unknown> extends AsyncDisposable {
  /** The inputs, outputs and tables that the job's function returned. */
  readonly ports: { readonly [Name in keyof Ports]: HostPort<Ports[Name]> };
  /**
   * Resolves once the input has ended or `stop` was called, the last checkpoint is committed, and every thread has
   * ended. Rejects with a `MillraceError` if the job fails for good; starting it again in the same folder resumes it.
   */
  readonly done: Promise<void>;
  /** How the job stands, and what is wrong with it. */
  status(): Status;
  /** Its metrics, in Prometheus's text format. */
  metrics(): string;
  /** Takes a checkpoint and copies it to a new or empty folder, for `from`. The job goes on, also if this fails. */
  savepoint(dir: string): Promise<void>;
  /** Handles what has been pushed, takes a last checkpoint and stops. Open windows stay open in it. Settles as `done` does. */
  stop(options?: StopOptions): Promise<void>;
}

export type StartArguments<Params> = [Params] extends [void]
  ? [options?: RunOptions]
  : [options: RunOptions & { /** Plain data, which the job's function is given on every thread. */ params: Params }];

/** Runs a job on worker threads of this process. Resolves once its state is restored and it is running. */
export function start<Ports, Params>(
  job: Job<Ports, Params>,
  ...options: StartArguments<NoInfer<Params>>
): Promise<App<Ports>>;
export async function start(job: unknown, options: RunOptions & { params?: unknown } = {}): Promise<App> {
  return startChecked(checkedJob(job, options, 'start', start), claimFolder);
}

/** `claim` gets the job's folder, which the job releases when it ends or fails to start. */
export async function startChecked(
  { jobPath, params, plan, settings }: CheckedJob,
  claim: (settings: Settings) => Promise<JobFolder>,
): Promise<App> {
  // Workers import this package too, for the builder, and have no use for what starts and watches threads.
  const { Supervisor, HostPorts, StatusBoard, prometheusText, serveRemote } = await import('./main-thread.js');
  const board = new StatusBoard(plan, settings);
  for (const warning of unkeptWarningsOf(plan)) board.warn(warning);
  const claimed = await claim(settings);
  const startedAt = Date.now();
  let closeRemote = async (): Promise<void> => {};
  const folder = { ...claimed, release: () => closeRemote().then(claimed.release) };
  const restarts = new Restarts(settings.restart);
  const ports = new HostPorts(plan, settings, folder, board);
  const supervisor = await Supervisor.start({ jobPath, params, plan, settings, folder, board, restarts, ports });
  const status = (): Status => board.read();
  const savepoint = async (dir: string): Promise<void> =>
    supervisor.savepoint(checkPath('The argument of savepoint', dir, "a new folder's path"));
  if (settings.dir !== undefined) {
    closeRemote = await serveRemote(settings.dir, { status, savepoint, ended: board.ended }).catch((error: unknown) => {
      board.warn(`\`millrace status\` and \`millrace savepoint\` cannot reach this job. ${placed(error, {}).problem}`);
      return closeRemote;
    });
  }
  const done = supervisor.run();
  const app: App = {
    ports: ports.named,
    done,
    status,
    metrics: () => prometheusText(status(), board.counters),
    savepoint,
    stop(stopOptions) {
      supervisor.stop(...stopArgumentsOf(stopOptions));
      return done;
    },
    [Symbol.asyncDispose]: () => app.stop().finally(() => ports.dispose()),
  };
  appInternals.set(app, {
    name: basename(jobPath),
    startedAt,
    ended: board.ended,
    history: () => board.throughput.points,
    stateOverview: () => supervisor.inspect((storage) => storage.stateOverview()),
    statePage: (query) => supervisor.inspect((storage) => storage.statePage(query)),
  });
  return app;
}

export function stopArgumentsOf(options: StopOptions = {}): [ending: 'stop' | 'drain', deadlineMs: number] {
  checkOptions('stop', options, ['deadline', 'drain']);
  const drains = checkChoice('`drain`', options.drain, [false, true]);
  return [drains ? 'drain' : 'stop', durationMs('`deadline`', options.deadline ?? '30s', 'not negative')];
}
