import { isJob, planOf } from '../api/job.js';
import { MillraceError, placed, show } from '../base/errors.js';
import { checkPlainValue } from '../data/codec/check.js';
import { storedCopyOf } from '../data/stored/value.js';
import { importablePath } from './load-job.js';
import { checkSettings, fittedSettings, type RunOptions, settingsOf } from './settings/options.js';
import type { Launch } from './supervisor/deployment.js';
import { isWorkerThread } from './threading/worker-flag.js';

export type CheckedJob = Pick<Launch, 'jobPath' | 'params' | 'plan' | 'settings'>;

/** Builds the job, and throws for all that is wrong with it or its options. The user has called `starter`. */
export function checkedJob(
  job: unknown,
  options: RunOptions & { params?: unknown },
  name: string,
  starter: (...args: never[]) => unknown,
): CheckedJob {
  if (isWorkerThread()) {
    throw new MillraceError(
      `${name} was called in one of a job's own workers. A job's module, and all that it imports, must not start a job.`,
    );
  }
  if (!isJob(job))
    throw new MillraceError(`The first argument of ${name} is ${show(job)}. Give it what job() returns.`);
  const jobPath = importablePath(job, starter);
  const given = settingsOf(options);
  const params = plainParams(options.params);
  const plan = planOf(job, plainParams(params));
  const settings = fittedSettings(given, plan);
  checkSettings(settings, plan);
  return { jobPath, params, plan, settings };
}

/** A copy, so that every thread builds from the same values. */
function plainParams(params: unknown): unknown {
  try {
    checkPlainValue(params);
    return storedCopyOf(params);
  } catch (error) {
    throw new MillraceError(`\`params\` cannot be sent to the workers. ${placed(error, {}).problem}`);
  }
}
