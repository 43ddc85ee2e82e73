/** `MILLRACE_FAULTS` sets the length of the campaign, and `MILLRACE_SEED` its order and timing. */
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { attach, type ClusterJob } from 'millrace/flink';
import { expect, test } from 'vitest';
import { Random } from '../../../src/testing/random.js';
import { TASK_MANAGERS } from '../../harness/flink-cluster.js';
import type { JobProcess } from '../../harness/job-process.js';
import { eventually, useRig } from './rig.js';
import { summaryIn } from './shop-site.js';

const FAULTS = Number(process.env.MILLRACE_FAULTS ?? 8);
const SEED = Number(process.env.MILLRACE_SEED ?? 1);
const ORDERS_PER_FAULT = 5000;
const IMPATIENT = ['--checkpoint-timeout', '2s', '--checkpoint-tolerate', '1', '--restarts', '100'];

const HEARTBEATS = { 'heartbeat.interval': '1 s', 'heartbeat.timeout': '10 s' };

// The first TaskManagers are slow to miss heartbeats, so the processes of one that is cut off live on.
const rig = useRig((FAULTS + 1) * ORDERS_PER_FAULT, { ...HEARTBEATS, 'web.refresh-interval': '100' });

/** A job and the `millrace submit` that follows it. */
class Submitted {
  client!: JobProcess;
  job!: ClusterJob;
  readonly storage: string;

  constructor(
    private readonly name: string,
    public flags: readonly string[],
  ) {
    this.storage = join(rig.site.folder, name, 'state/checkpoints');
  }

  async submit(): Promise<void> {
    const { cluster, site } = rig;
    await cluster.ready();
    this.client = site.start('submit', this.name, this.flags);
    await this.until('Flink has the job', async () => {
      const { jobs } = await cluster.get<{ jobs: { status: string }[] }>('/jobs');
      return jobs.some(({ status }) => status === 'RUNNING');
    });
    this.job = await attach(this.storage);
  }

  /** Resolves once the job has restarted at least that often, and has completed another checkpoint. */
  async checkpointed(restarts: number = 0): Promise<void> {
    await this.until('a restart', () => this.job.status().restarts >= restarts);
    const before = this.job.status().checkpoints;
    await this.until('a checkpoint', () => this.job.status().checkpoints > before);
  }

  async flinkCounts(): Promise<{ failed: number; restored: number }> {
    return (await rig.cluster.get<{ counts: never }>(`/jobs/${this.job.id}/checkpoints`)).counts;
  }

  until<T>(what: string, read: () => T | Promise<T>) {
    return eventually(what, () => {
      if (this.client.ending !== undefined) throw new Error(`The job ended before ${what}.\n${this.client.stderr}`);
      return read();
    });
  }

  async expectExactEnd(): Promise<void> {
    rig.site.allow(Infinity);
    expect(summaryIn((await this.client.succeeded()).stderr)).toMatchObject({ state: 'finished', rejects: [] });
    await rig.site.expectExact(this.name);
  }
}

async function replaceTaskManager(number: number): Promise<void> {
  const { cluster } = rig;
  await cluster.taskManagers[number]!.crash();
  await eventually('its Node process has ended itself', () => cluster.nodesOf(number).length === 0);
  cluster.startTaskManager(number, HEARTBEATS);
}

const nodeOf = (run: Submitted, number: number) => run.until('a Node process', () => rig.cluster.nodesOf(number)[0]);

/** Each resolves with whether the job has to restart. `number` is that of a TaskManager. */
const KINDS: Record<string, (run: Submitted, number: number) => Promise<boolean>> = {
  async 'a TaskManager is killed'(_, number) {
    await replaceTaskManager(number);
    return true;
  },
  async 'a Node process is killed'(run, number) {
    process.kill(await nodeOf(run, number), 'SIGKILL');
    return true;
  },
  async 'a paused Node process times checkpoints out'(run, number) {
    const failures = async () => run.job.status().failedCheckpoints + (await run.flinkCounts()).failed;
    const [pid, before] = [await nodeOf(run, number), await failures()];
    process.kill(pid, 'SIGSTOP');
    await run.until('a timeout', async () => (await failures()) > before);
    // Flink may have given up on it meanwhile.
    if (rig.cluster.nodesOf(number).includes(pid)) process.kill(pid, 'SIGCONT');
    return false;
  },
  async 'the link between the TaskManagers is cut'(run) {
    const pids = await Promise.all(TASK_MANAGERS.map((number) => nodeOf(run, number)));
    rig.network.cutBetween(true);
    await run.until('Flink gives up the attempt', () => !rig.cluster.nodesOf(0).includes(pids[0]!));
    rig.network.cutBetween(false);
    return true;
  },
  async 'the JobManager is killed, and the job submitted again'(run) {
    await rig.cluster.jobManager.crash();
    rig.cluster.startJobManager();
    expect(await run.client.ended).toMatchObject({ code: 1, stderr: expect.stringContaining('ubmit it again') });
    await run.submit();
    return false;
  },
};

/** Every kind comes once in a round, and the kinds that strike one TaskManager come for each. */
function roundOf(random: Random): [kind: string, number: number][] {
  const all = Object.entries(KINDS).flatMap(([kind, strike]) =>
    (strike.length === 2 ? TASK_MANAGERS : [0]).map((number): [string, number] => [kind, number]),
  );
  return Array.from({ length: all.length }, () => all.splice(random.below(all.length), 1)[0]!);
}

test('a leader that is cut off with all its workers commits nothing and deletes nothing', async () => {
  const { site, cluster, network } = rig;
  // With one slot it needs no link to take a checkpoint, and the other TaskManager is free for its successor.
  const run = new Submitted('cut', [...rig.flags(2, 2), ...IMPATIENT]);
  const notes = (folder: string) => readdirSync(join(run.storage, 'cluster', folder)).filter((name) => name[0] !== '.');
  const stored = () => readdirSync(run.storage).filter((name) => /\.(manifest|segment)$/.test(name));
  site.allow(0.3);
  await run.submit();
  await run.until('output', () => site.committed('cut').length > 0);
  const number = TASK_MANAGERS.find((each) => cluster.nodesOf(each).length > 0)!;
  const [zombie] = cluster.nodesOf(number);
  // The successor is kept from starting while the storage is watched.
  await cluster.taskManagers[1 - number]!.crash();

  network.cutOff(number, true);
  await run.until(
    'Flink has lost both',
    async () => (await cluster.get<{ taskmanagers: number }>('/overview')).taskmanagers === 0,
  );
  // Such a file is one that a successor is still writing. Opening the storage removes it.
  const unfinished = join(run.storage, 'successor.segment.unfinished');
  writeFileSync(unfinished, '');
  const before = { stored: stored(), output: site.committed('cut') };
  site.allow(0.6);
  await run.until('the cut-off leader restarts its workers', () => run.job.status().restarts > 0);
  await sleep(4000);
  expect(existsSync(unfinished)).toBe(true);
  expect(stored()).toEqual(expect.arrayContaining(before.stored));
  expect(stored().filter((name) => name.endsWith('.manifest'))).toEqual(
    before.stored.filter((name) => name.endsWith('.manifest')),
  );
  expect(site.committed('cut')).toEqual(before.output);

  cluster.startTaskManager(1 - number, HEARTBEATS);
  await run.checkpointed(2);
  await run.expectExactEnd();
  expect(cluster.nodesOf(number)).toEqual([zombie]);
  expect(notes('claims')).toHaveLength(1);
  network.cutOff(number, false);
  await replaceTaskManager(number);
});

test(`a job stays exact through ${FAULTS} faults`, { timeout: (FAULTS + 2) * 120_000 }, async () => {
  const random = new Random(SEED);
  const flags = [...rig.flags(3, 2), '--memory', '3MB'];
  const run = new Submitted('campaign', [...flags, ...IMPATIENT]);
  const faults = Array.from({ length: FAULTS }, () => roundOf(random))
    .flat()
    .slice(0, FAULTS);
  rig.site.allow(0);
  await run.submit();
  await run.checkpointed();
  for (const [i, [kind, number]] of faults.entries()) {
    const [startedAt, { restarts }] = [Date.now(), run.job.status()];
    rig.site.allow((i + 1) / (FAULTS + 1));
    await sleep(50 + random.below(500));
    const mustRestart = await KINDS[kind]!(run, number);
    await run.checkpointed(mustRestart ? restarts + 1 : 0);
    console.log(`Fault ${i + 1}: ${kind} (${number}). The job ran again after ${Date.now() - startedAt} ms.`);
  }
  // The end of the input brings a flood of results, for which so short a timeout would only cause more restarts.
  await fetch(`${rig.cluster.url}/jobs/${run.job.id}`, { method: 'PATCH' });
  expect((await run.client.ended).stderr).toContain('cancelled in Flink');
  run.flags = flags;
  await run.submit();
  await run.expectExactEnd();
});
