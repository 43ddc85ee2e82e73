/** Which checkpoint a job starts from. It is the latest, unless the user has asked for another. */
import { isDeepStrictEqual } from 'node:util';
import { MillraceError, placed } from '../../base/errors.js';
import type { FileStore } from '../../objects/store.js';
import { detached } from '../store/savepoint.js';
import { DamagedFile } from '../stored/envelope.js';
import { checkpointsIn, isUnreadable, type Manifest, manifestName, readManifest } from '../stored/manifest.js';

export const OWN_FILE = /\.(?:segment|manifest|inflight)$/;

export interface StartRequest {
  /** The `run` id to use if a new history of checkpoints begins now. */
  readonly run: string;
  readonly savepoint?: FileStore | undefined;
  readonly checkpoint?: number | undefined;
  /** The latest checkpoint that an earlier attempt knew to be complete. */
  readonly completed?: number | undefined;
  /** The highest checkpoint whose manifest an earlier attempt may still be writing. */
  readonly unsettled?: number | undefined;
}

export interface StartingPoint {
  readonly manifest: Manifest;
  /** True if the manifest has yet to be written. */
  readonly isNew: boolean;
  /** The savepoint that the checkpoint's files have to be copied from. */
  readonly source?: FileStore;
}

/** Whether the job starts with neither a checkpoint nor a savepoint. */
export function isAfresh({ manifest, isNew }: StartingPoint): boolean {
  return isNew && manifest.checkpoint === 0;
}

/**
 * Finds the starting point, and writes nothing. A savepoint or an older checkpoint is used only once: a job that is
 * started again with the same request resumes, so that leaving the option in place repeats no output.
 */
export async function startingPointOf(files: FileStore, request: StartRequest): Promise<StartingPoint> {
  const names = await files.list();
  const numbers = checkpointsIn(names);
  const newest = numbers.at(-1);
  const latest = await latestOf(files, numbers, request);
  const orphan = newest === undefined && names.find((name) => OWN_FILE.test(name));
  // A manifest is written before any segment. Starting afresh would repeat all output, and delete the only state.
  if (orphan && !request.savepoint) throw new DamagedFile(files, orphan, 'the manifest that it belongs to is missing');

  const { run, completed = -1, unsettled = 0 } = request;
  if ((newest ?? -1) < completed) throw new DamagedFile(files, manifestName(completed), 'it is missing');

  const saved = request.savepoint && (await readSavepoint(request.savepoint));
  const asked = {
    ...(saved && { savepoint: saved.id }),
    ...(request.checkpoint !== undefined && { checkpoint: request.checkpoint }),
  };
  const origin = { ...latest?.origin, ...asked };
  const isAsked = !isDeepStrictEqual(origin, { ...latest?.origin });
  if (latest !== undefined && (!isAsked || request.checkpoint === newest)) {
    // Skip past an earlier attempt's manifest, whose write may yet land and must not become the latest.
    const checkpoint = unsettled > latest.checkpoint ? unsettled + 1 : latest.checkpoint;
    return { manifest: { ...latest, checkpoint, origin }, isNew: isAsked || checkpoint !== latest.checkpoint };
  }
  if (!isAsked) return { manifest: { checkpoint: 0, id: run, run, isFinished: false, steps: [] }, isNew: true };
  const older = saved ?? (await readRetained(files, numbers, request.checkpoint!));
  const manifest = {
    ...detached(older, saved !== undefined),
    ...{ id: run, run, isSavepoint: false, origin: { ...older.origin, ...origin } },
    checkpoint: Math.max(newest ?? 0, older.checkpoint) + 1,
    discard: [...(older.discard ?? []), ...(latest?.discard ?? [])],
    formerRun: latest?.run ?? (saved ? undefined : older.run),
  };
  return { manifest, isNew: true, ...(request.savepoint && { source: request.savepoint }) };
}

async function latestOf(files: FileStore, numbers: number[], request: StartRequest): Promise<Manifest | undefined> {
  const newest = numbers.at(-1);
  if (newest === undefined) return undefined;
  const latest = await readManifest(files, newest).catch((error: unknown) => {
    if (!isUnreadable(error)) throw error;
    if (request.checkpoint !== undefined && request.checkpoint !== newest) return undefined;
    const advice = request.savepoint ? 'To start from the savepoint, give the job another folder.' : retained(numbers);
    throw new MillraceError(`${error.problem} ${advice}`);
  });
  if (!latest?.isSavepoint) return latest;
  throw new MillraceError(`${files.location} is a savepoint, which a job must not write to. Give it as \`from\`.`);
}

function readRetained(files: FileStore, numbers: number[], checkpoint: number): Promise<Manifest> {
  if (numbers.includes(checkpoint)) return readManifest(files, checkpoint);
  throw new MillraceError(`${files.location} has no checkpoint ${checkpoint}. ${retained(numbers)}`);
}

function retained(numbers: readonly number[]): string {
  if (numbers.length < 2) return 'No older checkpoint is retained: `checkpoint.retain` keeps more.';
  return `The retained checkpoints are ${numbers.join(', ')}.`;
}

async function readSavepoint(files: FileStore): Promise<Manifest> {
  const advice = 'Give `from` a folder that `savepoint` wrote.';
  const names = await files.list().catch((error: NodeJS.ErrnoException) => {
    const why = error.code === 'ENOENT' ? 'does not exist' : `cannot be read (${placed(error, {}).problem})`;
    throw new MillraceError(`The savepoint ${files.location} ${why}. ${advice}`);
  });
  const [number] = checkpointsIn(names).slice(-1);
  const manifest = number === undefined ? undefined : await readManifest(files, number);
  if (manifest?.isSavepoint) return manifest;
  const why =
    manifest || names.includes('lock') ? "is a job's own folder, which `dir` resumes from" : 'has no manifest';
  throw new MillraceError(`${files.location} is not a whole savepoint: it ${why}. ${advice}`);
}
