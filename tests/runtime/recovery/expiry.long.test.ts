import { simulate } from 'millrace/testing';
import { describe, expect, test } from 'vitest';
import { evictedBytes, expectSameRows, Scene, settled } from '../../harness/scene.js';
import { total } from '../jobs-on-threads/model.js';
import expiring, { type Params, type Visit } from './jobs/expiring.js';
import { diskBytes, range, reaches } from './runs.js';

const minute = (minutes: number): number => Date.UTC(2026, 0, 1) + minutes * 60_000;
const freshKeys = (round: number, writes: number): Visit[] =>
  range(1000).map((i) => ({ key: round * 1000 + i, at: minute(round), writes }));

describe('pitfall 15', () => {
  test.each([
    [1, '64MB'],
    [3, '0.1MB'],
  ] as const)('on %i workers with %s, rounds of fresh keys leave about 3,000 alive', async (workers, memory) => {
    const params = { root: '.', ttl: '2m', padBytes: 10 } as const;
    const simulation = simulate(expiring, { now: minute(0), workers, memory, params });
    const entries = [];
    for (const round of range(10)) {
      simulation.ports.visits.push(...freshKeys(round, 1));
      await simulation.advanceTo(minute(round));
      entries.push(simulation.stateSize().entries);
    }
    const entriesPerKey = entries[0]! / 1000;
    expect(entriesPerKey).toBeGreaterThanOrEqual(3);
    expect(Math.max(...entries) / entriesPerKey).toBeLessThanOrEqual(3300);
  });

  test.each([
    [1, '64MB'],
    [3, '1MB'],
  ] as const)('on %i workers with %s, the disk at round 200 is within twice round 20', async (workers, memory) => {
    const scene = new Scene<Params>(expiring as never, { ttl: '2m', padBytes: 300 });
    scene.feed.push([]);
    const app = await scene.start({ workers, memory, checkpoint: '5ms' });
    const sizes = [];
    for (const round of range(200)) {
      scene.feed.push(freshKeys(round, 0));
      // Only the ends are measured round by round.
      if (round > 20 && round < 180 && round % 2 === 1) continue;
      const before = app.status().checkpoints;
      await reaches(app, ({ recordsIn, checkpoints }) => recordsIn > round * 1000 && checkpoints > before);
      sizes.push(diskBytes(scene.dir));
    }
    expect(evictedBytes(scene.dir)).toHaveLength(memory === '1MB' ? workers : 0);
    // Compaction makes the size a sawtooth, so twenty rounds stand for each end.
    expect(total(sizes.slice(-20)) / 20).toBeLessThan(2 * Math.max(...sizes.slice(0, 20)));
  });

  test.each([
    [[1, 1, 1], '1MB'],
    [[3, 3, 2], '2MB'],
  ] as const)(
    'on %j workers with %s, state expires once it has a TTL, and what is left stays once it has none',
    async ([first, second, last], memory) => {
      const keys = range(500);
      // Some lists are long enough to be cut into chunks.
      const length = (key: number): number => (key % 250 < 2 ? 700 : 2);
      const odd = keys.filter((key) => key % 2 === 1);
      const writes = (some: number[], at: number) => some.map((key) => ({ key, at: minute(at), writes: length(key) }));
      const reads = (some: number[], at: number) => some.map((key) => ({ key, at: minute(at) }));
      const scene = new Scene<Params>(expiring as never, { ttl: undefined, padBytes: 6000 });
      const runWith = async (workers: number, ttl: Params['ttl'], ...pushes: Visit[][]): Promise<void> => {
        const app = await scene.start({ workers, memory }, { ttl });
        let records = 0;
        for (const visits of pushes) {
          scene.feed.push(visits);
          records += visits.length;
          await settled(app, records);
        }
        expect(evictedBytes(scene.dir)).toHaveLength(workers);
        await app.stop();
      };

      scene.feed.push([]);
      await runWith(first, undefined, writes(keys, 0), reads([0], 10));
      await runWith(second, '2m', reads(keys, 11), reads(odd, 13), writes(odd, 14));
      await runWith(last, undefined, reads(keys, 100));

      const row = (key: number, at: number, isThere: boolean) =>
        isThere ? [key, minute(at), 1, length(key), length(key), length(key)] : [key, minute(at), 0, 0, 0, 0];
      expectSameRows(scene.rows(), [
        row(0, 10, true),
        ...keys.map((key) => row(key, 11, true)),
        ...odd.map((key) => row(key, 13, false)),
        ...keys.map((key) => row(key, 100, key % 2 === 1)),
      ]);
    },
  );
});
