import type { RunOptions } from 'millrace';
import { expect, test } from 'vitest';
import { evictedBytes, expectSameRows, Scene, settled } from '../../harness/scene.js';
import { arm } from '../../harness/traps.js';
import versions, { type Event, NAMES, type Params } from './jobs/versions.js';
import { range } from './runs.js';

/** Four rounds give every state the total 4. */
class Versions extends Scene<Params> {
  private rounds = 0;

  constructor(private readonly size: number) {
    super(versions, { version: 0 });
  }

  round(trap?: string): this {
    const turn = (['first', 'middle', 'middle', 'last'] as const)[this.rounds]!;
    const at = Date.UTC(2026, 0, 1) + 1000 * this.rounds++;
    const event = (key: number): Event => ({ key, at, turn, items: key % 200 === 1 ? 400 : 1 });
    this.feed.push(range(this.size).map((key) => ({ ...event(key), ...(key === this.size - 1 && { trap }) })));
    if (turn === 'last') this.feed.end();
    return this;
  }

  async runRound(options: RunOptions, version: number): Promise<void> {
    const app = await this.start(options, { version });
    await settled(app, this.size);
    await app.stop();
  }

  /** A worker's list is only whole if there has been one worker throughout. */
  expectTotals(): void {
    const rows = this.rows<unknown[]>();
    const listed = rows.filter(([name]) => name === 'worker list').map(([, , total]) => total);
    expect([[1], [2], [3], [4]]).toContainEqual(listed);
    expectSameRows(
      rows.filter(([name]) => name !== 'worker list'),
      NAMES.flatMap((name) => range(this.size).map((key) => [name, key, 4])),
    );
  }
}

test.each([
  [[1, 1, 1, 1], '64MB', 20],
  [[1, 2, 1, 1], '1MB', 250],
] as const)(
  'on %j workers with %s, every kind of state is migrated once from version 0 to 1, and then to 3',
  async (counts, memory, size) => {
    const scene = new Versions(size);
    for (const [run, version] of [0, 1, 1].entries())
      await scene.round().runRound({ workers: counts[run], memory }, version);
    expect(evictedBytes(scene.dir).length > 0).toBe(memory === '1MB');
    await scene.round().finish({ workers: counts[3], memory }, { version: 3 });
    scene.expectTotals();
  },
);

test('when a job crashes before the checkpoint after a migration of spilled state, nothing is migrated twice', async () => {
  const scene = new Versions(250);
  const options = { workers: 1, memory: '1MB' } as const;
  await scene.round().runRound(options, 0);
  arm(scene.root, 'throw');
  await scene.round('throw').failure({ ...options, checkpoint: false, restart: false }, { version: 1 });
  // No checkpoint has version 1, so the earlier job can still run.
  await scene.runRound(options, 0);
  expect(evictedBytes(scene.dir)).not.toEqual([]);

  arm(scene.root, 'throw');
  const app = await scene.round('throw').start({ ...options, checkpoint: '100ms' }, { version: 1 });
  await settled(app, 250);
  arm(scene.root, 'again');
  scene.round('again');
  await app.done;

  expect(app.status().restarts).toBe(2);
  scene.expectTotals();
  expect(scene.rows()).toContainEqual(['worker list', 0, 4]);
});

test('when migrate is missing or throws, or the version is lower, the start is refused and the state kept', async () => {
  const scene = new Versions(20);
  await scene.round().round().round().runRound({ workers: 1 }, 1);
  scene.round();

  const missing = await scene.failure({ workers: 1 }, { version: 2, migrate: 'missing' });
  expect(missing.message).toMatch(/version 1 of '.+', and the job has version 2. Give it a `migrate` function/);
  const throwing = await scene.failure({ workers: 1 }, { version: 2, migrate: 'throws' });
  expect(throwing.message).toContain('could not be migrated. Error: no way forward');
  const lower = await scene.failure({ workers: 1 }, { version: 0 });
  expect(lower.message).toMatch(/version 1 of '.+', and the job has version 0. Run the later job/);
  for (const { place } of [missing, throwing, lower]) expect(place.step).toBeDefined();

  await scene.finish({ workers: 1 }, { version: 2 });
  scene.expectTotals();
});
