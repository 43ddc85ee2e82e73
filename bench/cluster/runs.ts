/** One workload on a session cluster, as a Millrace job and as Flink's own, and embedded. Each result is checked. */
import { randomBytes } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Job } from 'millrace';
import { submit } from 'millrace/flink';
import { FlinkRest, hasEnded } from '../../src/flink/client/rest.js';
import { FLINK_HOME, type FlinkCluster, processFile } from '../../tests/harness/flink-cluster.js';
import { answerTo, runChecked } from '../engines/checked.js';
import { flinkClassPaths } from '../engines/flink.js';
import { compiledFolder } from '../engines/millrace.js';
import { scratchFolder } from '../engines/scratch.js';
import type { Trial } from '../engines/trial.js';
import { type Params, readTotals } from '../harness.js';

export interface Run {
  readonly eventsPerSecond: number;
  /** From the submission to the end, so with the start of the job. */
  readonly jvmCpuSeconds: number;
  readonly nodeCpuSeconds: number;
}

const PARALLELISM = 2;
const TICKS_PER_SECOND = 100;
const POLL_MS = 500;

export function trialOf(workload: string, events: number): Trial {
  return { engine: 'millrace', workload, events, parallelism: PARALLELISM, checkpointMs: 1000 };
}

/** The CPU time of these processes, and of their children that have ended. */
function cpuOf(pids: readonly number[]): { own: number; children: number } {
  const stats = pids.map((pid) => processFile(pid, 'stat').split(') ').at(-1)!.split(' ').map(Number));
  const secondsAt = (field: number): number =>
    stats.reduce((sum, stat) => sum + stat[field]! + stat[field + 1]!, 0) / TICKS_PER_SECOND;
  return { own: secondsAt(11), children: secondsAt(13) };
}

/** `run` resolves with Flink's id of the job, once that has ended. A rate's time runs from the first event until then. */
async function measured(
  cluster: FlinkCluster,
  trial: Trial,
  run: (folder: string, out: string) => Promise<string>,
): Promise<Run> {
  const expected = await answerTo(trial);
  const folder = scratchFolder();
  const out = join(folder, 'out');
  mkdirSync(out);
  await cluster.ready();
  const pids = [cluster.jobManager, ...cluster.taskManagers].map(({ process }) => process.pid!);
  const before = cpuOf(pids);
  const id = await run(folder, out);
  const after = cpuOf(pids);
  const { 'end-time': endedAt } = await cluster.get<{ 'end-time': number }>(`/jobs/${id}`);
  const { results, checksum, startedAt } = readTotals(out);
  if (results !== expected.results || checksum !== expected.checksum) {
    throw new Error(
      `${trial.workload} gave ${JSON.stringify({ results, checksum })}, not ${JSON.stringify(expected)}.`,
    );
  }
  return {
    eventsPerSecond: (trial.events * 1000) / (endedAt - startedAt),
    jvmCpuSeconds: after.own - before.own,
    nodeCpuSeconds: after.children - before.children,
  };
}

export async function runMillraceOn(cluster: FlinkCluster, trial: Trial): Promise<Run> {
  const job: Job<unknown, Params> = (await import(join(compiledFolder(), `workloads/${trial.workload}.js`))).default;
  return measured(cluster, trial, async (dir, out) => {
    const params = { events: trial.events, parallelism: PARALLELISM, out, isUncombined: false } as Params;
    const where = { flink: cluster.url, flinkHome: FLINK_HOME, node: process.execPath };
    const running = await submit(job, { ...where, dir, workers: PARALLELISM, params });
    await running.done;
    return running.id;
  });
}

export function runFlinkOn(cluster: FlinkCluster, trial: Trial): Promise<Run> {
  const [jar] = flinkClassPaths()[0].split(':');
  const flink = new FlinkRest(cluster.url);
  return measured(cluster, trial, async (folder, out) => {
    const jobId = randomBytes(16).toString('hex');
    await flink.run(jar!, {
      jobId,
      entryClass: 'OnCluster',
      parallelism: PARALLELISM,
      programArgsList: [trial.workload, String(trial.events), out],
      flinkConfiguration: {
        'restart-strategy.type': 'none',
        'pipeline.object-reuse': 'true',
        'pipeline.generic-types': 'false',
        'pipeline.auto-watermark-interval': '20 ms',
        'state.backend.type': 'hashmap',
        'execution.checkpointing.interval': `${trial.checkpointMs} ms`,
        'execution.checkpointing.storage': 'filesystem',
        'execution.checkpointing.dir': `file://${folder}/checkpoints`,
      },
    });
    while (!hasEnded(await flink.stateOf(jobId))) await sleep(POLL_MS);
    if ((await flink.stateOf(jobId)) !== 'FINISHED') throw new Error(await flink.failureOf(jobId));
    return jobId;
  });
}

export async function runEmbedded(trial: Trial): Promise<Run> {
  await answerTo(trial);
  const before = cpuOf([process.pid]);
  const { eventsPerSecond } = await runChecked(trial);
  return { eventsPerSecond, jvmCpuSeconds: 0, nodeCpuSeconds: cpuOf([process.pid]).children - before.children };
}
