/** Installs the package as a user would. It needs the npm registry, or its cache. */
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Child, type Ended, folderWith, lines, ROOT, rows } from '../harness/child.js';
import { fencesIn } from '../project/samples.js';
import { followTutorial } from './tutorial.js';

const INSTALL_MS = 600_000;
const NPM_FLAGS = ['--prefer-offline', '--no-audit', '--no-fund'];
/** Whatever tries to compile fails. */
const NO_COMPILER = { CC: 'false', CXX: 'false', MAKE: 'false' };

const { peerDependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
/** For Parquet, Paimon and S3. They are installed with the package, but loaded only by a job that uses them. */
const OF_CONNECTORS = [
  '@bokuweb/zstd-wasm',
  '@rgrove/parse-xml',
  'avsc',
  'aws4fetch',
  'fzstd',
  'hyparquet',
  'hyparquet-compressors',
  'hyparquet-writer',
];

/** No connector's client is installed with the package, and no connector's types need one. */
const CLIENTLESS = `
  import { csv, job } from 'millrace';
  import { redis } from 'millrace/redis';
  ${['dashboard', 'duckdb', 'kafka', 'parquet', 'postgres', 's3'].map((name) => `export * as ${name} from 'millrace/${name}';`).join('\n')}
  const sink = redis({ url: 'redis://127.0.0.1:1', key: () => '', value: () => null });
  export default job(import.meta.url, (flow) => flow.from('in', csv('orders.csv', { shop: 'string' })).to('out', sink));
`;

let scratch: string;
let repository: string;
let tarball: string;

function exec(cwd: string, command: string, ...args: string[]): string {
  return execFileSync(command, args, { cwd, encoding: 'utf8', stdio: 'pipe', env: { ...process.env, ...NO_COMPILER } });
}

// A copy of the working tree, so that uncommitted changes are tested and the checkout's own build is left alone.
beforeAll(() => {
  scratch = mkdtempSync(join(tmpdir(), 'millrace-package-'));
  repository = join(scratch, 'repository');
  mkdirSync(repository);
  for (const file of exec(ROOT, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard').split('\0')) {
    if (file !== '' && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(repository, file));
  }
  const settings = ['user.name=Test', 'user.email=test@example.com', 'commit.gpgsign=false'];
  exec(repository, 'git', 'init');
  exec(repository, 'git', 'add', '.');
  exec(repository, 'git', ...settings.flatMap((setting) => ['-c', setting]), 'commit', '-m', 'Copy');
  exec(repository, 'npm', 'ci', '--ignore-scripts', ...NPM_FLAGS);
  tarball = join(scratch, lines(exec(repository, 'npm', 'pack', '--pack-destination', scratch)).at(-1)!);
}, INSTALL_MS);

afterAll(() => rmSync(scratch, { recursive: true, force: true }));

function tool(folder: string, name: string, ...args: string[]): Promise<Ended> {
  return new Child(folder, [join(ROOT, 'node_modules/.bin', name), ...args]).ended;
}

test.each([
  ['publint', ['--strict']],
  ['attw', ['--profile', 'esm-only', '--no-definitely-typed']],
])('the tarball passes %s', async (name, flags) => {
  const { code, stdout, stderr } = await tool(scratch, name, tarball, ...flags);
  expect(code, stdout + stderr).toBe(0);
});

test.each([
  ['npm pack, with no install script', (): string[] => [tarball, '--ignore-scripts']],
  ['a git URL, with no compiler', (): string[] => [`git+${pathToFileURL(repository).href}`]],
])(
  'installed from %s, the quickstart type-checks, and runs without the libraries of connectors',
  async (_, source) => {
    const compilerOptions = { strict: true, noEmit: true, declaration: true, module: 'nodenext', types: ['node'] };
    const folder = folderWith({
      'package.json': '{ "private": true, "type": "module" }',
      'tsconfig.json': JSON.stringify({ compilerOptions }),
      'clientless.ts': CLIENTLESS,
      // Declarations that had decayed to `any` would let the quickstart pass, but not this.
      'mistake.ts': "import { tumbling } from 'millrace';\n// @ts-expect-error\ntumbling(60);\n",
    });
    for (const file of ['quickstart.ts', 'orders.csv']) cpSync(join(ROOT, 'examples', file), join(folder, file));
    cpSync(new URL('shared-parts.ts', import.meta.url), join(folder, 'shared-parts.ts'));
    exec(folder, 'npm', 'install', ...NPM_FLAGS, ...source(), '@types/node@20');
    const installed = (name: string): string => join(folder, 'node_modules', name);
    expect(Object.keys(peerDependencies).map(installed).filter(existsSync)).toEqual([]);

    const { stderr } = await new Child(folder, ['npx', '--no', 'millrace', 'run', 'clientless.ts']).ended;
    expect(stderr).toContain('npm install ioredis');
    expect(await tool(folder, 'tsc')).toMatchObject({ code: 0, stdout: '' });
    // A small job never spills, so it would not miss LMDB's binary.
    exec(installed('millrace'), process.execPath, '--eval', "require('lmdb')");

    for (const name of OF_CONNECTORS) rmSync(installed(name), { recursive: true });
    for (const command of [
      ['npx', '--no', 'millrace', 'run'],
      // `--dir` loads the lock's binary.
      [installed('.bin/millrace'), 'run', '--dir', 'state'],
    ]) {
      const { code, stdout, stderr } = await new Child(folder, [...command, 'quickstart.ts']).ended;
      expect(stderr).toContain('8 records in, 5 out, 0 rejected');
      expect(rows<{ revenue: number }>(stdout).reduce((sum, { revenue }) => sum + revenue, 0)).toBe(10_390);
      expect(code).toBe(0);
    }
  },
  INSTALL_MS,
);

test(
  'from `millrace init` on, the tutorial does what it says, and its project installs for production',
  async () => {
    const folder = folderWith();
    exec(folder, 'npm', 'install', '--prefix', '.', ...NPM_FLAGS, tarball);
    await followTutorial(folder);
    expect(exec(folder, 'npm', 'run', '-s', 'typecheck')).toBe('');
    // The tutorial's orders have added two minutes to the five rows of the sample.
    expect(rows(exec(folder, 'npm', 'start', '-s'))).toHaveLength(7);

    // A project in another folder gets the package from where this one did.
    exec(folder, 'npx', '--no', 'millrace', 'init', 'more/jobs');
    const { dependencies } = JSON.parse(readFileSync(join(folder, 'more/jobs/package.json'), 'utf8'));
    expect(resolve(folder, 'more/jobs', dependencies.millrace.replace('file:', ''))).toBe(tarball);

    const dockerfile = fencesIn('docs/deploying.md').find(({ language }) => language === 'dockerfile')!.code;
    exec(folder, 'npm', .../^RUN npm (.*)/m.exec(dockerfile)![1]!.split(' '), ...NPM_FLAGS);
    expect(existsSync(join(folder, 'node_modules/tsx'))).toBe(false);
    expect(rows(exec(folder, 'node_modules/.bin/millrace', 'run', 'job.ts', '--dir', 'fresh'))).toHaveLength(7);
  },
  INSTALL_MS,
);
