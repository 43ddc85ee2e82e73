import { cpSync, existsSync, readdirSync, renameSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { App } from 'millrace';
import { expect, test, vi } from 'vitest';
import { checkpointsIn, manifestName, readManifest } from '../../../src/checkpoint/stored/manifest.js';
import { FolderStore } from '../../../src/objects/folder.js';
import { folderWith } from '../../harness/child.js';
import { settled, until } from '../../harness/scene.js';
import { arm } from '../../harness/traps.js';
import { killWhen, reaches, runIn, SPILLED, Tally } from './runs.js';
import { Bucket, gate } from './storage.js';

const MB = 2 ** 20;

/** Leaves a file in each partition's folder, which a rebuild removes. Returns a count of those that are left. */
function markStores({ dir }: Tally): () => number {
  const evicted = join(dir, 'millrace-evicted');
  const marks = readdirSync(evicted).map((name) => join(evicted, name, 'mark'));
  for (const mark of marks) writeFileSync(mark, '');
  return () => marks.filter((mark) => existsSync(mark)).length;
}

function replaceByCopy(folder: string): void {
  cpSync(folder, `${folder} copy`, { recursive: true });
  rmSync(folder, { recursive: true });
  renameSync(`${folder} copy`, folder);
}

function removeRoots(dir: string): void {
  const names = readdirSync(dir, { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.root'));
  expect(names).not.toEqual([]);
  for (const name of names) rmSync(join(dir, name));
}

/** Whether the latest manifest says that LMDB has all but 4 MB of the state, which takes a write-back. */
async function isWrittenBack({ files }: Bucket): Promise<boolean> {
  const latest = Math.max(...checkpointsIn([...files.keys()]));
  const copy = folderWith();
  writeFileSync(join(copy, manifestName(latest)), files.get(manifestName(latest))!);
  const { steps } = await readManifest(new FolderStore(copy), latest);
  const segments = steps.flatMap((step) => (step.kind === 'keyed' ? step.segments : []));
  return segments.reduce((sum, { isStored, sizeBytes }) => sum + (isStored ? 0 : sizeBytes), 0) <= 4 * MB;
}

test.each([
  ['the same workers', 'reuses', 1, () => {}],
  ['a rescale', 'rebuilds', 2, () => {}],
  ['a copied folder', 'rebuilds', 1, replaceByCopy],
  ['its roots deleted', 'rebuilds', 1, removeRoots],
  ['its LMDB deleted', 'rebuilds', 1, (dir: string) => rmSync(join(dir, 'millrace-evicted'), { recursive: true })],
])(
  'after a crash with LMDB ahead of the checkpoint, a start with %s %s it, and the counts are right',
  async (_, outcome, workers, change) => {
    const scene = new Tally(SPILLED);
    await scene.runRound({ workers: 1, memory: '1MB' });
    arm(scene.root, 'throw');
    await scene.round().round('throw').failure({ workers: 1, memory: '1MB', checkpoint: false, restart: false });
    const marksLeft = markStores(scene);
    change(scene.dir);

    const app = await scene.start({ workers, memory: '1MB' });
    expect(marksLeft()).toBe(outcome === 'reuses' ? 1 : 0);
    await scene.round().committed(app);
    scene.expectCounts();
  },
);

test('after kills in mid-stream, each start reuses LMDB, with more or less memory, and the counts are right', async () => {
  const scene = new Tally(SPILLED);
  await scene.runRound({ workers: 2, memory: '1MB' });
  const marksLeft = markStores(scene);
  for (const memory of ['1MB', '2MB']) {
    const before = scene.rows().length;
    for (let round = 0; round < 6; round++) scene.round();
    const child = runIn(
      scene,
      'tally.ts',
      '--workers',
      '2',
      '--memory',
      memory,
      '--param',
      `padBytes=${SPILLED.padBytes}`,
    );
    await killWhen(child, () => scene.rows().length > before);
  }
  const app = await scene.start({ workers: 2, memory: '64MB' });
  expect(marksLeft()).toBe(2);
  await scene.committed(app);
  scene.expectCounts();
});

test('with 40 MB spilled, a restart runs before it has read much, and then finds a flipped bit in the rest', async () => {
  const scene = new Tally({ keys: 4000, padBytes: 10_000 });
  const storage = new Bucket();
  const options = { workers: 1, memory: '4MB', checkpoint: { every: '20ms', storage } } as const;
  const first = await scene.round().start(options);
  await settled(first, 4000);
  await settled(first, 4000);
  await vi.waitUntil(() => isWrittenBack(storage), { timeout: 60_000 });
  await first.stop();
  const large = [...storage.files].filter(([, bytes]) => bytes.length > 4 * MB);
  const [name, bytes] = large[0]!;
  bytes[bytes.length >> 1]! ^= 1;

  const running = gate();
  storage.beforeRead = (each) => large.some(([held]) => held === each) && running.opened;
  storage.readBytes = 0;
  let app: App | undefined;
  await Promise.race([scene.start(options).then((started) => (app = started)), until(() => app !== undefined)]);
  expect(storage.readBytes).toBeLessThan(first.status().lastCheckpoint!.sizeBytes / 4);
  await reaches(app!, ({ checkpoints }) => checkpoints > 0);
  running.open();
  await expect(app!.done).rejects.toThrow(`${name} in the bucket is damaged`);
  expect(app!.status().restarts).toBe(0);

  bytes[bytes.length >> 1]! ^= 1;
  await scene.round().end().finish(options);
  scene.expectCounts();
});

test.each([
  ['emptied', 0],
  ['cut short', 0.5],
])('when data.mdb has been %s, the job rebuilds it, and the counts are right', async (_, share) => {
  const scene = new Tally(SPILLED);
  await scene.runRound({ workers: 1, memory: '1MB' });
  const evicted = join(scene.dir, 'millrace-evicted');
  const path = join(evicted, readdirSync(evicted)[0]!, 'data.mdb');
  truncateSync(path, Math.floor(statSync(path).size * share));
  expect(await runIn(scene.round().end(), 'tally.ts', '--memory', '1MB').ended).toMatchObject({ code: 0 });
  scene.expectCounts();
});
