import { afterEach, expect, it, vi } from 'vitest';
import { type Emit, listState, mapState, timer, valueState } from '../../../src/index.js';
import { Cleaner } from '../../../src/state/timers/cleaner.js';
import { type SimulationOptions, simulate } from '../../../src/testing/index.js';
import { Dice, inline, NOW, scripted } from '../../harness/simulated.js';

type Edit = { key: number; at: number; roll: number; name: number };

afterEach(() => vi.restoreAllMocks());

/** A crash may hold the watermark back, which timers and late records show, so only `isTimed` input has those. */
async function linesOf(seed: number, isTimed: boolean, options: Partial<SimulationOptions>): Promise<string[]> {
  const ttl = { ttl: '300ms', refreshOn: seed % 2 === 0 ? 'read' : 'write' } as const;
  const job = inline((flow) => {
    const edits = flow.from('edits', scripted<Edit>(), { time: 'at', disorder: '100ms' });
    const lines = edits.keyBy('key').process('states', {
      state: {
        value: valueState<number>(ttl),
        list: listState<number>({ ...ttl, max: 150 }),
        map: mapState<number, string>(ttl),
        report: timer(),
      },
      onRecord({ key, at, roll, name }, { state: { value, list, map, report } }, emit: Emit<string>) {
        const shown: unknown[] = [];
        if (roll < 4) map.clear();
        if (roll === 4) list.clear();
        if (roll < 50) {
          for (let i = 0; i < (roll % 4 === 0 ? 30 : 1); i++) {
            map.set(name + i, roll % 23 === 1 ? 'x'.repeat(600) : String(at));
            list.push(at);
          }
        } else if (roll < 65) {
          map.delete(name);
        } else if (roll < 75) {
          value.set(at);
          if (isTimed) report.set(at + name * 3);
        } else if (roll < 88) {
          for (const [each, held] of map) {
            if (shown.push(each, held.length) > name) break;
            if (roll === 75) map.delete(each);
            if (roll === 76) map.set(each + 1, 'walked');
          }
        } else if (roll < 92) {
          shown.push(...list.items);
        }
        emit(`${key} ${at} ${value.get()} ${list.size} ${map.get(name + 1)?.slice(0, 9)} ${shown}`);
      },
      onTimer({ at }, { key, state: { value, list, map } }, emit: Emit<string>) {
        emit(`${key.key} timer ${at} ${value.get()} ${[...list.items]} ${[...map].map(([name]) => name)}`);
      },
    });
    return { edits, lines };
  });
  const dice = new Dice(seed);
  const simulation = simulate(job, { now: NOW, seed, ...options });
  for (let i = 0; i < 1500; i++) {
    const at = i * 5 - (dice.below(4) === 0 ? dice.below(isTimed ? 250 : 100) : 0);
    simulation.ports.edits.push({
      key: dice.below(1 + dice.below(8)),
      at,
      roll: dice.below(100),
      name: dice.below(90),
    });
  }
  await simulation.finish();
  return simulation.ports.lines.take().sort();
}

it.each([1, 2, 3, 4, 5, 6])('disordered input gives the same with and without cleaning, seed %d', async (seed) => {
  const chaos = seed > 4;
  const cleaned = await linesOf(seed, !chaos, { workers: 2, memory: '0.05MB', chaos });
  vi.spyOn(Cleaner.prototype, 'step').mockReturnValue(false);
  expect(cleaned).toEqual(await linesOf(seed, !chaos, { workers: 1 }));
});
