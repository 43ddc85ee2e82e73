/** The program that `Bridge.java` starts in each slot, in the folder where it has unpacked the job. */
import { existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { within } from '../base/async/within.js';
import { MillraceError, placed, show } from '../base/errors.js';
import { decodeValue } from '../data/stored/value.js';
import { pathsIn } from '../runtime/job-folder.js';
import { settingsOf } from '../runtime/settings/options.js';
import { sendError } from '../runtime/threading/control.js';
import { Leader } from './slot/leader.js';
import { type LeaderService, Member, type Slot } from './slot/member.js';
import { CALL, Peers } from './slot/peers.js';
import { ABORTED, ANSWER, COMPLETE, FAIL, FAIL_FOR_GOOD, type Frame, openPipes, START } from './slot/pipe.js';
import { Verdicts } from './slot/verdicts.js';
import { FILES_FOLDER, SUBMISSION_FILE, type Submission, slotsOf } from './submission.js';

const LONGEST_IDLE_MS = 30_000;
/** How long an uncaught error may take to reach the job's report. */
const CRASH_REPORT_MS = 5000;
const CRASHED = 'A Node process had an uncaught error. `millrace status` shows it, if the storage could be reached.';
const WORD = 2 ** 32;

const root = process.cwd();
let handle: (frame: Required<Frame>) => void = () => {};
let leaderService: LeaderService | undefined;
const send = openPipes((frame) => (frame.kind === START ? start(frame) : handle(frame)), die);
process.on('uncaughtException', (error) => void crash(error));

/** The error may hold secrets, so Flink is not given its words. */
async function crash(error: unknown): Promise<void> {
  const report = async (): Promise<void> => leaderService?.noteCrash(sendError(error));
  await within(CRASH_REPORT_MS, report()).catch(() => {});
  // Only a refusal of the engine's own is sure to come again.
  await fail(CRASHED, placed(error, {}).cause === undefined);
}

/** The TaskManager has gone. An ordinary exit would wait for threads, which must stop at once. */
function die(): void {
  try {
    rmSync(root, { recursive: true, force: true });
  } finally {
    process.kill(process.pid, 'SIGKILL');
  }
}

/** The bridge then kills this process. */
function fail(message: string, isForGood: boolean): Promise<never> {
  send({ kind: isForGood ? FAIL_FOR_GOOD : FAIL, first: 0, second: 0, body: Buffer.from(message) });
  handle = () => {};
  return new Promise(() => {});
}

function start({ first: own, second: slots }: Required<Frame>): void {
  const submission = decodeValue(readFileSync(join(root, SUBMISSION_FILE))) as Submission;
  // It holds the params and the values of `env`.
  rmSync(join(root, SUBMISSION_FILE));
  if (slots !== slotsOf(submission)) {
    const advice = 'Turn off what rescales jobs in Flink, and rescale with --workers.';
    return void fail(`Flink has given the job ${slots} slots, and it needs ${slotsOf(submission)}. ${advice}`, true);
  }
  // Scratch files go with the slot's folder, however the process ends.
  process.env.TMPDIR = join(root, 'tmp');
  mkdirSync(process.env.TMPDIR);
  Object.assign(process.env, submission.env);
  const filesRoot = join(root, FILES_FOLDER);
  const peers = new Peers(own, send);
  leaderService = peers.connect<LeaderService>(0, 'leader');
  const settings = settingsOf(submission.options);
  const folder = pathsIn(join(root, 'state'), settings.checkpoint.storage);
  mkdirSync(folder.root);
  const slot: Slot = {
    ...{
      peers,
      send,
      settings,
      folder,
      filesRoot,
      params: submission.params,
      jobPath: join(filesRoot, submission.jobPath),
    },
    checkWorkingFolder: enterWorkingFolder(submission.cwd),
  };
  const member = new Member(slot);
  const answer = (id: number): void => send({ kind: ANSWER, first: Math.floor(id / WORD), second: id | 0 });
  const verdicts = new Verdicts(answer, Math.min(settings.checkpoint.timeoutMs / 2, LONGEST_IDLE_MS));
  peers.services.member = member;
  handle = (frame) => {
    const { kind, first, second } = frame;
    if (kind >= 0) return second === CALL ? peers.receive(frame) : member.receive(frame);
    const id = first * WORD + (second >>> 0);
    if (kind === COMPLETE) verdicts.noteComplete(id);
    else if (kind === ABORTED) verdicts.noteAborted(id);
    else verdicts.noteTrigger(id);
  };
  if (own !== 0) return;
  const leader = new Leader({ ...slot, submission, verdicts, fail });
  peers.services.leader = leader;
  void leader.run();
}

/**
 * Relative paths start at the submitter's folder. A machine that lacks it can run a job that has none, so the job gets
 * an empty folder there, and the returned check fails if it has written to that.
 */
function enterWorkingFolder(cwd: string): () => Promise<void> {
  if (existsSync(cwd)) {
    process.chdir(cwd);
    return async () => {};
  }
  const empty = join(root, 'empty');
  mkdirSync(empty);
  process.chdir(empty);
  return async () => {
    const [name] = await readdir(empty);
    if (name === undefined) return;
    throw new MillraceError(
      `The job writes to the relative path ${show(name)}, and a TaskManager has no folder ${cwd}. Submit it from a ` +
        'folder that all machines share, or give it absolute paths.',
    );
  };
}
