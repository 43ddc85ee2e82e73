/** `mapAsync` on real threads. Its order and its restores under chaos are in the campaign of random jobs. */
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { rows } from '../../harness/child.js';
import { Scene, settled, until } from '../../harness/scene.js';
import { reaches } from '../recovery/runs.js';
import calling, { type Params } from './jobs/calling.js';

const ASKS = [{ at: 1 }, { at: 11 }, { at: 12, hangs: true }, { at: 25 }, { at: 35 }];

class Calls extends Scene<Params> {
  constructor(params: Params) {
    super(calling, params);
    this.feed.push(ASKS);
  }

  takeCalls(): number[] {
    const path = join(this.root, 'calls');
    const calls = rows<number>(readFileSync(path, 'utf8'));
    rmSync(path);
    return calls;
  }

  answers(): number[] {
    return this.rows<{ at: number }>().map(({ at }) => at);
  }

  openGate(): void {
    writeFileSync(join(this.root, 'gate'), '');
  }
}

test.each([
  { ordered: true, before: [1, 11], repeated: [12, 25, 35] },
  { ordered: false, before: [1, 11, 25, 35], repeated: [12] },
])('a hung call holds back time but no checkpoint, which keeps it: %j', async ({ ordered, before, repeated }) => {
  const scene = new Calls({ ordered });
  const app = await scene.start({ workers: 1, checkpoint: { every: '20ms', alignment: 'aligned' } });
  await settled(app, ASKS.length);
  expect(scene.answers()).toEqual(before);
  expect(scene.rows('windows')).toEqual([[0, 1]]);
  await expect(app.stop({ deadline: '50ms' })).rejects.toThrow('did not stop');
  expect(scene.takeCalls()).toEqual(ASKS.map(({ at }) => at));

  scene.openGate();
  scene.feed.end();
  expect(await scene.finish({ workers: 2 })).toMatchObject({ recordsIn: 0 });
  expect(scene.takeCalls()).toEqual(repeated);
  expect(scene.answers()).toEqual([...before, ...repeated]);
  expect(scene.rows('windows').sort()).toEqual([
    [0, 1],
    [10, 2],
    [20, 1],
    [30, 1],
  ]);
});

test('a stop leaves a hung call, and the records behind it, to the next start', async () => {
  const scene = new Calls({});
  const behind = Array.from({ length: 100 }, (_, i) => ({ at: 100 + i }));
  scene.feed.push(behind);
  const app = await scene.start({ workers: 1, checkpoint: false });
  await reaches(app, ({ recordsIn }) => recordsIn === ASKS.length + behind.length);
  await app.stop({ deadline: '6s' });
  expect(scene.answers()).toEqual([1, 11]);
  scene.openGate();
  scene.feed.end();
  await scene.finish({ workers: 1 });
  expect(scene.answers()).toEqual([...ASKS, ...behind].map(({ at }) => at));
});

test('a savepoint waits for pending calls', async () => {
  const scene = new Calls({});
  const app = await scene.start({ workers: 1 });
  await settled(app, ASKS.length);
  const saving = app.savepoint(join(scene.root, 'saved'));
  scene.openGate();
  await saving;
  expect(scene.answers()).toHaveLength(ASKS.length);
});

test('a checkpoint waits, with a warning, for calls whose records it cannot store', async () => {
  const scene = new Calls({ isUnstorable: true });
  const app = await scene.start({ workers: 1 });
  await reaches(app, ({ warnings }) => warnings.some((warning) => warning.includes('Unregistered')));
  scene.openGate();
  await until(() => scene.answers().length === ASKS.length);
  expect(app.status().restarts).toBe(0);
});
