import type { RunOptions } from 'millrace';
import { expect, test } from 'vitest';
import { evictedBytes, expectSameRows, Scene, settled } from '../../harness/scene.js';
import edited, { type Params } from './jobs/edited.js';
import smuggling, { Offset, type Params as Smuggled } from './jobs/smuggling.js';
import { range, runIn } from './runs.js';

const KEYS = range(300);

class Edited extends Scene<Params> {
  constructor() {
    super(edited, {});
  }

  round(): this {
    this.feed.push(KEYS.map((key) => ({ key, twin: key, at: Date.UTC(2026, 0, 1, 12) })));
    return this;
  }

  async runRound(options: RunOptions, edit?: Params['edit']): Promise<string[]> {
    const app = await this.round().start({ workers: 1, memory: '1MB', ...options }, { edit });
    await settled(app, KEYS.length);
    await app.stop();
    return app.status().warnings;
  }

  /** The list's size in each round, and the daily count at the end. */
  expectRows(sizes: (number | undefined)[], daily: number): void {
    const rowsOf = (key: number) => [...sizes.map((size, round) => [key, round + 1, size]), ['daily', daily]];
    expectSameRows(this.rows(), KEYS.flatMap(rowsOf));
  }
}

test('when an edit would lose or misread state, the start names the step, the change and the way forward', async () => {
  const scene = new Edited();
  await scene.runRound({});
  scene.round().feed.end();
  for (const [edit, step, change] of [
    ['key', 'daily', /keyBy\("key"\).*keyBy\("twin"\)/],
    ['window', 'daily', /Europe\/Berlin.*tumbling/],
    ['zone', 'daily', /Europe\/Berlin.*Asia\/Tokyo/],
    ['step removed', 'daily', /a step that the job no longer has/],
    ['state removed', 'counts', /the list state 'list', which the step no longer declares/],
  ] as const) {
    // Leave to discard one step is none for another.
    const discard = [step === 'daily' ? 'counts' : 'daily'];
    const { message, place } = await scene.failure({ workers: 1, discard }, { edit });
    expect(message).toMatch(change);
    expect(message).toContain(`\`discard: ['${step}']\``);
    expect(place.step).toBe(step);
  }
  await scene.finish({ workers: 1 });
  scene.expectRows([1, 2], 2);
});

test.each([
  ['zone', 'daily', 'zone', [1, 2, 3], 2],
  ['step removed', 'daily', undefined, [1, 2, 3], 1],
  ['state removed', 'counts', undefined, [1, undefined, 1], 3],
  ['version', 'counts', 'version', [1, 1, 2], 3],
] as const)(
  'after the edit "%s", discard drops what does not fit of %s for good, and left in place drops no more',
  async (edit, step, lastEdit, sizes, daily) => {
    const scene = new Edited();
    await scene.runRound({});
    expect(evictedBytes(scene.dir)).not.toEqual([]);
    const warnings = await scene.runRound({ discard: [step] }, edit);
    expect(warnings).toEqual([expect.stringContaining(`${step}: Stored state was discarded`)]);

    scene.round().feed.end();
    const flags = ['--memory', '1MB', '--discard', step, '--param', `edit=${lastEdit}`];
    const { code, stderr } = await runIn(scene, 'edited.ts', ...flags).ended;
    expect({ code, stderr }).toEqual({ code: 0, stderr: expect.not.stringContaining('discarded') });
    scene.expectRows([...sizes], daily);
  },
);

test.each([
  ['a position', 'position', 'numbers'],
  ['a prepared commit', 'commit', 'out'],
  ['params', { nested: new Offset() }, undefined],
] as const)('an instance of a registered class in %s is refused, with its class and place', async (_, place, step) => {
  const error = await new Scene<Smuggled>(smuggling, { place }).failure({ workers: 1, restart: { delay: '1h' } });
  expect(error.message).toMatch(/nested.*Offset|Offset.*nested/);
  expect(error.message).not.toContain('registerCodec(');
  expect(error.place.step).toBe(step);
});

test('when the last checkpoint has committed its output, the sink can be removed', async () => {
  const scene = new Edited();
  scene.round().feed.end();
  await scene.finish({ workers: 1, checkpoint: false });
  expect(await scene.finish({ workers: 1 }, { edit: 'sink removed' })).toMatchObject({ resumedFrom: 1 });
});
