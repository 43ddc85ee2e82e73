import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { SUITES, WORKLOADS } from '../../bench/catalog.js';
import { Child, type Ended, ROOT } from '../harness/child.js';

const bench = (...args: string[]): Promise<Ended> =>
  new Child(ROOT, [process.execPath, 'bench/run.js', 'bench/main.ts', ...args]).ended;

test('every folder with a program is in the catalogue', () => {
  const folders = readdirSync(join(ROOT, 'bench')).filter((name) => existsSync(join(ROOT, 'bench', name, 'main.ts')));
  expect(folders.sort()).toEqual([...SUITES.map(({ name }) => name), 'workloads'].sort());
});

test('no name, or an unknown one, lists every benchmark', async () => {
  const [none, unknown] = await Promise.all([bench(), bench('absent')]);
  expect([none.code, unknown.code]).toEqual([0, 2]);
  for (const { name } of [...WORKLOADS, ...SUITES]) expect(none.stdout).toContain(` ${name}`);
  expect(unknown.stderr).toBe(`There is no benchmark 'absent'.\n\n${none.stdout}`);
});

test("a suite gets the arguments after its name, and a workload's flags may come first", async () => {
  const [suite, workload] = await Promise.all([bench('recovery', 'absent'), bench('--events', '0', 'tumbling')]);
  expect(suite).toMatchObject({ code: 2, stderr: expect.stringMatching(/^'absent' is not one of backpressure/) });
  expect(workload).toMatchObject({ code: 2, stderr: expect.stringMatching(/^--events takes a whole number/) });
});
