/** What a start of the job would do in a folder, found without changing anything there. */

import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { show } from '../../base/errors.js';
import { previewStart } from '../../checkpoint/inspect/latest.js';
import { overviewOf } from '../../checkpoint/inspect/read.js';
import { Discard } from '../../checkpoint/resume/discard.js';
import { endedStepsOf, endedTimeProblem } from '../../checkpoint/resume/ended-time.js';
import type { Manifest } from '../../checkpoint/stored/manifest.js';
import { FolderStore } from '../../objects/folder.js';
import type { FileStore } from '../../objects/store.js';
import { freshStartWarningsOf } from '../../plan/kept.js';
import type { Plan, Step } from '../../plan/physical.js';
import { logFolderOf, PORTS_FOLDER } from '../../ports/stored/log-folders.js';
import { findCheckpoints } from '../state/locate.js';
import { type Change, changesOf } from './changes.js';

export interface DeployFlags {
  readonly dir?: string;
  readonly from?: string;
  readonly discard?: readonly string[];
}

export interface DeployReport {
  readonly location: string;
  /** Null for a savepoint, and if the job would start afresh. */
  readonly checkpoint: number | null;
  readonly isSavepoint: boolean;
  readonly changes: readonly Change[];
}

export async function deployReportOf(
  plan: Plan,
  { dir, from, discard: given = [] }: DeployFlags,
  warn: (message: string) => void,
): Promise<DeployReport> {
  const located = dir === undefined ? undefined : await findCheckpoints(dir);
  const files: FileStore =
    located?.files ?? Object.assign(new FolderStore(resolve(dir ?? '')), { list: async () => [] });
  const savepoint = from === undefined ? undefined : new FolderStore(resolve(from));
  const { manifest, source } = await previewStart(files, { savepoint });
  const { location } = source ?? files;
  const discard = new Discard(given, manifest);

  if (savepoint !== undefined && source === undefined) {
    warn(`The job has already been started from ${savepoint.location}, so it would resume from its latest checkpoint.`);
  }
  if (manifest.isFinished) warn('The job has finished: input that it has read would not be read again.');
  const ended = endedStepsOf(manifest, plan).filter((id) => !discard.allows(id));
  if (ended.length > 0) warn(`A new record would stop the job. ${endedTimeProblem(ended, discard)}`);
  if (overviewOf(manifest).inFlightBytes > 0) {
    warn('The checkpoint holds records in flight, in the form that the job gave them. Stop it before you change that.');
  }
  const isFresh = manifest.steps.length === 0;
  if (isFresh) for (const warning of freshStartWarningsOf(plan)) warn(warning);
  const logs = source ? join(location, PORTS_FOLDER) : located?.root && join(located.root, PORTS_FOLDER, manifest.run);
  for (const id of logs ? lostOutputsOf(manifest, plan, logs) : []) {
    if (discard.allows(id)) continue;
    warn(
      `The output ${show(id)} is gone. The start is refused if its log still holds batches, which was not looked at.`,
    );
  }
  return {
    location,
    checkpoint: isFresh || source ? null : manifest.checkpoint,
    isSavepoint: source !== undefined,
    changes: isFresh ? [] : changesOf(manifest, plan, discard),
  };
}

/** The logs of removed outputs are not opened: that mends a torn end, which a running job may just be writing. */
function lostOutputsOf({ steps }: Manifest, plan: Plan, logs: string): string[] {
  const outputs = plan.steps.filter((step) => step.kind === 'sink' && step.isOutput).map(({ id }) => id);
  return steps
    .filter(({ kind, id }) => kind === 'sink' && !outputs.includes(id))
    .filter(({ id }) => existsSync(join(logs, logFolderOf({ kind: 'sink', id } as Step))))
    .map(({ id }) => id);
}
