/** Finds the host logs that go with the checkpoint that a job starts from, and refuses a loss. It changes nothing. */

import { MillraceError, placed, show } from '../../base/errors.js';
import type { Discard } from '../../checkpoint/resume/discard.js';
import { checkpointsIn, type Manifest, readManifest } from '../../checkpoint/stored/manifest.js';
import { pushedPositionsIn, snapshotOf } from '../../checkpoint/stored/snapshot.js';
import { PUSHED_SPLIT, preparedFilesIn } from '../../contracts/internal/host.js';
import { FolderStore } from '../../objects/folder.js';
import { keptLocationOf } from '../../plan/kept.js';
import { isHostLogged } from '../../plan/logical.js';
import type { Plan } from '../../plan/physical.js';
import type { PortSettings } from '../job-parts.js';
import {
  hasBegun,
  historiesIn,
  type LogsPlace,
  logFolderOf,
  logsAt,
  placeInJob,
  placeInSavepoint,
  portOf,
} from '../stored/log-folders.js';
import type { StorageNote, StorageNotes } from '../stored/storage-notes.js';
import {
  inputFromSavepoint,
  inputWithoutCheckpoint,
  type LogDecision,
  lostBehindKeptTable,
  orphanLoss,
  outputFromSavepoint,
  resumedInput,
  resumedOutput,
} from './decisions.js';
import { type CheckpointEvidence, type Survey, surveyLog } from './survey.js';

export interface LogStart {
  readonly plan: Plan;
  readonly settings: PortSettings;
  readonly root: string;
  readonly notes: StorageNotes;
  readonly restored: Manifest;
  readonly isNewHistory: boolean;
  /** Says which steps may lose pushes or batches. */
  readonly discard: Discard;
}

/** Where a start's logs come from. */
interface Origins extends LogStart {
  readonly own: LogsPlace;
  readonly saved: LogsPlace | undefined;
  readonly note: StorageNote | undefined;
  /** The job starts with no checkpoint. */
  readonly isFresh: boolean;
  /** The location of the kept table that it then goes on from. */
  readonly keptLocation: string | undefined;
}

/** The decisions are by the name of the log's folder, also for the logs of steps that the job no longer has. */
export async function chooseLogs(start: LogStart): Promise<Map<string, LogDecision>> {
  const { plan, settings, root, restored, isNewHistory } = start;
  const wanted = plan.steps.filter(isHostLogged).map(logFolderOf);
  const saved = isNewHistory && settings.from !== undefined ? await savedPlace(settings.from) : undefined;
  const formerRun = isNewHistory
    ? (restored.formerRun ?? (await historiesIn(root)).findLast(hasBegun)?.run)
    : undefined;
  const own = placeInJob(root, formerRun ?? restored.run);
  const found = [...(await logsAt(own)), ...(saved ? await logsAt(saved) : []), ...(restored.logs?.keys() ?? [])];
  if (wanted.length === 0 && found.length === 0) return new Map();

  const stored = await start.notes.read();
  const note = stored?.run === own.run ? stored : undefined;
  const isFresh = isNewHistory && restored.checkpoint === 0;
  const keptLocation = isFresh && wanted.length > 0 ? await keptLocationOf(plan, restored.run) : undefined;
  const decisions = new Map<string, LogDecision>();
  // The sort puts the inputs first, since what becomes of an output depends on whether they lose pushes.
  for (const name of [...new Set([...wanted, ...found, ...(note?.logs.keys() ?? [])])].sort()) {
    const arePushesKept = [...decisions].every(([other, { loss }]) => portOf(other).kind === 'output' || !loss);
    const circumstances = { ...start, own, saved, note, isFresh, keptLocation, arePushesKept };
    const decide = wanted.includes(name) ? decideLog : decideOrphan;
    const decision = await decide(name, circumstances).catch((error: unknown) => {
      throw placed(error, { step: portOf(name).id });
    });
    decisions.set(name, decision);
  }
  refuseLosses(decisions, start.discard);
  return decisions;
}

async function decideLog(name: string, start: Origins & { arePushesKept: boolean }): Promise<LogDecision> {
  const { kind } = portOf(name);
  const { position } = checkpointEvidence(name, start.restored);
  const { own, saved } = await surveysOf(name, start);
  if (saved !== undefined) {
    return kind === 'input'
      ? inputFromSavepoint(saved, own, position)
      : outputFromSavepoint(saved, own, start.arePushesKept);
  }
  if (start.keptLocation !== undefined && own.terms.length === 0) {
    // A job that is given no place for its state has never been promised that its logs outlast it.
    const { isTemporary } = start.settings.worker;
    return { log: own, seenEnd: 0, loss: isTemporary ? undefined : lostBehindKeptTable(own, kind, start.keptLocation) };
  }
  const decision =
    kind === 'output' ? resumedOutput(own) : start.isFresh ? inputWithoutCheckpoint(own) : resumedInput(own, position);
  // The logs of a job without a `dir` end with its process, and a manifest of version 2 cannot show that they were empty.
  const isUnknowable =
    start.settings.dir === undefined && start.restored.logs === undefined && start.note === undefined;
  if (!isUnknowable || decision.loss === undefined) return decision;
  return {
    ...decision,
    loss: undefined,
    warning: 'The earlier release recorded nothing of its log, so it begins anew.',
  };
}

async function decideOrphan(name: string, start: Origins): Promise<LogDecision> {
  const { kind } = portOf(name);
  const { own, saved = own } = await surveysOf(name, start);
  return { log: saved.end > own.end ? saved : own, loss: orphanLoss(own, kind) ?? orphanLoss(saved, kind) };
}

async function surveysOf(name: string, start: Origins): Promise<{ own: Survey; saved?: Survey }> {
  const { restored, note, saved, isNewHistory } = start;
  const noted = note?.logs.get(name);
  const evidence = checkpointEvidence(name, restored);
  // The note names all the logs that the last run had. Without one, the checkpoint's steps are the best guess.
  const isExpected = note === undefined && evidence.isExpected;
  if (saved === undefined) {
    const prepared = isNewHistory ? undefined : evidence.prepared;
    return { own: await surveyLog(start.own, name, { ...evidence, noted, isExpected, prepared }) };
  }
  return {
    own: await surveyLog(start.own, name, { noted, isExpected: isExpected && restored.formerRun !== undefined }),
    saved: await surveyLog(saved, name, evidence),
  };
}

function checkpointEvidence(name: string, { steps, logs }: Manifest): CheckpointEvidence & { isExpected: boolean } {
  const { kind, id } = portOf(name);
  const checkpointed = logs?.get(name);
  const sink = kind === 'output' ? snapshotOf(steps, 'sink', id) : undefined;
  const source = kind === 'input' ? snapshotOf(steps, 'source', id) : undefined;
  const hasStep = sink !== undefined || source?.splits.some((split) => split.name === PUSHED_SPLIT) === true;
  // A checkpoint that names its logs tells an output from another sink with the same id.
  const isExpected = logs === undefined ? hasStep : checkpointed !== undefined;
  const position = source && pushedPositionsIn([source]).get(id);
  return { checkpointed, position, isExpected, prepared: preparedFilesIn(sink?.prepared ?? []) };
}

async function savedPlace(path: string): Promise<LogsPlace> {
  const files = new FolderStore(path);
  const { run } = await readManifest(files, checkpointsIn(await files.list()).at(-1)!);
  return placeInSavepoint(path, run);
}

/** One error names them all, so that one change to `discard` is enough. */
function refuseLosses(decisions: ReadonlyMap<string, LogDecision>, discard: Discard): void {
  const losses = [...decisions].flatMap(([name, { loss }]) => {
    const { id } = portOf(name);
    return loss === undefined || discard.allows(id) ? [] : [{ id, ...loss }];
  });
  if (losses.length === 0) return;
  const problems = losses.map(({ id, problem }) => (losses.length > 1 ? `${show(id)}: ${problem}` : problem));
  const remedies = [...new Set(losses.map(({ remedy }) => remedy))];
  const advice = discard.advice(...new Set(losses.map(({ id }) => id)));
  throw new MillraceError(`${problems.join(' ')} ${remedies.join('. ')}, or start with ${advice} to accept the loss.`, {
    step: losses[0]!.id,
  });
}
