/** `millrace submit`, and the commands that only a job on a cluster needs. */

import { type Command, Option } from 'commander';
import type { Job } from '../../api/job.js';
import type { Duration } from '../../base/duration.js';
import type { ClusterJob, SubmitOptions } from '../../flink/index.js';
import { collect, parseCount, parseDuration } from '../arguments.js';
import { findJob } from '../find-job.js';
import { runOptionsOf } from '../flags.js';
import { parseParams } from '../params.js';
import { report, say, warn } from '../print.js';
import { addJobFlags, type JobFlags, type LoadedJob, runJob, type Starter } from '../run/run.js';
import { describeCounts } from '../run/summary.js';
import { addUiFlags, openUi, type UiFlags } from '../run/ui.js';

type OwnOptions = Pick<SubmitOptions, 'flink' | 'flinkHome' | 'workersPerSlot' | 'node' | 'env' | 'include'>;

const STORAGE = 'what the job was given as --checkpoint-storage or --dir';
/** These flags of `run` mean something else on a cluster. */
const HELP: Readonly<Record<string, string>> = {
  dir: 'a folder that all machines share, for the checkpoints',
  workers: 'worker threads, on all machines together',
  memory: 'for cached state and mailboxes, over all workers (default: 512MB for each)',
};

export function addClusterCommands(program: Command): void {
  const command = program
    .command('submit')
    .summary('run a job on a Flink cluster')
    .description('Packs a job, runs it on a Flink cluster, and follows it to its end. Ctrl-C stops it at a checkpoint.')
    .argument('<job>', 'the TypeScript or JavaScript module that exports the job, or a .sql script')
    .requiredOption('--flink <url>', "the JobManager's address, such as http://localhost:8081")
    .option('--flink-home <folder>', 'a copy of that Flink on this machine (default: FLINK_HOME)')
    .option('--workers-per-slot <count>', 'workers that share a slot and its Node process (default: 1)', parseCount)
    .option('--node <path>', 'the Node program on the TaskManagers (default: node)')
    .option('--env <name>', 'an environment variable to pass on to the workers; may be repeated', collect)
    .option('--include <path>', 'a file or folder to pack, beside what the job imports; may be repeated', collect)
    .addOption(new Option('--detach', 'exit once the job runs').conflicts(['ui', 'log']));
  addJobFlags(command);
  for (const option of command.options) {
    option.description = HELP[option.name()] ?? option.description;
    if (option.name() === 'workers') option.makeOptionMandatory();
  }
  command.action(submit);

  program
    .command('stop')
    .summary('stop a job on a cluster')
    .description('Stops a job on a cluster at a last checkpoint, from which `submit` or `run` resumes it.')
    .argument('<storage>', STORAGE)
    .option('--drain', 'end event time first: windows close and timers fire, for good')
    .option(
      '--deadline <time>',
      'after this it fails without that checkpoint (default: 30s)',
      parseDuration('not negative'),
    )
    .option('--json', 'print the outcome as one line of JSON')
    .action(stop);

  const dashboard = program
    .command('dashboard')
    .summary('serve the dashboard of a job on a cluster')
    .description(
      'Serves the dashboard, /metrics and /health of a job on a cluster, until it ends. Ctrl-C leaves it running.',
    )
    .argument('<storage>', STORAGE);
  addUiFlags(dashboard, false);
  dashboard.action(serve);
}

async function submit(
  file: string,
  { param = [], ...given }: JobFlags & OwnOptions & { detach?: boolean },
): Promise<void> {
  const { flink, flinkHome, workersPerSlot, node, env, include, json } = given;
  const begin = async (...[job, options]: Parameters<Starter>): Promise<ClusterJob> => {
    const all = { ...options, flink, flinkHome, workersPerSlot, node, env, include };
    return (await import('../../flink/index.js')).submit(job, all as SubmitOptions & { params: object });
  };
  const script = /\.sql$/i.test(file) ? await (await import('../sql/script.js')).jobOfScript(file, param) : undefined;
  const flags = { ...script?.flags, ...given };
  const { params, warnings } = parseParams(script === undefined ? param : []);
  const load = async (): Promise<LoadedJob> => ({ ...(script ?? { job: await findJob(file), params }), begin });
  if (!flags.detach) return void (await runJob(load, flags, warnings));
  const loaded = await load();
  const job = await begin(loaded.job as Job<unknown, object>, { ...runOptionsOf(flags), params: loaded.params });
  job.detach();
  for (const warning of [...warnings, ...job.status().warnings]) warn(warning);
  const storage = flags.checkpointStorage ?? flags.dir;
  const sentence = `The job runs in Flink as ${job.id}. \`millrace status ${storage}\` says how it stands.`;
  report({ json }, { id: job.id, storage }, sentence);
}

async function stop(storage: string, flags: { drain?: boolean; deadline?: Duration; json?: boolean }): Promise<void> {
  const job = await (await import('../../flink/index.js')).attach(storage);
  await job.stop({ drain: flags.drain, deadline: flags.deadline });
  const status = job.status();
  const { state, recordsIn, recordsOut } = status;
  report(flags, { state, recordsIn, recordsOut }, `The job has ${state}. ${describeCounts(status)}.`);
}

async function serve(storage: string, flags: UiFlags): Promise<void> {
  const job = await (await import('../../flink/index.js')).attach(storage);
  say(`The dashboard is at ${await openUi(job, flags)}`);
  await job.done;
  say(`The job has ${job.status().state}.`);
}
