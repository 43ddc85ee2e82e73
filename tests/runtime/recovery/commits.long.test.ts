import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { committedFiles, committedRows } from '../../harness/feed.js';
import { expectSameRows, Scene } from '../../harness/scene.js';
import { arm } from '../../harness/traps.js';
import committing from './jobs/committing.js';
import { range, runIn, Tally } from './runs.js';

const IDS = range(10).map((id) => id + 1);

describe.each([1, 3])('pitfall 14, on %i workers', (workers) => {
  test.each([
    [['before the first checkpoint', 'after prepare', 'in mid-commit']],
    // The later kills fall in the recovery from the first.
    [['before commit', 'in mid-commit', 'before abandon']],
  ])('after kills %j, each id is there once, and no stray file', async (points) => {
    const scene = new Scene<object>(committing, {});
    const out = join(scene.root, 'out');
    scene.feed.push(IDS.map((id) => ({ id }))).end();
    for (const point of points) {
      arm(scene.root, point);
      const child = runIn(scene, 'committing.ts', '--workers', `${workers}`);
      expect((await child.ended).stderr).toBe('');
      expect(child.process.signalCode).toBe('SIGKILL');
    }
    await scene.finish({ workers });

    expectSameRows(committedRows(out), IDS);
    expect(readdirSync(out)).toEqual(committedFiles(out));
    expect(readdirSync(join(scene.dir, 'checkpoints'))).toEqual([expect.stringMatching(/^\d+\.manifest$/)]);
  });

  test('after a job goes back to an older savepoint in its own folder, new commits are not skipped as done', async () => {
    const scene = new Tally();
    const from = join(scene.root, 'saved');
    const app = await scene.round().start({ workers });
    await scene.committed(app);
    await app.savepoint(from);
    await scene.round().committed(app);
    await app.stop();

    await scene.round().end().finish({ workers, from });
    scene.expectCounts([1, 2, 2, 3]);
  });
});
