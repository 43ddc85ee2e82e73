import { randomBytes } from 'node:crypto';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { inspect } from 'node:util';
import { s3Storage } from 'millrace/s3';
import { expect, test } from 'vitest';
import { Child, folderWith, MAIN, rows } from '../../../harness/child.js';
import { committedFiles, committedRows } from '../../../harness/feed.js';
import { expectSameRows } from '../../../harness/scene.js';
import { blocksIn, faultsOf, PAGE_TIMEOUT_MS } from '../../../project/samples.js';
import { killWhen, SPILLED, Tally } from '../../../runtime/recovery/runs.js';
import { eventOf } from '../jobs/events.js';
import { environmentOf, freshPrefix } from './prefix.js';

const JOB = fileURLToPath(new URL('jobs/checkpointed.ts', import.meta.url));
const { signal } = new AbortController();

test('a job that is killed, and loses its folder each time, resumes from S3 on any number of workers', async () => {
  const [cwd, prefix] = [folderWith(), freshPrefix()];
  const out = join(cwd, 'out');
  const launch = (workers: number, env = {}): Child => {
    rmSync(join(cwd, 'state'), { recursive: true, force: true });
    const flags = ['--dir', 'state', '--workers', `${workers}`, '--checkpoint', '50ms', '--restarts', '0'];
    const command = [process.execPath, MAIN, 'run', JOB, ...flags, '--checkpoint-storage', prefix.location];
    return new Child(cwd, command, { ...environmentOf(prefix), ...env });
  };
  for (const workers of [2, 1]) {
    const enough = committedFiles(out).length + 5;
    await killWhen(launch(workers), () => committedFiles(out).length >= enough);
    expect(existsSync(join(cwd, 'state/checkpoints'))).toBe(false);
  }
  const { stdout, stderr } = await launch(2, { IS_LAST_RUN: '1' }).ended;
  expect(stderr).toContain('15,000 records in');
  const totals = new Map<number, number>();
  const expected = rows<{ split: number; end: number }>(stdout)
    .flatMap(({ split, end }) => Array.from({ length: end }, (_, n) => eventOf(split, n)))
    .map(({ key, value }) => ({ key, total: totals.set(key, (totals.get(key) ?? 0) + value).get(key) }));
  expectSameRows(committedRows(out), expected);
});

test('a job that starts takes over from one that still runs, and no output is repeated', async () => {
  const { location, s3 } = freshPrefix();
  const tally = new Tally(SPILLED);
  const options = () =>
    ({ workers: 1, memory: '1MB', checkpoint: { every: '50ms', storage: s3Storage(location, s3) } }) as const;
  const first = await tally.round().start({ ...options(), restart: { limit: 1 } });
  await tally.committed(first);
  const second = await tally.start({ ...options(), dir: join(tally.root, 'elsewhere') });
  await expect(first.done).rejects.toThrow('has taken over');
  tally.round().end();
  await second.done;
  tally.expectCounts();
});

test.each([0, 2 ** 23, 2 ** 24 + 5])(
  'a file of %i bytes comes back whole, and only from its own prefix',
  async (size) => {
    const { location, s3 } = freshPrefix();
    const storage = s3Storage(location, s3);
    const bytes = randomBytes(size);
    await storage.write('a', Readable.from([bytes.subarray(0, 7), bytes.subarray(7)]), size, signal);
    for (const other of [`${location}/below`, `${location}-beside`])
      await s3Storage(other, s3).write('b', Readable.from([]), 0, signal);
    expect(await storage.list(signal)).toEqual(['a']);
    expect(await storage.size('a', signal)).toBe(size);
    expect(bytes.equals(await storage.read('a', 0, size, signal))).toBe(true);
    await storage.remove('a', signal);
    await expect(storage.size('a', signal)).rejects.toThrow('It is missing');
  },
);

test('one storage object serves one running job at a time', async () => {
  const { location, s3 } = freshPrefix();
  const storage = s3Storage(location, s3);
  const first = new AbortController();
  await storage.list(first.signal);
  await expect(storage.list(signal)).rejects.toThrow('is in use by a job that still runs');
  expect(await storage.list(first.signal)).toEqual([]);
  first.abort();
  expect(await storage.list(signal)).toEqual([]);
});

test('a wrong secret fails the start, and shows nowhere', async () => {
  const { location, s3 } = freshPrefix();
  const storage = s3Storage(location, { ...s3, secretAccessKey: 'dummy-wrong' });
  const error = await new Tally().round().failure({ workers: 1, checkpoint: { storage } });
  expect(error.message).toMatch(/403.*Check the access key/);
  expect(inspect([error, storage], { depth: null, showHidden: true })).not.toContain('dummy');
});

test('every sample in docs/s3.md compiles and runs', { timeout: PAGE_TIMEOUT_MS }, async () => {
  const prefix = freshPrefix();
  expect(await faultsOf(blocksIn('docs/s3.md'), { ...environmentOf(prefix), CHECKPOINTS: prefix.location })).toEqual(
    [],
  );
  expect(await s3Storage(prefix.location, prefix.s3).list(signal)).toContain('1.manifest');
});
