/** `millrace run`. */

import { type Command, Option } from 'commander';
import type { Job, JobDefinition } from '../../api/job.js';
import { show } from '../../base/errors.js';
import type { Status } from '../../monitor/types.js';
import type { RunOptions } from '../../runtime/settings/options.js';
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
import { describeSummary, summaryOf } from './summary.js';
import { addUiFlags, serveUi, type UiFlags } from './ui.js';
import { Warnings } from './warnings.js';

export interface RunFlags extends Record<string, unknown>, UiFlags {
  readonly log?: LogLevel;
  readonly param?: Pair[];
  readonly json?: boolean;
}

export type Starter = (job: Job<unknown, object>, options: RunOptions & { params: object }) => Promise<App>;

export function addRunCommand(program: Command): void {
  const command = program
    .command('run')
    .summary('run a job')
    .description('Runs a job until its input ends. Ctrl-C takes a checkpoint and stops it.')
    .action((file: string, flags: RunFlags) => runWith(start, file, flags));
  addJobFlags(command);
}

/** Adds the argument and the flags that `runWith` reads. */
export function addJobFlags(command: Command): void {
  command.argument('<job>', 'the TypeScript or JavaScript module that exports the job');
  addRunFlags(command);
  addUiFlags(command);
  command
    .addOption(PARAM_OPTION)
    .addOption(new Option('--log <level>', 'print what happens, with times, on standard error').choices(LOG_LEVELS))
    .option('--json', 'print the closing summary as one line of JSON, on standard error');
}

export async function runWith(begin: Starter, file: string, given: RunFlags): Promise<void> {
  const { param = [], json = false, log, ...flags } = given;
  const options = runOptionsOf(flags);
  const printed = new Warnings();
  const { params, warnings } = parseParams(param);
  let app: App | undefined;
  let error: unknown;
  let startedAt = performance.now();
  const readStatus = (): Status => {
    const status = app!.status();
    return { ...status, warnings: [...warnings, ...status.warnings] };
  };
  // With --log, the job's logger prints the warnings while it runs.
  const onStatus = json || log ? undefined : (status: Status) => printed.showWhileRunning(status);

  try {
    const job = await findJob(file);
    const stop = stopRequested().then(() => {
      if (!json) say('Stopping at a last checkpoint. Press Ctrl-C again to exit without it.');
    });
    startedAt = performance.now();
    app = await begin(job, { ...options, params, ...(log && { logger: stderrLogger(log, json) }) });
    // It may fail before anything waits for it.
    app.done.catch(() => {});
    const url = flags.ui && (await serveUi(app, flags));
    if (url) say(json ? JSON.stringify({ dashboard: url }) : `The dashboard is at ${url}`);
    warnings.push(...unattended(app));
    await showProgress(Promise.race([app.done, stop.then(() => app!.stop())]), readStatus, onStatus);
    warnings.push(...whyNoOutput(app.status(), job as unknown as JobDefinition, params));
  } catch (thrown) {
    error = thrown;
    process.exitCode = EXIT.failure;
  }
  const summary = summaryOf(app ? readStatus() : { warnings }, (performance.now() - startedAt) / 1000, options);
  if (error !== undefined) summary.state = 'failed';
  const hasFailed = summary.state === 'failed';
  await flush(process.stdout);
  if (json) return say(JSON.stringify({ ...summary, error: hasFailed ? failureData(error) : null }));
  printed.show(summary.warnings);
  process.stderr.write(hasFailed ? describeFailure(error) : describeSummary(summary));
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
