/** However a job is launched, workers load it and give the same output, or one error gives the fix. */
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type BuildOptions, build } from 'esbuild';
import { describe, expect, test } from 'vitest';
import { Child, type Ended, folderWith, lines, ROOT, run } from '../harness/child.js';

const HELPER = `
export enum Size { Small = 'small', Large = 'large' }
export const sizeOf = (n: number): Size => (n < 3 ? Size.Small : Size.Large);
`;
const JOB = `
import { count, job, stdout, tumbling } from 'millrace';
import { sizeOf } from './helper.ts';
const read = () => [{ records: [1, 2, 3, 4, 5], position: 1 }];
export default job(import.meta.url, (flow) => {
  flow
    .from('in', { splits: () => ['only'], read }, { time: () => 1e12 })
    .map((n) => ({ size: sizeOf(n) }))
    .keyBy('size')
    .window(tumbling('1m'))
    .aggregate('sizes', { n: count() })
    .map((row) => \`\${row.size} \${row.n}\`)
    .to('out', stdout());
});
`;
const OUTPUT = ['"large 3"', '"small 2"'];

const START = `
start(job, { workers: Number(process.env.WORKERS) })
  .then((app) => app.done)
  .catch((error: Error) => { console.error(error.message); process.exitCode = 1; });
`;
const HOST = `import { start } from 'millrace';\nimport job from './job.ts';\n${START}`;
/** Writes to the descriptor, because a worker that is ended may lose what it logged. */
const LISTEN = `
import { writeSync } from 'node:fs';
import { createServer } from 'node:http';
createServer().listen(0, '127.0.0.1').unref();
writeSync(1, 'listening\\n');
`;
const PROJECT = {
  'package.json': '{ "type": "module" }',
  'helper.ts': HELPER,
  'job.ts': JOB,
  'host.ts': HOST,
  'server.ts': LISTEN + HOST,
};
const OWN_MODULE = 'Put the job in a module of its own';
const TSX = ['--import', pathToFileURL(join(ROOT, 'node_modules/tsx/dist/loader.mjs')).href];

/** A project with this package installed. */
function project(files: Record<string, string> = {}): string {
  const folder = folderWith({ ...PROJECT, ...files });
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(ROOT, join(folder, 'node_modules/millrace'), 'junction');
  return folder;
}

async function bundle(folder: string, options: BuildOptions): Promise<void> {
  await build({ absWorkingDir: folder, bundle: true, platform: 'node', format: 'esm', outdir: 'out', ...options });
}

function expectOutput({ code, stdout, stderr }: Ended, more: string[] = []): void {
  expect(code, stderr).toBe(0);
  expect(lines(stdout).sort()).toEqual([...OUTPUT, ...more]);
}

/** One error, and only the host's own server. */
function expectRefusal({ code, stdout, stderr }: Ended, fix: string): void {
  expect(lines(stderr)).toEqual([expect.stringContaining(fix)]);
  expect({ code, stdout }).toEqual({ code: 1, stdout: 'listening\n' });
}

describe.each([1, 3])('on %i workers', (workers) => {
  const node = (folder: string, ...args: string[]): Promise<Ended> =>
    new Child(folder, [process.execPath, ...args], { WORKERS: String(workers) }).ended;
  const cli = (folder: string, file: string): Promise<Ended> => run(folder, file, '--workers', String(workers)).ended;

  test('the command line runs a job, even where the package is not installed', async () => {
    expectOutput(await cli(folderWith(PROJECT), 'job.ts'));
  });

  test('tsx runs its host', async () => {
    expectOutput(await node(project(), ...TSX, 'host.ts'));
  });

  test('vitest runs it in a test', async () => {
    const folder = project({
      // A linked package is not under node_modules, where vitest would leave it alone by itself.
      'vitest.config.js': 'export default { test: { globals: true, server: { deps: { external: [/\\/dist\\//] } } } };',
      'job.test.ts': `
        import { start } from 'millrace';
        import job from './job.ts';
        test('job', async () => (await start(job, { workers: ${workers} })).done, 60_000);`,
    });
    const ended = await node(folder, join(ROOT, 'node_modules/vitest/vitest.mjs'), 'run');
    expectOutput({ ...ended, stdout: (ended.stdout.match(/^"\w+ \d"$/gm) ?? []).join('\n') });
  });

  test('it runs when compiled by tsc', async () => {
    const compilerOptions = { module: 'nodenext', outDir: 'out', noCheck: true, rewriteRelativeImportExtensions: true };
    const folder = project({ 'tsconfig.json': JSON.stringify({ compilerOptions, files: ['host.ts'] }) });
    expect(await new Child(folder, [join(ROOT, 'node_modules/.bin/tsc')]).ended).toMatchObject({ code: 0 });
    expectOutput(await node(folder, 'out/host.js'));
  });

  test.each([
    ['external', ['millrace']],
    ['bundled too', []],
  ])("bundled into a server's entry, with millrace %s, it is refused, wrapped or not", async (_, external) => {
    const folder = project({ 'wrapper.js': "await import('./out/server.js');" });
    await bundle(folder, { entryPoints: ['server.ts'], external });
    for (const entry of ['out/server.js', 'wrapper.js']) {
      expectRefusal(await node(folder, entry), 'make that module a separate entry point');
    }
  });

  test('as a separate entry point, external as millrace is, it runs beside one server', async () => {
    const folder = project({ 'server.ts': PROJECT['server.ts'].replace('./job.ts', './job.js') });
    await bundle(folder, { entryPoints: ['server.ts', 'job.ts'], external: ['millrace', './job.js'] });
    expectOutput(await node(folder, 'out/server.js'), ['listening']);
  });

  test('as a separate entry point but with millrace bundled, it is refused', async () => {
    const folder = project({ 'server.ts': PROJECT['server.ts'].replace('./job.ts', './job.js') });
    await bundle(folder, { entryPoints: ['server.ts', 'job.ts'], external: ['./job.js'] });
    expectRefusal(await node(folder, 'out/server.js'), 'mark `millrace` as external');
  });

  test('a module that opens a server and leaves start to another is refused', async () => {
    expectRefusal(await node(project({ 'job.ts': LISTEN + JOB }), ...TSX, 'host.ts'), 'It starts a server');
  });

  test('a CommonJS project runs it by the command line, under tsx, and compiled', async () => {
    const folder = project({ 'package.json': '{}', 'host.ts': HOST.replace('./job.ts', './job.js') });
    expectOutput(await cli(folder, 'job.ts'));
    expectOutput(await node(folder, ...TSX, 'host.ts'));
    const define = { 'import.meta.url': '__filename' };
    await bundle(folder, {
      entryPoints: ['host.ts', 'job.ts'],
      external: ['millrace', './job.js'],
      format: 'cjs',
      define,
    });
    expectOutput(await node(folder, 'out/host.js'));
    expectOutput(await cli(folder, 'out/job.js'));
  });

  test('a module with two jobs is refused', async () => {
    const two = `${JOB}\nexport const other = job(import.meta.url, () => {});`;
    const folder = project({ 'job.ts': two, 'named.ts': two.replace('export default', 'export const first =') });
    expect(await cli(folder, 'job.ts')).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining(OWN_MODULE) });
    expect((await cli(folder, 'named.ts')).stderr).toMatch(/exports 2 jobs \((first, other|other, first)\)/);
  });

  test('a job that builds other steps in a worker is refused', async () => {
    const job = `import { threadId } from 'node:worker_threads';${JOB.replace("'sizes'", "'sizes' + threadId")}`;
    const { code, stdout, stderr } = await cli(project({ 'job.ts': job }), 'job.ts');
    expect(lines(stderr)).toEqual([expect.stringContaining('Let the steps depend on `params` alone')]);
    expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
  });
});
