/** What `init` does to the folder that it is given. tests/package installs and runs the project. */
import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { Child, folderWith, MAIN, ROOT } from '../harness/child.js';

const init = (folder: string, ...args: string[]) => new Child(folder, [process.execPath, MAIN, 'init', ...args]).ended;

test('it keeps what npm and git have left there, and from a clone it depends on that clone', async () => {
  const scripts = { test: 'echo "Error: no test specified" && exit 1', start: 'mine' };
  const folder = folderWith({
    'package.json': JSON.stringify({ name: 'mine', type: 'commonjs', scripts, devDependencies: { tsx: '1' } }),
    '.gitignore': '.env\nstate',
  });
  expect(await init(folder)).toMatchObject({ code: 0, stderr: expect.stringContaining('npm install') });
  const written = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  expect(written).toMatchObject({
    name: 'mine',
    type: 'module',
    scripts: { start: 'mine', test: expect.stringContaining('job.test.ts') },
    devDependencies: { tsx: '1', typescript: expect.any(String) },
  });
  expect(resolve(folder, written.dependencies.millrace.replace('file:', ''))).toBe(resolve(ROOT));
  expect(readFileSync(join(folder, '.gitignore'), 'utf8')).toBe('.env\nstate\nnode_modules\n');
});

test.each([
  ['job.ts', '.', 'already has job.ts'],
  ['package.json', '.', 'package.json cannot be read'],
  ['file', 'file', 'A project cannot be made in'],
])('beside a file %s, init %s is refused and writes nothing', async (name, target, problem) => {
  const folder = folderWith({ [name]: 'mine' });
  expect(await init(folder, target)).toMatchObject({ code: 1, stderr: expect.stringContaining(problem) });
  expect(readdirSync(folder)).toEqual([name]);
  expect(readFileSync(join(folder, name), 'utf8')).toBe('mine');
});
