/** Finds the host logs that go with the checkpoint that a job starts from. */
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Manifest } from '../../checkpoint/manifest.js';
import { pushedPositionsIn, snapshotOf } from '../../checkpoint/snapshot.js';
import { MillraceError, placed } from '../../core/errors.js';
import type { Step } from '../../core/plan.js';
import type { Settings } from '../options.js';
import { HostLog, LOG_FILE } from './host-log.js';
import { copyLogs, logFolderOf, namesIn, orphansIn, otherRunsIn, PORTS_FOLDER } from './log-folders.js';

/** Far more than an output can commit. */
const IDS_PER_MS = 100;

export interface Beginning {
  readonly restored: Manifest;
  readonly isNewHistory: boolean;
  /** Makes that checkpoint the job's latest. */
  begin(): Promise<void>;
}

interface Opening extends Beginning, Pick<Settings, 'from' | 'discard'> {
  readonly root: string;
  warn(message: string): void;
}

/** Nothing is deleted before `begin`, and the logs of a new history are there by then. */
export async function openLogs(steps: readonly Step[], opening: Opening): Promise<Map<Step, HostLog>> {
  const { restored, isNewHistory, from, discard } = opening;
  const root = join(opening.root, PORTS_FOLDER);
  const own = join(root, restored.run);
  const former = from === undefined ? restored.formerRun && join(root, restored.formerRun) : join(from, PORTS_FOLDER);
  if (isNewHistory && former) await copyLogs(former, own);
  const orphans = await orphansIn(own, steps, discard);
  const logs = new Map<Step, HostLog>();
  for (const step of steps) {
    const open = step.kind === 'source' ? openInput : openOutput;
    const log = await open(step.id, join(own, logFolderOf(step)), opening).catch((error: unknown) => {
      throw placed(error, { step: step.id });
    });
    logs.set(step, log);
  }
  await opening.begin();
  const others = await otherRunsIn(root, restored.run);
  for (const unwanted of [...orphans, ...others]) await rm(unwanted, { recursive: true });
  if (isFromSavepoint(opening) && others.length > 0) {
    opening.warn(
      "The savepoint's logs have replaced the folder's, so any pushes and batches that came after it are gone.",
    );
  }
  return logs;
}

function isFromSavepoint({ isNewHistory, from }: Opening): boolean {
  return isNewHistory && from !== undefined;
}

async function openInput(id: string, path: string, { restored, warn }: Opening): Promise<HostLog> {
  const log = await HostLog.open(path, true);
  const position = pushedPositionsIn(restored.steps).get(id) ?? log.start;
  if (position < log.start) {
    throw new MillraceError(
      `The checkpoint needs the pushed records after number ${position}, but the log in ${path} starts after ` +
        `${log.start}. Start from a later checkpoint, or delete that folder to go on without them.`,
    );
  }
  if (position > log.end) {
    warn(`${id}: Its log is gone or out of date, so what was pushed after the checkpoint is lost.`);
    await log.trim(position);
  }
  if (restored.isFinished)
    warn(`${id}: The job was drained, so a window finds every push late, and no TTL in event time passes.`);
  return log;
}

async function openOutput(id: string, path: string, opening: Opening): Promise<HostLog> {
  const isMissing = (await namesIn(path, LOG_FILE)).length === 0;
  const isLost = isMissing && snapshotOf(opening.restored.steps, 'sink', id) !== undefined;
  if (isLost) opening.warn(`${id}: Its log is gone, so the batches that were not acknowledged are lost.`);
  const log = await HostLog.open(path, false);
  // The host may have seen later ids, and would take new batches with those for repeats.
  if (isLost || isFromSavepoint(opening)) await log.skipTo(Date.now() * IDS_PER_MS);
  return log;
}
