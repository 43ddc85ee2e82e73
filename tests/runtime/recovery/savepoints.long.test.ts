import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { committedRows } from '../../harness/feed.js';
import { Scene, settled } from '../../harness/scene.js';
import { arm } from '../../harness/traps.js';
import slowed, { KEYS, type Params, RECORDS, type Row } from './jobs/slowed.js';
import { filesIn, reaches, runIn, SPILLED, Tally } from './runs.js';
import { Bucket } from './storage.js';

test.each([
  [1, 3, 'a folder'],
  [3, 1, 'an object'],
])(
  'a savepoint of %i workers that is moved, and outlives its job, starts %i with %s as storage, and only once',
  async (before, workers, kind) => {
    const scene = new Tally(SPILLED);
    const checkpoint = () => ({ every: '20ms', ...(kind === 'an object' && { storage: new Bucket() }) }) as const;
    const [taken, from] = [join(scene.root, 'deep', 'saved'), join(scene.root, 'moved')];
    const app = await scene.round().start({ workers: before, memory: '1MB', checkpoint: checkpoint() });
    await scene.committed(app);
    await app.savepoint(taken);
    await scene.round().committed(app);
    await app.stop();
    renameSync(taken, from);
    rmSync(scene.dir, { recursive: true });
    const saved = filesIn(from);

    const options = { workers, memory: '1MB', checkpoint: checkpoint(), from } as const;
    arm(scene.root, 'throw');
    const restored = await scene.round('throw').start(options);
    await reaches(restored, () => scene.rows().length === 4 * SPILLED.keys);
    await restored.stop();
    expect(restored.status().restarts).toBe(1);
    const { warnings } = await scene.round().end().finish(options);

    expect(warnings).toEqual([expect.stringContaining(`already been started from ${from}`)]);
    scene.expectCounts([1, 2, 2, 3, 4]);
    expect(filesIn(from)).toEqual(saved);
  },
);

test('once the command has started --from a savepoint, the job no longer needs it', async () => {
  const scene = new Tally();
  const from = join(scene.root, 'saved');
  const app = await scene.round().start({ workers: 2, dir: undefined });
  await scene.committed(app);
  await Promise.all([app.savepoint(from), app.stop()]);

  const child = runIn(scene.round(), 'tally.ts', '--from', 'saved');
  await expect.poll(() => scene.rows().length, { timeout: 60_000 }).toBe(200);
  child.process.kill('SIGKILL');
  await child.ended;
  rmSync(from, { recursive: true });
  await scene.round().end().finish({ workers: 3 });
  scene.expectCounts();
});

test('a savepoint that is taken behind a slow sink has no records in flight, and continues exactly', async () => {
  const scene = new Scene<Params>(slowed, { shape: 'generator' });
  const [from, out] = [join(scene.root, 'saved'), join(scene.root, 'out')];
  const checkpoint = { every: '10ms', alignment: 'unaligned' } as const;
  const app = await scene.start({ workers: 3, mailboxMemory: '64KB', checkpoint });
  await settled(app, 1);
  // A sink that was let go any sooner could take the whole input before the savepoint's barrier.
  await app.savepoint(from);
  writeFileSync(join(scene.root, 'go'), '');
  await app.stop();
  expect(filesIn(from, '.inflight')).toEqual([]);
  const before = committedRows<Row>(out).length;
  rmSync(out, { recursive: true });

  await scene.finish({ workers: 2, from, dir: join(scene.root, 'second') });
  const rows = committedRows<Row>(out).sort(([a], [b]) => a - b);
  const first = RECORDS - rows.length;
  expect(first).toBeGreaterThan(0);
  expect(first).toBeLessThanOrEqual(Math.min(before, RECORDS - 1));
  expect(rows.find(([id, seen], i) => id !== first + i || seen !== Math.floor(id / KEYS))).toBeUndefined();
});

test('when a savepoint cannot be written, the call says why, nothing is overwritten, and the job goes on', async () => {
  const scene = new Tally();
  const [full, file] = [join(scene.root, 'full'), join(scene.root, 'full', 'notes.txt')];
  mkdirSync(full);
  writeFileSync(file, 'mine');
  const app = await scene.round().start({ workers: 1 });

  await expect(app.savepoint(full)).rejects.toThrow(`${full} is not empty`);
  await expect(app.savepoint(scene.checkpoints)).rejects.toThrow('is not empty');
  for (const path of [file, join(file, 'under')])
    await expect(app.savepoint(path)).rejects.toThrow(`Cannot write checkpoint files to ${path}`);
  await expect(app.savepoint('')).rejects.toThrow('The argument of savepoint');
  expect([readdirSync(full), readFileSync(file, 'utf8')]).toEqual([['notes.txt'], 'mine']);

  scene.round().end();
  await app.done;
  await expect(app.savepoint(join(scene.root, 'late'))).rejects.toThrow('The job ended before the savepoint');
  expect(app.status().restarts).toBe(0);
  scene.expectCounts();
});

test('when two savepoints are asked for one folder at once, one is written and the other refused', async () => {
  const scene = new Tally();
  const from = join(scene.root, 'saved');
  const app = await scene.round().start({ workers: 2 });
  await scene.committed(app);
  const results = await Promise.allSettled([app.savepoint(from), app.savepoint(from)]);
  await app.stop();

  expect(results.sort((a, b) => a.status.localeCompare(b.status))).toMatchObject([
    { status: 'fulfilled' },
    { status: 'rejected', reason: { message: expect.stringContaining('a folder of its own') } },
  ]);
  await scene.round().end().finish({ workers: 1, from, dir: undefined });
  scene.expectCounts();
});

test('when a path is wrong or a savepoint damaged, the start says so, and the job still resumes', async () => {
  const scene = new Tally();
  const saved = join(scene.root, 'saved');
  const app = await scene.round().start({ workers: 1 });
  await scene.committed(app);
  await app.savepoint(saved);
  await app.stop();
  scene.round().end();
  const segment = filesIn(saved, '.segment')[0]!;
  const underFile = join(saved, segment, 'under');
  const other = join(scene.root, 'other');
  const refusal = async (options: object) => (await scene.failure({ workers: 1, ...options })).message;

  expect(await refusal({ from: `${saved}-typo` })).toContain(`${saved}-typo does not exist`);
  expect(existsSync(`${saved}-typo`)).toBe(false);
  expect(await refusal({ from: underFile })).toContain(`${underFile} cannot be read`);
  expect(await refusal({ from: scene.root })).toContain('has no manifest');
  expect(await refusal({ from: scene.dir, dir: other })).toContain("is a job's own folder");
  expect(await refusal({ dir: saved })).toContain('Give a savepoint as `from`');
  expect(await refusal({ dir: other, checkpoint: { storage: saved } })).toContain('is a savepoint');
  expect(await refusal({ dir: underFile })).toContain(`${underFile} cannot hold the job's state`);
  writeFileSync(join(saved, segment), readFileSync(join(saved, segment)).subarray(1));
  expect(await refusal({ from: saved })).toContain(`${segment} in ${saved} is damaged`);

  await scene.finish({ workers: 1 });
  scene.expectCounts();
});
