/** `millrace savepoint` for a job that is not running. It changes nothing in the job's folder. */

import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { MillraceError } from '../../base/errors.js';
import { withLatest } from '../../checkpoint/inspect/latest.js';
import { notEmpty, writeSavepoint } from '../../checkpoint/store/savepoint.js';
import { committed, type Manifest } from '../../checkpoint/stored/manifest.js';
import { FolderStore } from '../../objects/folder.js';
import { isS3 } from '../../objects/s3/settings.js';
import { type LogRecord, readLedger } from '../../ports/stored/ledger.js';
import { logsAt, PORTS_FOLDER, placeInJob, saveLog } from '../../ports/stored/log-folders.js';
import { holdFolder, type Located, locate } from './locate.js';

const OUT_OF_REACH =
  'holds its folder, and does not answer. If it is still restoring its state, try again. Otherwise run this command ' +
  "as the job's user, on its machine and in its container.";
const RUN_AND_STOP = 'Run the job again, and take the savepoint while it runs or once you have stopped it.';

export async function saveStoppedJob(dir: string, target: string): Promise<void> {
  const located = await locate(dir);
  const { root, files } = located;
  // This comes before the lock, which would leave a file in a savepoint.
  if (await withLatest(files, ({ isSavepoint }) => isSavepoint)) {
    throw new MillraceError(`${files.location} is a savepoint already. To have another, copy its folder.`);
  }
  // A bucket has no lock. The checks below hold also if a job is running there.
  const held = root === undefined && isS3(files.location) ? undefined : await holdFolder(located, OUT_OF_REACH);
  try {
    if ((await readdir(target).catch(() => [])).length > 0) throw notEmpty(target);
    await withLatest(files, (manifest) => save(manifest, located, target));
  } finally {
    await held?.folder.release();
  }
}

async function save(manifest: Manifest, located: Located, target: string): Promise<void> {
  const { root, files } = located;
  if (manifest.steps.length === 0) {
    throw new MillraceError(`The job ended before its first checkpoint in ${files.location}. It has no state to save.`);
  }
  // Only the job's own sinks can commit that output, and a savepoint that left it out would lose it.
  if (!isDeepStrictEqual(committed(manifest), manifest)) {
    throw new MillraceError(
      `The job was killed or has failed, and checkpoint ${manifest.checkpoint} holds output that may not have been ` +
        `committed. ${RUN_AND_STOP}`,
    );
  }
  const logs = await closedLogsOf(manifest, located);
  try {
    for (const [name, record] of logs) await saveLog(placeInJob(root!, manifest.run), name, record, target);
    const to = await FolderStore.open(target);
    await writeSavepoint(manifest, { from: files, to, signal: new AbortController().signal });
  } catch (error) {
    await rm(join(target, PORTS_FOLDER), { recursive: true, force: true }).catch(() => {});
    throw error;
  }
}

/** The ledgers of the job's inputs and outputs. Only a log that was closed is known to be whole without a start. */
async function closedLogsOf(manifest: Manifest, { root, files }: Located): Promise<Map<string, LogRecord>> {
  const place = root === undefined ? undefined : placeInJob(root, manifest.run);
  const records = new Map<string, LogRecord>();
  for (const name of manifest.logs?.keys() ?? (place ? await logsAt(place) : [])) {
    if (place === undefined) {
      throw new MillraceError(
        `The job has inputs or outputs, whose logs are not in ${files.location}. Give its folder, as \`--dir\` has it.`,
      );
    }
    const record = await readLedger(place.ledgers, name);
    if (!record?.isClosed) {
      throw new MillraceError(`The job's inputs and outputs in ${root} were not closed by a stop. ${RUN_AND_STOP}`);
    }
    records.set(name, record);
  }
  return records;
}
