/** `millrace run`. */

import { type Command, Option } from 'commander';
import type { Job, JobDefinition } from '../../api/job.js';
import { show } from '../../base/errors.js';
import type { Status } from '../../monitor/types.js';
import type { RunOptions } from '../../runtime/settings/options.js';
import { standby } from '../../runtime/standby/standby.js';
import { type App, start } from '../../runtime/start.js';
import type { Pair } from '../arguments.js';
import { EXIT } from '../exit-codes.js';
import { describeFailure, failureData } from '../failure.js';
import { findJob } from '../find-job.js';
import { addRunFlags, runOptionsOf } from '../flags.js';
import { flush } from '../output.js';
import { PARAM_OPTION, parseParams } from '../params.js';
import { say } from '../print.js';
import { LOG_LEVELS, type LogLevel, stderrLogger } from './log.js';
import { showProgress } from './progress-bar.js';
import { stopRequested } from './signals.js';
import { addStandbyFlag, isWaiting, takeOver } from './standby.js';
import { describeSummary, summaryOf } from './summary.js';
import { addUiFlags, serveUi, type UiFlags } from './ui.js';
import { Warnings } from './warnings.js';

export interface JobFlags extends Record<string, unknown>, UiFlags {
  readonly log?: LogLevel;
  readonly param?: Pair[];
  readonly json?: boolean;
  readonly standby?: boolean;
}

export type Starter = (job: Job<unknown, object>, options: RunOptions & { params: object }) => Promise<App>;

/** Uses a running job's ports until it ends. Resolves with true if it has stopped the job because it needs no more. */
export type Attendant = (app: App) => Promise<boolean>;

export interface LoadedJob {
  readonly job: Job<unknown, never>;
  readonly params: object;
  /** Set for a job that the user has not written. It puts the advice in a failure into the terms that the user has. */
  readonly reword?: (error: unknown) => unknown;
  /** Does the same for the advice in warnings and in the summary. */
  readonly rewordAdvice?: (text: string) => string;
  /** Starts the job, if that is not done in this process. */
  readonly begin?: Starter;
  readonly attend?: Attendant | undefined;
}

export function addRunCommand(program: Command): void {
  const command = program
    .command('run')
    .summary('run a job')
    .description('Runs a job until its input ends. Ctrl-C takes a checkpoint and stops it.')
    .argument('<job>', 'the TypeScript or JavaScript module that exports the job');
  addJobFlags(command);
  addStandbyFlag(command);
  command.action(async (file: string, { param = [], ...flags }: JobFlags) => {
    const { params, warnings } = parseParams(param);
    await runJob(async () => ({ job: await findJob(file), params }), flags, warnings);
  });
}

export function addJobFlags(command: Command): void {
  addRunFlags(command);
  addUiFlags(command);
  command
    .addOption(PARAM_OPTION)
    .addOption(new Option('--log <level>', 'print what happens, with times, on standard error').choices(LOG_LEVELS))
    .option('--json', 'print the closing summary as one line of JSON, on standard error');
}

/** Runs a job to its end, prints its summary or its failure, and sets the exit code. */
export async function runJob(
  load: () => Promise<LoadedJob>,
  { json = false, log, ...flags }: JobFlags,
  warnings: string[] = [],
): Promise<Status['state']> {
  const options = runOptionsOf(flags);
  const printed = new Warnings();
  let [isEnough, hasEnded, isStandingBy] = [false, false, false];
  let loaded: LoadedJob | undefined;
  let app: App | undefined;
  let error: unknown;
  let startedAt = performance.now();
  const reworded = (text: string): string => loaded?.rewordAdvice?.(text) ?? text;
  const readStatus = (): Status => {
    const status = app!.status();
    return { ...status, warnings: [...warnings, ...status.warnings.map(reworded)] };
  };
  // With --log, the job's logger prints the warnings while it runs.
  const onStatus = json || log ? undefined : (status: Status) => printed.showWhileRunning(status);

  try {
    loaded = await load();
    const { job, params, attend, reword } = loaded;
    const stop = stopRequested().then(() => {
      if (!json && !hasEnded && !isStandingBy)
        say('Stopping at a last checkpoint. Press Ctrl-C again to exit without it.');
    });
    startedAt = performance.now();
    const begun = await (flags.standby ? standby : (loaded.begin ?? start))(job as Job<unknown, object>, {
      ...options,
      params,
      ...(log && { logger: stderrLogger(log, json) }),
    });
    // It may fail before anything waits for it.
    ('done' in begun ? begun.done : begun.started.then((each) => each?.done)).catch(() => {});
    if ('done' in begun) app = begun;
    const url = flags.ui && (await serveUi(begun, flags));
    if (url) say(json ? JSON.stringify({ dashboard: url }) : `The dashboard is at ${url}`);
    if ('started' in begun) {
      isStandingBy = isWaiting(begun);
      app = await (isStandingBy ? takeOver(begun, stop, json || log === 'debug' || log === 'info') : begun.started);
      if (isStandingBy) startedAt = performance.now();
      isStandingBy = false;
    }
    if (app === undefined) {
      const summary = summaryOf({ state: 'stopped', warnings }, 0, options);
      say(
        json ? JSON.stringify({ ...summary, error: null }) : 'Stopped while standing by. The job was not started here.',
      );
      return summary.state;
    }
    if (attend === undefined) warnings.push(...unattended(app));
    const ending = Promise.all([attend?.(app), Promise.race([app.done, stop.then(() => app!.stop())])]);
    [isEnough = false] = await showProgress(ending, readStatus, onStatus);
    if (reword === undefined) warnings.push(...whyNoOutput(app.status(), job as unknown as JobDefinition, params));
  } catch (thrown) {
    error = loaded?.reword?.(thrown) ?? thrown;
    process.exitCode = EXIT.failure;
  }
  hasEnded = true;
  const summary = summaryOf(app ? readStatus() : { warnings }, (performance.now() - startedAt) / 1000, options);
  if (error !== undefined) summary.state = 'failed';
  else if (isEnough) summary.state = 'finished';
  const hasFailed = summary.state === 'failed';
  await flush(process.stdout);
  if (json) {
    say(JSON.stringify({ ...summary, error: hasFailed ? failureData(error) : null }));
  } else {
    printed.show(summary.warnings);
    process.stderr.write(hasFailed ? describeFailure(error) : reworded(describeSummary(summary)));
  }
  return summary.state;
}

function unattended({ ports }: App): string[] {
  return Object.entries<object>(ports)
    .filter(([, port]) => 'push' in port || Symbol.asyncIterator in port)
    .map(
      ([name]) => `Nothing here pushes to the port ${show(name)} or reads it. Start such a job from your own program.`,
    );
}

/** A param that is left out may be optional, so it is worth a word only when the whole input has come to nothing. */
function whyNoOutput({ state, recordsIn, recordsOut }: Status, { build }: JobDefinition, params: object): string[] {
  if (state !== 'finished' || recordsIn === 0 || recordsOut > 0 || build.length < 2) return [];
  const given = Object.keys(params).map(show).join(', ') || 'none';
  return [
    `Nothing came out. The job takes params, and was given ${given}. If it needs another, add --param NAME=VALUE.`,
  ];
}
