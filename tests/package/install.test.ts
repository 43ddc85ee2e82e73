/** Installs the package as a user would. It needs the npm registry, or its cache. */
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Child, folderWith, lines, ROOT, rows } from '../cli/child.js';

const INSTALL_MS = 600_000;
const NPM_FLAGS = ['--prefer-offline', '--no-audit', '--no-fund'];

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

function exec(cwd: string, command: string, ...args: string[]): string {
  return execFileSync(command, args, { cwd, encoding: 'utf8', stdio: 'pipe' });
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
});

afterAll(() => rmSync(scratch, { recursive: true, force: true }));

function packed(): string {
  exec(repository, 'npm', 'ci', ...NPM_FLAGS);
  return join(scratch, lines(exec(repository, 'npm', 'pack', '--pack-destination', scratch)).at(-1)!);
}

test.each([
  ['npm pack', packed],
  ['a git URL', (): string => `git+${pathToFileURL(repository).href}`],
])(
  'installed from %s, the quickstart runs and type-checks',
  async (_, specifier) => {
    const compilerOptions = { strict: true, noEmit: true, module: 'nodenext', types: ['node'] };
    const folder = folderWith({
      'package.json': '{ "private": true, "type": "module" }',
      'tsconfig.json': JSON.stringify({ compilerOptions }),
      'clientless.ts': CLIENTLESS,
      // Declarations that had decayed to `any` would let the quickstart pass, but not this.
      'mistake.ts': "import { tumbling } from 'millrace';\n// @ts-expect-error\ntumbling(60);\n",
    });
    for (const file of ['quickstart.ts', 'orders.csv']) cpSync(join(ROOT, 'examples', file), join(folder, file));
    exec(folder, 'npm', 'install', ...NPM_FLAGS, specifier(), '@types/node@20');

    for (const command of [['npx', '--no', 'millrace'], [join(folder, 'node_modules/.bin/millrace')]]) {
      const { code, stdout, stderr } = await new Child(folder, [...command, 'run', 'quickstart.ts']).ended;
      expect(stderr).toContain('8 records in, 5 out, 0 rejected');
      expect(rows<{ revenue: number }>(stdout).reduce((sum, { revenue }) => sum + revenue, 0)).toBe(10_390);
      expect(code).toBe(0);
    }
    const { stderr } = await new Child(folder, ['npx', '--no', 'millrace', 'run', 'clientless.ts']).ended;
    expect(stderr).toContain('npm install ioredis');
    expect(await new Child(folder, [join(ROOT, 'node_modules/.bin/tsc')]).ended).toMatchObject({ code: 0, stdout: '' });
  },
  INSTALL_MS,
);
