import { type Stats, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { isAbsolute, join, normalize, sep } from 'node:path';
import { MillraceError, show } from '../../base/errors.js';

export const STANDARD_INPUT = '-';

export function isStandardInput(pattern: string): boolean {
  return pattern === STANDARD_INPUT || pattern === '/dev/stdin';
}

/** The inputs of a job that reads what is there and ends, so there must be some. */
export function listFiles(pattern: string): string[] {
  if (isStandardInput(pattern)) return [STANDARD_INPUT];
  const paths = matchFiles(pattern);
  if (paths.length === 0) {
    const [literal, glob] = splitAtFolder(pattern);
    const folder = isAbsolute(pattern) ? literal + glob.replace(/[^/\\]*([*?[{].*)?$/, '') : process.cwd();
    const fix = 'Check the spelling; a relative path starts at the folder where the job was started.';
    throw new MillraceError(`No file matches ${show(pattern)} in ${folder}. ${fix}`);
  }
  return paths;
}

/**
 * The sorted paths that a pattern names. A relative pattern gives relative paths, so a job that moves together with
 * its data resumes instead of reading everything again.
 */
export function matchFiles(pattern: string): string[] {
  const literal = statOf(pattern);
  if (literal?.isDirectory()) {
    throw new MillraceError(`${show(pattern)} is a folder. Name the files in it, as in ${show(join(pattern, '*'))}.`);
  }
  const paths = literal ? [normalize(pattern)] : expand(pattern);
  return paths.map((path) => (path === STANDARD_INPUT ? `./${path}` : path)).sort();
}

function expand(pattern: string): string[] {
  const [folder, glob] = splitAtFolder(pattern);
  // Every thread loads this module, and only one lists files.
  const { globSync } = createRequire(import.meta.url)('tinyglobby') as typeof import('tinyglobby');
  // At the start of a pattern, a `!` that opens no group would negate it.
  const matches = globSync(glob.replace(/^!(?!\()/, '[\\!]'), { cwd: folder || '.', expandDirectories: false });
  return matches.map((match) => join(folder, match));
}

/** The longest leading part that exists as a folder, and the rest. In a name such as `data (1)`, nothing is syntax. */
function splitAtFolder(pattern: string): [folder: string, glob: string] {
  for (let end = pattern.length - 1; end > 0; end--) {
    const folder = pattern.slice(0, end);
    if ((folder.endsWith('/') || folder.endsWith(sep)) && statOf(folder)?.isDirectory()) {
      return [folder, pattern.slice(end)];
    }
  }
  return ['', pattern];
}

/** Undefined if the path names nothing. A pattern may well be no legal path at all. */
export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EACCES') throw cannotRead(path, error);
    return undefined;
  }
}

export function cannotRead(path: string, cause: unknown): MillraceError {
  if (cause instanceof MillraceError) return cause;
  const problem =
    (cause as NodeJS.ErrnoException).code === 'ENOENT'
      ? `${path} is missing. Put it back, or use a new folder (--dir) to start again without it.`
      : `Cannot read ${path} (${(cause as Error).message}).`;
  return new MillraceError(problem, {}, { cause });
}
