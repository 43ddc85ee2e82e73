/** Jobs that import through a tsconfig's `paths`. */
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { Dependencies } from '../../src/flink/client/dependencies.js';
import { pathMappingOf } from '../../src/runtime/path-mapping.js';
import { Child, folderWith, ROOT, run } from '../harness/child.js';

const jobWith = (imports: string, value: string) => `
import { job, stdout } from 'millrace';
${imports}
const source = { splits: () => ['only'], read: () => [{ records: [1], position: 1 }] };
export default job(import.meta.url, (flow) => flow.from('in', source).map(() => ${value}).to('out', stdout()));
`;

const PROJECT = {
  'package.json': '{ "type": "module" }',
  'tsconfig.json': '\ufeff{ "extends": "./config/base", /* "paths": {} */ "include": ["**/*"], }',
  'config/base.json': `{
    // The targets start from this file.
    "compilerOptions": { "paths": { "@/*": ["../none/*", "../src/*"], "rates": ["../src/rates.ts"], }, },
  }`,
  'src/jobs/job.ts': jobWith("import { price } from '@/lib/price.js';", 'price'),
  'src/lib/price.ts': "import { rate } from 'rates';\nexport const price: string = 'price ' + rate;",
  'src/rates.ts': 'export const rate: number = 7;',
  // The mapping comes first, as it does for the compiler.
  'node_modules/rates/package.json': '{ "name": "rates" }',
  'node_modules/rates/index.js': "exports.rate = 'of the package';",
};
const START = "import { start } from 'millrace';\nimport job from '@/jobs/job.js';\n";

function installed(files: Record<string, string>): string {
  const folder = folderWith(files);
  mkdirSync(join(folder, 'node_modules'), { recursive: true });
  symlinkSync(ROOT, join(folder, 'node_modules/millrace'), 'junction');
  return folder;
}

test('the command line follows them, from any working folder', async () => {
  const job = join(folderWith(PROJECT), 'src/jobs/job.ts');
  expect(await run(folderWith(), job).ended).toMatchObject({ code: 0, stdout: '"price 7"\n' });
});

test('the workers follow them under start', async () => {
  const folder = installed({ ...PROJECT, 'host.ts': `${START}await (await start(job, { workers: 2 })).done;` });
  const tsx = pathToFileURL(join(ROOT, 'node_modules/tsx/dist/loader.mjs')).href;
  const ended = await new Child(folder, [process.execPath, '--import', tsx, 'host.ts']).ended;
  expect(ended).toMatchObject({ code: 0, stdout: '"price 7"\n' });
});

test('the workers follow them under vitest', async () => {
  const folder = installed({
    ...PROJECT,
    'tsconfig.json': '{ "extends": "./config/base.json" }',
    // A linked package is not under node_modules, where vitest would leave it alone by itself.
    'vitest.config.js': `export default {
      resolve: { tsconfigPaths: true },
      test: { globals: true, server: { deps: { external: [/\\/dist\\//] } } },
    };`,
    'job.test.ts': `${START}test('job', async () => (await start(job, { workers: 1 })).done, 60_000);`,
  });
  const ended = await new Child(folder, [process.execPath, join(ROOT, 'node_modules/vitest/vitest.mjs'), 'run']).ended;
  expect(ended).toMatchObject({ code: 0, stdout: expect.stringContaining('"price 7"') });
});

test('mappings of millrace and to declarations are for the compiler alone, and baseUrl is followed', async () => {
  const paths = { millrace: ['fake.ts'], 'millrace/*': ['fakes/*.ts'], rates: ['rates.d.ts'] };
  const folder = folderWith({
    ...PROJECT,
    'tsconfig.json': JSON.stringify({ compilerOptions: { baseUrl: 'src', paths } }),
    'src/fake.ts': "throw new Error('fake');",
    'src/fakes/sketches.ts': "throw new Error('fake');",
    'src/rates.d.ts': 'export declare const rate: string;',
    'job.ts': jobWith("import 'millrace/sketches';\nimport { price } from 'lib/price';", 'price'),
  });
  expect(await run(folder, 'job.ts').ended).toMatchObject({ code: 0, stdout: '"price of the package"\n' });
});

test('a tsconfig whose base is not installed stops only a job that needs its paths, and is named', async () => {
  const folder = folderWith({
    ...PROJECT,
    'tsconfig.json': '{ "extends": "@tsconfig/absent", "compilerOptions": { "paths": { "@/*": ["./src/*"] } } }',
    'plain.ts': jobWith('', '1'),
  });
  expect(await run(folder, 'plain.ts').ended).toMatchObject({ code: 0, stdout: '1\n' });
  expect((await run(folder, 'src/jobs/job.ts').ended).stderr).toMatch(/tsconfig\.json were not followed.*absent/);
});

test('a job for a cluster is packed with its tsconfig files and the modules that they lead to', () => {
  const folder = folderWith({ ...PROJECT, 'src/jobs/job.ts': "import '@/lib/price.js';" });
  const { paths } = new Dependencies(join(folder, 'src/jobs/job.ts'), join(ROOT, 'dist'));
  const needed = ['tsconfig.json', 'config/base.json', 'src/lib/price.ts', 'src/rates.ts'];
  expect([...paths]).toEqual(expect.arrayContaining(needed.map((name) => join(folder, name))));
});

test.each([
  ['has no paths', '{ "compilerOptions": { "strict": true } }', false],
  ['has them in a comment', '{ "compilerOptions": { // "paths": {}\n } }', false],
  ['is malformed', '{ "compilerOptions": { "paths"', false],
  ['extends itself', '{ "extends": "./tsconfig.json" }', false],
  ['clears those of its base', '{ "extends": "mapped", "compilerOptions": { "paths": null } }', false],
  ['extends a package with paths', '{ "extends": ["./absent", "mapped"] }', true],
  ['has a comment mark in a string', '{ "compilerOptions": { "paths": { "@/*": ["a/*", "*/b"] } } }', true],
])('whether the loader reads a tsconfig that %s', (_, tsconfig, isRead) => {
  const folder = folderWith({
    'tsconfig.json': tsconfig,
    'node_modules/mapped/tsconfig.json': '{ "compilerOptions": { "paths": {} } }',
  });
  expect(pathMappingOf(join(folder, 'job.ts')) !== undefined).toBe(isRead);
});
