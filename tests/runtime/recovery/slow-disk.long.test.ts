import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkpointsIn, readManifest } from '../../../src/checkpoint/stored/manifest.js';
import { FolderStore } from '../../../src/objects/folder.js';
import { Child, MAIN } from '../../harness/child.js';
import { jobFile, Tally } from './runs.js';

test("when the disk is slow at a job's end, the last manifest is still rewritten whole", async () => {
  const scene = new Tally().round().end();
  const flags = ['--workers', '1', '--dir', scene.dir, '--checkpoint', '1h', '--param', `root=${scene.root}`];
  // The job's threads take no flags from their process, but they do take these.
  const env = { NODE_OPTIONS: `--require ${JSON.stringify(jobFile('slow-rewrite.cjs'))}` };
  const { code } = await new Child(scene.root, [process.execPath, MAIN, 'run', jobFile('tally.ts'), ...flags], env)
    .ended;

  expect(code).toBe(0);
  expect(existsSync(join(scene.root, 'stalled'))).toBe(true);
  const names = readdirSync(scene.checkpoints);
  expect(names.filter((name) => name.endsWith('.unfinished'))).toEqual([]);
  const { steps } = await readManifest(new FolderStore(scene.checkpoints), checkpointsIn(names).at(-1)!);
  expect(steps.flatMap((step) => (step.kind === 'sink' ? [step.prepared] : []))).toEqual([[]]);
  scene.expectCounts();
});
