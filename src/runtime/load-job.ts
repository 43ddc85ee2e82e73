/** Importing a job's module, and refusing the modules that a worker must not import. */
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { createRequire, SourceMap } from 'node:module';
import { Server } from 'node:net';
import { dirname, isAbsolute, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Jiti, JitiOptions } from 'jiti';
import { collectJobs, type JobDefinition, unknownExportOf } from '../api/job.js';
import { MillraceError, placed, show } from '../base/errors.js';
import { pathMappingOf } from './path-mapping.js';

const OWN_MODULE =
  'Put the job in a module of its own, with `export default job(import.meta.url, ...)`, and start it from another. ' +
  'If you bundle, make that module a separate entry point and mark it and `millrace` as external.';

const CONNECTORS = ['duckdb', 'kafka', 'paimon', 'parquet', 'postgres', 'redis', 's3'];

const own = (path: string): string => fileURLToPath(new URL(path, import.meta.url));
const ALIAS = {
  millrace: own('../index.js'),
  'millrace/testing': own('../testing/index.js'),
  'millrace/dashboard': own('../dashboard/index.js'),
  'millrace/flink': own('../flink/index.js'),
  'millrace/sketches': own('../sketches/index.js'),
  'millrace/sql': own('../sql/index.js'),
  ...Object.fromEntries(CONNECTORS.map((name) => [`millrace/${name}`, own(`../connectors/${name}/index.js`)])),
};

/** How jiti words a syntax error: its kind, the message, and the place with a column from 0. */
const PARSE_ERROR = /^(?:ParseError|TRANSFORM_ERROR): (.*?)\s*\n (.+):(\d+):(\d+)$/s;

/** What jiti puts before the first line of a module that it has compiled. */
const WRAPPER = '(async function (exports, require, module, __filename, __dirname, jitiImport, jitiESMResolve) { ';

/** Lines and columns count from 1. */
export interface CodePosition {
  readonly file: string;
  readonly line: number;
  readonly column: number;
}

function createLoader(options: JitiOptions): Jiti {
  // An import would first search its whole text for the names of its exports, which takes longer than loading it.
  const { createJiti } = createRequire(import.meta.url)('jiti') as typeof import('jiti');
  // With `interopDefault`, every use of an imported name would go through a proxy.
  return createJiti(import.meta.url, { interopDefault: false, alias: ALIAS, sourceMaps: false, ...options });
}

export interface JobLoader {
  readonly jiti: Jiti;
  /** The tsconfig files that its imports depend on. */
  readonly configFiles: readonly string[];
  /** Says why the job's `paths` are not followed, if it has some and they are not. */
  readonly configProblem?: string;
}

/** The loader for the job at `path`. It follows the `paths` and `baseUrl` of the nearest tsconfig.json. */
export function loaderFor(path: string): JobLoader {
  const mapping = path.startsWith(own('..')) ? undefined : pathMappingOf(path);
  if (mapping === undefined) return { jiti: createLoader({}), configFiles: [] };
  const { files, exceptionsFor } = mapping;
  try {
    const alias = { ...exceptionsFor(ALIAS), ...ALIAS };
    return { jiti: createLoader({ tsconfigPaths: dirname(files[0]!), alias }), configFiles: files };
  } catch (error) {
    // A production install often lacks the package that a tsconfig extends, and the job may use none of its paths.
    const configProblem =
      `The \`paths\` of ${files[0]} were not followed, since it cannot be read: ${(error as Error).message} ` +
      'Mend it, or install what it extends.';
    return { jiti: createLoader({}), configFiles: [], configProblem };
  }
}

/** Imports TypeScript or JavaScript. In it, `millrace` is this very copy, installed beside the module or not. */
export async function importModule(path: string): Promise<Record<string, unknown>> {
  const { jiti, configProblem } = loaderFor(fileOf(path) ?? path);
  try {
    return await jiti.import(path);
  } catch (error) {
    const known = syntaxErrorOf(error) ?? unknownExportOf(error) ?? unknownModuleOf(error);
    const { problem, place, cause = error } = known ?? placed(error, {});
    const hint = configProblem !== undefined && problem.includes('Cannot find') ? `\n${configProblem}` : '';
    throw new MillraceError(`${path} could not be loaded. ${problem}${hint}`, place, { cause });
  }
}

/** The loader puts this package's main file in place of its name, also in a path that it does not know. */
function unknownModuleOf(error: unknown): MillraceError | undefined {
  const [, path] = /^Cannot find module '(.*)'/.exec(error instanceof Error ? error.message : '') ?? [];
  const name = path?.startsWith(own('../index.js')) ? `millrace${path.slice(own('../index.js').length)}` : undefined;
  if (name === undefined) return undefined;
  const problem = `There is no module ${show(name)}. Beside 'millrace' there are ${Object.keys(ALIAS).slice(1).join(', ')}.`;
  return new MillraceError(problem, {}, { cause: error });
}

function syntaxErrorOf(error: unknown): MillraceError | undefined {
  const [, message, file, line, column] = PARSE_ERROR.exec(error instanceof Error ? error.message : '') ?? [];
  if (message === undefined || line === '0') return undefined;
  return placed(new SyntaxError(message), { position: `${file}:${line}:${Number(column) + 1}` });
}

/**
 * Where a stack frame of a module that `importModule` loaded is in its source. Compiling moves columns, and the map
 * is made only now, so that a job that does not fail never pays for one.
 */
export function originalPosition(frame: CodePosition): CodePosition {
  const { file: filename, line, column } = frame;
  const source = readFileSync(filename, 'utf8');
  const ts = /\.[cm]?ts$/.test(filename);
  if (!ts && !/^(?:import|export)\b/m.test(source)) return frame;
  const code = createLoader({ sourceMaps: true }).transform({ source, filename, ts, async: true });
  const [inlined] = code.slice(code.lastIndexOf(',') + 1).split(/\s/);
  const map = new SourceMap(JSON.parse(Buffer.from(inlined!, 'base64').toString()));
  const entry = map.findEntry(line - 1, column - 1 - (line === 1 ? WRAPPER.length : 0));
  if (!('originalLine' in entry)) return frame;
  // V8 places a call of an imported function, once compiled, at its bracket instead of its name.
  const upToColumn = source.split(/\r\n?|\n/)[entry.originalLine]?.slice(0, entry.originalColumn + 1) ?? '';
  const calledName = /[\w$]+\($/.exec(upToColumn);
  return { ...frame, line: entry.originalLine + 1, column: (calledName?.index ?? entry.originalColumn) + 1 };
}

/** Imports the job's module in a worker. */
export async function loadJob(path: string): Promise<JobDefinition> {
  const defined = await collectJobs(() => withoutServers(() => importModule(path)));
  const jobs = defined.filter((job) => fileOf(job.url) === path);
  if (jobs.length === 1) return jobs[0]!;
  const found = jobs.length === 0 ? 'defines no job when it is imported' : `defines ${jobs.length} jobs`;
  throw new MillraceError(`${path} ${found}, so a worker cannot tell which one to run. ${OWN_MODULE}`);
}

/** `importablePath` cannot tell a module that opens a server and leaves `start` to another from a job's own. */
async function withoutServers(load: () => Promise<unknown>): Promise<void> {
  const { listen } = Server.prototype;
  Server.prototype.listen = () => {
    throw new MillraceError(`It starts a server when it is imported, and so would each worker. ${OWN_MODULE}`);
  };
  try {
    await load();
  } finally {
    Server.prototype.listen = listen;
  }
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
  // Checked this early because a bundled thread pool may fail to load at all, with an error that gives no fix.
  if (!existsSync(new URL('./worker-thread.js', import.meta.url))) {
    throw new MillraceError(
      'Millrace is bundled into this program, but starts its threads from files of its own. ' +
        'In your bundler, mark `millrace` as external.',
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
