/**
 * The first slot also leads the job. It runs the same supervisor as an embedded job, over the threads of all slots. So
 * a throw or a failed checkpoint restarts only those threads. Flink restarts the processes when one, or a link, is lost.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { planOf } from '../../api/job.js';
import { MillraceError, placed } from '../../base/errors.js';
import { unkeptWarningsOf } from '../../plan/kept.js';
import { lock } from '../../runtime/job-folder.js';
import { loadJob } from '../../runtime/load-job.js';
import { fittedSettings } from '../../runtime/settings/options.js';
import type { Launch } from '../../runtime/supervisor/deployment.js';
import { Restarts } from '../../runtime/supervisor/restarts.js';
import type { Supervisor } from '../../runtime/supervisor/supervisor.js';
import { receiveError, type SentError } from '../../runtime/threading/control.js';
import { ClusterNotes, type Report } from '../stored/notes.js';
import { type Submission, slotsOf } from '../submission.js';
import { type Cluster, ClusterThreads } from './cluster-threads.js';
import { Fence } from './fence.js';
import type { LeaderService, Member, Slot } from './member.js';
import { Reporter } from './reporter.js';
import { serveRequests } from './requests.js';
import type { Verdicts } from './verdicts.js';

export interface Leadership extends Slot {
  readonly submission: Submission;
  readonly verdicts: Verdicts;
  /** Ends the process. The message is shown on Flink's pages, so it must hold nothing of the user's data. */
  fail(message: string, isForGood: boolean): Promise<never>;
}

const LOST = "Flink lost a process or a link. The job's exceptions in Flink say which.";

/** The other slots have no use for it. */
const mainThread = () => import('../../runtime/main-thread.js');

export class Leader implements LeaderService {
  private readonly notes: ClusterNotes;
  private readonly members: Cluster['members'];
  private threads: ClusterThreads | undefined;
  private reporter: Reporter | undefined;

  constructor(private readonly parts: Leadership) {
    const { submission, peers } = parts;
    this.notes = new ClusterNotes(submission.storage);
    this.members = Array.from({ length: slotsOf(submission) }, (_, slot) => peers.connect<Member>(slot, 'member'));
  }

  /** Takes the job to its end, and then ends the Flink job. */
  async run(): Promise<void> {
    const { notes, parts } = this;
    const { verdicts, fail } = parts;
    const { job } = parts.submission;
    // Until there is a claim, only Flink can say what is wrong with the storage. None of the job's code has run yet.
    const lost = (error: unknown): Promise<never> => {
      const { problem, cause } = placed(error, {});
      return fail(problem, cause === undefined);
    };
    const fence = await Fence.take({ notes, verdicts, job, lost }).catch(lost);
    const earlier = await notes.latestReport(job);
    const filesRoots = await Promise.all(this.members.map((member) => member.filesRoot()));
    const reporter = new Reporter({ notes, job, number: fence.number, filesRoots, earlier });
    this.reporter = reporter;
    let last = earlier;
    if (!last?.isLast) {
      const ending = await this.supervise(fence, reporter, earlier).catch((error: unknown) => ({ error }));
      last = await reporter.end(ending);
      // What a leader that is cut off takes for the job's end is not.
      await verdicts.obtain();
    }
    await reporter.write(last);
    if (last.failure !== undefined) {
      await fail(`The job has failed. \`millrace status ${notes.store.location}\` says why.`, true);
    }
    for (const member of this.members.toReversed()) void member.end();
  }

  async call(serial: number, name: string, args: unknown[]): Promise<unknown> {
    const { threads } = this;
    return serial === threads?.serial ? Reflect.apply(Reflect.get(threads, name), threads, args) : undefined;
  }

  async noteCrash(error: SentError): Promise<void> {
    await this.reporter?.noteCrash(error);
  }

  private async supervise(fence: Fence, reporter: Reporter, earlier: Report | undefined): Promise<undefined> {
    const { notes, parts } = this;
    await reporter.countStart();
    // Leaders are kept apart by their claims. This keeps out an embedded job.
    const unlocks = await Promise.all(parts.submission.lockedFolders.map((folder) => lock(folder, true)));
    const launch = await this.launchOf(fence, reporter, earlier);
    const supervisor = await started(launch, earlier?.status !== undefined);
    reporter.begin(launch.board, (await mainThread()).prometheusText);
    const ended = new AbortController();
    const serving = serveRequests({ notes, job: parts.submission.job, supervisor }, ended.signal);
    try {
      await supervisor.run();
    } finally {
      ended.abort();
      await Promise.all([serving, ...unlocks.map((unlock) => unlock())]);
    }
  }

  private async launchOf(
    fence: Fence,
    { logger }: Reporter,
    earlier: Report | undefined,
  ): Promise<Omit<Launch, 'ports'>> {
    const { jobPath, params, submission, fail } = this.parts;
    const plan = planOf(await loadJob(jobPath), structuredClone(params));
    const begun = earlier?.status && { from: undefined, fromCheckpoint: undefined };
    const settings = { ...fittedSettings(this.parts.settings, plan), logger, ...begun };
    const board = new (await mainThread()).StatusBoard(plan, settings);
    if (earlier?.status !== undefined) {
      board.carryOn(earlier.status, Float64Array.from(earlier.counters));
      board.noteRestart(earlier.crash === undefined ? new MillraceError(LOST) : receiveError(earlier.crash));
    }
    for (const warning of unkeptWarningsOf(plan)) board.warn(warning);
    const { members } = this;
    const restart = (why: string): Promise<never> => fail(why, false);
    const cluster = { plan, settings, board, members, fence, restart, slotOf: submission.slotOf };
    // The bridge removes the slot's folder.
    const nothing = async (): Promise<undefined> => {};
    return {
      ...{ jobPath, params, plan, settings, board },
      folder: { ...this.parts.folder, release: nothing, remove: nothing, revisit: nothing },
      restarts: new Restarts(settings.restart),
      spread: (terms, listener) => {
        this.threads = new ClusterThreads(cluster, (this.threads?.serial ?? 0) + 1, terms, listener);
        return this.threads;
      },
    };
  }
}

/** A start that fails is the submitter's to hear of, unless it is Flink's restart of a job that has run. */
async function started(launch: Omit<Launch, 'ports'>, hasRun: boolean): Promise<Supervisor> {
  const { plan, settings, folder, board, restarts } = launch;
  const { Supervisor, HostPorts } = await mainThread();
  for (;;) {
    try {
      return await Supervisor.start({ ...launch, ports: new HostPorts(plan, settings, folder, board) });
    } catch (error) {
      const delayMs = hasRun ? restarts.delayAfter(error, false) : undefined;
      if (delayMs === undefined) throw error;
      board.noteRestart(placed(error, {}));
      await sleep(delayMs);
    }
  }
}
