import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { MillraceError, start } from 'millrace';
import { expect, test } from 'vitest';
import { folderWith } from '../cli/child.js';
import mistaken, { MISTAKES } from './mistaken-job.js';

async function expectRefused(options: object, message: RegExp): Promise<void> {
  const dir = join(folderWith(), 'state');
  const starting = start(mistaken, { dir, params: { mistake: 'no source' }, ...options });
  await expect(starting).rejects.toThrow(MillraceError);
  await expect(starting).rejects.toThrow(message);
  expect(existsSync(dir)).toBe(false);
}

test.each(Object.keys(MISTAKES))('%s is refused with its fix, before anything is written', (mistake) =>
  expectRefused({ params: { mistake } }, MISTAKES[mistake]![1]),
);

test('a job without a source is refused', () => expectRefused({}, /no source\. Begin it with flow\.from/));

test.each([
  [{ workers: 0 }, /`workers` is 0\. Give it a whole number from 1 to 256/],
  [{ workers: 1.5 }, /`workers` is 1\.5/],
  [{ memory: 512 }, /`memory` is 512\. Give it a size of 1MB or more/],
  [{ checkpoint: '0s' }, /`checkpoint` is '0s'\. It must be above 0/],
  [{ dir: '' }, /`dir` is ''/],
  [{ worker: 2 }, /start has no option 'worker'/],
  [{ params: { callback() {} } }, /`params` cannot be sent to the workers.*a function, found at value\.callback/],
])('start refuses the options %o', (options, message) => expectRefused(options, message));
