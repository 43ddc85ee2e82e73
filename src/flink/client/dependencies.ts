/** Finds the files that a job needs on another machine: its modules, the packages that they import, and Millrace. */
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { dirname, join, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import { nearest } from '../../base/nearest.js';
import { type JobLoader, loaderFor } from '../../runtime/load-job.js';

const SPECIFIER = /\b(?:from|import\s*\(?|require\s*\()\s*['"]([^'"\n]+)['"]/g;
const TYPE_IMPORT = /\b(?:import|export)\s+type\s[^;'"]*from\s*['"][^'"\n]+['"]/g;
const MODULE = /\.[cm]?[jt]sx?$/;
const PACKAGE_NAME = /^(?:@[^/]+\/)?[^./#][^/]*/;
/** The optional clients that are packed only for a job that imports their connector. */
const CLIENTS: Readonly<Record<string, string>> = {
  'millrace/kafka': '@platformatic/kafka',
  'millrace/postgres': 'pg',
  'millrace/redis': 'ioredis',
};

type Manifest = Partial<Record<'dependencies' | 'optionalDependencies' | 'peerDependencies', object>>;

/** Imports are found by their text, so one whose name is computed is missed. All paths are absolute. */
export class Dependencies {
  /** Real files, and folders that are needed whole. */
  readonly paths = new Set<string>();
  /** The symbolic links by which packages are found, with their real targets. */
  readonly links = new Map<string, string>();
  private readonly packages = new Set<string>();
  private readonly ownRoot: string;
  private readonly loader: JobLoader;

  /** `dist` is the folder of Millrace's own code. */
  constructor(
    jobPath: string,
    private readonly dist: string,
  ) {
    this.loader = loaderFor(jobPath);
    for (const file of this.loader.configFiles) this.paths.add(file);
    this.ownRoot = dirname(dist);
    this.packages.add(this.ownRoot);
    this.paths.add(dist).add(join(this.ownRoot, 'package.json'));
    for (const name of Object.keys(manifestOf(this.ownRoot).dependencies ?? {})) this.addPackage(name, this.ownRoot);
    // One of Millrace's own jobs chooses its connectors as it runs.
    if (isWithin(jobPath, dist)) for (const name of Object.values(CLIENTS)) this.addPackage(name, this.ownRoot);
    this.addModule(jobPath);
  }

  /** A module brings what it imports. */
  addModule(path: string): void {
    if (this.paths.has(path) || isWithin(path, this.dist)) return;
    this.paths.add(path);
    // It says whether a `.js` file is an ES module.
    const manifest = nearest(dirname(path), 'package.json');
    if (manifest !== undefined) this.paths.add(manifest);
    if (!MODULE.test(path) || !statSync(path).isFile()) return;
    for (const [, specifier] of readFileSync(path, 'utf8').replace(TYPE_IMPORT, '').matchAll(SPECIFIER)) {
      if (!isBuiltin(specifier!)) this.addImport(specifier!, path);
    }
  }

  private addImport(specifier: string, from: string): void {
    if (Object.hasOwn(CLIENTS, specifier)) this.addPackage(CLIENTS[specifier]!, this.ownRoot);
    const [name] = PACKAGE_NAME.exec(specifier) ?? [];
    const isPackage = name !== undefined && this.addPackage(name, dirname(from));
    // A tsconfig's `paths` come before an installed package of the same name.
    if (isPackage && this.loader.configFiles.length === 0) return;
    const url = this.loader.jiti.esmResolve(specifier, { parentURL: pathToFileURL(from), try: true });
    const path = url?.startsWith('file:') && existsSync(new URL(url)) ? realpathSync(new URL(url)) : undefined;
    if (path !== undefined && !(isPackage && path.split(sep).includes('node_modules'))) this.addModule(path);
  }

  /** Reports whether it is installed. An optional one may not be. */
  private addPackage(name: string, from: string): boolean {
    const found = nearest(from, join('node_modules', name, 'package.json'));
    if (found === undefined) return false;
    const root = realpathSync(dirname(found));
    if (root !== dirname(found)) this.links.set(dirname(found), root);
    if (this.packages.has(root)) return true;
    this.packages.add(root);
    for (const entry of readdirSync(root)) if (!/^(?:node_modules$|\.)/.test(entry)) this.paths.add(join(root, entry));
    const { dependencies, optionalDependencies, peerDependencies } = manifestOf(root);
    for (const each of Object.keys({ ...dependencies, ...optionalDependencies, ...peerDependencies })) {
      this.addPackage(each, root);
    }
    return true;
  }
}

function isWithin(path: string, folder: string): boolean {
  return path.startsWith(folder + sep);
}

function manifestOf(root: string): Manifest {
  return JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
}
