import { describe, expect, test } from 'vitest';
import { evictedBytes, Scene, settled } from '../../harness/scene.js';
import store from './jobs/store.js';
import { expectKeysAndValuesKept, READS, WRITES } from './keys-and-values.js';

/** Keys and values of several times the whole cache, in every step, which push all that came before out of it. */
const FILLER = Array.from({ length: 8000 }, (_, n) => ({ a: `${n}`.padEnd(200, '.'), b: 'filler', put: n }));

describe.each([1, 3])('on %i workers', (workers) => {
  test('mixed and awkward keys stay apart, and values keep their types, after eviction to LMDB and a restart', async () => {
    const options = { workers, memory: '1MB' } as const;
    const scene = new Scene<object>(store as never, {});
    scene.feed.push([...WRITES, ...FILLER]);
    const first = await scene.start(options);
    await settled(first, WRITES.length + FILLER.length);
    expect(evictedBytes(scene.dir)).toHaveLength(3 * workers);
    await first.stop();
    scene.feed.push(READS).end();
    await scene.finish(options);
    expectKeysAndValuesKept((name) => scene.rows(name));
  });

  test('an instance of a class is refused when it is stored, with its class, path and key', async () => {
    const scene = new Scene<object>(store as never, {});
    // The input never ends and no checkpoint is taken, so only the write itself can refuse it.
    scene.feed.push([{ a: 'ann', b: 1, put: 'an instance' }]);
    const error = await scene.failure({ workers, checkpoint: false });
    expect(error.problem).toMatch(/an instance of Basket, found at value\.basket/);
    expect(error.place).toMatchObject({ step: 'store', key: "{ a: 'ann', b: 1 }" });
  });
});
