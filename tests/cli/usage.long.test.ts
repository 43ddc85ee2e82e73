import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseParams } from '../../src/cli/params.js';
import { Child, folderWith, MAIN, ROOT, rows, run } from '../harness/child.js';
import { PARAMS } from './jobs.js';

test('--version prints the version of the package', async () => {
  const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  const ended = await new Child(ROOT, [process.execPath, MAIN, '--version']).ended;
  expect(ended).toEqual({ code: 0, stdout: `${version}\n`, stderr: '' });
});

test('the reference page has every flag that --help lists', async () => {
  const { code, stdout } = await run(ROOT, '--help').ended;
  const flags = stdout.match(/--[\w-]+/g) ?? [];
  expect(code).toBe(0);
  expect(flags).toEqual(expect.arrayContaining(['--dir', '--checkpoint', '--from-checkpoint', '--param', '--help']));
  for (const flag of flags) expect(readFileSync(join(ROOT, 'docs/cli.md'), 'utf8')).toContain(`\`${flag}`);
});

test.each([
  ['--workers', 'many', 'is invalid. Give it a whole number from 1 to'],
  ['--memory', '512', "such as '512MB'"],
  ['--checkpoint', '5', 'write off'],
  ['--param', 'limit', 'such as --param limit=100'],
  ['--worker', '2', 'Did you mean --workers?'],
])('%s %s is a usage error that says what to write', async (flag, value, advice) => {
  const { code, stdout, stderr } = await run(ROOT, 'job.ts', flag, value).ended;
  expect(stderr).toContain(flag);
  expect(stderr).toContain(advice);
  expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
});

test.each([
  ['missing.ts', 'There is no file'],
  ['orders.csv/job.ts', 'There is no file'],
  ['.', "is a folder. Give the path of the job's module"],
  ['orders.csv', 'is not a TypeScript or JavaScript file'],
  ['empty.ts', 'exports no job. Add `export default job('],
])('running %s fails with one line of advice', async (file, advice) => {
  const { code, stderr } = await run(folderWith({ 'orders.csv': 'a,b', 'empty.ts': 'export default 1;' }), file).ended;
  expect(stderr).toMatch(/^error: .*\n$/);
  expect(stderr).toContain(advice);
  expect(code).toBe(1);
});

test('the only exported job runs, and without --param its params are {}', async () => {
  const folder = folderWith({ 'job.ts': PARAMS.replace('export default', 'export const size = 1, named =') });
  expect(await run(folder, 'job.ts').ended).toMatchObject({ code: 0, stdout: '{}\n' });
});

test('params reach the workers with their types, and a huge integer stays text with a warning', async () => {
  const given = ['n=-1.5', 'on=true', 'query=a=b', 'id=9007199254740993'].flatMap((param) => ['--param', param]);
  const { stdout, stderr } = await run(folderWith({ 'job.ts': PARAMS }), 'job.ts', ...given).ended;
  expect(rows(stdout)).toEqual([{ n: -1.5, on: true, query: 'a=b', id: '9007199254740993' }]);
  expect(stderr).toContain('warning: --param id is too large for an exact number');
});

test.each([
  ['0', 0],
  ['1e30', 1e30],
  ['9007199254740991', Number.MAX_SAFE_INTEGER],
  ['false', false],
  ...['', '007', '+1', '1.', '0x10', ' 1', 'null', 'True', '[1]', '"a"', '1e999', '-9007199254740993'].map(
    (text): [string, unknown] => [text, text],
  ),
])('the param %j arrives as %j', (text, value) => {
  expect(parseParams([['p', text]]).params).toEqual({ p: value });
});
