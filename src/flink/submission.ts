/** What `submit` tells the slots. It travels inside the job's archive, since Flink shows a job's arguments. */
import type { RunOptions } from '../runtime/settings/options.js';

/** The archive's two entries. The folder has the submitter's files, each under its whole path. */
export const SUBMISSION_FILE = 'submission';
export const FILES_FOLDER = 'files';

export interface Submission {
  /** Flink's id of the job. */
  readonly job: string;
  readonly jobPath: string;
  readonly params: unknown;
  /** Plain data, with nothing left to a default that depends on the machine. */
  readonly options: RunOptions;
  /** The checkpoint storage: an absolute path, or a place on S3. */
  readonly storage: string;
  /** The folders that an embedded job with the same checkpoints would lock. */
  readonly lockedFolders: readonly string[];
  /** The slot of each worker, in rising order. */
  readonly slotOf: readonly number[];
  /** The submitter's working folder. */
  readonly cwd: string;
  readonly env: Readonly<Record<string, string>>;
}

export function slotsOf({ slotOf }: Pick<Submission, 'slotOf'>): number {
  return slotOf.at(-1)! + 1;
}
