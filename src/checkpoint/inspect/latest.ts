/** Reads the latest checkpoint of a job that may be running, and so may replace it at any moment. */
import { MillraceError } from '../../base/errors.js';
import type { FileStore } from '../../objects/store.js';
import { type StartingPoint, type StartRequest, startingPointOf } from '../resume/starting-point.js';
import { checkpointsIn, type Manifest, readManifest } from '../stored/manifest.js';

/** How often in a row a running job may replace the checkpoint that is being read. */
const MAX_TRIES = 20;

async function latestNumber(files: FileStore): Promise<number | undefined> {
  return checkpointsIn(await files.list()).at(-1);
}

/** Runs `read` on the latest checkpoint, and on a later one if it fails after a running job has completed that. */
export async function withLatest<T>(files: FileStore, read: (manifest: Manifest) => Promise<T> | T): Promise<T> {
  // A listing that falls between one manifest's coming and another's going may have neither.
  let number = (await latestNumber(files)) ?? (await latestNumber(files));
  for (let tries = 1; number !== undefined; tries++) {
    try {
      return await read(await readManifest(files, number));
    } catch (error) {
      const tried = number;
      number = await latestNumber(files);
      if (number === tried) throw error;
      if (tries < MAX_TRIES) continue;
      throw new MillraceError(
        `The job replaces its checkpoints in ${files.location} faster than they can be read. Take a savepoint, and ` +
          'read that.',
      );
    }
  }
  throw new MillraceError(`${files.location} has no complete checkpoint. If a job is just starting there, try again.`);
}

/** The checkpoint that a start would choose at this moment. */
export async function previewStart(files: FileStore, request: Omit<StartRequest, 'run'>): Promise<StartingPoint> {
  const choose = (): Promise<StartingPoint> => startingPointOf(files, { ...request, run: 'preview' });
  return (await latestNumber(files)) === undefined ? choose() : withLatest(files, choose);
}
