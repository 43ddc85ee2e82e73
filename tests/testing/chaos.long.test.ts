import { type Emit, job, type Source, valueState } from 'millrace';
import { simulate } from 'millrace/testing';
import { describe, expect, it } from 'vitest';
import { onCluster, scenarioOf } from '../chaos/simulated/scenario.js';
import { trial } from '../chaos/simulated/trial.js';

const SCRIPTED: Source<{ key: number; id: number }> = { splits: () => [], read: () => [] };
const RECORDS = Array.from({ length: 600 }, (_, id) => ({ key: id % 20, id }));
const SEEDS = [1, 2, 3, 4, 5];

const seedsFrom = (first: number, count: number): number[] => Array.from({ length: count }, (_, i) => first + i);

describe('random jobs under chaos', () => {
  it.each([1, 19])("commit a clean run's output for 18 seeds from %i", async (first) => {
    for (const seed of seedsFrom(first, 18)) {
      const outcome = await trial(scenarioOf(seed));
      if (outcome.kind === 'failed') expect.fail(`Seed ${seed}\n${outcome.report}`);
    }
  });

  it("commit a clean run's output when their records cross the links of a cluster", async () => {
    for (const seed of seedsFrom(1, 18)) {
      const outcome = await trial(onCluster(scenarioOf(seed), seed));
      if (outcome.kind === 'failed') expect.fail(`Seed ${seed}\n${outcome.report}`);
    }
  });
});

/** Runs a job that gives each record the number that `numberOf` returns, from its key's count in state. */
async function numbered(
  options: { seed: number; chaos: boolean },
  numberOf: (record: { key: number; id: number }, stored: number) => number,
): Promise<string[]> {
  const numbering = job(import.meta.url, (flow) => {
    const input = flow.from('in', SCRIPTED);
    const out = input.keyBy('key').process('number', {
      state: { seen: valueState<number>() },
      onRecord(record, { state }, emit: Emit<string>) {
        state.seen.set((state.seen.get() ?? 0) + 1);
        emit(`${record.id} is number ${numberOf(record, state.seen.get()!)}`);
      },
    });
    return { input, out };
  });
  const simulation = simulate(numbering, { now: 0, workers: 3, ...options });
  for (const first of [0, 200, 400]) {
    simulation.ports.input.push(...RECORDS.slice(first, first + 200));
    await simulation.advanceTo(first);
  }
  await simulation.finish();
  return simulation.ports.out.take().sort();
}

describe('a seed with chaos', () => {
  async function callsOf(seed: number): Promise<number[]> {
    const calls: number[] = [];
    await numbered({ seed, chaos: true }, ({ id }) => calls.push(id));
    return calls;
  }

  it('replays the same calls, repeats included, which another seed changes', async () => {
    const runs = new Set<string>();
    let repeats = 0;
    for (const seed of SEEDS) {
      const calls = await callsOf(seed);
      expect(await callsOf(seed)).toEqual(calls);
      runs.add(calls.join());
      repeats += calls.length - RECORDS.length;
    }
    expect(runs.size).toBe(SEEDS.length);
    expect(repeats).toBeGreaterThan(0);
  });
});

describe('a count that is kept in a module variable', () => {
  const counts = new Map<number, number>();
  const expected = RECORDS.map(({ id }) => `${id} is number ${Math.floor(id / 20) + 1}`).sort();

  async function failingSeeds(chaos: boolean, numberOf: Parameters<typeof numbered>[1]): Promise<number[]> {
    const failing = [];
    for (const seed of SEEDS) {
      counts.clear();
      if ((await numbered({ seed, chaos }, numberOf)).join() !== expected.join()) failing.push(seed);
    }
    return failing;
  }

  const fromVariable = ({ key }: { key: number }): number => counts.set(key, (counts.get(key) ?? 0) + 1).get(key)!;

  it('passes without chaos', async () => {
    expect(await failingSeeds(false, fromVariable)).toEqual([]);
  });

  it('is exposed by chaos', async () => {
    expect(await failingSeeds(true, fromVariable)).not.toEqual([]);
  });

  it('is mended by keeping it in state', async () => {
    expect(await failingSeeds(true, (_record, stored) => stored)).toEqual([]);
  });
});
