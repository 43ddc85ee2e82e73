/** `millrace run`. */

import { type Command, Option } from 'commander';
import type { JobDefinition } from '../../api/job.js';
import { unsetParamsOf } from '../../api/params.js';
import { show } from '../../base/errors.js';
import type { Status } from '../../monitor/types.js';
import { type App, start } from '../../runtime/start.js';
import { EXIT } from '../exit-codes.js';
import { findJob } from '../find-job.js';
import { addRunFlags, runOptionsOf } from '../flags.js';
import { flush } from '../output.js';
import { collectParam, type Param, parseParams } from '../params.js';
import { LOG_LEVELS, type LogLevel, stderrLogger } from './log.js';
import { showProgress } from './progress-bar.js';
import { jsonReporter, textReporter } from './reporter.js';
import { stopRequested } from './signals.js';
import { type Outcome, summaryOf } from './summary.js';
import { addUiFlags, serveUi, type UiFlags } from './ui.js';

interface RunFlags extends Record<string, unknown>, UiFlags {
  readonly log?: LogLevel;
  readonly param?: Param[];
  readonly json?: boolean;
}

/** Stands for a job that could not be started. */
const NOT_STARTED = {
  state: 'failed',
  recordsIn: 0,
  recordsOut: 0,
  rejects: [],
  checkpoints: 0,
  failedCheckpoints: 0,
  restarts: 0,
  resumedFrom: undefined,
  warnings: [],
} satisfies Outcome;

export function addRunCommand(program: Command): void {
  const command = program
    .command('run')
    .summary('run a job')
    .description('Runs a job until its input ends. Ctrl-C takes a checkpoint and stops it.')
    .argument('<job>', 'the TypeScript or JavaScript module that exports the job');
  addRunFlags(command);
  addUiFlags(command);
  command
    .option('--param <name=value>', "one of the job's params; may be repeated", collectParam)
    .addOption(new Option('--log <level>', 'print what happens, with times, on standard error').choices(LOG_LEVELS))
    .option('--json', 'print the closing summary as one line of JSON, on standard error')
    .action(run);
}

async function run(file: string, { param = [], json = false, log, ...flags }: RunFlags): Promise<void> {
  const options = runOptionsOf(flags);
  const reporter = json ? jsonReporter() : textReporter(log !== undefined);
  const { params, warnings } = parseParams(param);
  let app: App | undefined;
  let error: unknown;
  let startedAt = performance.now();
  const withWarnings = <Known extends Outcome>(status: Known): Known => ({
    ...status,
    warnings: [...warnings, ...status.warnings],
  });
  const readStatus = (): Status => withWarnings(app!.status());

  try {
    const job = await findJob(file);
    const stop = stopRequested().then(reporter.stopping);
    startedAt = performance.now();
    app = await start(job, { ...options, params, ...(log && { logger: stderrLogger(log, json) }) });
    // It may fail before anything waits for it.
    app.done.catch(() => {});
    if (flags.ui) reporter.serving(await serveUi(app, flags));
    warnings.push(...unattended(app));
    await showProgress(Promise.race([app.done, stop.then(() => app!.stop())]), readStatus, reporter.running);
    warnings.push(...whyNoOutput(app.status(), job as unknown as JobDefinition, params));
  } catch (thrown) {
    error = thrown;
    process.exitCode = EXIT.failure;
  }
  const summary = summaryOf(
    withWarnings(app?.status() ?? NOT_STARTED),
    (performance.now() - startedAt) / 1000,
    options,
  );
  await flush(process.stdout);
  await reporter.ended(error === undefined ? summary : { ...summary, state: 'failed' }, error);
}

function unattended({ ports }: App): string[] {
  return Object.entries<object>(ports)
    .filter(([, port]) => 'push' in port || Symbol.asyncIterator in port)
    .map(
      ([name]) => `Nothing here pushes to the port ${show(name)} or reads it. Start such a job from your own program.`,
    );
}

/** A param that is left out may be optional, so it is worth a word only when the run has come to nothing. */
function whyNoOutput({ recordsIn, recordsOut }: Status, { build }: JobDefinition, params: object): string[] {
  if (recordsIn === 0 || recordsOut > 0) return [];
  return unsetParamsOf(build, params).map(
    (name) =>
      `Nothing came out, and the param ${show(name)} was not given. If the job needs it, add --param ${name}=VALUE.`,
  );
}
