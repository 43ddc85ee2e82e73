import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { readStatePage } from '../../../src/checkpoint/inspect/read.js';
import { checkpointsIn, readManifest } from '../../../src/checkpoint/stored/manifest.js';
import { FolderStore } from '../../../src/objects/folder.js';
import { all, Host, recordsOf } from '../../ports/support.js';
import storedJob, { AFTER, type Params } from './stored-job.js';

const from = fileURLToPath(new URL('../../checkpoint/releases/stored/version-3-patterns', import.meta.url));

async function resumed(params: Params): Promise<string[]> {
  const app = await new Host(storedJob).start({ from, workers: 1 }, params);
  await app.ports.events.push(AFTER);
  await app.stop({ drain: true });
  return recordsOf(await all(app.ports.lines)).sort();
}

test('a job resumes with attempts, held matches and waiting records', async () => {
  expect(await resumed({})).toEqual(['10 [11,12] 19', '20 [21] 29', '30 [] timed out']);
});

test('a changed condition holds for the records from then on', async () => {
  expect(await resumed({ closing: 8 })).toEqual(['10 [11,12] timed out', '20 [21] 29', '30 [] timed out']);
});

test('a changed pattern is refused', async () => {
  await expect(resumed({ most: 4 })).rejects.toThrow(/steps \(1 to 3 times greedy\).*steps \(1 to 4 times greedy\)/s);
});

test('stored attempts are shown without the job', async () => {
  const files = new FolderStore(from);
  const manifest = await readManifest(files, checkpointsIn(await files.list()).at(-1)!);
  const shown = async (user: string) => {
    const { rows } = await readStatePage(files, manifest, { step: 'tens', key: [user], limit: 100 });
    return rows.map(({ state, part, value, expiresAt }) => [state, part, value, expiresAt]);
  };
  const attempt = { records: { open: [0], steps: [1] }, waitsFor: ['steps', 'close'] };
  expect(await shown('ada')).toEqual([
    ['attempts', 'attempt 1 from 1970-01-01T00:00:01Z', attempt, 61_000],
    [
      'attempts',
      'attempt 2 from 1970-01-01T00:00:03Z',
      { records: { open: [2], steps: [3] }, waitsFor: ['steps'] },
      63_000,
    ],
    [
      'attempts',
      'held match 3 from 1970-01-01T00:00:03Z',
      { records: { open: [2], steps: [3], close: [4] } },
      undefined,
    ],
    ...[10, 11, 20, 21, 29].map((n, i) => [
      'records',
      `record ${i}`,
      { user: 'ada', at: (i + 1) * 1000, n },
      undefined,
    ]),
  ]);
  expect(await shown('bob')).toEqual([
    ['waiting', 'at 1970-01-01T00:00:06Z', { user: 'bob', at: 6000, n: 30 }, undefined],
  ]);
});
