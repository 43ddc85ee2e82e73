import { randomBytes } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Job } from '../../api/job.js';
import { MillraceError } from '../../base/errors.js';
import { counted } from '../../base/figures.js';
import { checkedJob } from '../../runtime/checked-job.js';
import { lock, refuseOtherCheckpoints } from '../../runtime/job-folder.js';
import { type Claim, ClusterNotes } from '../stored/notes.js';
import { type Submission, slotsOf } from '../submission.js';
import { checkVersion, compiledBridge } from './bridge.js';
import { type ClusterJob, follow } from './cluster-job.js';
import { clusterSettingsOf, flinkConfigurationOf, type SubmitOptions } from './options.js';
import { packJob, SLOT_SCRIPT } from './pack.js';
import { checkFitsCluster } from './refusals.js';
import { FlinkRest, hasEnded } from './rest.js';
import { isFresh, Watcher } from './watcher.js';

/** Flink takes a moment to free the slots of a job that has just ended. */
const SLOTS_WAIT_MS = 10_000;
const SLOTS_POLL_MS = 250;
const REPORT_POLL_MS = 250;

type WithParams<Params> = [Params] extends [void]
  ? unknown
  : { /** Plain data, which the job's function is given on every thread. */ params: Params };

/**
 * Runs a job on a Flink cluster. It packs the job's module with all that it imports, and resolves once the job's state
 * is restored and it is running. The job goes on if this process exits.
 */
export function submit<Ports, Params>(
  job: Job<Ports, Params>,
  options: SubmitOptions & WithParams<NoInfer<Params>>,
): Promise<ClusterJob>;
export async function submit(job: unknown, given: SubmitOptions): Promise<ClusterJob> {
  const cluster = clusterSettingsOf(given);
  const { storage, lockedFolders, slotOf, env, include, node } = cluster;
  const { jobPath, params, plan, settings } = checkedJob(job, cluster.run, 'submit', submit);
  await checkFitsCluster(plan);
  if (given.dir !== undefined && given.dir !== storage) await refuseOtherCheckpoints(resolve(given.dir), storage);
  const classes = await compiledBridge(cluster.flinkHome);
  const flink = new FlinkRest(cluster.flink);
  checkVersion(flink.url, (await flink.overview()).version);
  const notes = new ClusterNotes(storage);
  for (const folder of lockedFolders) await (await lock(folder, true))();
  const number = await nextClaimNumber(notes);
  await awaitSlots(flink, slotsOf(cluster));

  const id = randomBytes(16).toString('hex');
  const claim: Claim = { job: id, flink: flink.url, name: basename(jobPath), startedAt: Date.now() };
  const options = { ...cluster.run, from: settings.from, logger: undefined, params: undefined };
  const submission: Submission = {
    job: id,
    jobPath,
    params,
    options,
    storage,
    lockedFolders,
    slotOf,
    env,
    cwd: process.cwd(),
  };
  const scratch = await mkdtemp(join(tmpdir(), 'millrace-submit-'));
  try {
    const jar = await packJob({ submission, classes, include }, scratch);
    await takeStorage(notes, number, claim);
    await flink.run(jar, {
      jobId: id,
      entryClass: 'Bridge',
      parallelism: slotsOf(cluster),
      programArgsList: [claim.name, node, SLOT_SCRIPT],
      flinkConfiguration: flinkConfigurationOf(settings.checkpoint),
    });
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
  return follow(new Watcher(notes, claim, settings.logger));
}

/** Refuses a storage whose job runs, by Flink's word or else by its reports. Any other is taken over, and fenced off. */
export async function nextClaimNumber(notes: ClusterNotes): Promise<number> {
  const { location } = notes.store;
  const latest = await notes.latestClaim();
  if (latest === undefined) return 1;
  const { job, flink } = latest.claim;
  const state = await new FlinkRest(flink).stateOf(job).catch(() => 'UNKNOWN');
  if (state === 'UNKNOWN' ? !(await isReporting(notes, job)) : hasEnded(state)) return latest.number + 1;
  throw new MillraceError(
    `Another job is running with the storage ${location}, as ${job} on ${flink}. Stop it first, with ` +
      `\`millrace stop ${location}\`, or choose another storage.`,
  );
}

/** A job that has just died has a fresh report too, so this waits until that is either replaced or stale. */
async function isReporting(notes: ClusterNotes, job: string): Promise<boolean> {
  const first = await notes.latestReport(job);
  for (let report = first; isFresh(report); report = await notes.latestReport(job)) {
    if (report!.at !== first!.at) return true;
    await sleep(REPORT_POLL_MS);
  }
  return false;
}

/** It also removes the requests that an earlier job has left. */
async function takeStorage(notes: ClusterNotes, number: number, claim: Claim): Promise<void> {
  await notes.store.checkWriteIfAbsent(`cluster/${claim.job}`);
  if (!(await notes.claim(number, claim))) {
    throw new MillraceError(`Another job has just taken the storage ${notes.store.location}. Give each job its own.`);
  }
  for (const folder of ['requests', 'replies'] as const) {
    for (const name of await notes.list(folder)) await notes.remove(folder, name);
  }
}

async function awaitSlots(flink: FlinkRest, slots: number): Promise<void> {
  for (const deadline = performance.now() + SLOTS_WAIT_MS; ; await sleep(SLOTS_POLL_MS)) {
    const { freeSlots } = await flink.overview();
    if (freeSlots >= slots) return;
    if (performance.now() < deadline) continue;
    throw new MillraceError(
      `The job needs ${counted(slots, 'slot')}, and Flink at ${flink.url} has ${freeSlots} free. Start more ` +
        'TaskManagers, or raise --workers-per-slot.',
    );
  }
}
