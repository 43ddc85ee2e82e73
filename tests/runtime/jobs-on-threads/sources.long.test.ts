import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { lines } from '../../harness/child.js';
import { expectSameRows, Scene, settled } from '../../harness/scene.js';
import perMinute, { type Params } from './jobs/per-minute.js';
import { at, minute } from './minutes.js';

describe.each([1, 3])('on %i workers', (workers) => {
  test('a window over an asynchronous source closes once its slowest split has passed it', async () => {
    const scene = new Scene<Params>(perMinute, { source: 'feed' });
    scene.feed.push(at(1, 200), 'fast').push(at(2), 'slow');
    const app = await scene.start({ workers });
    await settled(app, 3);
    expect(scene.rows()).toEqual([]);

    scene.feed.push(at(3, 61), 'slow');
    await settled(app, 5);
    expect(scene.rows()).toEqual([minute(0, 3)]);

    scene.feed.end('slow').end('fast');
    await app.done;
    expectSameRows(scene.rows(), [minute(0, 3), minute(60, 1), minute(180, 1)]);
    expect(app.status()).toMatchObject({ state: 'finished', recordsIn: 5, recordsOut: 3, rejects: [] });
  });

  test.each([
    ['is still open', 'live feed'],
    ['was read to its end at once', 'dropped feed'],
  ] as const)(
    'in a live listing whose first split %s, windows close, and a later split starts at the watermark',
    async (_, source) => {
      const scene = new Scene<Params>(perMinute, { source });
      scene.feed.push(at(1, 61), 'first');
      const app = await scene.start({ workers });
      await settled(app, 2);
      expect(scene.rows()).toEqual([minute(0, 1)]);

      scene.feed.push(at(5, 62), 'second').end('second').end('first').close();
      await app.done;
      expect(scene.rows()).toEqual([minute(0, 1), minute(60, 2)]);
      expect(scene.rejects()).toMatchObject([{ reason: 'late', record: at(5)[0], position: 'second' }]);
    },
  );

  test('in a live listing of splits that end at once, each closes the windows that it has passed', async () => {
    const scene = new Scene<Params>(perMinute, { source: 'dropped feed' });
    scene.feed.push(at(1), '0');
    const app = await scene.start({ workers });
    await settled(app, 1);
    for (let n = 1; n <= 5; n++) {
      scene.feed.push(at(n * 60 + 1), String(n));
      await settled(app, n + 1);
      expect(scene.rows()).toEqual(Array.from({ length: n }, (_, i) => minute(i * 60, 1)));
    }
  });

  test("a split found later starts at its source's watermark, not at that of a faster split", async () => {
    const scene = new Scene<Params>(perMinute, { source: 'live feed' });
    const early = ['a', 'b', 'c'];
    scene.feed.push(at(600), 'a').push(at(1), 'b').push(at(2), 'c');
    const app = await scene.start({ workers });
    await settled(app, 3);
    scene.feed.push(at(300), 'd');
    await settled(app, 4);
    for (const split of [...early, 'd']) scene.feed.end(split);
    scene.feed.close();
    await app.done;
    expect(scene.rejects()).toEqual([]);
    expectSameRows(scene.rows(), [minute(0, 2), minute(300, 1), minute(600, 1)]);
  });

  test('committed hears of a position only once a checkpoint holds it, and hears of the last', async () => {
    const scene = new Scene<Params>(perMinute, { source: 'feed' });
    const log = join(scene.root, 'committed');
    scene.feed.push(at(1), 'a').push(at(2), 'a').push(at(3), 'b');
    const app = await scene.start({ workers, checkpoint: false });
    await expect.poll(() => app.status().recordsIn, { timeout: 60_000 }).toBe(3);
    expect(existsSync(log)).toBe(false);
    await app.stop();
    expect(lines(readFileSync(log, 'utf8')).sort()).toEqual(['a 2', 'b 1']);

    scene.feed.push(at(4), 'b').end('a').end('b');
    await scene.finish({ workers });
    expect(lines(readFileSync(log, 'utf8')).sort()).toEqual(['a 2', 'b 1', 'b 2']);
  });
});
