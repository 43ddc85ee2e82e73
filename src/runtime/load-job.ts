/** Importing a job's module, and refusing the modules that a worker must not import. */
import { existsSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { isAbsolute, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { collectJobs, type JobDefinition } from '../api/job.js';
import { MillraceError, placed, show } from '../core/errors.js';

const OWN_MODULE =
  'Put the job in a module of its own, with `export default job(import.meta.url, ...)`, and start it from another. ' +
  'If you bundle, make that module a separate entry point and mark it and `millrace` as external.';

/** Imports TypeScript or JavaScript. In it, `millrace` is this very copy, installed beside the module or not. */
export async function importModule(path: string): Promise<Record<string, unknown>> {
  const { createJiti } = await import('jiti');
  const alias = { millrace: fileURLToPath(new URL('../index.js', import.meta.url)) };
  // With `interopDefault`, every use of an imported name would go through a proxy.
  const jiti = createJiti(import.meta.url, { interopDefault: false, alias });
  try {
    return await jiti.import(path);
  } catch (error) {
    const { problem, place, cause } = placed(error, {});
    throw new MillraceError(`${path} could not be loaded. ${problem}`, place, { cause });
  }
}

/** In a worker. */
export async function loadJob(path: string): Promise<JobDefinition> {
  const jobs = (await collectJobs(() => importModule(path))).filter((job) => fileOf(job.url) === path);
  if (jobs.length === 1) return jobs[0]!;
  const found = jobs.length === 0 ? 'defines no job when it is imported' : `defines ${jobs.length} jobs`;
  throw new MillraceError(`${path} ${found}, so a worker cannot tell which one to run. ${OWN_MODULE}`);
}

/**
 * The file that workers import. It may be neither the program's entry nor the module that calls `starter`: importing
 * those would run the whole program again in each worker, servers and all.
 */
export function importablePath(job: JobDefinition, starter: (...args: never[]) => unknown): string {
  const path = fileOf(job.url);
  if (path === undefined) {
    throw new MillraceError(`The job's module is ${show(job.url)}, which is not a file that exists. ${OWN_MODULE}`);
  }
  if (path === fileOf(callerOf(starter)) || path === fileOf(entryPoint())) {
    throw new MillraceError(
      `The job is defined in ${path}, which also starts it, so each worker would run that program again. ${OWN_MODULE}`,
    );
  }
  return path;
}

function fileOf(urlOrPath: string | undefined): string | undefined {
  const path = urlOrPath?.startsWith('file:') ? fileURLToPath(urlOrPath) : urlOrPath;
  return path !== undefined && isAbsolute(path) && existsSync(path) ? realpathSync(path) : undefined;
}

/** `node server` runs `server.js`, so the argument is resolved as Node does. */
function entryPoint(): string | undefined {
  try {
    return createRequire(import.meta.url).resolve(resolve(process.argv[1] ?? ''));
  } catch {
    return undefined; // evaluated code has no entry file
  }
}

/** The text of a stack is rewritten by source maps, so this asks V8 for the frames themselves. */
function callerOf(callee: (...args: never[]) => unknown): string | undefined {
  const { prepareStackTrace } = Error;
  const holder: { stack?: NodeJS.CallSite[] } = {};
  try {
    Error.prepareStackTrace = (_, frames) => frames;
    Error.captureStackTrace(holder, callee);
    return holder.stack?.[0]?.getFileName() ?? undefined;
  } finally {
    Error.prepareStackTrace = prepareStackTrace;
  }
}
