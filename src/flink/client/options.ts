import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { checkCount, checkOptions, checkPath } from '../../base/check.js';
import { MillraceError, show } from '../../base/errors.js';
import { KEY_GROUPS } from '../../data/stored/key.js';
import { isS3 } from '../../objects/s3/settings.js';
import type { CheckpointOptions, CheckpointSettings } from '../../runtime/settings/checkpoint-options.js';
import { RUN_OPTIONS, type RunOptions } from '../../runtime/settings/options.js';

/** How `submit` runs a job. It needs `flink`, `workers`, and a `dir` or a checkpoint `storage` that all machines share. */
export interface SubmitOptions extends Omit<RunOptions, 'workers' | 'memory' | 'stateStore' | 'checkpoint' | 'dir'> {
  /** The address of the JobManager's REST API and web page, such as `http://localhost:8081`. */
  flink: string;
  /** A copy of that Flink on this machine, to compile the bridge against. The default is `FLINK_HOME`. */
  flinkHome?: string;
  /** How many worker threads run the job, on all machines together. */
  workers: number;
  /** How many workers share one slot, and so one Node process and its memory. The default is 1. */
  workersPerSlot?: number;
  /** A shared folder. The checkpoints are kept in `checkpoints` there, as those of an embedded job are. */
  dir?: string;
  /** As for `start`, but a `storage` is a shared folder or `s3://bucket/prefix`. */
  checkpoint?: Exclude<RunOptions['checkpoint'], object> | (Omit<CheckpointOptions, 'storage'> & { storage?: string });
  /** For cached state, mailboxes, combining and sinks' buffers, over all workers. The default is 512MB for each. */
  memory?: RunOptions['memory'];
  /** State that does not fit in `memory` goes to LMDB on each TaskManager's disk. With `'memory'` the job fails. */
  stateStore?: 'lmdb' | 'memory';
  /** The Node program on the TaskManagers. The default is `node`, on their PATH. */
  node?: string;
  /** The names of environment variables that the workers get from this process, such as those with S3's keys. */
  env?: readonly string[];
  /** Files and folders to pack with the job, beside those that it imports. */
  include?: readonly string[];
}

export interface ClusterSettings {
  readonly flink: string;
  readonly flinkHome: string;
  readonly storage: string;
  readonly lockedFolders: readonly string[];
  readonly slotOf: readonly number[];
  readonly node: string;
  readonly env: Readonly<Record<string, string>>;
  readonly include: readonly string[];
  /** What is left for the engine. */
  readonly run: RunOptions;
}

const NAMES = ['flink', 'flinkHome', 'workersPerSlot', 'node', 'env', 'include', ...RUN_OPTIONS];
const WORKER_MEMORY_MB = 512;

export function clusterSettingsOf(options: SubmitOptions): ClusterSettings {
  checkOptions('submit', options, NAMES);
  const { flink, flinkHome, workersPerSlot = 1, node = 'node', env = [], include = [], dir, ...run } = options;
  const workers = checkCount('`workers`', run.workers);
  checkCount('`workersPerSlot`', workersPerSlot);
  const home = flinkHome ?? process.env.FLINK_HOME;
  if (!home) throw new MillraceError('submit needs a copy of Flink. Give its folder as --flink-home or FLINK_HOME.');
  if (typeof node !== 'string' || node === '') {
    throw new MillraceError(`\`node\` is ${show(node)}. Give it the path of Node on the TaskManagers.`);
  }
  if (typeof run.stateStore === 'object') {
    throw new MillraceError("A `stateStore` of your own cannot be sent to a cluster. Use 'lmdb' or 'memory'.");
  }
  const checkpoint = typeof run.checkpoint === 'object' ? run.checkpoint : { every: run.checkpoint };
  const storage = storageOf(checkpoint?.storage, dir);
  return {
    flink: urlOf(flink),
    flinkHome: checkPath('`flinkHome`', home, 'the folder of a Flink'),
    storage,
    lockedFolders: lockedFoldersOf(storage, dir),
    // The engine refuses more workers than this.
    slotOf: Array.from({ length: Math.min(workers, KEY_GROUPS) }, (_, worker) => Math.floor(worker / workersPerSlot)),
    node,
    env: Object.fromEntries(namesIn('`env`', env).map((name) => [name, variable(name)])),
    include: namesIn('`include`', include).map((path) => checkPath('`include`', path, 'paths')),
    run: { ...run, memory: run.memory ?? `${workers * WORKER_MEMORY_MB}MB`, checkpoint: { ...checkpoint, storage } },
  };
}

/** Flink takes one checkpoint at a time, and each waits for the job's next. `slot/verdicts.ts` says how. */
export function flinkConfigurationOf({ everyMs, timeoutMs, tolerate }: CheckpointSettings): Record<string, string> {
  const span = (ms: number, leastMs: number, mostMs: number): string =>
    `${Math.ceil(Math.min(Math.max(ms, leastMs), mostMs))} ms`;
  return {
    'execution.runtime-mode': 'STREAMING',
    'execution.buffer-timeout.enabled': 'true',
    'execution.buffer-timeout.interval': '0 ms',
    'execution.checkpointing.mode': 'EXACTLY_ONCE',
    'execution.checkpointing.interval': span(everyMs / 2, 10, 100),
    'execution.checkpointing.min-pause': '0 ms',
    // The first also waits for the leader's process to start.
    'execution.checkpointing.timeout': span(timeoutMs, 4000, 2 ** 31),
    'execution.checkpointing.max-concurrent-checkpoints': '1',
    // A savepoint that is asked of Flink is declined, which counts as a failure too.
    'execution.checkpointing.tolerable-failed-checkpoints': String(Math.min(tolerate + 1, 2 ** 30)),
    // Unaligned ones would replay the bytes of a dead attempt into new rings.
    'execution.checkpointing.unaligned.enabled': 'false',
    'execution.checkpointing.checkpoints-after-tasks-finish': 'false',
    'execution.checkpointing.externalized-checkpoint-retention': 'NO_EXTERNALIZED_CHECKPOINTS',
    'state.backend.type': 'hashmap',
    'state.changelog.enabled': 'false',
    'pipeline.max-parallelism': String(KEY_GROUPS),
    'pipeline.object-reuse': 'true',
    // A restart may be placed on a TaskManager that is dead, until Flink has missed its heartbeats.
    'restart-strategy.type': 'exponential-delay',
    'restart-strategy.exponential-delay.initial-backoff': '200 ms',
    'restart-strategy.exponential-delay.max-backoff': '5 s',
    'restart-strategy.exponential-delay.reset-backoff-threshold': '1 min',
    'restart-strategy.exponential-delay.attempts-before-reset-backoff': '30',
  };
}

function storageOf(storage: unknown, dir: string | undefined): string {
  const what = 'a folder that all machines share, or s3://bucket/prefix';
  if (typeof storage === 'object') {
    throw new MillraceError(`A \`storage\` that is an object cannot be sent to a cluster. Give it ${what}.`);
  }
  if (storage !== undefined)
    return isS3(storage as string) ? (storage as string) : checkPath('`storage`', storage, what);
  if (dir !== undefined) return join(checkPath('`dir`', dir, 'a folder that all machines share'), 'checkpoints');
  throw new MillraceError(`A job on a cluster needs a checkpoint \`storage\` (--checkpoint-storage). Give it ${what}.`);
}

/** A job that keeps its checkpoints in its own folder locks only that folder. */
function lockedFoldersOf(storage: string, dir: string | undefined): string[] {
  if (isS3(storage)) return [];
  const above = dirname(storage);
  const isJobFolder = (dir !== undefined && resolve(dir) === above) || existsSync(join(above, 'lock'));
  return isJobFolder && basename(storage) === 'checkpoints' ? [above, storage] : [storage];
}

/** The value is not shown, as it may hold a password. */
function urlOf(flink: unknown): string {
  if (typeof flink === 'string' && /^https?:\/\/[^@?#]+$/i.test(flink) && URL.canParse(flink)) {
    return new URL(flink).href.replace(/\/+$/, '');
  }
  throw new MillraceError(
    "Give `flink` the JobManager's address, such as http://localhost:8081, with no user, password or query.",
  );
}

function namesIn(option: string, names: readonly string[]): readonly string[] {
  if (Array.isArray(names) && names.every((name) => typeof name === 'string')) return names;
  throw new MillraceError(`Give ${option} an array of strings.`);
}

function variable(name: string): string {
  const value = process.env[name];
  if (value !== undefined) return value;
  // Whoever writes NAME=VALUE may have written a secret.
  throw new MillraceError(
    `\`env\` names ${show(name.split('=')[0])}, which is not set. Set it, and give only its name.`,
  );
}
