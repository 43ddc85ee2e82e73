import { describe, expect, test } from 'vitest';
import { evictedBytes, expectSameRows, Scene, settled } from '../../harness/scene.js';
import store from './jobs/store.js';

const LONG = 'x'.repeat(70);
const HUGE = 'y'.repeat(2999);

const single = (a: unknown) => ({ a, b: '' });
const MIXED_KEYS = [
  ...[7, '7', 7n, true, 'true', 0, '', '__proto__'].map(single),
  { a: 'a', b: 'bc' },
  { a: 'ab', b: 'c' },
];
const AWKWARD_KEYS = [
  ...[`${LONG}\0b`, `${LONG}\ud800`, `${LONG}\ud801`, `${HUGE}1`, `${HUGE}2`].map(single),
  { a: LONG, b: 'b' },
];
const KEYS = [...MIXED_KEYS, ...AWKWARD_KEYS];
const BAD_KEYS = [null, undefined, Number.NaN];
const VALUES = [new Set([1, 'two']), new Float64Array([0.5, -0]), 2n ** 70n, -0, [-0], Number.NaN, null, new Date(5)];

/** Keys and values of several times the whole cache, in every step, which push all that came before out of it. */
const FILLER = Array.from({ length: 8000 }, (_, n) => ({ a: `${n}`.padEnd(200, '.'), b: 'filler', put: n }));

describe.each([1, 3])('on %i workers', (workers) => {
  test.each(['at once', 'after a restart', 'after eviction', 'after eviction and a restart'])(
    'mixed and awkward keys stay apart, and values keep their types, %s',
    async (when) => {
      const evicts = when.includes('eviction');
      const options = { workers, memory: evicts ? '1MB' : '256MB' } as const;
      const scene = new Scene<object>(store, {});
      const writes = [
        ...KEYS.map((key, n) => ({ ...key, put: n })),
        ...VALUES.map((put, n) => ({ a: n, b: 'value', put })),
        ...BAD_KEYS.map((a) => ({ a, b: '', put: 0 })),
        ...(evicts ? FILLER : []),
      ];
      scene.feed.push(writes);
      let app = await scene.start(options);
      await settled(app, writes.length);
      expect(evictedBytes(scene.dir)).toHaveLength(evicts ? 3 * workers : 0);
      if (when.includes('restart')) {
        await app.stop();
        app = await scene.start(options);
      }
      scene.feed.push([...KEYS, single(-0), ...VALUES.map((_, n) => ({ a: n, b: 'value' }))]).end();
      await app.done;

      const answers = scene.rows<{ a: number; b: unknown; value: unknown }>();
      const stored = KEYS.map((key, value) => ({ ...key, value }));
      expectSameRows(
        answers.filter(({ b }) => b !== 'value').map((answer) => (answer.a === 0 ? { ...answer, a: 0 } : answer)),
        [...stored, stored.find(({ a }) => a === 0)],
      );
      const values = answers.filter(({ b }) => b === 'value').sort((x, y) => x.a - y.a);
      expect(values.map(({ value }) => value)).toStrictEqual(VALUES);

      const counts = [
        ...KEYS.map((key) => ({ ...key, count: key.a === 0 ? 3 : 2 })),
        ...VALUES.map((_, n) => ({ a: n, b: 'value', count: 2 })),
      ];
      expectSameRows(scene.rows('combined'), counts);
      expectSameRows(scene.rows('folded'), counts);
      expectSameRows(
        scene.rejects().map(({ step, reason, record }) => [step, reason, (record as { a: unknown }).a]),
        ['store', 'combined-count', 'folded-count'].flatMap((step) => BAD_KEYS.map((a) => [step, 'key', a])),
      );
    },
  );

  test('an instance of a class is refused when it is stored, with its class, path and key', async () => {
    const scene = new Scene<object>(store, {});
    // The input never ends and no checkpoint is taken, so only the write itself can refuse it.
    scene.feed.push([{ a: 'ann', b: 1, put: 'an instance' }]);
    const error = await scene.failure({ workers, checkpoint: false });
    expect(error.problem).toMatch(/an instance of Basket, found at value\.basket/);
    expect(error.place).toMatchObject({ step: 'store', key: "{ a: 'ann', b: 1 }" });
  });
});
