/** `millrace init`. The job and its test are those of `examples/starter`. */

import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { MillraceError } from '../../base/errors.js';
import { say } from '../print.js';

type Names = Record<string, string>;

interface PackageFile {
  readonly scripts?: Names;
  readonly dependencies?: Names;
  readonly devDependencies?: Names;
}

/** The build may put this code in any folder that is directly under `dist/`. */
const OWN_ROOT = resolve(fileURLToPath(new URL('../..', import.meta.url)));
const COPIED = ['starter/job.ts', 'starter/job.test.ts', 'orders.csv'];
const TOOLS = ['@types/node', 'tsx', 'typescript'];
const IGNORED = ['node_modules', 'state'];
/** What `git init`, `npm init` and `npm install` leave. With any other file, it may be a project that this would break. */
const HARMLESS = /^(?:\..*|package(?:-lock)?\.json|node_modules|vendor|.*\.(?:tgz|md)|LICENSE.*)$/;

const SCRIPTS = {
  start: 'millrace run job.ts',
  test: 'node --import tsx --test job.test.ts',
  typecheck: 'tsc',
};
const COMPILER_OPTIONS = {
  strict: true,
  noEmit: true,
  target: 'es2022',
  lib: ['es2023', 'esnext.disposable'],
  module: 'nodenext',
  types: ['node'],
  skipLibCheck: true,
};

export function init(given: string): void {
  const folder = resolve(given);
  try {
    const [other] = (existsSync(folder) ? readdirSync(folder) : []).filter((name) => !HARMLESS.test(name));
    if (other !== undefined) {
      throw new MillraceError(
        `${folder} already has ${other}, and nothing was written. Name a new folder, as in \`millrace init my-job\`.`,
      );
    }
    const files = filesFor(folder);
    mkdirSync(folder, { recursive: true });
    for (const [name, text] of files) writeFileSync(join(folder, name), text);
    say(`Wrote ${[...files.keys()].join(', ')} in ${folder}. Go there, and run:\n`);
  } catch (error) {
    if (error instanceof MillraceError) throw error;
    throw new MillraceError(
      `A project cannot be made in ${folder} (${(error as Error).message}). Name another folder.`,
    );
  }
  say('  npm install\n  npm start    # runs job.ts on orders.csv\n  npm test     # runs job.test.ts');
}

function filesFor(folder: string): Map<string, string> {
  const json = (value: object): string => `${JSON.stringify(value, undefined, 2)}\n`;
  const ignored = textOf(join(folder, '.gitignore'))?.trimEnd().split(/\r?\n/) ?? [];
  return new Map([
    ...COPIED.map((path) => [basename(path), readFileSync(join(OWN_ROOT, 'examples', path), 'utf8')] as const),
    ['package.json', json(packageFor(folder))],
    ['tsconfig.json', json({ compilerOptions: COMPILER_OPTIONS })],
    ['.gitignore', `${[...ignored, ...IGNORED.filter((name) => !ignored.includes(name))].join('\n')}\n`],
  ]);
}

/** What a package.json there already has is kept, but for its `type` and the test script that `npm init` writes. */
function packageFor(folder: string): object {
  const found = packageIn(folder);
  const versions = packageIn(OWN_ROOT).devDependencies!;
  const has = { ...found.devDependencies, ...found.dependencies };
  const scripts = Object.entries(found.scripts ?? {}).filter(([, script]) => !script.includes('no test specified'));
  const tools = TOOLS.filter((name) => !(name in has)).map((name) => [name, versions[name]]);
  return {
    private: true,
    ...found,
    type: 'module',
    scripts: { ...SCRIPTS, ...Object.fromEntries(scripts) },
    dependencies: { ...(!('millrace' in has) && { millrace: ownSourceFrom(folder) }), ...found.dependencies },
    devDependencies: { ...Object.fromEntries(tools), ...found.devDependencies },
  };
}

/**
 * Where this copy was installed from, as a dependency of `folder`: a tarball, a git URL or a version. If nothing records
 * that, it is this copy's own folder. A bare version would not do, since a registry may have another package by the name.
 */
function ownSourceFrom(folder: string): string {
  const installer = dirname(dirname(OWN_ROOT));
  const { dependencies, devDependencies } = basename(dirname(OWN_ROOT)) === 'node_modules' ? packageIn(installer) : {};
  const source = dependencies?.millrace ?? devDependencies?.millrace ?? `file:${OWN_ROOT}`;
  if (!source.startsWith('file:')) return source;
  return `file:${relative(folder, resolve(installer, source.slice('file:'.length))).replaceAll(sep, '/')}`;
}

function packageIn(folder: string): PackageFile {
  const path = join(folder, 'package.json');
  try {
    return { ...JSON.parse(textOf(path) ?? '{}') };
  } catch (error) {
    throw new MillraceError(`${path} cannot be read (${(error as Error).message}). Mend it, or delete it.`);
  }
}

function textOf(path: string): string | undefined {
  return existsSync(path) ? readFileSync(path, 'utf8').replace(/^\ufeff/, '') : undefined;
}
