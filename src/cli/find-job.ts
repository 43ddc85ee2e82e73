import { existsSync, statSync } from 'node:fs';
import { extname, resolve } from 'node:path';
import { isJob, type Job } from '../api/job.js';
import { MillraceError } from '../base/errors.js';
import { importModule } from '../runtime/load-job.js';

const MODULE_EXTENSION = /^\.[cm]?[jt]s$/;
const EXAMPLE = 'such as `millrace run job.ts`';

/** The default export of the module at `file`, or else the only job that it exports. */
export async function findJob(file: string): Promise<Job<unknown, object>> {
  const exports = await importModule(modulePath(file));
  // Node gives a CommonJS module's exports as its default export, whose own default is then one level down.
  const named = { ...exports, ...(isJob(exports.default) ? {} : (exports.default as object | undefined)) };
  const jobs: unknown[] = isJob(named.default) ? [named.default] : [...new Set(Object.values(named).filter(isJob))];
  if (jobs.length === 1) return jobs[0] as Job<unknown, object>;
  if (jobs.length === 0) {
    throw new MillraceError(
      `${file} exports no job. Add \`export default job(import.meta.url, (flow) => { ... })\`, ` +
        'or in CommonJS `module.exports = job(__filename, ...)`.',
    );
  }
  const names = Object.keys(named).filter((name) => isJob(named[name as keyof typeof named]));
  throw new MillraceError(
    `${file} exports ${jobs.length} jobs (${names.join(', ')}). Give each a module of its own, and run one of those.`,
  );
}

function modulePath(file: string): string {
  const path = resolve(file);
  if (!existsSync(path)) {
    throw new MillraceError(`There is no file ${path}. Give the path of the job's module, ${EXAMPLE}.`);
  }
  const stats = statSync(path);
  if (!stats.isFile() || !MODULE_EXTENSION.test(extname(path))) {
    const found = stats.isDirectory() ? 'a folder' : 'not a TypeScript or JavaScript file';
    throw new MillraceError(`${path} is ${found}. Give the path of the job's module, ${EXAMPLE}.`);
  }
  return path;
}
